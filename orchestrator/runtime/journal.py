"""The run's record: a line of JSON for each message, on disk before anything acts on it."""

import json
import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from io import FileIO
from pathlib import Path
from typing import Any

from pydantic import BaseModel, FiniteFloat

from greensand.orchestrator.runtime.errors import InvalidInput, StorageError
from greensand.orchestrator.runtime.listeners import log_message
from greensand.orchestrator.runtime.locks import WorkLock
from greensand.orchestrator.runtime.secrets import redact
from greensand.roles.message import Message, kind_of

FORMAT = 1
_HEADER = json.dumps({"journal": "greensand", "format": FORMAT}).encode() + b"\n"


@dataclass(frozen=True)
class Entry:
    seq: int
    """The entry's index in the journal."""
    time: float
    """Seconds since the epoch."""
    sender: str
    step: str
    message: Message
    elapsed: float = 0
    """Seconds that the run had worked, over all its processes."""


class Opaque(Message):
    """A message of a kind that this process does not know, such as a plug-in role's."""

    kind: str
    fields: dict[str, Any]


class _Line(BaseModel):
    seq: int
    time: FiniteFloat
    elapsed: FiniteFloat = 0
    sender: str
    step: str
    kind: str
    message: dict[str, Any]


class Journal:
    def __init__(self, path: Path, file: FileIO, entries: list[Entry], size: int) -> None:
        self.path = path
        self.entries = entries
        self.listeners: list[Callable[[Entry], object]] = []
        """Called in line, and trusted. Wrap a caller's listener in `guarded`."""
        self._file = file
        self._size = size
        self._origin = time.monotonic() - (entries[-1].elapsed if entries else 0)

    @classmethod
    @contextmanager
    def open(cls, path: Path | str) -> Iterator["Journal"]:
        """Create or continue the journal at `path`, as its only writer."""
        path = Path(path)
        with ExitStack() as stack:
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                stack.enter_context(WorkLock(path).held())
                file = stack.enter_context(FileIO(path, "a+"))
                file.seek(0)
                data = file.readall()
            except TimeoutError:
                raise InvalidInput(
                    f"Another greensand process is working on {path}. Wait for it, or stop it."
                ) from None
            except OSError as error:
                raise _cannot_write(path, error) from error
            entries, size = parse_journal(data, str(path))
            journal = cls(path, file, entries, size)
            if size == 0:
                journal._write(_HEADER)
                _sync_folder(path.parent)
            else:
                journal._write(b"" if data[:size].endswith(b"\n") else b"\n")
            yield journal

    @property
    def elapsed(self) -> float:
        """Seconds that the run has worked, earlier processes included."""
        return time.monotonic() - self._origin

    def append(self, sender: str, step: str, message: Message) -> Entry:
        entry = Entry(len(self.entries), time.time(), sender, step, message, self.elapsed)
        line = _encode(entry)
        if (safe := redact(line)) != line:
            entry = _decode(safe)
        # A lone surrogate has no UTF-8 form, but its backslash escape is valid JSON.
        self._write(safe.encode(errors="backslashreplace") + b"\n")
        self.entries.append(entry)
        log_message(sender, step, entry.message)
        for listener in tuple(self.listeners):
            listener(entry)
        return entry

    def _write(self, data: bytes) -> None:
        try:
            # Drops what a killed process or a full disk left of a line.
            if os.fstat(self._file.fileno()).st_size != self._size:
                self._file.truncate(self._size)
            written = 0
            while written < len(data):
                written += self._file.write(data[written:])
            os.fsync(self._file.fileno())
        except OSError as error:
            with suppress(OSError):
                self._file.truncate(self._size)
            raise _cannot_write(self.path, error) from error
        self._size += len(data)


def read_journal(path: Path | str) -> list[Entry]:
    """The entries so far. Safe while another process writes."""
    try:
        data = Path(path).read_bytes()
    except OSError as error:
        raise _cannot_read(path, error) from None
    return parse_journal(data, str(path))[0]


