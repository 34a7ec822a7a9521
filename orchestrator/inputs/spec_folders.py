"""Walks a spec's folder."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from greensand.orchestrator.runtime.errors import InvalidInput
from greensand.sandbox import ignoring

_FIRST = ("spec", "readme", "index", "proposal", "requirements")
_LITTER = re.compile(
    r"(\.|~\$|__).*|.*(~|\.(bak|orig|swp|tmp))|(?i:thumbs\.db|desktop\.ini)|node_modules"
)


def is_a_project(folder: Path) -> bool:
    """Whether greensand wrote it."""
    return (folder / ".greensand/journal.jsonl").exists() or holds_a_record(folder / "docs")


def holds_a_record(folder: Path) -> bool:
    """A user's own docs/spec.md may stand beside greensand.json, but not beside this page."""
    page = folder / "requirements.md"
    is_ours = folder.parent.name == ".greensand" or (folder / "greensand.json").exists()
    is_ours = is_ours or (folder.parent / ".greensand").exists()
    return is_ours and page.is_file() and page.read_bytes().startswith(b"# Requirements: ")


def walk(folder: Path, skip: Callable[[Path], bool] = lambda entry: False) -> Iterator[Path]:
    """The main file first, and numbers in their order. Less what editors and tools leave there."""

    def order(entry: Path) -> tuple[object, ...]:
        rank = (*_FIRST, entry.stem.lower()).index(entry.stem.lower())
        padded = re.sub(r"\d+", lambda digits: digits[0].zfill(12), entry.name.lower())
        return entry.is_dir(), rank, padded, entry.name

    try:
        entries = sorted(folder.iterdir(), key=order)
    except OSError as error:
        raise InvalidInput(f"{folder} cannot be read: {error.strerror}. Check the path.") from None
    for entry in entries:
        if _LITTER.fullmatch(entry.name) or skip(entry):
            continue
        if entry.is_file():
            yield entry
        elif entry.is_dir() and not (entry.is_symlink() or _is_generated(entry)):
            yield from walk(entry, skip)


def _is_generated(folder: Path) -> bool:
    marks = ignoring.ENVIRONMENT_MARKS
    return is_a_project(folder) or any((folder / mark).exists() for mark in marks)
