"""Reads a spec as people really keep one, into a single text and its attachments."""

import base64
import re
from collections.abc import Sequence
from pathlib import Path

from greensand.orchestrator.inputs.attachments import reader_for
from greensand.orchestrator.inputs.spec_files import Gathering
from greensand.orchestrator.inputs.text_files import MAX_BYTES, require_size
from greensand.orchestrator.runtime.errors import InvalidInput
from greensand.orchestrator.runtime.secrets import redact
from greensand.roles.documents.spec import WRITTEN, Spec, SpecFile
from greensand.roles.languages.choice import choose_language
from greensand.roles.spec_sections import as_record, defused, heading, only


def read_spec(source: str | Path) -> Spec:
    """The spec in a file or a folder, or on stdin for `-`."""
    return read_specs([source])


def read_specs(sources: Sequence[str | Path]) -> Spec:
    gathering = Gathering()
    gathering.read(sources)
    return _joined(gathering)


def read_record(path: Path) -> Spec:
    """A project's own copy of its spec. A dead link in its prose is no fault."""
    gathering = Gathering()
    gathering.read([path], recorded=True)
    return _joined(gathering)


def parse_spec(text: str) -> Spec:
    """A spec that is no file."""
    require_size(len(text), "The spec", MAX_BYTES)
    gathering = Gathering()
    gathering.add_text(text)
    gathering.follow_links()
    return _joined(gathering)


def _joined(gathering: Gathering) -> Spec:
    written = [p for p in gathering.pieces if p.kind in WRITTEN and re.search(r"\w", p.text)]
    written.sort(key=lambda piece: WRITTEN.index(piece.kind))
    attached = sorted((p for p in gathering.pieces if p.kind not in WRITTEN), key=lambda p: p.path)
    if not any(piece.kind in ("prose", "contract") for piece in (*written, *attached)):
        raise InvalidInput("The spec is empty. Describe what to build, in a sentence or more.")
    data = {piece.path: piece.data for piece in attached}
    text, files = "", []
    for piece in (*written, *attached):
        body = piece.text
        if piece.kind not in WRITTEN:
            body = redact(reader_for(piece.path, piece.data).section(piece.path, data))
        start = len(text := text and f"{text}\n")
        if text or [each.kind for each in written] != ["prose"]:
            text += f"{heading(piece.path, piece.kind)}\n\n"
        text += defused(body).rstrip("\n") + "\n"
        encoded = base64.b64encode(piece.data).decode()
        files.append(
            SpecFile(path=piece.path, kind=piece.kind, start=start, end=len(text), data=encoded)
        )
    require_size(len(as_record(text).encode()), "The spec's text", MAX_BYTES)
    examples, skipped = choose_language().examples.find(only(text, "prose"))
    return Spec(
        text=text,
        examples=examples,
        skipped=skipped,
        files=tuple(file for file in files if file.path),
        unread=gathering.unread,
    )
