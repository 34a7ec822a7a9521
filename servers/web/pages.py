"""What each page shows. All of it is read from journals and the runs' folders."""

import io
import re
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path

from starlette.responses import HTMLResponse, Response

from greensand.orchestrator import Root, RunState
from greensand.orchestrator.inputs.later_spec import last_change
from greensand.orchestrator.inputs.patch import mode_of
from greensand.orchestrator.reports import narration
from greensand.orchestrator.reports import page as report_page
from greensand.orchestrator.reports.listings import listing_of
from greensand.orchestrator.reports.research.files import answer_page
from greensand.orchestrator.reports.spec_view import stretches
from greensand.orchestrator.reports.story import outcome
from greensand.orchestrator.reports.usage import tryout
from greensand.orchestrator.runtime.calls import counted_tokens
from greensand.orchestrator.runtime.errors import InvalidInput
from greensand.orchestrator.runtime.journal import Entry
from greensand.orchestrator.runtime.secrets import redact
from greensand.orchestrator.stages.delivery.landing import attempt_beside, project_beside
from greensand.orchestrator.stages.delivery.workspace import Workspace
from greensand.orchestrator.workflows.memos import LONGEST, unread
from greensand.sandbox.project import read_tree
from greensand.sandbox.results import CheckReport
from greensand.sandbox.text import readable
from greensand.servers.web import preview, uploads
from greensand.servers.web.endpoints import Elsewhere, Query, View
from greensand.servers.web.site import OpenRun, Site
from greensand.servers.web.starting import FORMS, form_named

Values = Mapping[str, object]
_LATEST, _A_PAGE = 12, 60  # lines of activity
_LONGEST_SHOWN = 300_000  # bytes of a file


def home(site: Site, query: Query) -> View:
    form, runs, outlook = form_named(query), site.root.runs(), site.readiness.outlook
    examples = site.examples.runs() if site.examples else []
    own = [state for state in runs if state.folder not in {e.folder for e in examples}]

    def rows(root: Root, states: list[RunState]) -> Iterator[tuple[str, RunState, str, str]]:
        for state in states:
            with suppress(InvalidInput):  # It has just moved.
                name = root.name(state.folder)
                if site.titles.get(state.folder, (None,))[0] != state:
                    progress = OpenRun.of(root, "", name).progress
                    site.titles[state.folder] = state, progress.title, progress.plan.design.summary
                yield name, *site.titles[state.folder]

    def values() -> Values:
        return {
            "forms": FORMS,
            "form": form,
            "chosen": query.get("form", "build"),
            "outlook": outlook,
            "root": site.root.folder,
            "runs": list(rows(site.root, own)),
            "examples": list(rows(site.examples, examples)) if site.examples else [],
            "uploads": uploads,
        }

    return View("home.html", (own, outlook), values, pulse=1.5)


def _tab(
    name: str,
    own: Callable[[Site, OpenRun, Query], Values],
    stamp: Callable[[Site, OpenRun], object] = lambda site, run: None,
) -> Callable[[Site, Query], View | Elsewhere]:
    def look(site: Site, query: Query) -> View | Elsewhere:
        run = site.run(query)
        if run.has_passed and run.state.folder != run.folder and not run.state.refusal:
            return Elsewhere(site.url(f"run/{name}", at=site.root.name(run.state.folder)))

        def values() -> Values:
            shared = {"run": run, "state": run.state, "result": run.state.result, "tab": name}
            return shared | {"plan": run.progress.plan, **own(site, run, query)}

        return View(f"{name}.html", (run.state, stamp(site, run)), values)

    return look


def _overview(site: Site, run: OpenRun, query: Query) -> Values:
    weight = run.progress.settings.get("cache_read_weight", 1)
    project = project_beside(run.folder)
    return {
        "busy": {step.partition("/")[0] for step in run.state.doing},
        "acted": {entry.sender for entry in run.entries} | set(run.state.usage.by_role),
        "lines": list(islice(_lines(run.entries), _LATEST)),
        "tokens": counted_tokens(run.state.usage, weight if isinstance(weight, float) else 1),
        "unread": list(unread(Workspace(run.folder)).values()),
        "longest_note": LONGEST,
        "attempt": _attempt(site, run),
        "project": project and project.is_dir() and site.url_of(project),
        "outlook": site.readiness.outlook,
        "asked": last_change(run.progress.plan.spec) if project else "",
    }


