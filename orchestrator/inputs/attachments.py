"""The files of a spec that are not prose. Each is kept whole, and gives the text a section."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import NamedTuple

from greensand.orchestrator.inputs.contracts import reading, rendering
from greensand.orchestrator.inputs.text_files import decode
from greensand.orchestrator.runtime.errors import InvalidInput
from greensand.orchestrator.runtime.phrases import count
from greensand.roles.documents.spec import ATTACHED, FileKind
from greensand.roles.markdown import fenced
from greensand.sandbox.text import encoding_of

_EXCERPT = 1500  # characters
_DEFINITION = 20_000  # characters of a file that declares things, of which any may matter
_DEFINITIONS = (".sql", ".proto", ".graphql", ".gql", ".xsd", ".ebnf", ".abnf", ".mmd", ".puml")
_SHOWN = 30  # files with an excerpt
_SNIFFED = 200_000  # bytes
_IMAGES = (".png", ".jpg", ".jpeg", ".gif", ".webp")


class Reader(NamedTuple):
    kind: FileKind
    accepts: Callable[[str, bytes], bool]
    section: Callable[[str, Mapping[str, bytes]], str]
    """Markdown, from the file's path and all the attachments, and from nothing else."""
    refers: Callable[[str, bytes], Iterable[str]] = lambda path, data: ()
    """The files that it needs, by their paths from its own folder."""


def reader_for(path: str, data: bytes) -> Reader:
    return next(reader for reader in READERS if reader.accepts(path, data))


def _image(path: str, files: Mapping[str, bytes]) -> str:
    return f"An image, kept at `{ATTACHED}/{path}`."


def _data(path: str, files: Mapping[str, bytes]) -> str:
    if whole := next((it for it in reading.contracts_in(files) if path in it.files), None):
        return f"A part of `{whole.path}`."
    data, text = files[path], ""
    facts = [count(len(data), "byte")]
    lead = f"Tests find this file at `{ATTACHED}/{path}`, from the project's root"
    start = data if len(data) <= _SNIFFED else data[: data.rfind(b"\n", 0, _SNIFFED) & ~3]
    start = start.rstrip(bytes(range(0x80, 0x100))) if start is not data else start
    with suppress(InvalidInput):
        text = decode(start, path)
        facts += [] if start.isascii() else [str(encoding_of(start)).lower()]
        facts += ["CRLF line ends"] if b"\r\n" in start else []
    lead += f" ({', '.join(facts)})."
    if not text.strip() or sum(other < path for other in files) >= _SHOWN:
        return lead
    most = _DEFINITION if path.lower().endswith(_DEFINITIONS) else _EXCERPT
    if len(text) <= most:
        return f"{lead} It holds:\n\n{fenced(text)}"
    head = text[:most]
    return f"{lead} It begins:\n\n{fenced(head.rpartition(chr(10))[0] or head)}"


READERS = (
    Reader("contract", reading.is_contract, rendering.section, reading.refers),
    Reader("image", lambda path, data: path.lower().endswith(_IMAGES), _image),
    Reader("data", lambda path, data: True, _data, reading.refers),
)
