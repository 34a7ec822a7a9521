"""What a check is asked to do."""

from pydantic import BaseModel, Field

from greensand.sandbox.services import Service
from greensand.sandbox.settings import ProjectNeeds, PythonVersion


class Replacement(BaseModel, frozen=True):
    path: str
    old: str
    new: str


class Aim(BaseModel, frozen=True):
    """Something to prove: that one of these tests fails on a plausible wrong answer."""

    id: str
    tests: tuple[str, ...]
    """Test functions. They also tell whether another aim's fault fails most aims."""
    free: tuple[str, ...] = ()
    """Those that may prove it on a mechanical fault. Each does so for one aim at most."""
    fault: Replacement | None = None
    """One that was written for it, which is tried first."""
    hint: str = ""
    """The line as a mechanical fault left it that was caught before. It only orders the search."""


class ProjectWishes(ProjectNeeds):
    """All that a project can set for itself."""

    python: PythonVersion | None = None
    """None is the settings' version, or else one that suits the project."""
    services: tuple[Service, ...] = ()
    """Servers and programs that run beside the tests. Each run finds them empty."""


class CheckOptions(ProjectWishes):
    """The defaults check a project as its plain test command would."""

    toolchain: str = ""
    """`python` or `node`. Empty chooses by the project's files."""
    timeout: float = Field(default=120, gt=0, allow_inf_nan=False)
    """Seconds for one run of the tests."""
    test_timeout: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    """Seconds for one test. It fails by name, and the others still run."""
    packages: tuple[str, ...] | None = None
    """Requirements to install. None reads them from the project."""
    declared: bool = False
    """Install what the project declares as well as `packages`."""
    oldest: str = ""
    """A version of the language. The job gets that one or a newer."""
    select: tuple[str, ...] = ()
    """Test files or ids to run, in place of all."""
    lint: bool = True
    coverage: bool = True
    source: tuple[str, ...] | None = None
    """Files that coverage and mutants are about. None means all code outside the tests."""
    lines: dict[str, tuple[int, ...]] | None = None
    """Narrows coverage and mutants to these lines of these files."""
    tidy: tuple[str, ...] = ()
    """Files that are fixed safely and formatted before the tests run."""
    strict: bool = False
    """Ignore comments that silence coverage, lint or types, and write no snapshot."""
    guard_equality: bool = False
    """Fail a test whose comparison held only because the code's object equals everything."""
    reruns: int = Field(default=0, ge=0)
    """Further runs from a clean copy, the first in reverse order, to find flaky tests."""
    mutants: int = Field(default=0, ge=0)
    """The most faults to plant, if all tests pass. The choice is the same each time."""
    aims: tuple[Aim, ...] = ()
    smoke: tuple[str, ...] | None = None
    """Install the project's package alone, then run this command elsewhere. () only installs."""
    screenshots: bool = False
    """Bring back the PNG files that the tests or a command leave."""
    traffic: bool = False
    """Bring back the HTTP responses that the project gives, and the documents that tests save."""