def _around(site: Site, run: OpenRun) -> object:
    return unread(Workspace(run.folder)), _attempt(site, run), site.readiness.outlook


def _attempt(site: Site, run: OpenRun) -> str:
    """The address of a change of this project that has not ended green."""
    attempt = attempt_beside(run.folder)
    is_there = attempt.is_relative_to(site.root.folder) and Workspace(attempt).journal.is_file()
    return site.url_of(attempt) if is_there else ""


def _lines(entries: list[Entry]) -> Iterator[tuple[Entry, str]]:
    """Newest first."""
    return ((entry, said) for entry in reversed(entries) if (said := narration.words(entry)))


def _activity(site: Site, run: OpenRun, query: Query) -> Values:
    before = query.get("before", "")
    entries = run.entries[: int(before)] if re.fullmatch(r"[0-9]{1,9}", before) else run.entries
    lines = list(islice(_lines(entries), _A_PAGE + 1))
    return {"lines": lines[:_A_PAGE], "older": lines[_A_PAGE:] and lines[_A_PAGE - 1][0].seq}


def _plan(site: Site, run: OpenRun, query: Query) -> Values:
    plan, result = run.progress.plan, run.state.result
    criteria = result.criteria if result and result.tests else ()
    return {"spec": list(stretches(plan.spec.text.strip(), plan.requirements, criteria))}


def _tests(site: Site, run: OpenRun, query: Query) -> Values:
    result = run.state.result or outcome(run.entries)
    report = result.report or CheckReport()
    return {"result": result, "report": report, "planned": run.progress.plan.requirements}


def _files(site: Site, run: OpenRun, query: Query) -> Values:
    files = read_tree(run.folder) if run.entries else {}
    path = query.get("file") or ("README.md" if "README.md" in files else next(iter(files), ""))
    data, listing = files[path].content if path in files else None, None
    if data is not None and len(data) <= _LONGEST_SHOWN and b"\0" not in data:
        report = (run.state.result and run.state.result.report) or CheckReport()
        listing = listing_of(path, redact(readable(data)), run.entries, report)
    return {"paths": list(files), "path": path, "listing": listing}


def _try(site: Site, run: OpenRun, query: Query) -> Values:
    readme = run.folder / "README.md"
    text = readable(readme.read_bytes()) if readme.is_file() and not readme.is_symlink() else ""
    console = site.consoles.of(run.folder, run.entries)
    return {
        "tryout": tryout(run.progress.plan.design, text),
        "console": console,
        "preview": console and console.is_serving and f"http://{console.host}:{site.port}/",
        "sandbox": preview.SANDBOX,
    }


def _screen(site: Site, run: OpenRun) -> object:
    console = site.consoles.of(run.folder, run.entries)
    return console and (console.host, console.transcript.text, console.is_serving, console.ending)


def report(site: Site, query: Query) -> Response:
    run = site.run(query)
    return _with_way_back(
        site, run, report_page.page(run.entries, outcome(run.entries), run.folder)
    )


def findings(site: Site, query: Query) -> Response:
    run = site.run(query)
    if not (result := outcome(run.entries)).parts:
        raise InvalidInput("This run has no answer yet. Its overview shows how it stands.")
    return _with_way_back(site, run, answer_page(run.entries, result, Workspace(run.folder)))


def _with_way_back(site: Site, run: OpenRun, html: str) -> Response:
    """A page that was made to stand alone as a file."""
    link = site.render("back.html", run=run)
    return HTMLResponse(redact(html).replace("<body>", f"<body>{link}", 1))


def download(site: Site, query: Query) -> Response:
    folder, buffer = site.run(query).folder, io.BytesIO()
    name = re.sub(r"[^\w.-]+", "-", folder.name, flags=re.ASCII).strip("-.") or "project"
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, file in read_tree(folder).items():
            entry = zipfile.ZipInfo(str(Path(name, path)))
            entry.external_attr = mode_of(file) << 16
            archive.writestr(entry, file.content, zipfile.ZIP_DEFLATED)
    headers = {"content-disposition": f'attachment; filename="{name}.zip"'}
    return Response(buffer.getvalue(), media_type="application/zip", headers=headers)


TABS = {
    "overview": _tab("overview", _overview, _around),
    "try": _tab("try", _try, _screen),
    "plan": _tab("plan", _plan),
    "tests": _tab("tests", _tests),
    "files": _tab("files", _files),
    "activity": _tab("activity", _activity),
}
