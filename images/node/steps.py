"""Reads a project's `test` script as steps, and finds the test runners among them."""

import contextlib
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Literal, NamedTuple

from ..supervisor.wire import Json
from .layout import KINDS, is_code, is_test
from .project import table

Kind = Literal["vitest", "jest", "node", "setup", "build", "aside", "other"]
RUNNERS = ("vitest", "jest", "node")

_WORD = re.compile(r"""(?:"(?:\\.|[^"\\])*"|'[^']*'|\\.|[^\s"'\\&|;()`])+|&&|\S""", re.DOTALL)
_SHELL = {"|", ";", "&", "(", ")", "`", '"', "'", "cd", "export"}
_VARIABLE = re.compile(r"\w+=.*", re.DOTALL)
_LAUNCHERS = ("cross-env", "env", "npx", "pnpm", "yarn", "exec")
_COVERAGE = ("c8", "nyc")
_CHECKERS = re.compile(
    r"(eslint|xo|standard|ts-standard|neostandard|prettier|biome|oxlint|oxfmt|tslint|tsd|attw"
    r"|publint|knip|cspell|remark|markdownlint|size-limit|flow|tstyche)( |$)"
    r"|(vue-)?tsc .*--noEmit"
)
_REPORTS = re.compile(r"(c8|nyc) (report|check-coverage)|codecov|coveralls")
_PLACEHOLDER = "no test specified"
_MOST_NESTED = 12


class ScriptStep(NamedTuple):
    kind: Kind
    """`setup` is what an install runs, and may fail. `build` comes before a runner. An `aside` only
    reads the source. `other` may be a test runner that greensand does not know."""
    words: list[str]
    """As the shell gets them."""
    at: int = 0
    """Where the runner's own arguments start."""

    @property
    def text(self) -> str:
        return " ".join(self.words)


def of_project(manifest: Json, files: Mapping[str, bytes]) -> list[ScriptStep]:
    scripts = table(manifest, "scripts")
    if _PLACEHOLDER in scripts.get("test", _PLACEHOLDER) or not scripts["test"].strip():
        scripts["test"] = _usual(manifest, files)
    steps = [_classify(words) for words in _script("test", [], scripts, 0)]
    steps = [step for step in steps if not _REPORTS.match(_command(step.words))]
    last = max((index for index, step in enumerate(steps) if step.kind in RUNNERS), default=0)
    for index, step in enumerate(steps[:last]):
        steps[index] = step._replace(kind="build") if step.kind == "other" else step
    setup = [
        w for n in ("postinstall", "prepare") if n in scripts for w in _script(n, [], scripts, 0)
    ]
    return [*(ScriptStep("setup", words) for words in setup), *steps]


def _usual(manifest: Json, files: Mapping[str, bytes]) -> str:
    """For a project with no `test` script."""
    if (declared := table(manifest, *KINDS)).keys() & {"vitest", "jest"}:
        return "vitest" if "vitest" in declared else "jest"
    tests = b"".join(text for path, text in files.items() if is_code(path) and is_test(path))
    return "node --test" if b"node:test" in tests and b"vitest" not in tests else "vitest"


def _script(
    name: str, arguments: list[str], scripts: Mapping[str, str], depth: int
) -> Iterator[list[str]]:
    """Its commands, with those of the scripts that it calls in their places."""
    for part in filter(scripts.__contains__, (f"pre{name}", name, f"post{name}")):
        words = [*_WORD.findall(scripts[part]), *(arguments if part == name else ())]
        if _SHELL.intersection(words):
            yield [" ".join([scripts[part], *(arguments if part == name else ())])]
            continue
        ends = [index for index, word in enumerate([*words, "&&"]) if word == "&&"]
        for start, end in zip([-1, *ends], ends, strict=False):
            if command := words[start + 1 : end]:
                yield from _expand(command, scripts, depth)


def _expand(words: list[str], scripts: Mapping[str, str], depth: int) -> Iterator[list[str]]:
    start = next((i for i, w in enumerate(words) if not _is_prefix(w)), 0)
    variables = [word for word in words[:start] if word != "cross-env"]
    called, arguments = _called(words[start:], scripts) if depth < _MOST_NESTED else ([], [])
    if not called:
        yield words
    for name in called:
        for command in _script(name, arguments, scripts, depth + 1):
            yield [*variables, *command]


def _is_prefix(word: str) -> bool:
    return word == "cross-env" or bool(_VARIABLE.fullmatch(word))


def _called(words: list[str], scripts: Mapping[str, str]) -> tuple[list[str], list[str]]:
    """The project's scripts that a command runs, and the arguments that they get."""
    program, *rest = [word for word in words if word not in ("-s", "--silent")] or [""]
    if program in ("run-s", "run-p", "npm-run-all"):
        patterns = [word.strip("\"'") for word in rest if not word.startswith("-")]
        found = [[name for name in scripts if _fits(name, pattern)] for pattern in patterns]
        return [name for names in found for name in names] if all(found) else [], []
    if program in ("npm", "pnpm", "yarn") or words[:2] == ["node", "--run"]:
        is_explicit = rest[:1] in (["run"], ["run-script"], ["--run"])
        name, *arguments = rest[is_explicit:] or [""]
        is_npms = program == "npm" and arguments[:1] not in ([], ["--"])
        name, arguments = name.strip("\"'"), [word for word in arguments if word != "--"]
        if program == "pnpm" and re.fullmatch("/.+/", name):
            with contextlib.suppress(re.error):
                return list(filter(re.compile(name[1:-1]).search, scripts)), arguments
        if name in scripts and not is_npms:
            return [name], arguments
    return [], []


def _fits(name: str, pattern: str) -> bool:
    return fnmatchcase(name, pattern) and ("**" in pattern or name.count(":") == pattern.count(":"))


def _start(words: Sequence[str]) -> int:
    return next((i for i, w in enumerate(words) if not (_is_prefix(w) or w in _LAUNCHERS)), 0)


def _command(words: Sequence[str]) -> str:
    return " ".join(words[_start(words) :])


def _classify(words: list[str]) -> ScriptStep:
    if _CHECKERS.match(_command(words)):
        return ScriptStep("aside", words)
    start = _start(words)
    names = [re.sub(r"\.[cm]?js$", "", os.path.basename(word)) for word in words]
    for index in range(start, len(words)):
        kind: Kind | None = None
        if names[index] in ("vitest", "jest") and (
            index == start or "node_modules" in words[index] or names[start] in _COVERAGE
        ):
            kind = "vitest" if names[index] == "vitest" else "jest"
        elif names[index] in ("node", "tsx") and "--test" in words[index:]:
            kind = "node"
        if kind and names[start] in _COVERAGE:  # It would measure our counters.
            return _classify([*words[:start], *words[index:]])
        if kind:
            return ScriptStep(kind, words, index + 1)
    return ScriptStep("other", words)
