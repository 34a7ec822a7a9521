"""QA writes tests from the spec and the interfaces. It cannot read the source."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from posixpath import basename

from greensand.roles.admission import Rules, admit, nothing, vet
from greensand.roles.brief import brief, design_for, paths_of
from greensand.roles.context import Context
from greensand.roles.documents.fixing import Dispute, Ruling
from greensand.roles.documents.plan import Design, Requirement, Requirements
from greensand.roles.documents.proofs import FaultsPlanted, ProofsSought
from greensand.roles.documents.spec import Amendment, Memo, Spec
from greensand.roles.documents.tests import (
    Purpose,
    TestsAdmitted,
    TestsRenamed,
    TestsRevealed,
    TestsTidied,
)
from greensand.roles.documents.verdicts import Baseline, Checked
from greensand.roles.documents.work import Exchange, TestsEdited
from greensand.roles.languages.base import Language
from greensand.roles.participant import Participant
from greensand.roles.ports import NoUsableReply, Request, Unusable
from greensand.roles.replies.blocks import code_blocks
from greensand.roles.replies.reasoning import strip_reasoning
from greensand.roles.spec_parts import prose_for

PARTICIPANT = Participant(
    "qa",
    reads=(
        *(Spec, Amendment, Memo, Baseline, Requirements, Design),
        *(TestsAdmitted, TestsTidied, TestsRevealed, TestsRenamed, Dispute, Ruling, TestsEdited),
    ),
    publishes=(
        TestsAdmitted,
        TestsTidied,
        TestsRevealed,
        TestsRenamed,
        Checked,
        Exchange,
        ProofsSought,
        FaultsPlanted,
    ),
)


@dataclass(frozen=True)
class Order:
    """A request for one file of tests."""

    name: str
    """Unique in the run. It names the step and the file."""
    purpose: Purpose
    requirements: Sequence[Requirement]
    reasons: Sequence[str] = ()
    gaps: Sequence[str] = ()
    """Lines that no test runs, or criteria that none proves. QA may decline these."""

    @property
    def stage(self) -> str:
        return "write" if self.purpose in ("first", "missing") else "fix"


async def write_tests(context: Context, order: Order, rules: Rules) -> TestsAdmitted:
    path = path_for(context, rules, order.name)

    def parse(text: str) -> str:
        declined = "NONE" in strip_reasoning(text) and not context.language.test_files.holds_tests(
            text
        )
        if order.gaps and declined:
            return ""
        return vet(context, code_in(context, text), path, [r.id for r in order.requirements], rules)

    request = context.richest(_requests(context, f"qa/{order.name}", order, path))
    source = await context.model.ask(request, parse)
    return (
        await admit(context, {path: source}, order.purpose, rules)
        if source
        else nothing(order.purpose)
    )


def path_for(context: Context, rules: Rules, name: str) -> str:
    name = re.sub(r"\W+", "_", rules.prefix + name).lower()
    return free_path(context.language, rules.folder, name, rules.taken)


def free_path(language: Language, folder: str, name: str, taken: Collection[str]) -> str:
    while basename(path := language.paths.test_path(folder, name)) in taken:
        name += "_new"
    return path


def _requests(context: Context, step: str, order: Order, path: str) -> Iterator[Request]:
    plan = context.state.plan
    ids = {requirement.id for requirement in order.requirements}
    paths = paths_of(plan.design, ids)
    # Tests often go through the entry points, and a small design is cheap to show whole.
    doors = {command.target.partition(":")[0] for command in plan.design.commands}
    is_small = len(plan.design.modules) <= 8
    wider = [m.path for m in plan.design.modules if is_small or doors & {m.name, m.path}]
    for shown, lean in (([*paths, *wider], False), (paths, False), (paths, True)):
        values = brief(context, order.requirements, shown, whole_spec=not order.gaps, lean=lean) | {
            "project_map": context.language.project_map.project_map(
                context.existing, plan.spec_text, context.room(0.005 if lean else 0.03)
            ),
            "path": path,
            "ordered": order.requirements,
            "written": written_for(context, order),
            "reasons": order.reasons,
            "gaps": order.gaps,
            "unproved": order.purpose == "fresh",
        }
        yield context.request(
            step, "tests", values, needs=150 + 120 * len(ids), wants=16_000, stage=order.stage
        )


def written_for(context: Context, order: Order) -> list[str]:
    """The names of the tests that these requirements have already."""
    ids, cases = {r.id for r in order.requirements}, context.state.tests.cases.values()
    name_of = context.language.test_files.name_of
    return [name_of(case.id) for case in cases if ids & set(case.requirements)][:60]


def code_in(context: Context, text: str) -> str:
    found = code_blocks(text, context.language.syntax)
    blocks = [block for block in found if context.language.test_files.holds_tests(block.text)]
    if not blocks:
        raise Unusable("Reply with test functions in one fenced block.")
    if not all(block.closed for block in blocks):
        raise Unusable("The block is not closed. Send it whole, and end it with ```.")
    return "\n\n".join(block.text for block in blocks)


async def write_piece(
    context: Context, order: Order, rules: Rules, trim: Callable[[str], str] = str
) -> TestsAdmitted:
    """The smaller piece: the order's one requirement, after a worked example."""
    plan, language, (requirement,) = context.state.plan, context.language, order.requirements
    path = path_for(context, rules, order.name)
    # The examples are tests already. Shown here, they would only be copied.
    words = prose_for(plan.spec_text, requirement)
    design = design_for(plan.design, paths_of(plan.design, [requirement.id]))
    hints = [language.interfaces.outline(m) for m in design.modules if "(" not in words]
    hints += design.contract[:12]
    hints += [f"Reach this line: {gap.partition(': ')[2]}" for gap in order.gaps[:2]]

    def parse(text: str) -> str:
        source = language.test_rules.adopt(code_in(context, text), requirement.id)
        return vet(context, source, path, [requirement.id], rules)

    values = {
        "imports": language.test_rules.imports_for(design, words, path),
        "words": trim(words).strip() or words,
        "hint": "\n".join(hints),
    }
    heat = 0.2 if order.purpose == "first" else 0.8
    how = {"needs": 150, "wants": 600, "temperature": heat, "stage": order.stage}
    request = context.bare_request(
        f"qa/{order.name}/small", f"{language.prompts}/small/tests", values, **how
    )
    try:
        source = await context.model.ask(request, parse)
    except NoUsableReply as error:
        return nothing(order.purpose, str(error))
    return await admit(context, {path: source}, order.purpose, rules)
