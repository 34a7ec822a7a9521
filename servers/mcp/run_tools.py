"""The tools that start, follow and stop runs. A run is a process of its own."""

import asyncio
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from mcp.server.mcpserver import Context
from pydantic import Field

from greensand import orchestrator
from greensand.orchestrator import Root, Settings
from greensand.orchestrator.inputs.ceilings import for_resume, lowered
from greensand.orchestrator.inputs.spec import parse_spec, read_specs
from greensand.orchestrator.runtime.errors import InvalidInput
from greensand.orchestrator.stages.delivery.landing import attempt_beside
from greensand.orchestrator.workflows.earlier_run import last_start
from greensand.orchestrator.workflows.inquiries import as_question
from greensand.roles.documents.spec import Spec
from greensand.servers.mcp import replies
from greensand.servers.mcp.replies import LaunchReply, RunReply

_LONGEST_WAIT = 50  # Clients commonly give a call up after 60 seconds.

SpecPaths = Annotated[list[str] | str, Field(description="The spec's files or folders.")]
SpecText = Annotated[str, Field(description="The spec itself, in place of its files.")]
RunId = Annotated[str, Field(description="A run's id.")]
Ask = Annotated[bool, Field(description="Stop for answers where the spec is unclear.")]
Review = Annotated[bool, Field(description="Stop for approval of the plan.")]
MaxCost = Annotated[float | None, Field(ge=0, description="US dollars for the whole run.")]
MaxTokens = Annotated[int | None, Field(gt=0, description="For the whole run.")]
MaxTime = Annotated[float | None, Field(gt=0, description="Seconds for the whole run.")]


