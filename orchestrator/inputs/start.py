"""What a build starts from. A new project is a change to an empty one."""

import difflib
import io
import os
import re
import stat
import zipfile
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from pathlib import Path, PurePosixPath
from typing import Self

from greensand.orchestrator.inputs.credentials import secrets_in
from greensand.orchestrator.inputs.patch import mode_of, patch
from greensand.orchestrator.runtime.errors import InvalidInput
from greensand.roles.documents.proofs import Claims
from greensand.roles.languages.base import Language
from greensand.roles.languages.choice import LanguageName, language_of_project
from greensand.roles.originals import Originals
from greensand.roles.secret_files import is_secret
from greensand.sandbox import git
from greensand.sandbox.files import File, Link, as_file, links_in, real_path, through_links
from greensand.sandbox.project import read_tree
from greensand.sandbox.text import encoding_of

Files = dict[str, str | bytes]
_LONGEST_TEXT = 2_000_000  # bytes


@dataclass(frozen=True)
class Start:
    """The empty project."""

    language: Language
    files: Mapping[str, bytes] = field(default_factory=dict)
    """A link is among them as a `Link`, which a sandbox and the output folder make real."""
    executable: frozenset[str] = frozenset()
    prefix: str = ""
    """The project's folder in the git repository around it."""
    claims: Claims | None = None
    """The record that the run goes on from."""

    docs_folder = "docs"
    gets_packaged = True
    """greensand writes its packaging and its README, and so must show that it installs."""
    test_prefix = ""
    subject = "spec"
    keeps_claims = True
    is_examined = False
    """The project is judged as it stands."""
    hides_source = False
    """Only the architect and engineers may read it."""
    may_stay = False
    """Its source may already be what the spec asks for."""
    as_found = "before the change"

    @property
    def record(self) -> Claims:
        assert self.claims
        return self.claims

    @cached_property
    def as_written(self) -> frozenset[str]:
        """The files that are as the team left them."""
        return frozenset()

    @cached_property
    def edited(self) -> frozenset[str]:
        """What a person has added or changed since the team last worked on it."""
        return frozenset()

    @cached_property
    def own_tests(self) -> frozenset[str]:
        """Those that engineers wrote for themselves."""
        return frozenset()

    @cached_property
    def superseded(self) -> frozenset[str]:
        """Files that are there only as far as the run makes them anew."""
        return frozenset()

    @cached_property
    def earlier_spec(self) -> str:
        """What it was built to, where that is not the run's spec."""
        return ""

    def source(self, written: Mapping[str, str], removed: Collection[str]) -> Mapping[str, str]:
        """The files that packaging is derived from."""
        return written

    @cached_property
    def originals(self) -> Originals:
        links = links_in(self.files)
        encodings = {
            path: None if is_secret(path) else self._encoding(path, data)
            for path, data in self.files.items()
            if path not in links
        }
        return Originals(links, encodings)

    @cached_property
    def texts(self) -> dict[str, str]:
        """What roles may read, with plain line ends. A link stands for what it leads to."""
        texts = {
            path: self.files[path].decode(encoding).replace("\r\n", "\n")
            for path, encoding in self.originals.encodings.items()
            if encoding
        }
        return through_links(texts, self.originals.links)

    @cached_property
    def before(self) -> dict[str, File]:
        return {path: File(data, path in self.executable) for path, data in self.files.items()}

    @cached_property
    def secrets(self) -> list[str]:
        return secrets_in(self.files)

    @cached_property
    def test_folder(self) -> str:
        tests = map(
            PurePosixPath,
            filter(
                self.language.paths.is_test,
                filter(self.language.syntax.is_code, sorted(self.files)),
            ),
        )
        folders = Counter(str(path.parent) for path in tests if len(path.parts) > 1)
        named = [folder for folder in folders if folder.endswith(("tests", "test"))] or folders
        return min(named, key=lambda folder: (folder.count("/"), -folders[folder]), default="tests")

    def decode(self, path: str, data: bytes) -> str | None:
        encoding = self._encoding(path, data)
        return encoding and data.decode(encoding).replace("\r\n", "\n")

    def _encoding(self, path: str, data: bytes) -> str | None:
        """None unless the file is text that would be written back as it was."""
        if b"\0" in data or len(data) > _LONGEST_TEXT:
            return None
        syntax = self.language.syntax
        read = syntax.declared_encoding if syntax.is_code(path) else _usual_encoding
        try:
            encoding = read(data)
            return encoding if encoding and data.decode(encoding).encode(encoding) == data else None
        except (UnicodeError, LookupError):
            return None

    def encode(self, path: str, text: str) -> bytes:
        """`text` in the encoding of the file that it replaces. Unchanged lines keep their ends."""
        if not (encoding := self.originals.encodings.get(path)):
            return text.encode(errors="replace")
        old = self.files[path].decode(encoding).split("\n")
        new = text.split("\n")
        end = "\r" if sum(line.endswith("\r") for line in old) * 2 >= len(old) > 1 else ""
        lines = [line + end for line in new[:-1]] + new[-1:]
        if any(line.endswith("\r") for line in old):
            plain = [line.removesuffix("\r") for line in old]
            for a, b, size in _matcher(plain[:-1], new[:-1]).get_matching_blocks():
                lines[b : b + size] = old[a : a + size]
        return "\n".join(lines).encode(encoding, errors="backslashreplace")

    def changed(self, written: Mapping[str, str | bytes], removed: Collection[str] = ()) -> Files:
        """Every file of the project, once these are written and those removed."""
        files: Files = {path: data for path, data in self.files.items() if path not in removed}
        links = links_in(files)
        for name, content in written.items():
            path = real_path(name, links)
            replaces = isinstance(content, str) and self.originals.encodings.get(path)
            files[path] = self.encode(path, str(content)) if replaces else content
        return files

    def judged(self, written: Mapping[str, str]) -> Mapping[str, str]:
        """The files that coverage is taken of."""
        return written

    def changed_lines(self, source: Mapping[str, str]) -> dict[str, tuple[int, ...]] | None:
        """What coverage and mutants are judged on. None stands for every line."""
        return None

    def as_delivered(self, files: Mapping[str, str | bytes | File]) -> dict[str, File]:
        """The output folder, given every file that the project ends with.

        A file keeps its mode, also under a new name. One that gains a shebang is executable.
        """
        moved = {self.files[path] for path in self.executable - files.keys()} - {b""}

        def with_mode(path: str, content: str | bytes | File) -> File:
            file, old = as_file(content), self.files.get(path)
            if isinstance(content, File):
                return content
            if path in self.executable or (old is None and file.content in moved):
                return File(file.content, True)
            return File(file.content) if old and old.startswith(b"#!") else file

        return {path: with_mode(path, content) for path, content in files.items()}

    def changes(self, files: Files) -> dict[str, File | None]:
        """What differs, given every file that the project ends with. None is a deleted file."""
        after = Start.as_delivered(self, files)
        return {
            path: after.get(path)
            for path in sorted({*self.before, *after})
            if self.before.get(path) != after.get(path) and not path.startswith(".greensand/")
        }

    def snapshot(self) -> bytes:
        """Resume and replay work from this, since the project itself may move on."""
        return b""


