"""Reads the sources of a research run, and keeps them with it in one archive."""

import asyncio
import hashlib
import io
import os
import re
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from greensand.orchestrator.inputs import tables
from greensand.orchestrator.inputs.documents import is_document, read_document
from greensand.orchestrator.inputs.spec_folders import walk
from greensand.orchestrator.inputs.text_files import decode, read_bytes
from greensand.orchestrator.inputs.workbooks import read_workbook
from greensand.orchestrator.runtime.errors import InvalidInput
from greensand.orchestrator.runtime.phrases import count, listed
from greensand.orchestrator.runtime.secrets import redact
from greensand.roles.message import Record
from greensand.roles.research.documents import Excerpt
from greensand.roles.research.library import Holding, Library, cut
from greensand.roles.secret_files import is_secret

_LARGEST = 200_000_000  # bytes of one file
_PAGES = (".html", ".htm", ".xhtml")
_TABLES, _WORKBOOKS = (".csv", ".tsv"), (".xlsx", ".xlsm")
_KNOWN = (".txt", ".md", ".markdown", ".mdx", ".rst", ".adoc", ".pdf", ".docx", "")
_LINK = re.compile(r"!?\[([^\[\]]*)\]\((?:[^()\n]|\([^()\n]*\))*\)")
_CATALOGUE, _PASSAGES = "sources.json", "passages.jsonl"


class _Catalogue(Record):
    format: int = 1
    holdings: tuple[Holding, ...]
    unread: tuple[str, ...]
    doubts: tuple[str, ...]


@dataclass(frozen=True)
class Sources:
    library: Library
    unread: tuple[str, ...]
    """A sentence for each file that is left out, whole or in part."""
    doubts: tuple[str, ...]
    archive: bytes

    @classmethod
    async def read(cls, paths: Sequence[Path]) -> "Sources":
        archive = io.BytesIO()
        with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as zipped:
            shelf = _Shelf(zipped)
            for file, name, objection in [found for path in paths for found in _files(path)]:
                await asyncio.to_thread(shelf.take, file, name, objection)
            if paths and not shelf.holdings:
                why = " ".join(shelf.unread[:3]) or "Give --source a folder that holds documents."
                raise InvalidInput(f"No source can be read. {why}")
            about = _Catalogue(
                holdings=tuple(shelf.holdings), unread=(*shelf.unread,), doubts=(*shelf.doubts,)
            )
            zipped.writestr(_CATALOGUE, about.model_dump_json(indent=1))
            with zipped.open(_PASSAGES, "w", force_zip64=True) as lines:
                lines.writelines(
                    f"{it.model_dump_json()}\n".encode() for it in shelf.passages.values()
                )
        library = Library(about.holdings, shelf.passages, shelf.tables)
        return cls(library, about.unread, about.doubts, archive.getvalue())

    @classmethod
    def load(cls, file: Path) -> "Sources":
        try:
            archive = file.read_bytes()
            with zipfile.ZipFile(io.BytesIO(archive)) as zipped, zipped.open(_PASSAGES) as lines:
                about = _Catalogue.model_validate_json(zipped.read(_CATALOGUE))
                passages = {it.id: it for it in map(Excerpt.model_validate_json, lines)}
                data = {h.table: zipped.read(h.table).decode() for h in about.holdings if h.table}
        except (OSError, KeyError, zipfile.BadZipFile, ValidationError):
            raise InvalidInput(
                f"{file}, which holds the run's sources, is missing or damaged. Restore it from a "
                "copy, or start the research again."
            ) from None
        return cls(Library(about.holdings, passages, data), about.unread, about.doubts, archive)


def _files(path: Path) -> Iterator[tuple[Path, str, str]]:
    """Each with the name that the report gives it, and why it is left out, if it is."""
    path = path.expanduser()
    if path.is_dir():
        folder = path.resolve()
        for file in walk(folder):
            name = file.relative_to(folder).as_posix()
            yield file, f"{folder.name}/{name}", _objection(file, folder)
    elif path.exists():
        yield path, path.name, ""
    else:
        advice = "Save the page, and give that file." if ":/" in str(path) else "Check the path."
        raise InvalidInput(f"The source {path} does not exist. {advice}")


