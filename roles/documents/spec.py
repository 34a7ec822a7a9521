"""What the user asks for."""

import base64
from typing import Literal

from greensand.roles.message import Message, Record

# `design` binds the architect. Neither it nor `background` has to become criteria.
FileKind = Literal["prose", "design", "background", "contract", "data", "image"]
WRITTEN: tuple[FileKind, ...] = ("prose", "design", "background")
ATTACHED = "docs/spec"
"""Where the files of the other kinds lie, in each sandbox and in the delivered project."""


class Example(Record):
    """One `>>>` example of the spec."""

    line: int
    source: str
    want: str
    """The output as doctest reads it. Empty for a statement."""
    group: int = 0
    """Examples that no prose separates share a number."""


class SpecFile(Record):
    path: str
    """From the spec's folder."""
    kind: FileKind = "prose"
    start: int = 0
    end: int = 0
    """Its part of the spec's text."""
    data: str = ""
    """An attachment's bytes, in base64."""

    @property
    def content(self) -> bytes:
        return base64.b64decode(self.data)


class Spec(Message):
    text: str
    examples: tuple[Example, ...] = ()
    skipped: tuple[str, ...] = ()
    """Examples that could not be parsed, each with its line and the reason."""
    files: tuple[SpecFile, ...] = ()
    unread: tuple[str, ...] = ()
    """What it points to that was not read, in sentences for the user."""

    @property
    def attachments(self) -> dict[str, bytes]:
        return {file.path: file.content for file in self.files if file.kind not in WRITTEN}

    def placed(self, folder: str = ATTACHED) -> dict[str, bytes]:
        """The attachments in a project, with rules that have git keep them as they are."""
        rules = {".gitignore": b"!*\n", ".gitattributes": b"* -text\n"}
        files = self.attachments
        return {f"{folder}/{path}": data for path, data in (files and files | rules).items()}

    def file_at(self, offset: int) -> str:
        """The file that this place in the text comes from."""
        return next((file.path for file in self.files if file.start <= offset < file.end), "")


class Amendment(Message):
    """A person's words at review, or their answers. They count as part of the spec."""

    text: str
    document: Literal["requirements", "design"] = "requirements"
    """The first that is to be written anew."""
    typed: str | None = None
    """Where a model wrote some of the text, the words that are the person's own."""


class Memo(Message):
    """A person's note in mid-run. It is advice, and no part of the spec."""

    text: str


class Approved(Message):
    """A person accepted the plan."""
