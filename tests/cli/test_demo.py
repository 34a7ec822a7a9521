"""scripts/demo and scripts/serve-model, with a stand-in for the `ollama` program."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
OLLAMA = """#!/bin/sh
case $1 in
  serve) echo "$$ $OLLAMA_HOST" >served; exec sleep 300 ;;
  list) test -s served ;;
esac
"""


@pytest.fixture
def demo(tmp_path):
    Path("bin").mkdir()
    Path("bin/ollama").write_text(OLLAMA)
    Path("bin/ollama").chmod(0o755)

    def run(*args):
        own = {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}", "XDG_CACHE_HOME": str(tmp_path)}
        command = [sys.executable, ROOT / "scripts" / "demo", *args]
        return subprocess.run(command, env=os.environ | own, capture_output=True, text=True)

    return run


def test_with_no_model_one_is_served_for_the_build_and_then_stopped(demo, engine):
    Path("out/demo").mkdir(parents=True)
    done = demo(ROOT / "examples" / "demo.md", "--max-retries", "0")
    # The stand-in answers no call.
    assert done.returncode == 4, done.stderr
    process, address = Path("served").read_text().split()
    assert (
        f'"api_base": "http://{address}"' in Path("out/demo-2/.greensand/journal.jsonl").read_text()
    )
    with pytest.raises(ProcessLookupError):
        os.kill(int(process), 0)


@pytest.mark.parametrize("model", ["", "openai/mine"])
def test_a_missing_spec_starts_no_server(demo, monkeypatch, model):
    monkeypatch.setenv("GREENSAND_MODEL", model)
    done = demo("missing.md")
    assert (done.returncode, Path("served").exists()) == (2, False)
    assert "missing.md does not exist" in done.stderr
