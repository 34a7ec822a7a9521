"""The suites by name, and where each one's data comes from."""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import partial
from pathlib import Path

from greensand.evals.suites.downloads import Download
from greensand.evals.suites.python import projects
from greensand.evals.suites.python.functions import MBPP_TEST_SPLIT, humaneval, mbpp
from greensand.evals.suites.python.nl2repo import nl2repo
from greensand.evals.suites.python.slopcodebench import slopcodebench
from greensand.evals.suites.tasks import EvalTask, TaskSuite
from greensand.evals.suites.typescript.exercism import exercism as typescript_exercism
from greensand.orchestrator.runtime.errors import InvalidInput

STARTER = Path(__file__).parents[1] / "starter"


@dataclass(frozen=True)
class SuiteSource:
    read: Callable[[Path], Iterable[EvalTask]]
    origin: Download | Path | str
    """A file to fetch, a folder that ships with greensand, or how to get the data."""
    hint: str = ""


def _github(repository: str, commit: str, path: str, sha256: str) -> Download:
    return Download(f"https://raw.githubusercontent.com/{repository}/{commit}/{path}", sha256)


_HUMANEVAL = _github(
    "openai/human-eval",
    "6d43fb980f9fee3c892a914eda09951f772ad10d",
    "data/HumanEval.jsonl.gz",
    "b796127e635a67f93fb35c04f4cb03cf06f38c8072ee7cee8833d7bee06979ef",
)
_HUMANEVAL_PLUS = _github(
    "evalplus/humanevalplus_release",
    "200defce9e3429d28ca215b6dd061c0f7f31c18b",
    "HumanEvalPlus-OriginFmt.jsonl.gz",
    "daa7661c8189924068069b0872a440b491edb60f8bdf431d5957adc88d18bae5",
)
_MBPP = _github(
    "google-research/google-research",
    "f82046ba5aabbbb427dbfd38a254d26bff08b533",
    "mbpp/mbpp.jsonl",
    "ccf64ceae9c5403bf50a044cb6d505bfd2a2963ee58338ba268fd65beab92a9f",
)
_MBPP_PLUS = _github(
    "evalplus/mbppplus_release",
    "dadf43da556a00f7bacd71cb154f2932757d9144",
    "MbppPlus-OriginFmt.jsonl.gz",
    "7a5aec547b134fa297ee6c45f829298aa3f58de02547b8d8a5c3d85d9cb10efc",
)

SOURCES = {
    "humaneval": SuiteSource(humaneval, _HUMANEVAL),
    "humaneval-plus": SuiteSource(partial(humaneval, plus=True), _HUMANEVAL_PLUS),
    "mbpp": SuiteSource(partial(mbpp, split=MBPP_TEST_SPLIT), _MBPP),
    "mbpp-full": SuiteSource(mbpp, _MBPP),
    "mbpp-plus": SuiteSource(partial(mbpp, plus=True), _MBPP_PLUS),
    "exercism": SuiteSource(
        projects.exercism, "a clone of exercism/python or Aider-AI/polyglot-benchmark"
    ),
    "exercism-ts": SuiteSource(typescript_exercism, "a clone of exercism/typescript"),
    "deveval": SuiteSource(projects.deveval, "a clone of open-compass/DevEval"),
    "slopcodebench": SuiteSource(slopcodebench, "a clone of gabeorlanski/scb-problems"),
    "nl2repo": SuiteSource(
        nl2repo, "a clone of NL2RepoBench", "A task needs its library in libraries/NAME."
    ),
    "starter": SuiteSource(projects.own_tasks, STARTER),
    "folder": SuiteSource(projects.own_tasks, "your folder of tasks"),
}


def load_suite(
    name: str,
    data: Path | str | None = None,
    timeout: float | None = None,
    *,
    needs_tests: bool = True,
) -> TaskSuite:
    """Read a suite by its name, or by the path of a folder of your own tasks."""
    if timeout is not None and not 0 < timeout < math.inf:
        raise InvalidInput(f"Bad --timeout {timeout:g}. Give a positive number of seconds.")
    if name not in SOURCES:
        if data is not None or not Path(name).is_dir():
            close = get_close_matches(name.lower().replace("+", "-plus"), SOURCES, n=1)
            hint = f"Did you mean {close[0]}?" if close else f"Choose from {', '.join(SOURCES)}."
            raise InvalidInput(f"There is no suite {name!r}. {hint}")
        name, data = "folder", name
    source = SOURCES[name]
    path = _locate(name, source.origin, Path(data).expanduser() if data else None)
    found = projects.own_tasks(path, needs_tests) if name == "folder" else source.read(path)
    tasks = tuple(replace(task, timeout=timeout or task.timeout) for task in found)
    if not tasks:
        hint = "Use mbpp-full for ids outside 11 to 510." if name == "mbpp" else "Check the file."
        raise InvalidInput(f"{path} holds no task of {name}. {hint}")
    [(commonest, count)] = Counter(task.id for task in tasks).most_common(1)
    if count > 1:
        raise InvalidInput(f"{path} has the task {commonest} {count} times. Keep one.")
    return TaskSuite(name, tasks, source.hint)


def _locate(name: str, origin: Download | Path | str, data: Path | None) -> Path:
    if data is None:
        if isinstance(origin, str):
            raise InvalidInput(f"The suite {name} needs --data: the path of {origin}.")
        return origin.fetch() if isinstance(origin, Download) else origin
    if not (isinstance(origin, Download) and data.is_dir()):
        return data
    wanted = origin.name.lower().removesuffix(".gz")
    for path in [*sorted(data.glob("*")), *sorted(data.glob("*/*"))]:
        if path.name.lower().removesuffix(".gz") == wanted:
            return path
    raise InvalidInput(f"{data} holds no {origin.name}. Give --data the suite's file.")
