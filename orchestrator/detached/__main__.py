"""The launched process. It takes its slot before the slow imports, so `launch` returns soon."""

import asyncio
import gc
import os
import pickle
import sys
import time
import traceback
from dataclasses import replace
from pathlib import Path
from typing import Any

from greensand import orchestrator
from greensand.orchestrator.detached.slots import Launch, LaunchSlot
from greensand.orchestrator.runtime.locks import StopRequested


def main(workflow: str, folder: str) -> None:
    slot, launch = LaunchSlot(Path(folder)), Launch(folder, workflow, time.time())
    with slot.lock.held():
        slot.write(launch)
        with slot.log.open("wb") as log:
            print("started", flush=True)
            os.dup2(log.fileno(), sys.stdout.fileno())
            os.dup2(log.fileno(), sys.stderr.fileno())
        if result := asyncio.run(_unrecorded_result(slot, launch)):
            slot.write(replace(launch, time=time.time(), result=result))
        else:
            slot.clear()
    gc.freeze()  # Spares the collector a last walk through litellm's objects.


async def _unrecorded_result(slot: LaunchSlot, launch: Launch) -> dict[str, Any] | None:
    from greensand.orchestrator.runtime.journal import Entry
    from greensand.orchestrator.runtime.secrets import redact
    from greensand.orchestrator.stages.result import Finished, Result

    recorded = False

    def note(entry: Entry) -> None:
        nonlocal recorded
        recorded |= isinstance(entry.message, Finished)

    try:
        arguments = pickle.load(sys.stdin.buffer)
        async with slot.lock.heeded():
            result = await getattr(orchestrator, launch.workflow)(**arguments, on_event=note)
    except StopRequested:
        result = Result(status="interrupted", reason="The run was stopped before it began.")
    except Exception as error:
        print(redact(traceback.format_exc()), file=sys.stderr)
        reason = f"greensand has a bug ({error!r}). Please report it with {slot.log}."
        result, recorded = Result(status="failed", reason=redact(reason)), False
    return None if recorded else result.model_dump(mode="json")


if __name__ == "__main__":
    main(*sys.argv[1:])
