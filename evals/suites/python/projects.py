"""Suites with a folder a task: the user's own, Exercism's and DevEval's."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from greensand.evals.suites.exercism import Exercise, exercises
from greensand.evals.suites.files import read_folder
from greensand.evals.suites.folders import read_config, require_files, task_folders
from greensand.evals.suites.python.hidden import Pytest, test_files
from greensand.evals.suites.python.packages import allowed
from greensand.evals.suites.tasks import EvalTask, TaskBrief
from greensand.orchestrator.inputs.text_files import read_text
from greensand.orchestrator.runtime.errors import InvalidInput
from greensand.orchestrator.runtime.settings import Names, Seconds


class _TaskFile(BaseModel, extra="forbid"):
    format: Literal[1] = 1
    packages: Names = ()
    timeout: Seconds = 60


class _Repository(BaseModel):
    PRD: str
    UML_class: str = ""
    architecture_design: str = ""
    dependencies: str = ""
    unit_tests: str
    acceptance_tests: str
    usage_examples: str = "examples"


def own_tasks(root: Path, needs_tests: bool = True) -> list[EvalTask]:
    return [_own_task(folder, needs_tests) for folder in task_folders(root, ["."], "spec.md")]


def exercism(root: Path) -> list[EvalTask]:
    return list(map(_exercise, exercises(root, "python")))


def deveval(root: Path) -> list[EvalTask]:
    places = ["benchmark_data/python", "python", "."]
    return list(map(_repository, task_folders(root, places, "repo_config.json")))


def _own_task(folder: Path, needs_tests: bool) -> EvalTask:
    path = folder / "task.toml"
    options = read_config(_TaskFile, path) if path.exists() else _TaskFile()
    files = read_folder(folder)
    tests = {path: text for path, text in files.items() if path.startswith("tests/")}
    select = test_files(tests)
    if needs_tests and not select:
        raise InvalidInput(f"The task {folder} has no tests/test_*.py. Add its hidden tests.")
    spec = read_text(folder / "spec.md", "spec")
    if not spec.strip():
        raise InvalidInput(f"{folder / 'spec.md'} is empty. Describe the task in it.")
    reference = {
        path.removeprefix("reference/"): text
        for path, text in files.items()
        if path.startswith("reference/")
    }
    brief = TaskBrief(folder.name, spec + allowed(options.packages), packages=options.packages)
    return EvalTask(
        brief,
        Pytest(tests if select else {}, select),
        reference or None,
        brief.packages,
        options.timeout,
    )


def _exercise(exercise: Exercise) -> EvalTask:
    files = exercise.files
    tests = {path: files[path] for path in (*exercise.tests, *exercise.helpers)}
    # Helpers of the tests are not always listed.
    tests |= {p: text for p, text in files.items() if p.startswith("test_") and p.endswith(".py")}
    return EvalTask(exercise.brief, Pytest(tests, test_files(exercise.tests)), exercise.reference)


def _repository(folder: Path) -> EvalTask:
    config = read_config(_Repository, folder / "repo_config.json")
    files = read_folder(folder)
    # The tests import by name, so DevEval's implementation task also gives the design.
    pages = [page for page in (config.PRD, config.architecture_design, config.UML_class) if page]
    require_files(folder, files, pages)
    lines = (line.partition("#")[0] for line in files.get(config.dependencies, "").splitlines())
    packages = tuple(name for line in lines if (name := line.strip()) not in ("", "pytest"))
    tests = (f"{config.unit_tests}/", f"{config.acceptance_tests}/")
    aside = (*tests, f"{config.usage_examples}/", "docs/")
    source = {p: text for p, text in files.items() if p.endswith(".py") and not p.startswith(aside)}
    hidden = {path: text for path, text in files.items() if path not in source}
    spec = "\n\n".join(files[page] for page in pages) + allowed(packages)
    select = test_files(path for path in hidden if path.startswith(tests))
    return EvalTask(
        TaskBrief(folder.name, spec, packages=packages), Pytest(hidden, select), source, packages
    )
