"""Gathers a spec's files: those named, those in its folders, and those that they link to."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from greensand.orchestrator.inputs import spec_kinds, spec_kits
from greensand.orchestrator.inputs.attachments import reader_for
from greensand.orchestrator.inputs.documents import is_document, read_document
from greensand.orchestrator.inputs.spec_folders import holds_a_record, is_a_project, walk
from greensand.orchestrator.inputs.spec_links import Reference, in_layout, references_in
from greensand.orchestrator.inputs.spec_text import cleaned
from greensand.orchestrator.inputs.text_files import MAX_BYTES, decode, read_bytes, require_size
from greensand.orchestrator.runtime.errors import InvalidInput
from greensand.orchestrator.runtime.secrets import redact
from greensand.roles import scenarios
from greensand.roles.documents.spec import WRITTEN, FileKind
from greensand.roles.markdown import fenced
from greensand.roles.secret_files import is_secret
from greensand.roles.spec_sections import BESIDE, address, sections_of
from greensand.sandbox import ignoring

MAX_FILES = 1000
MAX_FILE = 25_000_000
MAX_TOTAL = 50_000_000
_LISTED = 8
_STDIN = "The spec on stdin"
_OUTSIDE = "being outside the spec's folder"
_OF_THE_PROJECT = "being a project's own"
_PAGES = ("requirements.md", "design.md", "tasks.md", "greensand.json")


@dataclass
class Piece:
    path: str
    kind: FileKind
    text: str = ""
    data: bytes = b""
    file: Path | None = None
    recorded: bool = False
    """It stands in a project's record, so a dead link was let pass before."""
    converted: bool = False
    """It comes from a Word document or a PDF, whose links lead into its author's computer."""


