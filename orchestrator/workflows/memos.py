"""A person's notes to the team. Only the run's own process may write its journal, so they wait
in a folder beside it."""

import asyncio
import os
import time
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

from greensand.orchestrator.reports.story import outcome
from greensand.orchestrator.runtime.errors import InvalidInput, StorageError
from greensand.orchestrator.runtime.pool import Pool
from greensand.orchestrator.runtime.secrets import redact
from greensand.orchestrator.stages.delivery.workspace import Workspace
from greensand.orchestrator.stages.participants import USER
from greensand.orchestrator.workflows.earlier_run import Recording
from greensand.roles.documents.spec import Memo

LONGEST = 2000
_PULSE = 0.1  # seconds


def tell(out: str | os.PathLike[str], text: str) -> None:
    """Send a note to the team of a run, from any process. A stopped run gets it on resume.

    It raises InvalidInput for an empty or a long note, and for a run that has passed.
    """
    workspace, text = Workspace(Path(out)), text.replace("\r\n", "\n").strip()
    if not text:
        raise InvalidInput("The note is empty. Write what the team should know.")
    if len(text) > LONGEST:
        raise InvalidInput(f"The note has {len(text):,} characters. Cut it to {LONGEST:,}.")
    if outcome(Recording.of(workspace).entries).status == "passed":
        raise InvalidInput("This run is finished, so nobody would read a note. Ask for a change.")
    draft = _inbox(workspace) / f"{time.time_ns()}-{uuid.uuid4().hex[:6]}.draft"
    try:
        draft.parent.mkdir(exist_ok=True)
        draft.write_text(redact(text), "utf-8", errors="replace")
        draft.rename(draft.with_suffix(".txt"))
    except OSError as error:
        raise StorageError(
            f"Cannot write {draft}: {error.strerror}. Free some space or mend the folder's "
            "permissions, then send the note again."
        ) from error


def unread(workspace: Workspace) -> dict[Path, str]:
    """The notes that the journal does not hold yet."""
    found = {}
    for file in sorted(_inbox(workspace).glob("*.txt")):
        with suppress(OSError):
            if not file.is_symlink():  # A run's folder may come from anyone.
                found[file] = file.read_text("utf-8", errors="replace")[:LONGEST]
    return found


@asynccontextmanager
async def passed_on(workspace: Workspace, pool: Pool[Any]) -> AsyncIterator[None]:
    """Journal the notes that wait, and each that comes meanwhile."""

    def take() -> None:
        for file, text in unread(workspace).items():
            with suppress(StorageError, OSError):  # It stays, for the next try.
                pool.publish(USER, f"memo/{file.stem}", Memo(text=text))
                file.unlink()

    async def watch() -> None:
        while True:
            await asyncio.sleep(_PULSE)
            take()

    take()
    watching = asyncio.create_task(watch())
    try:
        yield
    finally:
        watching.cancel()


def _inbox(workspace: Workspace) -> Path:
    return workspace.journal.with_name("inbox")
