"""What the user asks for."""

from typing import Literal

from greensand.roles.message import Message, Record


class Example(Record):
    """One `>>>` example of the spec."""

    line: int
    source: str
    want: str
    """The output as doctest reads it. Empty for a statement."""
    group: int = 0
    """Examples that no prose separates share a number."""


class Spec(Message):
    text: str
    examples: tuple[Example, ...] = ()
    skipped: tuple[str, ...] = ()
    """Examples that could not be parsed, each with its line and the reason."""


class Amendment(Message):
    """A person's words at review, or their answers. They count as part of the spec."""

    text: str
    document: Literal["requirements", "design"] = "requirements"
    """The first that is to be written anew."""
    typed: str | None = None
    """Where a model wrote some of the text, the words that are the person's own."""


class Approved(Message):
    """A person accepted the plan."""
