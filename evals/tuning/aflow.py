"""AFlow: draw a parent from the best so far, and let the model make one change to it.

The model chooses among the changes that are sound, so it writes no code and no broken graph.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from math import exp, log2
from random import Random

from greensand.evals.running.strategies.graph import parse_graph
from greensand.evals.tuning.edits import Edit, edits_of
from greensand.evals.tuning.records import Candidate, Measured, SearchRound, TunePlan, mean
from greensand.evals.tuning.search import Lab
from greensand.roles.message import Record
from greensand.roles.ports import NoUsableReply, Unusable
from greensand.roles.replies.documents import parse_document

_PARENTS = 4  # of which the starting point is always one
_UNIFORM = 0.3
_SHARPNESS = 20
_LONGEST_TEXT = 2000


class _Pick(Record):
    reason: str = ""
    change: int
    text: str = ""


@dataclass
class Aflow:
    lab: Lab
    plan: TunePlan
    start: Candidate
    _edits: dict[int, list[tuple[Edit, str]]] = field(default_factory=dict)
    """For each trial, with the identity of what they lead to."""
    _identities: dict[int, str] = field(default_factory=dict)

    async def first(self) -> Candidate:
        if not self.plan.describe:
            return self.start
        return await self.lab.ask("tuner", "draft", _drafted, description=self.plan.describe)

    async def propose(self, number: int, draw: Random) -> SearchRound:
        for trial in self.lab.trials.values():
            if trial.candidate and trial.number not in self._identities:
                self._identities[trial.number] = trial.candidate.identity
        seen = set(self._identities.values())
        parents = list(self._parents(seen))
        if not parents:
            return SearchRound(number=number, change="Every change has been tried.")
        weights = [exp(_SHARPNESS * self._merit(trial)) for trial, _ in parents]
        mixed = [_UNIFORM / len(parents) + (1 - _UNIFORM) * w / sum(weights) for w in weights]
        [(parent, edits)] = draw.choices(parents, mixed)
        draw.shuffle(edits)  # Models favour the first of a list.

        def parse(reply: str) -> tuple[str, Candidate]:
            pick = parse_document(reply, _Pick)
            if not 1 <= pick.change <= len(edits):
                raise Unusable(f"`change` must be a number from 1 to {len(edits)}.")
            edit, text = edits[pick.change - 1], pick.text.strip().encode(errors="replace").decode()
            if edit.needs_text and not 0 < len(text) <= _LONGEST_TEXT:
                raise Unusable(f"That change needs a `text` of at most {_LONGEST_TEXT} characters.")
            if (candidate := edit.make(text)).identity in seen:
                raise Unusable("That has been tried. Choose another change.")
            return edit.label, candidate

        try:
            change, candidate = await self.lab.ask(
                "tuner",
                f"change/{number}",
                parse,
                shape=_Pick,
                parent=parent,
                trials=self.lab.trials,
                edits=edits,
                cost_weight=self.plan.cost_weight,
            )
        except NoUsableReply:
            edit = next(edit for edit in edits if not edit.needs_text)
            change, candidate = f"{edit.label} (drawn by lot: no usable reply)", edit.make("")
        return SearchRound(number=number, parent=parent.number, change=change, candidate=candidate)

    def _parents(self, seen: set[str]) -> Iterator[tuple[SearchRound, list[Edit]]]:
        """The start and the best others, each with its untried changes, as long as it has any."""
        found = 0
        for trial in sorted(self._scored(), key=lambda it: (it.number > 0, -self._merit(it))):
            if trial.candidate and trial.number not in self._edits:
                edits = edits_of(trial.candidate)
                self._edits[trial.number] = [(edit, edit.make("").identity) for edit in edits]
            fresh = [e for e, to in self._edits[trial.number] if e.needs_text or to not in seen]
            if not all(edit.needs_text for edit in fresh):
                yield trial, fresh
                if (found := found + 1) == _PARENTS:
                    return

    async def score(self, trial: SearchRound, measured: Measured) -> float:
        return mean(measured.scores)

    def best(self) -> SearchRound:
        return max(self._scored(), key=self._merit)

    async def differences(
        self, found: SearchRound, theirs: Measured, ours: Measured
    ) -> list[float]:
        return [ours.scores[task] - score for task, score in theirs.scores.items()]

    def _scored(self) -> list[SearchRound]:
        return [trial for trial in self.lab.trials.values() if trial.score is not None]

    def _merit(self, trial: SearchRound) -> float:
        ours, start = trial.measured, self.lab.trials[0].measured
        assert ours and start and trial.score is not None
        priced = ours.cost_usd and start.cost_usd and ours.cost_usd / start.cost_usd
        dearer = priced or max(ours.tokens, 1) / max(start.tokens, 1)
        return trial.score - min(1, max(-1, self.plan.cost_weight / 100 * log2(dearer)))


def _drafted(reply: str) -> Candidate:
    blocks = re.findall(r"(?ms)^```\w*\n(.*?)^```\s*$", reply)
    try:
        return Candidate(graph=parse_graph(blocks[-1] if blocks else reply))
    except ValueError as error:
        raise Unusable(f"The graph cannot be used: {error}.") from None
