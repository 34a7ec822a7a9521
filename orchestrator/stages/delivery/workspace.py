"""The output folder. It knows what greensand wrote there, and so what the user changed."""

import hashlib
import json
import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from greensand.orchestrator.runtime.errors import InvalidInput, StorageError
from greensand.sandbox.files import File, Files, Link, as_file, folders_of

STATE = ".greensand"
RUNS = f"{STATE}/runs"
"""For the runs of a server whose root is a project. It is no part of that project."""
_FORMAT = 1


class Workspace:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.journal = root / STATE / "journal.jsonl"
        self.result = root / STATE / "result.json"
        self.snapshot = root / STATE / "original.zip"
        self._manifest = root / STATE / "written.json"
        self._current: dict[str, File] = {}
        # Each file's last two digests: a kill can come between the manifest and the file.
        self._digests: dict[str, list[str]] = {}

    def load(self) -> None:
        with suppress(OSError, ValueError, KeyError, TypeError):
            self._digests = dict(json.loads(self._manifest.read_bytes())["files"])

    def no_run(self) -> InvalidInput:
        return InvalidInput(
            f"{self.root} holds no run. Give the folder that `greensand build -o` wrote, "
            "or start one with that command."
        )

    def require_no_other_files(self, *but: str) -> None:
        if self.root.exists() and not self.root.is_dir():
            raise InvalidInput(f"{self.root} is a file. Give -o a new or empty folder.")
        self.load()
        for file in self.root.rglob("*"):
            path = file.relative_to(self.root).as_posix()
            ours = path.partition("/")[0] in (STATE, *but) or self._is_as_written(path)
            if not ours and (file.is_symlink() or not file.is_dir()):
                raise InvalidInput(
                    f"{self.root} already holds {path}, and nothing is overwritten. "
                    "Give -o a new or empty folder."
                )

    def edits(
        self, expected: Mapping[str, str | bytes], present: Collection[str]
    ) -> dict[str, bytes]:
        """Files that the user changed, and those of `present` that the user added."""
        found = {}
        for path in sorted({*self._digests, *present}):
            if (
                self._inside(path)
                and (self.root / path).is_file()
                and not self._is_as_written(path)
            ):
                data = (self.root / path).read_bytes()
                if path not in expected or data != as_file(expected[path]).content:
                    found[path] = data
        return found

    def deliver(self, files: Files) -> None:
        """Make the folder hold these files, and none that an earlier version had."""
        wanted = {path: as_file(content) for path, content in files.items()}
        changed = {path: file for path, file in wanted.items() if self._current.get(path) != file}
        gone = [path for path in self._digests if path not in files]
        if not changed and not gone:
            return
        try:
            for path in gone:
                if self._is_as_written(path):
                    self._remove(path)
                del self._digests[path]
                self._current.pop(path, None)
            for path, (data, _) in changed.items():
                old = self._set_aside(path, data)
                self._digests[path] = [*old, _digest(data)]
            self.store(
                self._manifest, json.dumps({"format": _FORMAT, "files": self._digests}).encode()
            )
            for path, file in changed.items():
                self.store(self.root / path, file.content, executable=file.executable)
                self._current[path] = file
        except OSError as error:
            raise _cannot_write(error) from error

    def store(self, file: Path, data: bytes, *, executable: bool = False) -> None:
        """Write whole or not at all."""
        if not self._inside(str(file.parent.relative_to(self.root))):
            raise StorageError(f"{file} leads out of {self.root}. Remove the link, then resume.")
        draft = self.root / STATE / "draft.tmp"
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            draft.unlink(missing_ok=True)
            if isinstance(data, Link):
                draft.symlink_to(os.fsdecode(data))
            else:
                draft.touch(0o777 if executable else 0o666)
                draft.write_bytes(data)
            draft.replace(file)
        except OSError as error:
            raise _cannot_write(error) from error

    def _remove(self, path: str) -> None:
        (self.root / path).unlink()
        with suppress(OSError):  # An empty folder could still be imported.
            for folder in reversed(folders_of(path)):
                (self.root / folder).rmdir()

    def _set_aside(self, path: str, new: bytes) -> list[str]:
        """Keep a copy of an edit that is about to be replaced. Returns the digest if it is ours."""
        if (old := self._read(path)) is None:
            return []
        if _digest(old) in self._digests.get(path, ()):
            return [_digest(old)]
        if old != new:
            self.store(self.root / STATE / "replaced" / path, old)
        return []

    def _is_as_written(self, path: str) -> bool:
        data = self._read(path) if path in self._digests else None
        return data is not None and _digest(data) in self._digests[path]

    def _read(self, path: str) -> bytes | None:
        return read_file(self.root / path) if self._inside(path) else None

    def _inside(self, path: str) -> bool:
        return Path(os.path.realpath(self.root / path)).is_relative_to(self.root.resolve())


def read_file(file: Path) -> bytes | None:
    if file.is_symlink():
        return Link(os.readlink(os.fsencode(file)))  # noqa: PTH115 (it drops "./")
    return file.read_bytes() if file.is_file() else None


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def _cannot_write(error: OSError) -> StorageError:
    return StorageError(
        f"Cannot write {error.filename or 'the project'}: {error.strerror}. Free some space or "
        "mend the folder's permissions, then try again."
    )
