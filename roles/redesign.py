"""The architect changes a design as far as the changed criteria need."""

from collections.abc import Collection
from functools import partial

from greensand.roles import architect
from greensand.roles.brief import brief
from greensand.roles.context import Context
from greensand.roles.documents.plan import Command, Design, Interface, Module
from greensand.roles.languages.base import Language
from greensand.roles.message import Record
from greensand.roles.ports import Unusable
from greensand.roles.replies.documents import parse_document, schema_of
from greensand.sandbox.services import Service

_LISTS = {"packages", "services", "commands", "smoke", "usage"}


class _ModuleChange(Module):
    dropped: tuple[str, ...] = ()


class _RedesignReply(Record):
    modules: tuple[_ModuleChange, ...] = ()
    deleted: tuple[str, ...] = ()
    contract: tuple[str, ...] = ()
    outdated: tuple[int, ...] = ()
    packages: tuple[str, ...] | None = None
    services: tuple[Service, ...] | None = None
    commands: tuple[Command, ...] | None = None
    smoke: tuple[str, ...] | None = None
    usage: tuple[str, ...] | None = None
    summary: str = ""


async def redesign(context: Context, step: str, old: Design) -> tuple[Design, list[str]]:
    """The design, and what the user should know about its packages."""
    plan = context.state.plan
    values = brief(context, plan.requirements.in_hand, ()) | {
        "design": old.model_copy(update={"contract": ()}),
        "contract": old.contract,
        "lists": old.model_dump_json(include={"summary", *_LISTS}),
        "example_names": sorted(
            context.language.examples.names_lacking(plan.spec, context.existing)
            - context.language.interfaces.homes(old).keys()
        ),
    }
    how = {"schema": schema_of(_RedesignReply), "wants": 12_000, "stage": "plan"}
    request = context.request(step, "redesign", values, **how)
    return await architect.ask_for_design(context, request, partial(_parse, context, old))


def _parse(context: Context, old: Design, text: str) -> Design:
    reply = parse_document(text, _RedesignReply)
    if unknown := set(reply.deleted) - set(old.paths):
        raise Unusable(f"The design has no {min(unknown)} to delete.")
    modules = {module.path: module for module in old.modules if module.path not in reply.deleted}
    for change in reply.modules:
        context.language.interfaces.check(change.interfaces)
        before = modules.get(change.path, Module(path=change.path))
        modules[change.path] = _changed(context.language, before, change)
    contract = [line for n, line in enumerate(old.contract, 1) if n not in reply.outdated]
    fields = {name: getattr(reply, name) for name in _LISTS if getattr(reply, name) is not None}
    fields |= {
        "modules": tuple(modules.values()),
        "contract": tuple(dict.fromkeys([*contract, *reply.contract])),
        "summary": reply.summary or old.summary,
        "touched": tuple(change.path for change in reply.modules),
    }
    design = old.model_copy(update=fields)
    return architect.accepted(context, design).model_copy(update={"commands": design.commands})


def _changed(language: Language, old: Module, change: _ModuleChange) -> Module:
    def named(interfaces: Collection[Interface]) -> dict[str, Interface]:
        alone = (
            Design(name="", modules=(Module(path=old.path, interfaces=(i,)),)) for i in interfaces
        )
        names = ("".join(language.interfaces.homes(design)) for design in alone)
        return dict(zip(names, interfaces, strict=True))

    interfaces = named(old.interfaces) | named(change.interfaces)
    return Module(
        path=old.path,
        purpose=change.purpose or old.purpose,
        requirements=tuple(dict.fromkeys([*old.requirements, *change.requirements])),
        uses=(*old.uses, *change.uses),
        interfaces=tuple(it for name, it in interfaces.items() if name not in change.dropped),
    )
