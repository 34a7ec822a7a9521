"""Starts one of the public workflows in a process of its own."""

import asyncio
import inspect
import pickle
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import Any

from greensand import orchestrator
from greensand.orchestrator.detached.slots import LaunchSlot, clear_old_slots
from greensand.orchestrator.runtime.errors import InvalidInput, StorageError
from greensand.orchestrator.runtime.locks import WorkLock
from greensand.orchestrator.stages.delivery.landing import attempt_beside
from greensand.orchestrator.stages.delivery.workspace import Workspace
from greensand.orchestrator.workflows.assembly import require_unspent


async def launch(workflow: str, /, **arguments: Any) -> Path:
    """Call the function of that name, such as `verify` or `resume`, in a detached process.

    Returns the run's folder at once. A `Watch` on it tells the rest.
    """
    function = getattr(orchestrator, workflow, None)
    if not inspect.iscoroutinefunction(function):
        raise InvalidInput(f"There is no workflow `{workflow}`. Name one such as build or verify.")
    inspect.signature(function).bind(**arguments, on_event=None)
    folder = Path(arguments.get("out") or attempt_beside(Path(arguments["project"]))).resolve()
    await asyncio.to_thread(_start, workflow, folder, pickle.dumps(arguments))
    return folder


def _start(workflow: str, folder: Path, arguments: bytes) -> None:
    slot, workspace = LaunchSlot(folder), Workspace(folder)
    busy = InvalidInput(f"A run is under way in {folder}. Wait for it, or stop it.")
    if slot.lock.is_held() or WorkLock(workspace.journal).is_held():
        raise busy
    if workflow != "resume":
        require_unspent(workspace)
    elif not workspace.journal.is_file():
        raise workspace.no_run()
    try:
        slot.home.mkdir(0o700, parents=True, exist_ok=True)
        clear_old_slots()
    except OSError as error:
        raise StorageError(
            f"Cannot write {slot.home}: {error.strerror}. Set XDG_STATE_HOME to a folder of yours."
        ) from None
    with tempfile.TemporaryFile() as given:
        given.write(arguments)
        given.seek(0)
        # Without -P, a project in the current folder could stand in for a module, and so run here.
        command = [sys.executable, "-P", "-m", __package__, workflow, str(folder)]
        process = subprocess.Popen(
            command,
            stdin=given,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    threading.Thread(target=process.wait, daemon=True).start()
    assert process.stdout
    with process.stdout:
        said = process.stdout.read().decode(errors="replace").strip()
    if not said.endswith("started"):
        last = said.rpartition("\n")[2]
        raise busy if slot.lock.is_held() else StorageError(f"The run did not start: {last}")
