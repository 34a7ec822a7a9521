"""The command line that makes Vitest, Jest or node:test report to greensand.

All of the project's own arguments stay, but for those that watch, stop early, report or measure.
"""

import re
import shlex
from collections.abc import Sequence

from ..supervisor.paths import PROJECT
from ..supervisor.wire import Json
from .layout import JOIN, file_of
from .paths import SCRIPTS
from .steps import ScriptStep

_DROPPED = re.compile(
    r"--(coverage|collect-?[cC]overage|watch|watchAll|bail|reporters?|outputFile|ui|run"
    r"|test-reporter(-destination)?|experimental-test-coverage|test-coverage-\w+)([.=].*)?"
)
_UPDATES = ("-u", "--update", "--updateSnapshot", "--test-update-snapshots")
_HAS_A_VALUE = re.compile(
    r"-r|-C|--(import|require|(experimental-)?loader|conditions|env-file|tsconfig|reporters?"
    r"|outputFile|coverage\.(reporter|provider|include|exclude)|test-(reporter(-destination)?|timeout"
    r"|concurrency|coverage-\w+|(name|skip)-pattern|isolation|global-setup))"
)
_LONGEST_PATTERN = 30_000


def command(step: ScriptStep, plan: Json, select: Sequence[str]) -> str:
    groups = [g for g in _grouped(step.words[step.at :]) if not _DROPPED.fullmatch(g[0])]
    groups = [g for g in groups if not (plan["strict"] and g[0] in _UPDATES)]
    files, pattern, serial = files_of(select), pattern_of(select), plan["contexts"]
    program = step.words[: step.at]
    if step.kind == "node":  # Its options come first, and a pattern would hide subtests.
        ours = [
            f"--test-reporter={SCRIPTS}/node-reporter.mjs",
            f"--import={SCRIPTS}/node-setup.mjs",
        ]
        ours += ["--test-concurrency=1"] * serial
        options = [word for group in groups if group[0].startswith("-") for word in group]
        own = [group[0] for group in groups if not group[0].startswith("-")]
        named = [shlex.quote(re.sub(r"[\[*?]", r"[\g<0>]", file)) for file in files]
        return " ".join([*program, *options, *ours, *(named or own)])
    if step.kind == "vitest":
        groups = groups[1:] if groups[:1] in ([["watch"]], [["dev"]]) else groups
        ours = [*files, "--run", f"--reporter={SCRIPTS}/vitest-reporter.mjs"]
        ours += ["--coverage.enabled=false", "--bail=0"]
        if plan["serves"]:
            program = [*program[:-1], "node", f"{SCRIPTS}/vitest-server.mjs"]
    else:
        ours = [
            f"--reporters={SCRIPTS}/jest-reporter.cjs",
            f"--testRunner={SCRIPTS}/jest-runner.cjs",
        ]
        ours += ["--coverage=false", "--bail=0", "--watchman=false", *["--ci"] * plan["strict"]]
        ours += ["--runTestsByPath", *files] if files else []
        if serial:
            groups = [g for g in groups if not re.match("--maxWorkers=|--runInBand|-i$", g[0])]
            ours.append("--runInBand")
    ours += [f"--testNamePattern={pattern}"] if pattern else []
    return " ".join([*program, *(w for g in groups for w in g), shlex.join(ours)])


def _grouped(words: Sequence[str]) -> list[list[str]]:
    """Each option with its value, where that is known to be one."""
    groups: list[list[str]] = []
    for word in words:
        waiting = groups[-1][0] if groups and len(groups[-1]) == 1 else ""
        if _HAS_A_VALUE.fullmatch(waiting) or (waiting == "--bail" and word.isdigit()):
            groups[-1].append(word)
        else:
            groups.append([word])
    return groups


def files_of(select: Sequence[str]) -> list[str]:
    return [f"{PROJECT}/{path}" for path in dict.fromkeys(map(file_of, select))]


def pattern_of(select: Sequence[str]) -> str:
    """It may match too many, as the results are sifted too. Runners join titles differently."""
    names = [re.sub(r" \[\d+\]$", "", test).partition(JOIN)[2] for test in select]
    escaped = (re.sub(r"[\\^$.*+?()[\]{}|/]", r"\\\g<0>", name) for name in dict.fromkeys(names))
    pattern = "|".join(name.replace(JOIN, " (?:> )?") for name in escaped)
    return pattern if all(names) and len(pattern) < _LONGEST_PATTERN else ""
