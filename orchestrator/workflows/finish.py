"""Runs a workflow with its output folder kept up to date, and stores how it ended."""

import asyncio
from collections.abc import Callable

from greensand.orchestrator.reports import write_reports
from greensand.orchestrator.runtime.errors import StorageError
from greensand.orchestrator.runtime.locks import StopRequested, WorkLock
from greensand.orchestrator.stages.delivery.outcome import next_step
from greensand.orchestrator.stages.delivery.workspace import Workspace
from greensand.orchestrator.stages.result import Ending, Finished, Result
from greensand.orchestrator.workflows.base import Workflow, work
from greensand.orchestrator.workflows.earlier_run import last_start
from greensand.orchestrator.workflows.subjects import Means

_INTERRUPTED = Ending("interrupted", "The run was interrupted. Nothing that was paid for is lost.")


async def finish(
    workflow: Workflow,
    workspace: Workspace,
    means: Means,
    amend: Callable[[Result], Result],
) -> Result:
    journal, models, settings = means.journal, means.models, means.settings

    def result_of(ending: Ending) -> Result:
        kind = last_start(journal.entries).workflow
        about = {"out": str(workspace.root), "usage": models.usage, "workflow": kind}
        result = workflow.result(ending).model_copy(update=about)
        return result.model_copy(update={"next_step": next_step(result, settings)})

    def conclude(ending: Ending) -> Result:
        result = amend(result_of(ending))
        try:
            workflow.deliver(workspace)
            journal.append("orchestrator", "end", Finished(result=result))
            workspace.store(workspace.result, result.model_dump_json(indent=2).encode())
            write_reports(workspace.root)
        except (StorageError, OSError) as error:
            return result_of(Ending("failed", str(error)))
        return result

    try:
        workflow.deliver(workspace)
        async with WorkLock(journal.path).heeded():
            ending = await work(workflow, workspace, models, settings.max_time)
    except StopRequested:
        ending = _INTERRUPTED
    except asyncio.CancelledError:
        conclude(_INTERRUPTED)
        raise
    return conclude(ending)