@dataclass
class Gathering:
    pieces: list[Piece] = field(default_factory=list)
    _roots: list[Path] = field(default_factory=list)
    _seen: dict[Path, Piece] = field(default_factory=dict)
    _unread: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    _faults: list[str] = field(default_factory=list)
    _size: int = 0

    def read(self, sources: Sequence[str | Path], *, recorded: bool = False) -> None:
        paths = [None if str(source) == "-" else Path(source).expanduser() for source in sources]
        self._roots = [_real(p if os.path.isdir(p) else p.parent) for p in paths if p]  # noqa: PTH112
        for path in paths:
            if path is None:
                self._add_words(None, "-", read_bytes("-", _STDIN, MAX_FILE), _STDIN)
            elif os.path.isdir(path):  # noqa: PTH112 (it is False for a name that is too long)
                self._add_folder(_real(path))
            else:
                self._add_named(path, alone=len(paths) == 1, recorded=recorded)
        self.follow_links()
        for path in filter(None, paths) if not recorded else ():
            self._mention_neighbours(path)

    def add_text(self, text: str) -> None:
        self.pieces.append(Piece("", "prose", cleaned(text)))

    def _add_words(
        self, file: Path | None, name: str, data: bytes, said: str, *, alone: bool = False
    ) -> None:
        self._count(name, data)
        kind = spec_kits.part_of(file) if file and not alone else "prose"
        piece = Piece(name, kind, file=file, converted=is_document(data))
        self.pieces.append(piece)
        if file:
            self._seen[_real(file)] = piece
        if piece.converted:
            prefix = re.sub(r"[^\w/-]", "_", name)
            text, pictures, lost = read_document(data, said, f"{prefix}/picture-")
            for path, picture in pictures.items():
                self._attach(None, path, picture)
                text = text.replace(f"]({path}", f"]({address(path, 'image')}")
            self._unread[f"in {name}"] += lost
        else:
            text = _text(data, said)
        if spec_kinds.suffix(name) == ".feature":
            text = scenarios.as_markdown(text)
        piece.text = cleaned(fenced(text) if file and spec_kits.is_sketch(file) else text)
        written = sum(len(each.text) for each in self.pieces)
        require_size(written, f"With {name}, the spec's text", MAX_BYTES)

    def _mention_neighbours(self, source: Path) -> None:
        """Those that the user may well believe to be read."""
        folder, words = _real(source.parent), ""
        if piece := self._seen.get(_real(source)):
            words = piece.text
        named = [folder / name for name in re.findall(r"(?<![\w/.-])\w[\w./-]{0,200}\.\w+", words)]
        files = (f for f in named if spec_kinds.is_spec_like(f.name) and os.path.isfile(f))  # noqa: PTH113
        for path in (*files, *spec_kits.companions(_real(source))):
            if not any(seen.is_relative_to(_real(path)) for seen in self._seen):
                shown = Path(os.path.relpath(path, _real(source) if source.is_dir() else folder))
                self._unread["being neither named nor linked"].append(shown.as_posix())

    def follow_links(self) -> None:
        for piece in self.pieces:  # It grows meanwhile.
            if piece.kind in WRITTEN:
                piece.text = self._relinked(piece)
            else:
                for target in reader_for(piece.path, piece.data).refers(piece.path, piece.data):
                    self._follow(piece, target, needed=True)
        if self._faults:
            raise InvalidInput(
                f"{'. '.join(list(dict.fromkeys(self._faults))[:20])}. Put each file in the spec's "
                "folder, or name it as one more SPEC. If the project is to have it, write its name "
                "in backticks instead of a link."
            )

    @property
    def unread(self) -> tuple[str, ...]:
        listed = ((why, names) for why, names in self._unread.items() if names)
        return tuple(f"Not read, {why}: {_some(names)}." for why, names in listed)

    def _add_named(self, path: Path, *, alone: bool, recorded: bool) -> None:
        file, said = _real(path.parent) / path.name, f"The spec {path}"
        if _real(file) in self._seen:
            return
        data = read_bytes(path, said, MAX_FILE)
        name = self._name(file)
        is_prose = spec_kinds.is_prose(name, data, named=True)
        if not alone and (why := _why_not(file, name)):
            self._unread[why].append(name)
        elif is_prose or (alone and reader_for(name, data).kind != "contract"):
            if not is_document(data) and (recorded or _is_record(file, _text(data, said))):
                self._add_record(file, name, _text(data, said))
            else:
                self._add_words(file, name, data, said, alone=alone)
        else:
            self._attach(file, name, data)

    def _add_record(self, file: Path, name: str, text: str) -> None:
        self._seen[_real(file)] = Piece(name, "prose")
        for section in sections_of(text):
            body, kind = text[section.body : section.end], section.kind
            if kind not in WRITTEN:
                self._follow(Piece(name, kind, file=file, recorded=True), BESIDE + section.path)
                kind = "prose"
            if body.strip():
                path = section.path if section.kind in WRITTEN and section.path else name
                self.pieces.append(Piece(path, kind, cleaned(body), file=file, recorded=True))

    def _add_folder(self, folder: Path) -> None:
        if is_a_project(folder):
            raise InvalidInput(
                f"{folder} is a project that greensand wrote. Name its spec, docs/spec.md."
            )
        files = []
        for file in walk(folder, self._set_aside):
            name = self._name(file)
            real = _real(file)
            leads_to = _why_not(file, self._name(real)) if self._root_of(real) else _OUTSIDE
            if why := _why_not(file, name) or leads_to:
                self._unread[why].append(name)
            elif spec_kinds.is_of_a_project(name) and not spec_kinds.is_prose(
                name, b"", named=False
            ):
                self._unread[_OF_THE_PROJECT].append(name)
            else:
                files.append(file)
                _require_few(len(files))
        for file in files:
            self._add_found(file, self._name(file))

    def _set_aside(self, entry: Path) -> bool:
        if aside := spec_kits.is_aside(entry):
            self._unread["being no part of what is to be built"].append(self._name(entry))
        return aside

    def _add_found(self, file: Path, name: str, *, attached: bool = False) -> Piece:
        if _real(file) not in self._seen:
            said = f"The spec's file {name}"
            data = read_bytes(file, said, MAX_FILE)
            is_prose = spec_kinds.is_prose(name, data, named=False) or spec_kits.is_sketch(file)
            if attached or not is_prose:
                self._attach(file, name, data)
            else:
                self._add_words(file, name, data, said)
        return self._seen[_real(file)]

    def _attach(self, file: Path | None, name: str, data: bytes) -> None:
        self._count(name, data)
        if redact(text := data.decode("latin-1")) != text:
            raise InvalidInput(
                f"{name} holds the value of a secret variable, and would be delivered with it. "
                "Put a made-up value there, or unset the variable."
            )
        self.pieces.append(Piece(name, reader_for(name, data).kind, data=data, file=file))
        if file:
            self._seen[_real(file)] = self.pieces[-1]

    def _count(self, name: str, data: bytes) -> None:
        self._size += len(data)
        _require_few(len(self.pieces) + 1)
        require_size(self._size, f"With {name}, the spec", MAX_TOTAL)

    def _relinked(self, piece: Piece) -> str:
        parts, done = [], 0
        for reference in references_in(piece.text):
            if new := self._target(piece, reference):
                parts += [piece.text[done : reference.start], new]
                done = reference.end
        return "".join([*parts, piece.text[done:]])

    def _target(self, piece: Piece, reference: Reference) -> str:
        """Where the link leads in the project's record, if that is somewhere else."""
        if reference.is_web:
            self._unread["being on the web"].append(reference.target)
        is_beside = reference.path.startswith(BESIDE)
        if not reference.path or (piece.converted and is_beside):
            return ""
        if piece.recorded and Path(reference.path).as_posix() in _PAGES:
            return ""
        new = self._follow(piece, reference.path)
        _, mark, fragment = reference.target.partition("#")
        if (piece.recorded and is_beside) or not new:
            return ""
        return new if new.startswith("#") else new + mark + fragment

    def _follow(self, piece: Piece, target: str, *, needed: bool = False) -> str:
        """Add what a link leads to, and return its new address. Or say why not."""
        if piece.file is None:
            if spec_kinds.is_spec_like(target):
                self._unread["as a spec that is no file has no folder"].append(target)
            return ""
        file = self._place(piece.file, target)
        if _real(file) in self._seen:
            return address(self._seen[_real(file)].path, self._seen[_real(file)].kind)
        inside = self._root_of(_real(file))
        is_kept = piece.recorded and target.startswith(BESIDE) and ".." not in target.split("/")
        name = target.removeprefix(BESIDE) if is_kept else self._name(file)
        if inside and os.path.isfile(file):  # noqa: PTH113
            if why := _why_not(file, name) or _why_not(file, self._name(_real(file))):
                self._unread[why].append(name)
                return ""
            found = self._add_found(file, name, attached=needed or is_kept)
            return address(found.path, found.kind)
        if inside and os.path.isdir(file):  # noqa: PTH112
            return "" if piece.recorded else self._follow_folder(file, name)
        if needed or self._is_promised(piece, target):
            fault = "does not exist" if inside else "is outside the spec's folder"
            self._faults.append(f"{piece.path} links to {target}, which {fault}")
        elif spec_kinds.suffix(target) or spec_kinds.is_of_a_project(target):
            self._unread["being missing" if inside else _OUTSIDE].append(target)
        return ""

    def _follow_folder(self, folder: Path, name: str) -> str:
        if _real(folder) in self._roots:
            return ""
        if is_a_project(folder) or any(spec_kinds.is_code(file.name) for file in walk(folder)):
            self._unread["being code"].append(f"{name}/")
            return ""
        self._add_folder(_real(folder))
        return ""

    def _is_promised(self, piece: Piece, target: str) -> bool:
        """Whether a dead link is a fault, and not a route or a file that the project is to have."""
        if piece.recorded:
            return piece.kind not in WRITTEN
        is_route = target.startswith("/") and not os.path.isfile(target)  # noqa: PTH113
        return (
            piece.kind == "prose"
            and not piece.converted
            and spec_kinds.is_spec_like(target)
            and not is_route
            and Path(target).name not in in_layout(piece.text)
        )

    def _place(self, source: Path, target: str) -> Path:
        """Editors write links from the file's folder, or from one above it."""
        plain = Path(os.path.normpath(source.parent / target))
        if os.path.lexists(plain) or ".." in target.split("/"):
            return plain
        others = (Path(os.path.normpath(folder / target.lstrip("/"))) for folder in source.parents)
        return next((p for p in others if self._root_of(p) and os.path.lexists(p)), plain)

    def _root_of(self, file: Path) -> Path | None:
        holders = (root for root in self._roots if file.is_relative_to(root))
        return min(holders, key=lambda root: len(root.parts), default=None)

    def _name(self, file: Path) -> str:
        """Its path from the spec's folder. Of two with one path, the second gains its folder's."""
        root = self._root_of(file) or file.parent
        name = _printable(file.relative_to(root).as_posix())
        taken = {p.path.casefold() for p in self.pieces if p.file != file}
        while name.casefold() in taken:
            name = f"{_printable(root.name) or 'other'}/{name}"
        return name


def _text(data: bytes, said: str) -> str:
    require_size(len(data), said, MAX_BYTES)
    return decode(data, said)


def _why_not(file: Path, name: str) -> str:
    if ignoring.is_private(name) or (is_secret(name) and spec_kinds.suffix(name) != ".md"):
        return "being named like a file of secrets"
    return "being code" if spec_kinds.is_code(name) and not spec_kits.is_sketch(file) else ""


def _is_record(file: Path, text: str) -> bool:
    is_placed = file.name == "spec.md" and holds_a_record(file.parent)
    return is_placed or any(section.path for section in sections_of(text))


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _printable(name: str) -> str:
    return "".join(c if c.isprintable() and c not in "`\\" else "_" for c in name)


def _require_few(files: int) -> None:
    if files > MAX_FILES:
        raise InvalidInput(
            f"The spec has over {MAX_FILES:,} files. Name the folder or the files that hold it."
        )


def _some(names: Sequence[str]) -> str:
    names = list(dict.fromkeys(names))
    more = f" and {len(names) - _LISTED} more" if len(names) > _LISTED else ""
    return ", ".join(names[:_LISTED]) + more
