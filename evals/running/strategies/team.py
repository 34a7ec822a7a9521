"""The whole pipeline as a strategy, and its engineer alone as another."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from greensand.evals.results.store import entries_in, write_whole
from greensand.evals.running.attempt import Attempt, Solution
from greensand.evals.suites.files import as_bytes, read_folder
from greensand.orchestrator import resume, update
from greensand.orchestrator.api import begin
from greensand.orchestrator.inputs import claims
from greensand.orchestrator.inputs.settings import Gates, Safeguards, Settings
from greensand.orchestrator.inputs.spec import parse_spec
from greensand.orchestrator.runtime.calls import usage_of
from greensand.orchestrator.runtime.errors import InvalidInput, ProviderError
from greensand.orchestrator.stages.result import Result, Started, WorkflowName
from greensand.sandbox.errors import SandboxError

_NO_LIMIT = 1e9
_ERRORS = {"provider_error": ProviderError, "sandbox_error": SandboxError, "invalid": InvalidInput}
_MAY_CHANGE = {"api_base", "max_tokens", "max_cost", "max_retries", "stall_timeout"}
_MAY_CHANGE |= {"cache_read_weight"}


async def team(attempt: Attempt) -> Solution:
    return await _run("build", attempt, attempt.settings)


async def agent(attempt: Attempt) -> Solution:
    """The team's engineer, with the same tools, the spec and nobody else."""
    bare = {
        "tactics": "tools",
        "gates": Gates(coverage=0),
        "safeguards": Safeguards(flaky=False, mutants=0),
    }
    return await _run("alone", attempt, attempt.settings.model_copy(update=bare))


async def _run(workflow: WorkflowName, attempt: Attempt, settings: Settings) -> Solution:
    folder = attempt.folder
    settings = settings.model_copy(
        update={
            "allow_packages": (*attempt.settings.allow_packages, *attempt.task.packages),
            "language": attempt.task.language,
            # These belong to one project, and nobody is there to review.
            "tests": None,
            "from_project": None,
            "review": False,
            "refuse_packages": ("*",),
        }
    )
    entries = entries_in(folder)
    if usage_of(entries).tokens:
        changes = settings.model_dump(include=_MAY_CHANGE)
        starts = (entry.message for entry in entries if isinstance(entry.message, Started))
        if settings.max_cost is None and any(start.settings.get("max_cost") for start in starts):
            changes["max_cost"] = _NO_LIMIT  # None would keep the ceiling of the earlier try.
        result = await resume(folder, sandbox=attempt.sandbox, on_event=attempt.on_event, **changes)
    else:
        shutil.rmtree(folder, ignore_errors=True)  # An earlier try that paid for nothing.
        result = await _begin(workflow, attempt, settings)
    if error := _ERRORS.get(result.status):
        raise error(result.reason)
    files = read_folder(folder)
    return Solution(
        # Plans alone are no solution. Beside code, `docs/` may hold what the program serves.
        files={} if all(path.startswith("docs/") for path in files) else files,
        green=result.status == "passed",
        rounds=result.rounds,
        stopped="" if result.status == "passed" else result.reason,
        exhausted=result.exhausted,
    )


async def _begin(workflow: WorkflowName, attempt: Attempt, settings: Settings) -> Result:
    """The team updates its own earlier project, if that came as far as a record."""
    folder, on_event, sandbox = attempt.folder, attempt.on_event, attempt.sandbox
    if claims.PATH not in attempt.earlier:
        spec = parse_spec(attempt.task.spec)
        return await begin(workflow, spec, folder, settings, on_event, sandbox=sandbox)
    with TemporaryDirectory(prefix="greensand-") as project:
        for path, text in attempt.earlier.items():
            write_whole(Path(project, path), [as_bytes(text)])
        change = parse_spec(attempt.task.change)
        return await update(
            project, change, settings, on_event, kind="change", out=folder, sandbox=sandbox
        )
