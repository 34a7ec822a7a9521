"""The gates of a report. All but `support` are decided here, with no model."""

import re
from collections.abc import Iterator, Sequence

from greensand.orchestrator.runtime.phrases import count
from greensand.roles.documents.verdicts import Gate
from greensand.roles.research import documents as said
from greensand.roles.research.checker import Grounds
from greensand.roles.research.dossier import Dossier, key_of
from greensand.roles.research.figures import Numeral, numerals
from greensand.roles.research.outputs import counterparts, why_unsound
from greensand.roles.research.quotes import dropped_negation, find_quote, quoted_in

Faults = Iterator[tuple[said.GateName, str]]


def audit(dossier: Dossier) -> said.Audited:
    """How the latest draft stands, with the checker's words so far."""
    if not dossier.drafts:
        return said.Audited()
    draft, claims, parts, objections = dossier.drafts[-1], [], [], list[said.Objection]()
    for number, (part, group, claim) in enumerate(_claims(draft, dossier), 1):
        id, grounds = f"C{number}", Grounds.of(claim, dossier)
        faults = [*_quote_faults(claim, grounds), *_figure_faults(claim, grounds, dossier)]
        checks = _checks(claim, grounds, faults)
        if weighed := not faults and dossier.weighed.get(grounds.key):
            checks += ["model"] if weighed.supported else []
            faults += [] if weighed.supported else [("support", weighed.reason)]
        about = f'{id}, "{claim.text}":'
        objections += [said.Objection(gate=g, about=id, text=f"{about} {t}") for g, t in faults]
        traced = said.TracedClaim(
            **dict(claim),
            id=id,
            part=part,
            disagreement=group,
            state="failed" if faults else "held" if weighed else "unchecked",
            checks=tuple(checks),
            faults=tuple(text for _, text in faults),
        )
        claims.append(traced)
    for asked in dossier.parts:
        parts.append(_traced(asked, draft, claims))
        objections += [
            said.Objection(gate=gate, about=asked.id, text=f"{asked.id}: {text}")
            for gate, text in _part_faults(parts[-1], claims, dossier)
        ]
    return said.Audited(parts=tuple(parts), claims=tuple(claims), objections=tuple(objections))


def _answers(draft: said.Drafted, part: str) -> list[said.PartAnswer]:
    return [answer for answer in draft.answers if answer.part.strip().upper() == part]


def _claims(draft: said.Drafted, dossier: Dossier) -> Iterator[tuple[str, int, said.Claim]]:
    yield from (("", 0, claim) for claim in draft.summary)
    groups = 0
    for part in dossier.parts:
        for answer in _answers(draft, part.id):
            yield from ((part.id, 0, claim) for claim in answer.claims)
            for disagreement in answer.disagreements:
                groups += 1
                yield from ((part.id, groups, claim) for claim in disagreement.sides)


def _quote_faults(claim: said.Claim, grounds: Grounds) -> Faults:
    if not (claim.text.strip() and (claim.citations or claim.figures)):
        yield "quotes", "It needs a text, and a passage or a figure to rest on."
    for citation in claim.citations:
        if not (passage := grounds.passages.get(citation.passage)):
            yield "quotes", f"There is no passage {citation.passage}."
        elif not find_quote(citation.quote, passage.text):
            yield "quotes", f'The quote "{citation.quote}" does not stand in {passage.id}.'
    texts = [passage.text for passage in grounds.passages.values()]
    names = [passage.place for passage in grounds.passages.values()]
    for words in quoted_in(claim.text):
        if not any(find_quote(words, text) for text in (*texts, *names, *grounds.heads.values())):
            yield "quotes", f'The words "{words}" stand in no passage that it cites.'
    if negated := dropped_negation(claim.text, texts):
        yield "quotes", f'It drops a negation: its passage says "{negated}".'


def _figure_faults(claim: said.Claim, grounds: Grounds, dossier: Dossier) -> Faults:
    for id in claim.figures:
        if id not in grounds.figures:
            yield "figures", f"There is no computed figure {id}."
        elif why := _unsound(id, dossier):
            yield "figures", f"The figure {id} does not count: {why}."
    for numeral in numerals(claim.text):
        if not (_is_cited(numeral, grounds) or _is_computed(numeral, grounds, dossier)):
            why = "stands in no passage that it cites, and is no figure that follows the data"
            yield "figures", f"The number {numeral.written} {why}."


def _unsound(id: str, dossier: Dossier) -> str:
    calculation, output = dossier.outputs[id]
    return why_unsound(output, dossier.recalculated.get(key_of(calculation)))


def _is_cited(numeral: Numeral, grounds: Grounds) -> bool:
    return any(numeral.stands_in(f"{it.place}\n{it.text}") for it in grounds.passages.values())


def _is_computed(numeral: Numeral, grounds: Grounds, dossier: Dossier) -> bool:
    for calculation, figure in grounds.figures.values():
        runs = dossier.recalculated.get(key_of(calculation))
        others = counterparts(figure, runs.altered) if runs else []
        values = [other.value for other in others if isinstance(other, said.ComputedFigure)]
        # As written, it must be wrong for other data: 47 plus a trace of the data is not.
        if numeral.rounds(figure.value) and not all(map(numeral.rounds, values)):
            return True
        if numeral.stands_in(figure.label) and _is_given(numeral, calculation, dossier):
            return True
    return False


