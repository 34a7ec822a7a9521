"""The product manager rules on a disputed test."""

from typing import Literal

from greensand.roles.brief import brief, paths_of, requirements_of
from greensand.roles.context import Context
from greensand.roles.documents.fixing import Dispute, Ruling
from greensand.roles.documents.plan import Requirement
from greensand.roles.documents.tests import cited
from greensand.roles.message import Record
from greensand.roles.ports import Unusable
from greensand.roles.replies.documents import parse_document, schema_of
from greensand.roles.spec_parts import quoted_in, words_for
from greensand.roles.spec_units import Citations, Unit, cited_units, units_under


class _Decision(Record):
    reason: str
    units: Citations = ()
    quote: str = ""
    decision: Literal["upheld", "withdrawn", "contradiction"]
    amendment: str = ""


def at_stake(context: Context, dispute: Dispute) -> list[Requirement]:
    name = context.language.test_files.name_of(dispute.test)
    return requirements_of(context.state.plan, cited(name) if dispute.origin == "qa" else ())


async def rule(context: Context, step: str, dispute: Dispute) -> Ruling:
    """To withdraw a test of the user's project takes two rulings. The second hears no case."""
    ruling = await _hear(context, step, dispute)
    if context.by_criterion and dispute.origin == "project" and ruling.decision == "withdrawn":
        second = await _hear(context, f"{step}/second", dispute.model_copy(update={"reason": ""}))
        return ruling if second.decision == "withdrawn" else second
    return ruling


async def _hear(context: Context, step: str, dispute: Dispute) -> Ruling:
    plan = context.state.plan
    requirements = at_stake(context, dispute)
    citing, unused = ("units", "quote") if context.leads_with_spec else ("quote", "units")
    may_amend = not any(ruling.amendment for ruling in context.state.loop.rulings)

    def parse(text: str) -> _Decision:
        decision = parse_document(text, _Decision)
        if units := _units(plan.spec_text, decision):
            words = {"quote": " ".join(u.text for u in units), "units": [str(u.id) for u in units]}
            decision = decision.model_copy(update=words)
        elif decision.quote and (
            context.by_criterion or not quoted_in(decision.quote, plan.spec_text)
        ):
            raise Unusable(f"`quote` does not stand in the spec. Cite it exactly, in `{citing}`.")
        if decision.decision == "withdrawn" and dispute.origin in ("user", "example"):
            raise Unusable('This test cannot be withdrawn. Answer "upheld" or "contradiction".')
        needs_quote = decision.decision == "contradiction" or (
            decision.decision == "withdrawn" and (dispute.origin == "project" or dispute.inherited)
        )
        if needs_quote and not decision.quote:
            raise Unusable(f"That decision needs the spec's words in `{citing}`.")
        return decision

    paths = paths_of(plan.design, [r.id for r in requirements])
    whole = {"spec": context.unless_shared(plan.spec_text)}
    least = context.unless_shared(words_for(plan.spec_text, requirements))
    briefs: list[dict[str, object]] = [
        brief(context, requirements, paths, whole_spec=True) | ({} if requirements else whole),
        {"spec": least, "requirements": (), "design": None},
    ]
    values = {"dispute": dispute, "may_amend": may_amend}
    schema = schema_of(_Decision)
    schema["required"].remove(unused)
    del schema["properties"][unused]
    request = context.richest(
        context.request(step, "ruling", shown | values, schema=schema, needs=200)
        for shown in briefs
    )
    decision = await context.model.ask(request, parse)
    fields = dict(decision) | ({} if may_amend else {"amendment": ""})
    return Ruling(test=dispute.test, origin=dispute.origin, **fields)


def _units(spec: str, decision: _Decision) -> list[Unit]:
    return cited_units(spec, decision.units) or units_under(spec, decision.quote)
