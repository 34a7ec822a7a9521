"""What memory and tuning stored in format 1 still opens. The samples are never edited."""

import shutil
from pathlib import Path

from greensand.evals.running.strategies.graph import graph_named
from greensand.evals.tuning.records import TunePlan, Tuning
from greensand.evals.tuning.tuning import tune
from greensand.orchestrator.inputs.settings import Settings
from greensand.orchestrator.runtime.memory import Memory
from tests.evals.kit import adders
from tests.evals.test_tuning import fake_workers
from tests.support.model_server import Fault, ModelServer

__all__ = ["fake_workers"]
SAMPLES = Path(__file__).parent / "1"


def test_memory(tmp_path):
    memory = Memory(Path(shutil.copy(SAMPLES / "memory.sqlite", tmp_path)), "user")
    [fix] = memory.recall("fix", "KeyError: … in load\nreturn table[name]")
    assert (fix.text.splitlines()[-1], fix.helped) == ("+return rows.get(name)", 1)
    memory.forget([fix.id])
    memory.keep([("answer", "Which zone?", "UTC")])
    assert [(it.text, it.misses) for it in memory.everything()] == [("UTC", 0), ("No", 1)]


async def test_a_search_goes_on_from_its_journal_with_no_call(tmp_path, monkeypatch, fake_workers):
    monkeypatch.chdir(tmp_path)
    out = Path(shutil.copytree(SAMPLES / "tuning", "o"))
    (out / "tune.json").unlink()
    with ModelServer(lambda request: Fault(400)) as server:
        plan = TunePlan(method="aflow", rounds=1)
        result = await tune(adders(2), plan, out, Settings(**server.settings()))
    assert result == Tuning.model_validate_json((SAMPLES / "tuning/tune.json").read_text())
    assert graph_named(str(SAMPLES / "tuning/found.toml")).formula() == "revise(review(write))"
