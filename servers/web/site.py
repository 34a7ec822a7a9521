"""What the pages share: the root, the examples, addresses and templates."""

import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from urllib.parse import urlencode

from starlette.responses import HTMLResponse

from greensand.orchestrator import Root, RunState, Watch
from greensand.orchestrator.reports import page, wording
from greensand.orchestrator.reports.progress import RunProgress
from greensand.orchestrator.runtime.errors import InvalidInput
from greensand.orchestrator.runtime.journal import Entry
from greensand.orchestrator.runtime.secrets import redact
from greensand.orchestrator.stages.delivery.workspace import Workspace
from greensand.servers.web import words
from greensand.servers.web.consoles import Consoles
from greensand.servers.web.readiness import Readiness

_HERE = Path(__file__).resolve().parent


@dataclass(frozen=True)
class OpenRun:
    """One look at a run, for one request."""

    address: Mapping[str, str]
    """The query that names it."""
    folder: Path
    watch: Watch
    state: RunState
    entries: list[Entry]

    @classmethod
    def of(cls, root: Root, kind: str, name: str) -> "OpenRun":
        state = (watch := root.watch(name)).state()
        return cls({kind: name}, root.path(name), watch, state, watch.entries[: state.entries])

    @property
    def is_example(self) -> bool:
        return "example" in self.address

    @property
    def has_passed(self) -> bool:
        return bool(self.state.result and self.state.result.status == "passed")

    @cached_property
    def progress(self) -> RunProgress:
        return RunProgress(self.entries, self.state.result)


class Site:
    def __init__(self, root: Root, port: int) -> None:
        self.root, self.port, self.token = root, port, secrets.token_urlsafe(24)
        self.origins = (f"http://127.0.0.1:{port}", f"http://localhost:{port}")
        self.examples = _examples()
        self.readiness, self.consoles = Readiness(), Consoles()
        self.is_closing: Callable[[], bool] = lambda: False
        self.titles: dict[Path, tuple[RunState, str, str]] = {}
        self.templates = page.templates(_HERE / "templates")
        self.templates.globals |= {"url": self.url, "words": words}

    def url(self, path: str = "", /, **query: object) -> str:
        found = urlencode(query, safe="/", errors="replace")
        return f"/{self.token}/{path}" + f"?{found}" * bool(query)

    def url_of(self, folder: Path) -> str:
        return self.url("run/overview", at=self.root.name(folder))

    def run(self, query: Mapping[str, str]) -> OpenRun:
        if self.examples and "example" in query:
            return OpenRun.of(self.examples, "example", query["example"])
        if "at" not in query:
            raise InvalidInput("That address names no run. Choose one of yours.")
        return OpenRun.of(self.root, "at", query["at"])

    def render(self, template: str, /, **values: object) -> str:
        return wording.printable(redact(self.templates.get_template(template).render(values)))

    def notice(self, title: str, text: str) -> str:
        """A page for those who may not have the token."""
        return self.render("notice.html", title=title, text=text)

    def problem(self, text: str, status: int) -> HTMLResponse:
        return HTMLResponse(self.render("problem.html", text=text), status)


def _examples() -> Root | None:
    """They lie in the repository, and not in the wheel."""
    for folder in (_HERE.parents[1] / "examples", Path("examples")):
        if Workspace(folder / "todo").journal.is_file():
            return Root(folder)
    return None