def _is_given(numeral: Numeral, calculation: said.Calculation, dossier: Dossier) -> bool:
    """Whether a label may bring it. A model writes labels, so a result must not get in by one."""
    data = [dossier.data(path) or "" for path in calculation.data]
    if re.fullmatch(r"(1[6-9]|2[01])\d\d", numeral.written):
        year = re.compile(rf"{numeral.written}(?<![\d.]....)(?!\d)")
        if any(map(year.search, data)):
            return True
    is_base = re.fullmatch(r"10{2,}", f"{(numeral.value or 0) * 10**numeral.scale}")  # "per 1,000"
    headers = (text.partition("\n")[0] for text in data)
    return bool(is_base) or any(map(numeral.stands_in, (dossier.question, *headers)))


def _checks(
    claim: said.Claim, grounds: Grounds, faults: Sequence[tuple[str, str]]
) -> list[said.CheckKind]:
    failed = {gate for gate, _ in faults}
    is_cited = any(_is_cited(numeral, grounds) for numeral in numerals(claim.text))
    passed: dict[said.CheckKind, object] = {
        "quote": claim.citations and "quotes" not in failed,
        "figure in passage": is_cited and "figures" not in failed,
        "figure from script": claim.figures and "figures" not in failed,
    }
    return [kind for kind, holds in passed.items() if holds]


def _traced(
    part: said.Subquestion, draft: said.Drafted, claims: Sequence[said.TracedClaim]
) -> said.TracedPart:
    answers = _answers(draft, part.id)
    lacking = " ".join(answer.unanswerable for answer in answers).strip()
    has_claims = any(claim.part == part.id for claim in claims)
    return said.TracedPart(
        id=part.id,
        question=part.question,
        state=("partly answered" if lacking else "answered")
        if has_claims
        else ("unanswerable" if lacking else "open"),
        lacking=lacking,
        charts=tuple(dict.fromkeys(chart for answer in answers for chart in answer.charts)),
    )


def _part_faults(
    part: said.TracedPart, claims: Sequence[said.TracedClaim], dossier: Dossier
) -> Faults:
    if part.state == "open":
        yield "parts", "It is neither answered nor declared unanswerable."
    for numeral in numerals(part.lacking):
        if not numeral.stands_in(f"{dossier.question} {part.question}"):
            yield "figures", f"`unanswerable` holds {numeral.written}, which nothing checks."
    for id in part.charts:
        calculation, chart = dossier.outputs.get(id, (None, None))
        if not (calculation and isinstance(chart, said.Chart)):
            yield "figures", f"There is no chart {id}."
        elif why := _unsound(id, dossier):
            yield "figures", f"The chart {id} does not count: {why}."
        else:
            for numeral in numerals(f"{chart.label}; {chart.unit}"):
                if not _is_given(numeral, calculation, dossier):
                    yield "figures", f"The chart {id} says {numeral.written}, which nothing checks."
    sides: dict[int, list[set[str]]] = {}
    for claim in (claim for claim in claims if claim.disagreement):
        rests_on = {citation.passage for citation in claim.citations} | set(claim.figures)
        sides.setdefault(claim.disagreement, []).append(rests_on)
    own = {claim.disagreement for claim in claims if claim.part == part.id}
    if any(len(group) < 2 for number, group in sides.items() if number in own):
        yield "parts", "A disagreement needs two sides."
    noted = (note for note in dossier.notes_on(part.id) if note.contradicts)
    for pair in dict.fromkeys(frozenset((it.citation.passage, it.contradicts)) for it in noted):
        if not any(pair <= set().union(*group) for group in sides.values()):
            both = " and ".join(sorted(pair))
            yield "parts", f"{both} were noted to disagree. Give both in one of `disagreements`."


def gates(audited: said.Audited) -> tuple[Gate, ...]:
    claims = audited.claims

    def had(kind: said.CheckKind) -> str:
        return count(sum(kind in claim.checks for claim in claims), "claim")

    waiting = sum(claim.state == "unchecked" for claim in claims)
    passed = {
        "quotes": f"The quotes of {had('quote')} stand in their sources",
        "figures": f"Figures stand in a passage in {had('figure in passage')}, "
        f"and come from a script in {had('figure from script')}",
        "parts": "Each part is answered, or declared unanswerable",
        "support": f"A model found {had('model')} supported",
    }
    faults = {objection.gate: objection.text for objection in reversed(audited.objections)}
    if waiting:
        faults.setdefault("support", f"No model has checked {count(waiting, 'claim')}")
    failed = {str(name): text for name, text in faults.items()}
    return tuple(
        Gate(name=name, passed=name not in failed, detail=failed.get(name, detail))
        for name, detail in (passed.items() if audited.parts else ())
    )


def standing(audited: said.Audited) -> str:
    """Such as "9 of 9 claims held, 2 of 3 parts answered, 1 unanswerable"."""
    held = sum(claim.state == "held" for claim in audited.claims)
    states = [part.state for part in audited.parts]
    rest = (f"{states.count(it)} {it}" for it in dict.fromkeys(states) if it != "answered")
    answered = f"{states.count('answered')} of {count(len(states), 'part')} answered"
    return ", ".join([f"{held} of {count(len(audited.claims), 'claim')} held", answered, *rest])
