"""Takes answers to the questions of a run that waits. `resume` then goes on with it."""

import os
from collections.abc import Mapping
from pathlib import Path

from greensand.orchestrator.reports.story import outcome
from greensand.orchestrator.runtime.errors import InvalidInput
from greensand.orchestrator.runtime.journal import Journal
from greensand.orchestrator.stages.delivery.workspace import Workspace
from greensand.orchestrator.stages.participants import USER
from greensand.orchestrator.stages.result import Finished, Result
from greensand.orchestrator.workflows.earlier_run import Recording
from greensand.roles.documents.questions import Answered
from greensand.roles.questions import one_line
from greensand.roles.state import PlanState


def answer(out: str | os.PathLike[str], answers: Mapping[int, str]) -> Result:
    """Store answers, by the questions' ids, and return the run's result with them.

    An empty answer is the default. It raises InvalidInput for a question that does not wait.
    """
    workspace, plan = Workspace(Path(out)), PlanState()
    Recording.of(workspace)
    with Journal.open(workspace.journal) as journal:
        for entry in journal.entries:
            plan.apply(entry.message)
        defaults = {question.id: question.default for question in plan.waiting}
        if wrong := sorted(answers.keys() - defaults):
            rest = f"These do: {', '.join(map(str, defaults))}." if defaults else "None does."
            raise InvalidInput(f"Question {wrong[0]} of {out} waits for no answer. {rest}")
        for number, text in answers.items():
            words = one_line(text) or defaults[number]
            given = Answered(question=number, text=words)
            plan.apply(journal.append(USER.name, f"answer/{number}", given).message)
        result = outcome(journal.entries).model_copy(update={"questions": plan.questions})
        journal.append("orchestrator", "end", Finished(result=result))
        workspace.store(workspace.result, result.model_dump_json(indent=2).encode())
    return result
