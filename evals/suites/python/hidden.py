"""The two kinds of hidden tests. Their names and shown fields are part of a suite's digest."""

import re
import sys
from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from greensand.evals.suites.files import TextFiles, as_bytes
from greensand.evals.suites.python.packages import used_in

SOLUTION = "solution.py"

# Not the team's own rule for what engineers may write: scores must not move when that does.
_SWAYS = re.compile(
    r"(^|/)(\.{0,2}|conftest\.py|\.?pytest\.\w+|(site|user)customize.*|.*\.(pth|pyc|(dist|egg)-info))"
    r"(/|$)|^(tests?/|(pyproject\.toml|setup\.(py|cfg)|tox\.ini|requirements.*\.txt)$)",
    re.IGNORECASE,
)
_TAKEN = {"pytest", "_pytest", "pluggy", "py", "iniconfig", *sys.stdlib_module_names}

# The solution runs as an imported module, so its `__main__` block does not, as in human-eval.
_LOADER = """\
def _load(files, sources):
    import os, sys
    run, parse, names = exec, compile, globals()
    names["__name__"], sys.modules["solution"] = "solution", sys.modules["__main__"]
    sys.path.insert(0, os.getcwd())
    for path, data in files.items():
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        with open(path, "wb") as file:
            file.write(data)
    for source in sources:
        run(parse(source, "solution.py", "exec"), names)
"""


@dataclass(frozen=True)
class Script:
    """Hidden tests that run in the solution's namespace, and pass by raising nothing."""

    test: str
    given: str = ""
    """The code that a completion continues."""

    def program(self, files: TextFiles, *, whole: bool) -> str:
        # Tests may call helpers from the prompt, which a solution need not repeat.
        sources = [*([] if whole else [self.given]), files.get(SOLUTION, "")]
        on_disk = {path: as_bytes(text) for path, text in files.items()} if len(files) > 1 else {}
        return f"{_LOADER}_load({on_disk!a}, {sources!a})\n{self.test}"


@dataclass(frozen=True)
class Pytest:
    """Hidden tests that run beside the solution."""

    files: TextFiles
    select: tuple[str, ...]
    expected: int = field(default=0, repr=False)
    """How many there are, where the suite says. A file that fails to import hides its own."""
    offered: Container[str] = field(default=(), repr=False)
    """Further packages, which are installed only for a solution that imports them."""

    def admitted(self, files: TextFiles, wanted: Container[str]) -> tuple[TextFiles, list[str]]:
        """What counts of a solution, and the further packages that it gets."""
        source = source_of(files, wanted)
        return source, list(used_in(source, self.offered))


def source_of(files: TextFiles, expected: Container[str]) -> TextFiles:
    """A solution less its own tests and tool settings, with which it could sway the verdict."""
    return {
        path: text
        for path, text in files.items()
        if path in expected
        or not (_SWAYS.search(path) or path.partition("/")[0].removesuffix(".py") in _TAKEN)
    }


def test_files(paths: Iterable[str]) -> tuple[str, ...]:
    patterns = ("test_*.py", "*_test.py")
    return tuple(path for path in paths if any(map(PurePosixPath(path).match, patterns)))
