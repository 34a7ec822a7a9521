"""The architect turns requirements into modules, interfaces and an observable contract."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import partial

from greensand.roles.brief import brief, requirements_of
from greensand.roles.context import Context, once_more, together
from greensand.roles.documents.plan import Command, Design, Extra, Interface, Module, Requirements
from greensand.roles.documents.spec import Amendment, Memo, Spec
from greensand.roles.documents.tests import GivenTests
from greensand.roles.documents.verdicts import Baseline
from greensand.roles.message import Record
from greensand.roles.participant import Participant
from greensand.roles.ports import NoUsableReply, Request
from greensand.roles.replies.documents import parse_document, schema_of
from greensand.roles.spec_sections import only
from greensand.sandbox.errors import PackageError
from greensand.sandbox.services import Service

PARTICIPANT = Participant(
    "architect",
    reads=(Spec, Amendment, Memo, GivenTests, Baseline, Requirements),
    publishes=(Design,),
)
_SIGNS: dict[Service, str] = {
    "postgres": r"\bpostgres(ql)?\b",
    "redis": r"\bredis\b",
    "browser": r"\bplaywright\b|<script\b|\bstatic/\S+\.js\b",
}


class _DesignReply(Record):
    name: str
    summary: str = ""
    modules: tuple[Module, ...]
    contract: tuple[str, ...] = ()
    packages: tuple[str, ...] = ()
    commands: tuple[Command, ...] = ()
    smoke: tuple[str, ...] = ()
    usage: tuple[str, ...] = ()
    extras: tuple[Extra, ...] = ()
    services: tuple[Service, ...] = ()
    version: str = ""


class _Places(Record):
    read: tuple[str, ...]


class _Interfaces(Record):
    interfaces: tuple[Interface, ...]


async def look(context: Context, step: str) -> list[tuple[str, str]]:
    """The existing code that the architect chooses to read, each piece under its title."""
    spec, maps, room = (
        context.state.plan.spec_text,
        context.language.project_map,
        context.room(0.24),
    )
    request = context.richest(
        context.request(
            step,
            "look",
            {
                "spec": context.unless_shared(spec),
                "project_map": maps.project_map(context.existing, spec, context.room(share)),
                "lines": room // 40,
            },
            schema=schema_of(_Places),
            needs=200,
            stage="plan",
        )
        for share in (0.14, 0.04, 0.01)
    )
    with suppress(NoUsableReply):
        places = await context.model.ask(request, partial(parse_document, cls=_Places))
        return maps.excerpts(context.existing, places.read, room)
    return []


def _requests(
    context: Context, step: str, code: list[tuple[str, str]], outline_only: bool
) -> Iterator[Request]:
    plan = context.state.plan
    requirements = plan.requirements.requirements
    syntax = context.language.syntax
    whole_tests = {p: text for p, text in context.state.tests.given.items() if syntax.is_code(p)}
    brief_tests = {path: syntax.import_lines(text) for path, text in whole_tests.items()}
    values = {
        "spec": context.unless_shared(plan.spec_text),
        "requirements": requirements,
        "assumptions": plan.requirements.assumptions,
        "given": whole_tests
        if sum(map(len, whole_tests.values())) < context.room(0.3)
        else brief_tests,
        "example_names": sorted(
            context.language.examples.names_lacking(plan.spec, context.existing)
        ),
        "project_map": context.language.project_map.project_map(
            context.existing, plan.spec_text, context.room(0.03)
        ),
        "excerpts": code,
        "outline_only": outline_only,
        "services": context.base_options.services,
    }
    bare = [requirement.model_copy(update={"criteria": ()}) for requirement in requirements]
    needs = 300 + len(requirements) * (40 if outline_only else 80)
    for less in (
        {},
        {"given": brief_tests, "excerpts": code[:1]},
        {"spec": ""},
        {"requirements": bare},
    ):
        values |= less
        how = {"schema": schema_of(_DesignReply), "needs": needs, "wants": 8000 + 5 * needs}
        yield context.request(
            step, "surface" if context.examining else "design", values, stage="plan", **how
        )


async def write_design(
    context: Context, step: str, code: list[tuple[str, str]], *, outline_only: bool
) -> tuple[Design, list[str]]:
    """The design, and what the user should know about its packages."""

    def parse(text: str) -> Design:
        design = Design(**parse_document(text, _DesignReply).model_dump())
        return accepted(context, design, outline_only=outline_only)

    request = context.richest(_requests(context, step, code, outline_only))
    return await ask_for_design(context, request, parse)


async def ask_for_design(
    context: Context, request: Request, parse: Callable[[str], Design]
) -> tuple[Design, list[str]]:
    """It goes back once if its packages cannot be had."""
    design = await context.model.ask(request, parse)
    usable, refused, failed = await _packages(context, design)
    if problems := [*refused, *failed]:
        objection = "\n".join([*problems, "Reply with the whole object again, with that mended."])
        with suppress(NoUsableReply):
            design = await context.model.ask(
                once_more(request, design.model_dump(), objection), parse
            )
        usable, still_refused, failed = await _packages(context, design)
        problems = [*refused, *still_refused, *failed]
    return usable, problems


def accepted(context: Context, design: Design, *, outline_only: bool = False) -> Design:
    rules, state = context.language.design_rules, context.state
    real = context.originals.real_path
    modules = [m.model_copy(update={"path": real(m.path)}) for m in design.modules]
    design = design.model_copy(update={"modules": tuple(modules)})
    design = rules.accept(design, state.plan.requirements, context.existing)
    if not outline_only:
        rules.check_names(design, state.plan.spec, state.tests.given, context.existing)
    return design.model_copy(update={"services": _services(context, design)})


def _services(context: Context, design: Design) -> tuple[Service, ...]:
    """What the spec names is tested on the real thing, whatever the architect chose."""
    # A plan also names what it decided against, and sample data names anything.
    words = " ".join([only(context.state.plan.own_words, "prose"), *design.paths])
    named = (service for service, sign in _SIGNS.items() if re.search(sign, words, re.IGNORECASE))
    return tuple(sorted({*design.services, *named}))


async def _packages(context: Context, design: Design) -> tuple[Design, list[str], list[str]]:
    """The design with the packages that can be had, and why others were refused or failed."""
    spec, allowed = (
        context.state.plan.own_words,
        (*context.leave.allowed, *context.state.tests.packages),
    )
    screened, *optional = (
        context.language.packages.of_design(
            design.model_copy(update={"packages": each}), spec, allowed
        )
        for each in (design.packages, *(extra.packages for extra in design.extras))
    )
    refused = [
        why for each in (screened, *optional) for why in context.leave.require(each).refusals
    ]
    extras = tuple(
        Extra(name=extra.name, packages=each.accepted)
        for extra, each in zip(design.extras, optional, strict=True)
    )
    design = design.model_copy(update={"packages": screened.accepted, "extras": extras})
    try:
        await context.runner.prepare(
            [*design.packages, *design.optional_packages], context.language.toolchain
        )
    except PackageError as error:
        bare = design.model_copy(update={"packages": (), "extras": ()})
        return bare, refused, [f"The design's packages were not installed: {error}"]
    return design, refused, []


async def detail(context: Context, step: str, design: Design) -> Design:
    """Ask for one module's interfaces at a time, after those of the modules that it uses."""
    waiting = [module for module in design.modules if context.language.syntax.is_code(module.path)]
    while waiting:
        paths = {module.path for module in waiting}
        ready = [module for module in waiting if paths.isdisjoint(module.uses)] or waiting
        done = await together(_interfaces(context, step, design, module) for module in ready)
        detailed = {module.path: module for module in done}
        modules = tuple(detailed.get(module.path, module) for module in design.modules)
        design = design.model_copy(update={"modules": modules})
        waiting = [module for module in waiting if module.path not in detailed]
    return design


async def _interfaces(context: Context, step: str, design: Design, module: Module) -> Module:
    def parse(text: str) -> Module:
        interfaces = parse_document(text, _Interfaces).interfaces
        context.language.interfaces.check(interfaces)
        return module.model_copy(update={"interfaces": interfaces})

    draft = copy(context.state)
    draft.plan = replace(draft.plan, design=design)
    context = replace(context, state=draft)
    requirements = requirements_of(draft.plan, module.requirements)
    request = context.richest(
        context.request(
            f"{step}/{module.path}",
            "module",
            brief(context, requirements, [module.path], lean=lean) | {"path": module.path},
            schema=schema_of(_Interfaces),
            needs=300,
            stage="plan",
        )
        for lean in (False, True)
    )
    return await context.model.ask(request, parse)
