import json
import os
from dataclasses import dataclass

import pytest

from greensand.cli.main import run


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


@pytest.fixture
def greensand(capsys):
    """Runs a command line in this process."""

    def command(*args):
        capsys.readouterr()
        code = run([str(arg) for arg in args])
        return Ran(code, *capsys.readouterr())

    return command
