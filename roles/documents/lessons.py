"""What memory gave to a run, and what the run gave back."""

from typing import Literal

from greensand.roles.documents.verdicts import Failure
from greensand.roles.message import Message, Record

LessonKind = Literal["fix", "answer", "change"]


class Recollection(Record):
    id: str
    kind: LessonKind
    cue: str
    """What was met then: a failure's signature, a question, or a spec's opening."""
    text: str
    """The diff that mended it, or the user's words."""
    about: str = ""
    """What it was recalled for now: a failure's summary, or a question."""


class Recalled(Message):
    lessons: tuple[Recollection, ...] = ()


class Previewed(Message):
    """What an engineer's own `check` found. Only a run with memory records it."""

    failures: tuple[Failure, ...] = ()


class Learned(Message):
    kept: tuple[str, ...] = ()
    """The ids of new lessons."""
    helped: dict[str, bool] = {}
    """For each recalled lesson, whether it did."""
