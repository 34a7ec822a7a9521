"""What comes out of a sandbox, validated and bounded."""

import base64
from typing import Annotated, Literal, NamedTuple

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainSerializer

from greensand.sandbox.files import File

Outcome = Literal["passed", "failed", "error", "skipped", "xfailed", "xpassed"]


def _png(value: str | bytes) -> bytes:
    data = base64.b64decode(value) if isinstance(value, str) else value
    if not data.startswith(b"\x89PNG\r\n\x1a\n"):
        raise ValueError("not a PNG file")
    return data


Png = Annotated[
    bytes,
    BeforeValidator(_png),
    PlainSerializer(lambda data: base64.b64encode(data).decode(), when_used="json"),
]


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)


class Frame(_Record):
    path: str
    line: int


class TestResult(_Record):
    id: str
    """The test runner's own id. A file that could not be collected is an error under its path."""
    outcome: Outcome
    seconds: float = 0
    exception: str = ""
    """The exception's class name, or the limit or signal that ended the test."""
    message: str = ""
    """The exception's text, with the test runner's account of a failed assertion."""
    compared: tuple[str, ...] = ()
    """The two sides of the last test for equality that failed."""
    traceback: str = ""
    frames: tuple[Frame, ...] = ()
    """Frames in the project's own files, outermost first."""
    output: str = ""
    """Head and tail of what a failing test printed."""

    @property
    def failed(self) -> bool:
        return self.outcome in ("failed", "error")


class TestCounts(_Record):
    passed: int = 0
    failed: int = 0
    errors: int = 0
    skipped: int = 0


class LintFinding(_Record):
    path: str
    line: int
    code: str
    message: str
    defect: bool = False
    """It means broken code, such as a syntax error or an undefined name."""


class FileCoverage(_Record):
    percent: float
    executed: tuple[int, ...] = ()
    missing: tuple[int, ...] = ()
    missing_branches: tuple[tuple[int, int], ...] = ()
    executed_branches: tuple[tuple[int, int], ...] = ()


class Coverage(_Record):
    percent: float
    """Lines and branches together, as one share."""
    files: dict[str, FileCoverage] = {}


class Mutant(_Record):
    path: str
    line: int
    original: str
    """The source line as written."""
    mutated: str
    killed: bool


class Planting(_Record):
    """What came of planting faults for one aim."""

    aim: str
    outcome: Literal["caught", "unnoticed", "crashed", "sweeping"]
    """`sweeping` means that it fails most aims. Only `caught` proves anything."""
    test: str = ""
    path: str
    line: int
    original: str
    mutated: str
    written: bool = False
    """The fault came with the aim."""


class CommandResult(_Record):
    command: tuple[str, ...]
    exit_code: int | None
    """None if a limit ended it."""
    output: str = ""
    limit: str = ""


class ShellResult(_Record):
    exit_code: int | None
    """None if a limit or a signal ended it."""
    output: str = ""
    """Both streams. Long output keeps its two ends, and names a file that holds the rest."""
    limit: str = ""
    changes: dict[str, File | None] = {}
    """What changed in the project since the last command. None is a deletion."""
    left_out: dict[str, str] = {}
    """Paths that changed and did not come back, each with the reason. Each is named once."""
    restarted: bool = False
    """The container was replaced. The files are kept; processes and services' data are not."""
    screenshots: dict[str, Png] = {}
    seconds: float = 0


class ProgramResult(NamedTuple):
    index: int  # type: ignore[assignment]
    """The program's position in the batch."""
    outcome: Literal["passed", "failed", "timeout", "crashed"]
    """`passed` means that it ran to its end. `crashed` means that a signal or a limit ended it."""
    detail: str
    """The end of the traceback, or what stopped it."""


class HttpResponse(_Record):
    test: str = ""
    """The one that was running."""
    method: str
    path: str
    query: str = ""
    status: int
    headers: dict[str, str] = {}
    """Their names are in lower case."""
    body: str | None = ""
    """Empty unless it is JSON. None if it is too large, or was not sent to its end."""


class SavedDocument(_Record):
    path: str
    schema_name: str
    text: str


class Traffic(_Record):
    responses: tuple[HttpResponse, ...] = ()
    documents: tuple[SavedDocument, ...] = ()
    left_out: int = 0
    """How many more there were, past what a report can hold."""


class CheckReport(_Record):
    tests: tuple[TestResult, ...] = ()
    """One result for each test that was collected."""
    incomplete: str = ""
    """Why the record of the tests cannot be trusted as whole. Empty if it can."""
    flaky: tuple[str, ...] = ()
    """Tests whose outcome differed between runs."""
    lint: tuple[LintFinding, ...] = ()
    coverage: Coverage | None = None
    mutants: tuple[Mutant, ...] | None = None
    plantings: tuple[Planting, ...] = ()
    untried: tuple[str, ...] = ()
    """The aims that there was no time for. At least one is always tried."""
    tidied: dict[str, str] = {}
    """New text of the files that ruff changed. The rest of the report is about this text."""
    smoke: CommandResult | None = None
    not_installed: str = ""
    """The build's account, if the project does not install. The tests still ran."""
    packages: tuple[str, ...] = ()
    """The releases that were installed for the project."""
    advice: tuple[str, ...] = ()
    """Options that may help, where the environment seems to be why tests fail."""
    screenshots: dict[str, Png] = {}
    """What the first run of the tests left, by path, if the options ask for it."""
    traffic: Traffic | None = Field(default=None, exclude=True)
    """Of the first run of the tests, if the options ask for it. It is never stored."""
    output: str = ""
    warnings: tuple[str, ...] = ()
    """Limits that the engine cannot enforce, and the like."""
    seconds: float = 0

    @property
    def counts(self) -> TestCounts:
        outcomes = [test.outcome for test in self.tests]
        return TestCounts(
            passed=outcomes.count("passed") + outcomes.count("xpassed"),
            failed=outcomes.count("failed"),
            errors=outcomes.count("error"),
            skipped=outcomes.count("skipped") + outcomes.count("xfailed"),
        )