class RunTools:
    def __init__(self, root: Root, settings: Settings) -> None:
        named = {"memory_project": settings.memory_project or str(root.folder)}
        self._root, self._settings = root, settings.model_copy(update=named)

    async def build(
        self,
        out: Annotated[str, Field(description="A new or empty folder for the project.")],
        spec: SpecPaths = "",
        text: SpecText = "",
        ask: Ask = True,
        review: Review = False,
        max_cost: MaxCost = None,
        max_tokens: MaxTokens = None,
        max_time: MaxTime = None,
    ) -> LaunchReply:
        """Have a team of models write a new Python or TypeScript project from a spec, with tests
        that are shown to catch faults. Use it for a whole library, command or service, and not for
        a small edit. It costs the user money, and returns at once: follow it with status."""
        read = await self._spec(spec, text)
        settings, notes = self._lowered(max_cost, max_tokens, max_time, ask, review)
        return await self._launch(
            "build", notes, spec=read, out=self._folder(out), settings=settings
        )

    async def update(
        self,
        project: Annotated[str, Field(description="A project that carries docs/greensand.json.")],
        spec: SpecPaths = "",
        changes: Annotated[str, Field(description="A change in words, in place of spec.")] = "",
        ask: Ask = True,
        review: Review = False,
        max_cost: MaxCost = None,
        max_tokens: MaxTokens = None,
        max_time: MaxTime = None,
    ) -> LaunchReply:
        """Bring a project that greensand built or verified in line with its changed spec, which by
        default is its docs/spec.md. Use it when requirements change. The project is changed only
        if all passes; where it is the root itself, you get a patch to apply. It costs the user
        money, and returns at once: follow it with status."""
        read = await self._spec(spec, changes) if spec or changes else None
        settings, notes = self._lowered(max_cost, max_tokens, max_time, ask, review)
        folder, out = self._root.path(project), None
        if folder == self._root.folder:  # The work in place is done beside it, so outside the root.
            out = self._root.fresh("update")
        else:
            self._folder(attempt_beside(folder))
        kind = "change" if changes else "auto"
        return await self._launch(
            "update", notes, project=folder, spec=read, settings=settings, kind=kind, out=out
        )

    async def verify(
        self,
        project: Annotated[str, Field(description="The code. It is never changed.")] = ".",
        spec: SpecPaths = "",
        text: SpecText = "",
        fix: Annotated[bool, Field(description="Also mend the failures, in the patch.")] = False,
        out: Annotated[str, Field(description="A new folder. By default one is made.")] = "",
        max_cost: MaxCost = None,
        max_tokens: MaxTokens = None,
        max_time: MaxTime = None,
    ) -> LaunchReply:
        """Find out whether a project meets a spec, by tests that are written without sight of the
        source. Use it for a second opinion on code that you or anyone wrote, when its own tests
        are not enough. You get each failed criterion with its test, and the tests as a patch. It
        costs the user money, and returns at once: follow it with status."""
        read, folder = await self._spec(spec, text), self._root.path(project)
        settings, notes = self._lowered(max_cost, max_tokens, max_time)
        place = self._folder(out) if out else self._root.fresh("verify")
        return await self._launch(
            "verify", notes, spec=read, project=folder, out=place, settings=settings, fix=fix
        )

    async def research(
        self,
        question: str,
        sources: Annotated[
            list[str] | str,
            Field(description="Files or folders: text, Markdown, HTML, PDF, Word, CSV or Excel."),
        ] = "",
        out: Annotated[str, Field(description="A new folder. By default one is made.")] = "",
        max_cost: MaxCost = None,
        max_tokens: MaxTokens = None,
        max_time: MaxTime = None,
    ) -> LaunchReply:
        """Answer a question from documents and tables, in a report whose quotes and figures are
        checked against them. Use it when the sources are too many to read, or the answer must be
        traceable. It costs the user money, and returns at once: follow it with status."""
        names = filter(None, [sources] if isinstance(sources, str) else sources)
        paths, asked = [self._root.path(name) for name in names], as_question(question).text
        settings, notes = self._lowered(max_cost, max_tokens, max_time)
        place = self._folder(out) if out else self._root.fresh("research")
        return await self._launch(
            "research", notes, question=asked, sources=paths, out=place, settings=settings
        )

    async def status(
        self,
        context: Context[Any, Any],
        run: Annotated[str, Field(description="A run's id. Without it, the newest.")] = "",
        wait: Annotated[
            float, Field(ge=0, description=f"Seconds to wait for its end, up to {_LONGEST_WAIT}.")
        ] = 0,
        after: Annotated[
            int | None, Field(description="Also stop waiting once `entries` exceeds this.")
        ] = None,
    ) -> RunReply:
        """Say how a run stands: its progress, the questions that it waits on, or its result with
        the failed criteria first. Use it with wait until the phase is no longer `running`. It
        also knows runs from earlier sessions and from a terminal."""
        known = [] if run else await asyncio.to_thread(self._root.runs)
        if not (run or known):
            raise InvalidInput("There is no run yet. Start one with build, update or verify.")
        watch = self._root.watch(run or known[0].folder)
        state = await asyncio.to_thread(watch.state)
        deadline = time.monotonic() + min(wait, _LONGEST_WAIT)
        told = -1
        while state.phase == "running" and (after is None or state.entries <= after):
            if (left := deadline - time.monotonic()) <= 0:
                break
            if state.entries > told:
                told, news = state.entries, replies.progress(state, watch.entries)[-1]
                await context.report_progress(told, message=news)
            state = await watch.wait(state, left)
        others = {self._root.name(other.folder): other.phase for other in known[1:20]}
        reply = replies.of_run(state, watch.entries, self._root)
        return reply.model_copy(update={"other_runs": others})

    async def cancel(self, run: RunId) -> RunReply:
        """Stop a run, and with it its spending. Use it when the run is no longer wanted. Nothing
        is lost: resume goes on from there."""
        watch = self._root.watch(run)
        return replies.of_run(await watch.stop(), watch.entries, self._root)

    async def resume(
        self,
        run: RunId,
        answers: Annotated[
            dict[int, str], Field(description="By the question's id. Empty text is the default.")
        ] = {},  # noqa: B006
        approve: Annotated[bool, Field(description="Accept the plan.")] = False,
        changes: Annotated[str, Field(description="What to change in the plan.")] = "",
        allow_packages: Sequence[str] = (),
        refuse_packages: Sequence[str] = (),
        max_cost: MaxCost = None,
        max_tokens: MaxTokens = None,
        max_time: MaxTime = None,
        max_rounds: Annotated[int | None, Field(ge=0, description="Rounds of fixes.")] = None,
    ) -> LaunchReply:
        """Go on with a run that waits or was stopped. Use it to pass on the user's answers or
        approval, or a higher budget. No finished call is paid for again. It returns at once:
        follow it with status."""
        watch = self._root.watch(run)
        folder = (await asyncio.to_thread(watch.state)).folder
        asked = _budgets(max_cost, max_tokens, max_time) | {"max_rounds": max_rounds}
        budgets, notes = for_resume(self._settings, last_start(watch.entries).settings, asked)
        if answers:
            await asyncio.to_thread(orchestrator.answer, folder, answers)
        return await self._launch(
            "resume",
            notes,
            out=folder,
            approve=approve,
            changes=changes,
            allow_packages=tuple(allow_packages) or None,
            refuse_packages=tuple(refuse_packages) or None,
            **budgets,
        )

    async def _launch(self, workflow: str, notes: list[str], **arguments: Any) -> LaunchReply:
        run = self._root.name(await orchestrator.launch(workflow, **arguments))
        return LaunchReply(run=run, next=f"Call status with wait={_LONGEST_WAIT}.", notes=notes)

    async def _spec(self, paths: list[str] | str, text: str) -> Spec:
        if bool(paths) == bool(text):
            raise InvalidInput("Give either the spec's files or words, and not both.")
        if text:
            return await asyncio.to_thread(parse_spec, text)
        names = [paths] if isinstance(paths, str) else paths
        return await asyncio.to_thread(read_specs, [self._root.path(name) for name in names])

    def _folder(self, name: Path | str) -> Path:
        return self._root.watch(name).folder

    def _lowered(
        self,
        cost: MaxCost,
        tokens: MaxTokens,
        time: MaxTime,
        ask: Ask = False,
        review: Review = False,
    ) -> tuple[Settings, list[str]]:
        """Where the user's settings ask for a review or for no questions, they decide."""
        settings, notes = lowered(self._settings, _budgets(cost, tokens, time))
        stops = {"ask": ask and settings.ask is not False, "review": review or settings.review}
        return settings.model_copy(update=stops), notes


def _budgets(cost: MaxCost, tokens: MaxTokens, time: MaxTime) -> dict[str, float | None]:
    return {"max_cost": cost, "max_tokens": tokens, "max_time": time}
