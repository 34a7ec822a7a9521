"""What `mutation` and `proofs` need of a language: its faults, and a way to try one."""

import contextlib
from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from .wire import Json


class Fault(NamedTuple):
    path: str
    line: int
    statement: range
    """The lines of which one must run for the fault to matter."""
    start: int
    end: int
    text: bytes
    about: bytes = b""
    """Its line, and the head of the definition around it."""

    def plant(self, source: bytes) -> bytes:
        return source[: self.start] + self.text + source[self.end :]


@dataclass(frozen=True)
class Trial:
    tests: Sequence[str]
    limit: float
    path: str = ""
    text: bytes = b""


class TrialRunner(Protocol):
    def are_sound(self, control: Trial) -> bool:
        """Whether these tests pass with no change. Later trials may run any of them."""

    def failures(self, trial: Trial) -> Generator[Json, None, None]:
        """Each test that does not pass. A crash or a hang may have no `id`."""

    def close(self) -> None: ...


class Planter(Protocol):
    @property
    def tests_by_line(self) -> Mapping[str, Mapping[int, set[str]]]:
        """For each file that may get faults. "" stands for what ran outside of any test."""

    def faults(self, path: str, source: bytes, *, plausible: bool) -> list[Fault]:
        """`plausible` ones tend to give a wrong answer of the right type."""

    def is_valid(self, source: bytes) -> bool: ...

    def shown(self, line: bytes) -> bytes:
        """A line with a fault, for people."""

    def function(self, test: str) -> str:
        """Its id without the parameters."""

    def body(self, function: str) -> bytes: ...

    def is_a_wrong_answer(self, result: Json) -> bool:
        """The test's own check failed, and not over a crash or a missing value."""

    def trials(self, maxfail: int) -> TrialRunner:
        """A trial may end after `maxfail` failures, unless that is 0."""


def fails(trials: TrialRunner, trial: Trial) -> bool:
    with contextlib.closing(trials.failures(trial)) as failures:
        return any(failures)


def line_of(source: bytes, number: int) -> bytes:
    return b"".join(source.split(b"\n", number)[number - 1 : number]).removesuffix(b"\r")