def _objection(file: Path, folder: Path) -> str:
    """To a file that the user did not name, as its text would go to the model's provider."""
    if not file.resolve().is_relative_to(folder):
        return "is a link that leads out of its folder"
    if is_secret(file.relative_to(folder).as_posix()):
        return "is named like a file of secrets"
    known = (*_KNOWN, *_PAGES, *_TABLES, *_WORKBOOKS)
    return "" if file.suffix.lower() in known else "is of a kind that is not read"


class _Shelf:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.holdings: list[Holding] = []
        self.passages: dict[str, Excerpt] = {}
        self.tables: dict[str, str] = {}
        self.unread: list[str] = []
        self.doubts: list[str] = []
        self._archive, self._seen, self._names = archive, set[bytes](), set[str]()

    def take(self, file: Path, name: str, objection: str) -> None:
        name, suffix = os.fsencode(name).decode(errors="replace"), file.suffix.lower()
        name = f"{name} ({len(self.holdings) + 1})" if name in self._names else name
        try:
            if objection:
                raise InvalidInput(f"{name} {objection}. Give it by its own path, or as text.")
            data = read_bytes(file, name, _LARGEST)
            if (digest := hashlib.sha256(data).digest()) in self._seen:
                return  # A copy is no second source.
            self._read(data, name, suffix)
        except InvalidInput as error:
            self.unread.append(str(error))
        else:
            self._seen.add(digest)
            self._names.add(name)
            self._archive.writestr(f"originals/{name}", data)

    def _read(self, data: bytes, name: str, suffix: str) -> None:
        if suffix in _WORKBOOKS:
            if not (sheets := read_workbook(data, name)):
                raise InvalidInput(f"{name} is empty. Export it again.")
            for title, rows in sheets.items():
                is_alone = len(sheets) == 1
                label = name if is_alone else f"{name}, sheet {title}"
                stem = f"{Path(name).stem} {'' if is_alone else title}"
                try:
                    self._table(tables.tidy(rows, label, "."), label, stem)
                except InvalidInput as error:
                    self.unread.append(str(error))
        elif suffix in _TABLES:
            self._table(tables.read_csv(decode(data, name), name), name, Path(name).stem)
        elif is_document(data) or suffix in _PAGES:
            text, pictures, lost = read_document(data, name)
            self._text(text, name)
            lost += (count(len(pictures), "picture"),) * bool(pictures)
            self.unread += [f"{name} is read without {listed(lost, 5)}."] * bool(lost)
        else:
            self._text(decode(data, name), name)

    def _table(self, sheet: tables.Sheet, name: str, stem: str) -> None:
        stem = re.sub(r"[\W_]+", "_", stem.lower()).strip("_")[:60] or "table"
        if (path := f"tables/{stem}.csv") in self.tables:
            path = f"tables/{stem}_{len(self.holdings) + 1}.csv"
        self.tables[path] = redact(sheet.csv())
        self._archive.writestr(path, self.tables[path])
        self.doubts += sheet.doubts
        columns = listed([column[:40] for column in sheet.columns], 20)
        about = f"the table {path}, {count(len(sheet.rows), 'row')} of {columns}."
        self._keep(sheet.markdown(), name, " ".join([about, *sheet.doubts[:3]]), path)

    def _text(self, text: str, name: str) -> None:
        text = _LINK.sub(r"\1", text)
        if not text.strip():
            raise InvalidInput(f"{name} has no text in it. If it is a picture, run it through OCR.")
        self._keep(text, name, redact(" ".join(text.lstrip()[:400].split()))[:120])

    def _keep(self, text: str, name: str, about: str, table: str = "") -> None:
        id = f"S{len(self.holdings) + 1}"
        found = cut(redact(text.encode(errors="replace").decode()), id, name)
        self.passages |= {it.id: it for it in found}
        about = about.encode(errors="replace").decode()
        self.holdings.append(
            Holding(id=id, name=name, passages=len(found), about=about, table=table)
        )