class Existing(Start):
    """The project that `--from` names."""

    docs_folder = ".greensand/docs"  # Its own docs are left alone.
    gets_packaged = False
    test_prefix = "change_"
    subject = "change"
    keeps_claims = False
    option = "--from"
    patch_path = "change.patch"

    @cached_property
    def earlier_spec(self) -> str:
        """From the documents that any release delivers. A run with a record needs none."""
        spec, page = (self.texts.get(f"docs/{name}.md", "") for name in ("spec", "requirements"))
        if self.keeps_claims or not page.startswith("# Requirements: "):
            return ""
        return "\n".join([spec, *re.findall(r"(?m)^## Assumptions\n\n(?:- .*\n)+", page)])

    @classmethod
    def read(cls, folder: Path, name: LanguageName = "auto") -> Self:
        files = read_tree(folder)
        language = language_of_project(name, files)
        if not any(map(language.syntax.is_code, files)):
            kind = "Python or TypeScript" if name == "auto" else language.name
            raise InvalidInput(
                f"{folder} holds no {kind} file. Give {cls.option} the project's folder."
            )
        contents = {path: file.content for path, file in files.items()}
        executable = frozenset(path for path, file in files.items() if file.executable)
        return cls(language, contents, executable, git.prefix(folder))

    @classmethod
    def load(cls, snapshot: Path, language: Language) -> Self:
        try:
            with zipfile.ZipFile(snapshot) as archive:
                modes = {entry.filename: entry.external_attr >> 16 for entry in archive.infolist()}
                files = {path: archive.read(path) for path in modes}
                prefix = os.fsdecode(archive.comment)
        except (OSError, zipfile.BadZipFile) as error:
            raise InvalidInput(
                f"The run's copy of the original project, {snapshot}, cannot be read: {error}. "
                "Restore it, or start a new build."
            ) from error
        files |= {path: Link(files[path]) for path in files if stat.S_ISLNK(modes[path])}
        executable = frozenset(path for path, mode in modes.items() if mode & stat.S_IXUSR)
        return cls(language, files, executable, prefix)

    def snapshot(self) -> bytes:
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            archive.comment = os.fsencode(self.prefix)
            for path, file in self.before.items():
                entry = zipfile.ZipInfo(path)
                entry.external_attr = mode_of(file) << 16
                archive.writestr(entry, file.content, zipfile.ZIP_DEFLATED, 1)
        return buffer.getvalue()

    def as_delivered(self, files: Mapping[str, str | bytes | File]) -> dict[str, File]:
        """With the patch that turns the project into these files. What they lack, it deletes."""
        delivered = super().as_delivered(files)
        after = {p: file for p, file in delivered.items() if not p.startswith(".greensand/")}
        return delivered | {self.patch_path: File(patch(self.before, after, self.prefix))}

    def changed_lines(self, source: Mapping[str, str]) -> dict[str, tuple[int, ...]] | None:
        return {
            path: tuple(
                line + 1
                for kind, _, _, start, stop in _matcher(
                    self.texts.get(path, "").split("\n"), text.split("\n")
                ).get_opcodes()
                if kind != "equal"
                for line in range(start, stop)
            )
            for path, text in source.items()
            if self.language.syntax.is_code(path)
        }


class Examined(Existing):
    """The project that `verify` judges."""

    keeps_claims = is_examined = hides_source = True
    test_prefix = ""
    subject = "spec"
    option = "--project"
    as_found = "before any test was added"

    @cached_property
    def test_folder(self) -> str:
        """One that holds none of QA's earlier work."""
        top = re.sub(r"(\btests?)/.*", r"\1", super().test_folder)
        folders = (top + "/spec" * depth for depth in count())
        return next(
            f for f in folders if not any(p.startswith(f"{f}/acceptance/") for p in self.files)
        )

    def judged(self, written: Mapping[str, str]) -> Mapping[str, str]:
        return {**self.texts, **written}

    def changed_lines(self, source: Mapping[str, str]) -> None:
        return None


def _usual_encoding(data: bytes) -> str | None:
    # Every usual encoding reads ASCII, and UTF-8 can store whatever is added to it.
    return "utf-8" if data.isascii() else encoding_of(data)


def _matcher(old: list[str], new: list[str]) -> "difflib.SequenceMatcher[str]":
    return difflib.SequenceMatcher(None, old, new, autojunk=len(new) > 3000)
