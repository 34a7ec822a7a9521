"""SPO: rewrite one role's prompt, and keep the new one if a judge prefers what it brings."""

from dataclasses import dataclass
from functools import partial
from random import Random
from statistics import fmean
from typing import Annotated, Literal

from pydantic import BeforeValidator

from greensand.evals.suites.files import TextFiles
from greensand.evals.tuning.edits import with_setting
from greensand.evals.tuning.records import Candidate, Measured, SearchRound, TunePlan
from greensand.evals.tuning.search import Lab
from greensand.roles.context import together
from greensand.roles.languages.base import Language
from greensand.roles.message import Record
from greensand.roles.ports import NoUsableReply, Unusable
from greensand.roles.replies.documents import parse_document

_SHOWN = 3  # outputs, to the model that rewrites
_LONGEST = 4000
_EVEN = 0.5
_PAGES = {
    "product_manager": "docs/requirements.md",
    "architect": "docs/design.md",
    "project_manager": "docs/tasks.md",
}


class _Rewrite(Record):
    change: str = ""
    prompt: str


class _Preference(Record):
    reason: str = ""
    better: Annotated[Literal["a", "b", "neither"], BeforeValidator(lambda it: str(it).lower())]


@dataclass
class Spo:
    lab: Lab
    plan: TunePlan
    start: Candidate
    usual: str
    """What the role is told where the user has given it no prompt."""
    language: Language

    async def first(self) -> Candidate:
        return self.start

    async def propose(self, number: int, draw: Random) -> SearchRound:
        parent, trials = self.best(), self.lab.trials.values()
        outputs = self.lab.outputs(parent)
        shown = draw.sample(sorted(outputs), min(_SHOWN, len(outputs)))

        def parse(reply: str) -> _Rewrite:
            new = parse_document(reply, _Rewrite)
            if not 0 < len(text := new.prompt.strip()) <= _LONGEST:
                raise Unusable(f"`prompt` must hold from 1 to {_LONGEST} characters.")
            if text in (self._prompt(trial) for trial in trials if trial.candidate):
                raise Unusable("That prompt has been tried. Write another.")
            return new

        try:
            new = await self.lab.ask(
                "tuner",
                f"rewrite/{number}",
                parse,
                shape=_Rewrite,
                who=self.plan.role.replace("_", " "),
                goal=self.plan.describe,
                current=self._prompt(parent),
                examples=[(self.lab.spec(task), self._work(outputs[task][0])) for task in shown],
                failed=[t.change for t in trials if t.parent == parent.number and t.candidate],
            )
        except NoUsableReply:
            return SearchRound(number=number, parent=parent.number, change="No usable reply")
        text, change = (
            it.strip().encode(errors="replace").decode() for it in (new.prompt, new.change)
        )
        return SearchRound(
            number=number,
            parent=parent.number,
            change=" ".join(change.split())[:200] or "A new prompt",
            candidate=with_setting(self.start, f"team.instructions.{self.plan.role}", text),
        )

    async def score(self, trial: SearchRound, measured: Measured) -> float:
        if trial.parent is None:
            return _EVEN
        return (1 + fmean(await self._judged(trial, self.lab.trials[trial.parent], False))) / 2

    def best(self) -> SearchRound:
        """Each round starts from the best, so that is the last one to have won."""
        winners = [trial for trial in self.lab.trials.values() if (trial.score or 0) > _EVEN]
        return winners[-1] if winners else self.lab.trials[0]

    async def differences(
        self, found: SearchRound, theirs: Measured, ours: Measured
    ) -> list[float]:
        return await self._judged(found, self.lab.trials[0], True)

    async def _judged(self, new: SearchRound, old: SearchRound, held_out: bool) -> list[float]:
        ours, theirs = (self.lab.outputs(trial, held_out=held_out) for trial in (new, old))

        async def one(task: str) -> float:
            step = f"judge/{'held-out' if held_out else new.number}/{task}"
            pairs = enumerate(zip(ours[task], theirs[task], strict=True))
            return fmean([await self._pair(task, f"{step}/{n}", *pair) for n, pair in pairs])

        return await together(map(one, ours))

    async def _pair(self, task: str, step: str, ours: TextFiles, theirs: TextFiles) -> float:
        """In both orders, so that a judge who favours a place favours neither."""
        ours, theirs, spec = self._work(ours), self._work(theirs), self.lab.spec(task)
        if ours == theirs or not (ours and theirs):
            return bool(ours) - bool(theirs)
        first = await self._prefers(spec, f"{step}/new-first", ours, theirs)
        return (first - await self._prefers(spec, f"{step}/old-first", theirs, ours)) / 2

    async def _prefers(self, spec: str, step: str, a: TextFiles, b: TextFiles) -> int:
        try:
            choice = await self.lab.ask(
                "judge",
                step,
                partial(parse_document, cls=_Preference),
                shape=_Preference,
                who=self.plan.role.replace("_", " "),
                goal=self.plan.describe,
                spec=spec,
                outputs={"a": a, "b": b},
            )
        except NoUsableReply:
            return 0
        return {"a": 1, "b": -1, "neither": 0}[choice.better]

    def _prompt(self, trial: SearchRound) -> str:
        given = trial.candidate.settings["team"]["instructions"] if trial.candidate else {}
        return str(given.get(self.plan.role) or self.usual).strip()

    def _work(self, files: TextFiles) -> TextFiles:
        """The part of a solution that is this role's."""
        role, paths = self.plan.role, self.language.paths
        if role in _PAGES:
            return {path: text for path, text in files.items() if path == _PAGES[role]}
        is_theirs = paths.is_collected if role == "qa" else paths.is_product
        return {path: text for path, text in files.items() if is_theirs(path)}
