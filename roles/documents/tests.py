"""The tests that judge the project."""

import re
from typing import Any, Literal

from pydantic import computed_field, model_validator

from greensand.roles.message import Message, Record

Origin = Literal["user", "example", "project", "qa", "engineer"]
Purpose = Literal["stated", "first", "missing", "replacement", "fresh", "late"]


class GivenTests(Message):
    """The user's acceptance tests, under the paths that they have in the project."""

    files: dict[str, str]
    binary: dict[str, str] = {}
    """Data files, in base64."""


class TestCase(Record):
    """One test function of QA's."""

    id: str
    """Its file and its name, without parameters."""
    requirements: tuple[str, ...] = ()
    proves: bool = True
    """It can fail for want of its requirement, so its passing is evidence."""
    held_back: bool = False
    values_held_back: bool = False
    """Engineers see it with only some of its parameters."""

    @property
    def is_unseen(self) -> bool:
        return self.held_back or self.values_held_back


class Rejection(Record):
    """Why a test was left out or proves nothing, or why no test came."""

    text: str
    requirements: tuple[str, ...] = ()
    broken: bool = False
    """The test was left out, so its requirements are worth asking for again."""


class TestsAdmitted(Message):
    purpose: Purpose
    files: dict[str, str]
    cases: tuple[TestCase, ...]
    rejections: tuple[Rejection, ...] = ()

    @computed_field  # type: ignore[prop-decorator]
    @property
    def refused(self) -> tuple[str, ...]:
        return tuple(rejection.text for rejection in self.rejections)

    @model_validator(mode="before")
    @classmethod
    def _from_sentences(cls, fields: Any) -> Any:
        """The first release stored only `refused`."""
        rejections = [
            Rejection(text=t, requirements=cited(t.partition(" ")[0]), broken=" was refused: " in t)
            for t in fields.get("refused", ())
        ]
        return {"rejections": rejections, **fields}


class TestsTidied(Message):
    """QA's files as the formatter left them."""

    files: dict[str, str]


class TestsRenamed(Message):
    """QA's files get the names that they are delivered under."""

    paths: dict[str, str]

    def applied(self, test: str) -> str:
        """A file's or a test's new id."""
        old = next((path for path in self.paths if test.startswith(path)), "")
        return self.paths.get(old, "") + test.removeprefix(old)


class TestsRevealed(Message):
    """Held-back tests that failed, and that engineers may now see and dispute."""

    tests: tuple[str, ...]


_IN_A_WORD = re.compile(r"(?i)(?:_|test)r(\d+)((?:_?c\d+)*)(?![^_:])")
# Only at a title's start, since further on R2 may be a cell or a register.
_TITLE = re.compile(r"(?:^| > )((?i:exam)\W+)?((?:R\d+(?:\.\d+)?\b(?:[ ,:+&/]|and )*)+)")


def _citations(name: str) -> list[tuple[str, str]]:
    """Each requirement's number, and those of its criteria."""
    ids = " ".join(ids for _, ids in _TITLE.findall(name))
    return re.findall(r"R(\d+)(\.\d+|)", ids) or _IN_A_WORD.findall(name)


def cited(name: str) -> tuple[str, ...]:
    """The requirement ids in a test's name, such as `test_r2_r3c1_undo` or `R2 R3.1 undoes`."""
    return tuple(dict.fromkeys(f"R{int(number)}" for number, _ in _citations(name)))


def cited_criteria(name: str) -> set[str]:
    return {
        f"R{int(requirement)}.{int(number)}"
        for requirement, numbers in _citations(name)
        for number in re.findall(r"\d+", numbers)
    }


def is_for_the_exam(name: str) -> bool:
    return "_exam_" in name or any(exam for exam, _ in _TITLE.findall(name))
