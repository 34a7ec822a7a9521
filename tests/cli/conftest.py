import json
import os
from dataclasses import dataclass
from pathlib import Path

import pytest

from greensand.cli.main import run
from tests.cli.team import SPEC, team
from tests.support.model_server import ModelServer


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    """No greensand.toml, key or CI variable of the developer's reaches a command."""
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        ours = name.startswith("GREENSAND_") and not name.startswith("GREENSAND_SANDBOX")
        if ours or name.endswith(("_API_KEY", "_COLOR")) or name in ("CI", "GITHUB_STEP_SUMMARY"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("GREENSAND_SANDBOX__AHEAD", "0")


@pytest.fixture
def greensand(capsys):
    """Runs a command line in this process."""

    def command(*args):
        capsys.readouterr()
        code = run([str(arg) for arg in args])
        return Ran(code, *capsys.readouterr())

    return command


@pytest.fixture
def model(engine, monkeypatch):
    """The scripted team as the user's model, and its spec in spec.md."""
    Path("spec.md").write_text(SPEC)
    # The safeguards have tests of their own, and each costs a container here.
    off = ("red_first", "held_back", "late_tests", "flaky", "final_run")
    lines = ["[safeguards]", "mutants = 0", *(f"{name} = false" for name in off)]
    Path("greensand.toml").write_text("\n".join(lines))
    with ModelServer(team) as server:
        for name, value in server.settings().items():
            monkeypatch.setenv(f"GREENSAND_{name.upper()}", value)
        yield server
