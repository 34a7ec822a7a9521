"""The record that a project carries, from which `verify` and `update` go on."""

from collections.abc import Collection, Mapping

from greensand.orchestrator.inputs.claims import spec_digest
from greensand.orchestrator.inputs.revised import attached
from greensand.roles.documents.proofs import Claims
from greensand.roles.state import State, digest


def claims_of(
    state: State, written: Mapping[str, str], supplied: Collection[str], pages: Mapping[str, str]
) -> Claims:
    """`written` is the team's work in this run, and `supplied` what of it no engineer wrote."""
    plan, proofs, tests = state.plan, state.proofs, state.tests
    old = proofs.claimed.claims if proofs.claimed else None
    met = {
        c: it.model_copy(update={"version": ""}) for c, it in proofs.inspections.items() if it.met
    }
    digests = (old.written if old else {}) | {path: digest(t) for path, t in written.items()}
    return Claims(
        spec=spec_digest(plan.spec),
        requirements=plan.requirements.model_copy(update={"revision": None}),
        design=plan.design.model_copy(update={"touched": ()}),
        tests=tuple(sorted({*tests.files, *tests.given})),
        faults={criterion: last for criterion, (*_, last) in proofs.faults.items() if last},
        inspections=met,
        hints={
            c.id: proofs.hints[c.id] for c in plan.requirements.criteria if c.id in proofs.hints
        },
        text=plan.spec.text,
        answers=plan.answers,
        attached=attached(plan.spec),
        built=bool(pages),
        given=tuple(sorted({*tests.given, *(old.given if old else ())})),
        written={p: digests[p] for p in sorted(digests.keys() - state.source.current.removed)},
        supplied=tuple(sorted(supplied)),
        documents={path: digest(text) for path, text in pages.items()},
    )
