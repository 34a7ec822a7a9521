"""SlopCodeBench: programs whose spec grows by checkpoints, tested through their command line."""

from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel, Field

from greensand.evals.suites.files import read_folder
from greensand.evals.suites.folders import read_config, task_folders
from greensand.evals.suites.python.hidden import Pytest
from greensand.evals.suites.python.packages import allowed, names_in
from greensand.evals.suites.tasks import EvalTask, TaskBrief
from greensand.orchestrator.inputs.text_files import read_text
from greensand.orchestrator.runtime.settings import Seconds
from greensand.roles.languages.python.known_packages import WELL_KNOWN


class _Checkpoint(BaseModel):
    order: int
    include_prior_tests: bool = True


class _Problem(BaseModel):
    entry_file: str = Field(pattern=r"^[\w./-]+$")
    timeout: Seconds = 60
    test_dependencies: list[str] | None = None
    checkpoints: dict[str, _Checkpoint]


def slopcodebench(root: Path) -> Iterator[EvalTask]:
    for folder in task_folders(root, ["."], "config.yaml"):
        yield from _checkpoints(folder, read_config(_Problem, folder / "config.yaml"))


def _checkpoints(folder: Path, problem: _Problem) -> Iterator[EvalTask]:
    """A task for each checkpoint, which goes on from the one before."""
    entry = problem.entry_file.removesuffix(".py") + ".py"
    command = f"python {entry}"
    tests = read_folder(folder / "tests", "tests/")
    specs, test_files, earlier = [], [], TaskBrief("", "")
    for name, checkpoint in sorted(problem.checkpoints.items(), key=lambda pair: pair[1].order):
        spec = read_text(folder / f"{name}.md", "spec")
        spec = spec.replace("%%%ENTRYPOINT:entry_command%%%", command)
        specs.append(spec.replace("%%%ENTRYPOINT:entry_file%%%", entry).strip())
        test_files.append(f"tests/test_{name}.py")
        solution = folder / "solutions" / name
        reference = read_folder(solution) if solution.is_dir() else {}
        packages = names_in(
            [*(problem.test_dependencies or ()), *reference.get("requirements.txt", "").split("\n")]
        )
        ending = f"\n\nThe program is run as `{command}`, from any folder." + (
            allowed(packages) or " Use only Python's standard library.\n"
        )
        hidden = tests | {
            "pytest.ini": f"[pytest]\naddopts = --entrypoint={entry} --checkpoint={name}\n",
            "conftest.py": _FULL_COMMAND,
        }
        select = tuple(test_files[0 if checkpoint.include_prior_tests else -1 :])
        earlier = brief = TaskBrief(
            f"{folder.name}/{checkpoint.order}",
            "\n\n".join(specs) + ending,
            packages=packages,
            after=earlier.id,
            change=specs[-1] + ending * (packages != earlier.packages) if earlier.id else "",
        )
        yield EvalTask(
            brief,
            # The benchmark installs whatever a solution asks for.
            Pytest(hidden, select, offered=WELL_KNOWN),
            {path: text for path, text in reference.items() if not path.startswith("tests/")}
            or None,
            packages,
            problem.timeout,
        )


# The tests start the program in folders of their own, and only the sandbox knows the full path.
_FULL_COMMAND = """\
import shlex, sys

def pytest_configure(config):
    entry = config.rootpath / config.option.entrypoint
    config.option.entrypoint = shlex.join([sys.executable, str(entry)])
"""
