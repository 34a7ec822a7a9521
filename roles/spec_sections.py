"""A spec of several files is one text, in which a heading opens each file's section."""

import re
from functools import lru_cache
from typing import NamedTuple, cast, get_args
from urllib.parse import quote

from greensand.roles.documents.spec import WRITTEN, FileKind

BESIDE = "spec/"
"""The way from a project's copy of the spec to its attachments."""
ANSWERS = "# Settled with the team"
"""In that copy, it opens the answers to questions and the changes made at review."""
_LATER = "amendments"
_HEADING = re.compile(
    rf"^# File \[?`([^`\n]+)`(?:\]\(\S+\))? \(({'|'.join(get_args(FileKind))})\)$", re.MULTILINE
)


class FileSection(NamedTuple):
    path: str
    """Empty for text that no heading opens."""
    kind: FileKind
    start: int
    body: int
    end: int


def heading(path: str, kind: FileKind) -> str:
    name = f"`{path}`" if kind in WRITTEN else f"[`{path}`]({address(path, kind)})"
    return f"# File {name} ({kind})"


def address(path: str, kind: FileKind) -> str:
    """What a link to this file becomes. The anchor is the one that GitHub gives the heading."""
    if kind in WRITTEN:
        return "#" + re.sub(r"[^\w-]", "", f"file {path} {kind}".lower().replace(" ", "-"))
    return BESIDE + re.sub(r"[^\w./-]", lambda found: quote(found[0]), path)


def defused(text: str) -> str:
    """Text in which no line opens a section."""
    return _HEADING.sub(r" \g<0>", text)


@lru_cache(maxsize=8)
def sections_of(text: str) -> tuple[FileSection, ...]:
    found = list(_HEADING.finditer(text))
    starts = [*(match.start() for match in found), len(text)]
    first = [FileSection("", "prose", 0, 0, starts[0])] if starts[0] or not found else []
    return (
        *first,
        *(
            FileSection(match[1], cast(FileKind, match[2]), match.start(), match.end(), end)
            for match, end in zip(found, starts[1:], strict=True)
        ),
    )


def continued(text: str, words: str) -> str:
    """`text` and then `words`, which count as prose whatever file came last."""
    opens = "" if sections_of(text)[-1].kind == "prose" else heading(_LATER, "prose")
    return "\n\n".join(filter(None, [text.strip("\n"), opens, words]))


def as_record(text: str) -> str:
    """What people wrote, with only the heading of each attachment. Words can be added to it."""
    kept = (text[s.start : s.end if s.kind in WRITTEN else s.body] for s in sections_of(text))
    record = "\n\n".join(piece.strip("\n") for piece in kept)
    # Words under an attachment's heading are prose already.
    return (continued(record, "") if sections_of(text)[-1].kind in WRITTEN else record) + "\n"


def without(text: str, *kinds: FileKind) -> str:
    return "".join(text[s.start : s.end] for s in sections_of(text) if s.kind not in kinds)


def only(text: str, *kinds: FileKind) -> str:
    """The sections of these kinds, on the lines where they stood."""
    return "".join(
        text[s.start : s.end] if s.kind in kinds else "\n" * text.count("\n", s.start, s.end)
        for s in sections_of(text)
    )


def with_answers(text: str, answers: str) -> str:
    """A project's copy of its spec."""
    return as_record(text) + (f"\n{ANSWERS}\n\n{answers.strip()}\n" if answers.strip() else "")
