"""Spends the wait for a job on what every check would otherwise pay for.

A fork that has pytest loaded stands in for a new interpreter only where both would load the same.
"""

import contextlib
import importlib
import io
import os
import sys
import sysconfig
from collections.abc import Callable, Collection
from importlib.machinery import PathFinder

from ..supervisor.paths import PROJECT
from ..supervisor.project import remove
from . import startup, tracing
from .paths import PACKAGES, PYTHON, VENV
from .project import PythonCopy

_REHEARSAL = {
    "pyproject.toml": b"[tool.pytest.ini_options]\n",
    "rehearsal.py": b"def f(x):\n    if x:\n        return 1\n",
    "test_rehearsal.py": b"""
import pytest
@pytest.mark.parametrize("x", [0, "a"])
def test(x, capsys, monkeypatch):
    with pytest.raises(ValueError, match="a"):
        raise ValueError("a")
    assert [x] == [0]
""",
}


def up(until: Callable[[], bool]) -> None:
    if os.listdir(PACKAGES):  # A layer may have its own pytest, or code that runs at start-up.
        return
    import pytest

    from . import measure, session  # noqa: F401

    if until():
        return
    # A session of our own fills pytest's caches and makes its late imports.
    project, path, environment = PythonCopy(_REHEARSAL), sys.path[:], dict(os.environ)
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    with contextlib.redirect_stdout(io.StringIO()):
        pytest.main(["-s", "--tb=short", "-p", "no:faulthandler", "-p", "no:cacheprovider"])
    measure.Measurement(project, None, None, strict=False).report()
    sys.path[:] = path
    os.environ.clear()
    os.environ.update(environment)
    sys.modules.pop("test_rehearsal", None)
    sys.path_importer_cache.pop(PROJECT, None)
    os.chdir("/")
    remove(PROJECT)


def take_over(modules: Collection[str]) -> bool:
    """Make this fork the project's interpreter. False if it has loaded what that would not.

    `modules` are the names that the project's files could be imported by.
    """
    if os.listdir(PACKAGES) or not sys.modules.keys().isdisjoint(modules):
        return False
    sys.executable, sys.prefix, sys.exec_prefix = PYTHON, VENV, VENV
    importlib.reload(sysconfig)
    importlib.invalidate_caches()
    startup.add_environment()
    startup.watch()
    tracing.hide()
    return not any(map(_is_shadowed, {"sitecustomize", *sys.modules} - sys.stdlib_module_names))


def _is_shadowed(name: str) -> bool:
    found = None if "." in name or name == "__main__" else PathFinder.find_spec(name)
    loaded = getattr(sys.modules.get(name), "__file__", None)
    return bool(found and found.origin and found.origin != loaded)
