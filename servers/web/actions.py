"""What a person can do to a run. Each is a call of the orchestrator."""

import asyncio
import shutil
from collections.abc import Awaitable, Callable
from typing import Any

from greensand import orchestrator
from greensand.orchestrator.runtime.errors import InvalidInput
from greensand.orchestrator.runtime.settings import choose_model
from greensand.orchestrator.stages.delivery.landing import project_beside
from greensand.sandbox.ignoring import CACHES
from greensand.servers.web.endpoints import Query
from greensand.servers.web.site import OpenRun, Site
from greensand.servers.web.starting import ceilings_of, new_folder, settings_of
from greensand.servers.web.uploads import Posted

Act = Callable[[Site, OpenRun, Posted], Awaitable[Query | None]]


async def _resume(site: Site, run: OpenRun, posted: Posted, **arguments: Any) -> None:
    await orchestrator.launch("resume", out=run.folder, **ceilings_of(posted), **arguments)


async def _answer(site: Site, run: OpenRun, posted: Posted) -> None:
    waiting = run.state.result.waiting if run.state.result else ()
    answers = {question.id: posted.text(f"answer-{question.id}") for question in waiting}
    await asyncio.to_thread(orchestrator.answer, run.folder, answers)
    await _resume(site, run, posted)


async def _approve(site: Site, run: OpenRun, posted: Posted) -> None:
    await _resume(site, run, posted, approve=True)


async def _replan(site: Site, run: OpenRun, posted: Posted) -> None:
    if not posted.text("changes"):
        raise InvalidInput("Write what should change, or approve the plan as it is.")
    await _resume(site, run, posted, changes=posted.text("changes"))


async def _packages(site: Site, run: OpenRun, posted: Posted) -> None:
    asked = run.state.result.packages if run.state.result else ()
    allowed = [name for name in asked if posted.text(f"allow-{name}")]
    refused = [name for name in asked if name not in allowed]
    await _resume(site, run, posted, allow_packages=allowed, refuse_packages=refused)


async def _stop(site: Site, run: OpenRun, posted: Posted) -> None:
    await run.watch.stop()


async def _note(site: Site, run: OpenRun, posted: Posted) -> None:
    await asyncio.to_thread(orchestrator.tell, run.folder, posted.text("note"))


async def _change(site: Site, run: OpenRun, posted: Posted) -> Query:
    if not (posted.text("idea") or posted.files):
        raise InvalidInput("Write what should change, in a sentence or more.")
    spec, settings, project = await asyncio.to_thread(posted.spec), settings_of(posted), run.folder
    choose_model(settings)
    await site.readiness.require()
    if run.is_example:
        project, caches = new_folder(site, project.name), CACHES - {".greensand"}
        shutil.copytree(
            run.folder, project, True, shutil.ignore_patterns(*caches), dirs_exist_ok=True
        )
    if project == site.root.folder:
        raise InvalidInput(
            "A change is worked out beside the project, which is outside this page's root. Start "
            "`greensand serve` in the folder above."
        )
    attempt = await orchestrator.launch(
        "update", project=project, spec=spec, settings=settings, kind="change"
    )
    return {"go": site.url_of(attempt)}


async def _set_aside(site: Site, run: OpenRun, posted: Posted) -> Query:
    """Makes room for another change. What was paid for stays among the runs."""
    project = project_beside(run.folder)
    if not project or run.state.phase == "running":
        raise InvalidInput("Only a change that has stopped can be set aside. Stop it first.")
    run.folder.rename(site.root.fresh("set-aside"))
    return {"go": site.url_of(project)}


async def _enter(site: Site, run: OpenRun, posted: Posted) -> None:
    console = await site.consoles.open(run.folder, run.entries, run.progress)
    if "line" in posted.fields:
        console.type(posted.fields["line"] + "\n")


async def _interrupt(site: Site, run: OpenRun, posted: Posted) -> None:
    if console := site.consoles.of(run.folder, run.entries):
        console.type("\x03")


async def _close(site: Site, run: OpenRun, posted: Posted) -> None:
    await site.consoles.close(run.folder)


def _on_run(
    act: Act, *, writes: bool = True
) -> Callable[[Site, Query, Posted], Awaitable[Query | None]]:
    async def action(site: Site, query: Query, posted: Posted) -> Query | None:
        run = await asyncio.to_thread(site.run, query)
        if writes and run.is_example:
            raise InvalidInput(
                "An example stays as it was recorded. Ask for a change to get a copy."
            )
        return await act(site, run, posted)

    return action


ACTIONS = {
    "answer": _on_run(_answer),
    "approve": _on_run(_approve),
    "replan": _on_run(_replan),
    "packages": _on_run(_packages),
    "resume": _on_run(_resume),
    "stop": _on_run(_stop),
    "note": _on_run(_note),
    "set-aside": _on_run(_set_aside),
    "change": _on_run(_change, writes=False),
    "enter": _on_run(_enter, writes=False),
    "interrupt": _on_run(_interrupt, writes=False),
    "close": _on_run(_close, writes=False),
}
