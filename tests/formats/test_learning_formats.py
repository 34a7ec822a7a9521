"""What memory and tuning stored in format 1 still opens. The samples are never edited."""

import shutil
from pathlib import Path

from greensand.orchestrator.runtime.memory import Memory

SAMPLES = Path(__file__).parent / "1"


def test_memory(tmp_path):
    memory = Memory(Path(shutil.copy(SAMPLES / "memory.sqlite", tmp_path)), "user")
    [fix] = memory.recall("fix", "KeyError: … in load\nreturn table[name]")
    assert (fix.text.splitlines()[-1], fix.helped) == ("+return rows.get(name)", 1)
    memory.forget([fix.id])
    memory.keep([("answer", "Which zone?", "UTC")])
    assert [(it.text, it.misses) for it in memory.everything()] == [("UTC", 0), ("No", 1)]
