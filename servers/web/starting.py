"""The forms that start a run. Each is an entry of FORMS and a template `form_NAME.html`."""

import asyncio
import re
import tempfile
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from greensand import orchestrator
from greensand.orchestrator.inputs.settings import Settings, load_settings
from greensand.orchestrator.runtime.errors import InvalidInput
from greensand.orchestrator.runtime.settings import choose_model
from greensand.orchestrator.stages.result import Estimate
from greensand.orchestrator.workflows.inquiries import as_question, can_search
from greensand.servers.web.endpoints import Query
from greensand.servers.web.site import Site
from greensand.servers.web.uploads import Posted, place

_CEILINGS = {
    "max_cost": "dollars as a number, such as 5 or 2.50",
    "max_tokens": "tokens as a whole number, such as 500,000",
    "max_time": "a time such as 90m",
    "max_rounds": "a whole number of rounds",
}
_FILLERS = {"a", "an", "the", "i", "want", "build", "make", "me", "that", "for", "to", "of", "with"}
_FILLERS |= {"and", "where", "my", "our", "in", "on", "which"}


@dataclass(frozen=True)
class StartForm:
    label: str
    launch: Callable[[Site, Posted, Settings], Awaitable[Path]]
    """Returns the run's folder."""
    estimate: Callable[[Posted, Settings], Estimate] | None = None


async def start(site: Site, query: Query, posted: Posted) -> Query:
    form, settings = form_named(query), settings_of(posted)
    await site.readiness.require()
    return {"go": site.url_of(await form.launch(site, posted, settings))}


async def estimate(site: Site, query: Query, posted: Posted) -> Query:
    if not (work_out := form_named(query).estimate):
        return {}
    found = await asyncio.to_thread(work_out, posted, settings_of(posted))
    return {"html": site.render("estimate.html", estimate=found)}


async def recheck(site: Site, query: Query, posted: Posted) -> None:
    await site.readiness.require()


def form_named(query: Query) -> StartForm:
    if form := FORMS.get(query.get("form", "build")):
        return form
    raise InvalidInput("There is no such form. Start from your runs.")


def settings_of(posted: Posted) -> Settings:
    return load_settings(**ceilings_of(posted), review=bool(posted.text("review")), ask=True)


def ceilings_of(posted: Posted) -> dict[str, str | None]:
    ceilings = {name: posted.text(name).removeprefix("$") or None for name in _CEILINGS}
    load_settings()  # So that a fault in the settings is not blamed on the form.
    for name, value in ceilings.items():
        try:
            load_settings(**{name: value})
        except InvalidInput:
            raise InvalidInput(f"{value!r} is no ceiling. Write {_CEILINGS[name]}.") from None
    return ceilings


def new_folder(site: Site, about: str) -> Path:
    """An empty one under the root, named for the first words of `about`."""
    words = [word for word in re.findall(r"[^\W_]+", about[:200].lower()) if word not in _FILLERS]
    name = "-".join(words[:3])[:40] or "project"
    for number in count(1):
        with suppress(FileExistsError):
            (folder := site.root.folder / (name if number == 1 else f"{name}-{number}")).mkdir()
            break
    return folder


def _title(posted: Posted, text: str) -> str:
    heading = re.search(r"(?m)^#+ (?!.*\.\w+\b)(.+)", text)
    return posted.text("idea").partition("\n")[0] or (heading[1] if heading else "")


async def _build(site: Site, posted: Posted, settings: Settings) -> Path:
    spec = await asyncio.to_thread(posted.spec)
    choose_model(settings)
    await asyncio.to_thread(orchestrator.estimate, spec, settings)  # It refuses what a build would.
    out = new_folder(site, _title(posted, spec.text))
    return await orchestrator.launch("build", spec=spec, out=out, settings=settings)


async def _verify(site: Site, posted: Posted, settings: Settings) -> Path:
    spec, files = await asyncio.to_thread(lambda: (posted.spec(), posted.project()))
    name = posted.files["project"][0][0].partition("/")[0].removesuffix(".zip")
    project = site.root.fresh("upload")
    await asyncio.to_thread(place, files, project)
    return await orchestrator.launch(
        "verify",
        spec=spec,
        project=project,
        out=new_folder(site, f"verify {name}"),
        settings=settings.model_copy(update={"review": False}),
        fix=bool(posted.text("fix")),
    )


async def _research(site: Site, posted: Posted, settings: Settings) -> Path:
    question, files = as_question(posted.text("idea")).text, posted.sources()
    choose_model(settings)
    if not (files or can_search(settings)):
        raise InvalidInput("There is nothing to read. Choose the files that may hold the answer.")
    sources = [site.root.fresh("upload") / "sources"] if files else []
    for folder in sources:
        await asyncio.to_thread(place, files, folder)
    out = new_folder(site, f"research {question}")
    return await orchestrator.launch(
        "research", question=question, sources=sources, out=out, settings=settings
    )


def _estimate_verify(posted: Posted, settings: Settings) -> Estimate:
    with tempfile.TemporaryDirectory() as project:
        place(posted.project(), Path(project))
        return orchestrator.estimate(
            posted.spec(),
            settings,
            workflow="verify_and_fix" if posted.text("fix") else "verify",
            project=project,
        )


FORMS = {
    "build": StartForm(
        "Build", _build, lambda posted, settings: orchestrator.estimate(posted.spec(), settings)
    ),
    "verify": StartForm("Verify", _verify, _estimate_verify),
    "research": StartForm("Research", _research),
}
