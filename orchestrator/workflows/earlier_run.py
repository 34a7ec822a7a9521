"""A recorded run, as resume and replay read it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from greensand.orchestrator.reports.story import latest
from greensand.orchestrator.runtime.journal import Entry, read_journal
from greensand.orchestrator.runtime.pool import Pool
from greensand.orchestrator.stages.delivery.workspace import Workspace
from greensand.orchestrator.stages.participants import USER
from greensand.orchestrator.stages.result import Finished, Result, Started
from greensand.roles.documents.fixing import RoundEnded, RoundStarted
from greensand.roles.documents.plan import Requirements, TaskGraph
from greensand.roles.documents.spec import Spec
from greensand.roles.documents.verdicts import Review
from greensand.roles.documents.work import SourceEdited
from greensand.roles.message import Message
from greensand.roles.ports import NoUsableReply
from greensand.roles.reviewer import Reviewer
from greensand.roles.role import Ask, Role
from greensand.roles.state import State


def last_start(entries: Sequence[Entry]) -> Started:
    return latest(entries, Started) or Started(run_id="", version="", settings={})


@dataclass(frozen=True)
class Recording:
    entries: Sequence[Entry]
    snapshot: Path

    @classmethod
    def of(cls, workspace: Workspace) -> "Recording":
        entries = read_journal(workspace.journal) if workspace.journal.is_file() else []
        if not any(isinstance(entry.message, Spec) for entry in entries):
            raise workspace.no_run()
        return cls(entries, workspace.snapshot)

    @property
    def start(self) -> Started:
        return last_start(self.entries)

    def user(self, pool: Pool[State]) -> Callable[[], None]:
        """A function that repeats what the user had done by the point that the replay is at."""
        pending: list[tuple[int, Entry]] = []
        # -1 once questions are asked. From the task graph on, the count of edits, and of rounds'
        # starts and ends.
        point = -2
        for entry in self.entries:
            if isinstance(entry.message, Requirements) and entry.message.questions:
                point = -1
            elif isinstance(entry.message, TaskGraph):
                point = 0
            elif isinstance(entry.message, RoundStarted | RoundEnded | SourceEdited):
                point += 1
            elif entry.sender == USER.name:
                pending.append((point, entry))

        def catch_up() -> None:
            state = pool.state
            done = len(state.loop.rounds) + state.loop.rounds_ended + state.source.edits
            now = done if state.plan.graph.tasks else -1 if state.plan.questions else -2
            while pending and pending[0][0] <= now:
                _, entry = pending.pop(0)
                pool.publish(USER, entry.step, entry.message)

        catch_up()
        pool.listen((Requirements,), catch_up)
        return catch_up

    def reviewers(self, *, built_in: bool) -> list[Role]:
        """Stand-ins that repeat what the user's own roles said."""
        reviews = [entry.message for entry in self.entries if isinstance(entry.message, Review)]
        names = dict.fromkeys(r.reviewer for r in reviews)
        roles: list[Role] = [Reviewer()] if built_in else []
        roles += [
            _recorded_role(name, reviews) for name in names if not (roles and name == Reviewer.name)
        ]
        return roles

    def compared(self, result: Result, missing_reply: bool) -> Result:
        results = [e.message.result for e in self.entries if isinstance(e.message, Finished)]
        differences = ["it asked for a reply that was not recorded"] if missing_reply else []
        for field in ("status", "tests", "rounds") if results else ():
            then, now = getattr(results[-1], field), getattr(result, field)
            if then != now:
                differences.append(f"{field} was {then} and is {now}")
        note = [f"The replay differs from the recorded run: {'; '.join(differences)}."]
        notes = (*result.notes, *(note if differences else ()))
        return result.model_copy(update={"diverged": bool(differences), "notes": notes})


def _recorded_role(reviewer: str, reviews: Sequence[Review]) -> Role:
    """A journal may come from anyone, so the code that it names is never imported."""
    answers = (review for review in reviews if review.reviewer == reviewer)

    class Recorded(Role):
        name = reviewer

        async def review(self, inbox: Sequence[Message], ask: Ask) -> Sequence[str]:
            answer = next(answers, None)
            if answer is None:
                raise NoUsableReply(f"The recorded run has no further answer of {reviewer}.")
            return [o.summary.removeprefix(f"{reviewer}: ") for o in answer.objections]

    return Recorded()