class JournalTail:
    """Follows a journal that another process writes, and reads each line once."""

    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self._offset = 0
        self._mark = b""
        """The last line read, which starts at `_offset`. It tells a journal from its successor."""

    def read(self, path: Path) -> None:
        try:
            with path.open("rb") as file:
                file.seek(self._offset)
                if file.read(len(self._mark)) != self._mark:
                    self.entries, self._offset, self._mark = [], file.seek(0), b""
                start, data = file.tell(), file.read()
        except (FileNotFoundError, NotADirectoryError):
            self.entries, self._offset, self._mark = [], 0, b""
            return
        except OSError as error:
            raise _cannot_read(path, error) from None
        header = _HEADER if start else b""
        whole = data[: data.rfind(b"\n") + 1]
        entries, size = parse_journal(header + whole, str(path), len(self.entries))
        if sound := whole[: size - len(header)]:
            last = sound.rfind(b"\n", 0, -1) + 1
            self._offset, self._mark = start + last, sound[last:]
            self.entries = self.entries + entries


def parse_journal(data: bytes, name: str, first: int = 0) -> tuple[list[Entry], int]:
    """The entries, which count from `first`, and how many bytes of `data` are sound."""
    if _HEADER.startswith(data.rstrip(b"\0")) and data != _HEADER:
        return [], 0
    header, *lines = data.split(b"\n")
    _check_format(header, name)
    entries: list[Entry] = []
    end = len(header)
    for number, line in enumerate(lines, start=first + 2):
        if line.strip():
            try:
                entry = _decode(line.decode())
                if entry.seq != first + len(entries):
                    raise ValueError("out of order")
            except (ValueError, RecursionError):
                if _is_torn(line, rest=data[end + 1 + len(line) :]):
                    break
                raise InvalidInput(
                    f"The journal {name} is damaged at line {number}. Restore it from a copy, or "
                    "delete that line and all after it to go on from there."
                ) from None
            entries.append(entry)
        end += 1 + len(line)
    else:
        return entries, len(data)
    return entries, end + 1


def _is_torn(line: bytes, rest: bytes) -> bool:
    """Only the last line can be torn. Whole JSON that we cannot read must not be dropped."""
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return not rest.strip()
    return False


def _check_format(header: bytes, name: str) -> None:
    try:
        newer = json.loads(header)["format"] > FORMAT
    except (ValueError, TypeError, KeyError, RecursionError):
        raise InvalidInput(
            f"{name} is not a greensand journal. Name a folder that `greensand build` wrote."
        ) from None
    if newer:
        raise InvalidInput(f"The journal {name} has a newer format. Upgrade greensand to read it.")


def _encode(entry: Entry) -> str:
    message = entry.message
    if isinstance(message, Opaque):
        kind, fields = message.kind, message.fields
    else:
        kind, fields = kind_of(type(message)), message.model_dump(mode="json")
    line = {
        "seq": entry.seq,
        "time": entry.time,
        "elapsed": entry.elapsed,
        "sender": entry.sender,
        "step": entry.step,
        "kind": kind,
        "message": fields,
    }
    return json.dumps(line, ensure_ascii=False)


def _decode(text: str) -> Entry:
    line = _Line.model_validate(json.loads(text))
    if kind := Message.kinds.get(line.kind):
        message = kind.model_validate(line.message)
    else:
        message = Opaque(kind=line.kind, fields=line.message)
    return Entry(line.seq, line.time, line.sender, line.step, message, line.elapsed)


def _sync_folder(folder: Path) -> None:
    """Make a new file's name survive a power cut, where the system can."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _cannot_read(path: Path | str, error: OSError) -> InvalidInput:
    return InvalidInput(
        f"Cannot read the journal {path}: {error.strerror}. "
        "Name a folder that `greensand build` wrote."
    )


def _cannot_write(path: Path, error: OSError) -> StorageError:
    return StorageError(
        f"Cannot write the journal {path}: {error.strerror}. Free some space or mend the "
        "folder's permissions, then try again."
    )
