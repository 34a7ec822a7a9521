"""The project's files, other than the tests that judge it."""

from typing import Literal

from greensand.roles.message import Message


class SourceChanged(Message):
    files: dict[str, str]
    cause: Literal["written", "fixed", "tidied", "restored", "edited"]
    """`edited` is the user's own change, found on resume."""
    task: str = ""
    round: int = 0
    removed: tuple[str, ...] = ()


class FilesKept(Message):
    """The user's edits to files that are neither source nor tests."""

    files: dict[str, str]


class Locked(Message):
    """The lock file for a version of the source, with the manifest that it goes with."""

    version: str
    files: dict[str, str]
