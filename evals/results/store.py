"""An evaluation's folder: results are appended as they come, and a later command goes on."""

import hashlib
import json
import os
import re
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, TypeVar

from filelock import FileLock, Timeout

from greensand.evals.results.records import FORMAT, Manifest, Row
from greensand.orchestrator.runtime.calls import usage_of
from greensand.orchestrator.runtime.errors import InvalidInput, StorageError
from greensand.orchestrator.runtime.journal import Entry, read_journal
from greensand.orchestrator.runtime.secrets import redact
from greensand.roles.message import Record

R = TypeVar("R", bound=Record)

MANIFEST = "run.json"
RESULTS = "results.jsonl"
JOURNAL = ".greensand/journal.jsonl"
SOLUTION_FILE = ".greensand/solution.json"


@dataclass
class Store:
    folder: Path
    manifest: Manifest
    done: set[tuple[str, int]]
    """The samples that are finished."""
    _file: BinaryIO

    def note_faults(self, faults: dict[str, str]) -> None:
        tidy = {task: _tidy(fault) for task, fault in faults.items()}
        self.manifest = self.manifest.model_copy(update={"faults": tidy})
        _write_manifest(self.folder, self.manifest)

    def add(self, row: Row) -> None:
        if row.detail or row.stopped:
            row = row.model_copy(
                update={"detail": _tidy(row.detail), "stopped": _tidy(row.stopped)}
            )
        with writing(self.folder):
            self._file.write(_line(row))
            self._file.flush()
        if row.final:
            self.done.add(row.key)

    def sample_folder(self, task_id: str, sample: int) -> Path:
        return sample_folder(self.folder, task_id, sample)


def sample_folder(folder: Path, task_id: str, sample: int) -> Path:
    name = re.sub(r"[^A-Za-z0-9-]", "_", task_id)
    # Two ids must not share a folder, even where file names ignore case.
    if not re.fullmatch(r"(HumanEval|Mbpp)/\d+|[a-z0-9-]{1,60}", task_id):
        name = f"{name[:60]}_{hashlib.sha256(ascii(task_id).encode()).hexdigest()[:8]}"
    return folder / "tasks" / name / str(sample)


@contextmanager
def open_store(folder: Path, manifest: Manifest) -> Iterator[Store]:
    """Start the evaluation in `folder` or go on with it, as its only writer."""
    with ExitStack() as stack:
        with writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
            try:
                stack.enter_context(FileLock(folder / ".lock", timeout=0))
            except Timeout:
                raise InvalidInput(
                    f"Another greensand process is working on {folder}. Wait for it, or stop it."
                ) from None
            if not (folder / MANIFEST).exists():
                if any(not path.name.startswith(".") for path in folder.iterdir()):
                    raise InvalidInput(f"{folder} holds other files. Choose a new or empty folder.")
            elif (old := read_manifest(folder)) and _has_work(folder):
                manifest = _continued(old, manifest, folder)
            else:
                # A first try with a misspelt model, say, must not tie the folder to it.
                shutil.rmtree(folder / "tasks", ignore_errors=True)
                (folder / RESULTS).unlink(missing_ok=True)
            _write_manifest(folder, manifest)
            _compact(folder)
            done = {row.key for row in read_rows(folder) if row.final}
            file = stack.enter_context((folder / RESULTS).open("ab"))
        replaces = any(not row.final for row in read_rows(folder))
        try:
            yield Store(folder, manifest, done, file)
        finally:
            if replaces:
                file.close()
                _compact(folder)


def read_manifest(folder: Path) -> Manifest:
    try:
        data = (folder / MANIFEST).read_bytes()
    except OSError as error:
        raise InvalidInput(
            f"Cannot read {folder / MANIFEST}: {error.strerror}. "
            "Name a folder that `greensand eval` wrote."
        ) from None
    return parse_record(Manifest, data, str(folder / MANIFEST))


def read_rows(folder: Path) -> Iterator[Row]:
    """The latest row of each sample. Safe while another process writes."""
    path = folder / RESULTS
    if not path.is_file():
        return
    provisional = {}
    with path.open("rb") as file:
        for number, line in enumerate(file, start=1):
            try:
                row = parse_record(Row, line, f"Line {number} of {path}")
            except InvalidInput:
                if line.strip() and line.endswith(b"\n"):
                    raise
                continue  # A killed process may leave half a line.
            provisional[row.key] = row
            if row.final:
                yield provisional.pop(row.key)
    yield from provisional.values()


def entries_in(folder: Path) -> list[Entry]:
    """A sample's journal, which is there only once a strategy has opened it."""
    return read_journal(folder / JOURNAL) if (folder / JOURNAL).exists() else []


def write_whole(path: Path, parts: Iterable[bytes]) -> None:
    """Readers, and a later run, find the old file or the new one and nothing in between."""
    with writing(path.parent):
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f".{path.name}.new")
        with draft.open("wb") as file:
            file.writelines(parts)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)


@contextmanager
def writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StorageError(
            f"Cannot write to {folder}: {error.strerror}. Free some space or choose another "
            "folder, then run the same command again."
        ) from error


def _write_manifest(folder: Path, manifest: Manifest) -> None:
    text = redact(json.dumps(manifest.model_dump(), indent=2))
    write_whole(folder / MANIFEST, [text.encode(), b"\n"])


def _compact(folder: Path) -> None:
    write_whole(folder / RESULTS, map(_line, read_rows(folder)))


def _has_work(folder: Path) -> bool:
    return (
        any(row.final for row in read_rows(folder))
        or any(folder.glob(f"tasks/*/*/{SOLUTION_FILE}"))
        or any(usage_of(read_journal(path)).tokens for path in folder.glob(f"tasks/*/*/{JOURNAL}"))
    )


def _continued(old: Manifest, new: Manifest, folder: Path) -> Manifest:
    before, now = (
        {"suite": m.suite, "suite's data": m.digest, "strategy": m.strategy, "model": m.model}
        | m.terms
        for m in (old, new)
    )
    require_same(before, now, f"{folder} holds an evaluation")
    return new.model_copy(update={"tasks": dict(Counter(old.tasks) | Counter(new.tasks))})


def require_same(before: Mapping[str, object], now: Mapping[str, object], what: str) -> None:
    before, now = json.loads(redact(json.dumps([before, now])))
    for name, value in before.items():
        if now.get(name, value) != value:
            both = f"{value}, not {now[name]}"
            raise InvalidInput(
                f"{what} with another {name}{f' ({both})' * (len(both) < 120)}. "
                "Repeat its options to go on with it, or choose a new folder."
            )


def parse_record(model: type[R], data: bytes, place: str) -> R:
    try:
        values = json.loads(data)
        if values["format"] > FORMAT:
            raise InvalidInput(f"{place} has a newer format. Upgrade greensand to read it.")
        return model.model_validate(values)
    except (ValueError, KeyError, TypeError):
        raise InvalidInput(f"{place} is damaged. Restore it from a copy, or delete it.") from None


def _tidy(text: str) -> str:
    return redact(text)[:1000].encode(errors="replace").decode()


def _line(row: Row) -> bytes:
    return row.model_dump_json().encode() + b"\n"
