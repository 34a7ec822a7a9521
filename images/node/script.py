"""Runs the steps of a `test` script, in a child of the supervisor."""

import json
import os
import shutil
import subprocess
import time
from collections.abc import Mapping
from pathlib import Path

from ..supervisor.paths import PROJECT, TRAFFIC
from ..supervisor.process import Channel
from ..supervisor.wire import Json
from . import beacons, runners
from .layout import MANIFEST, file_of
from .paths import PLAN, SCRIPTS
from .project import NodeCopy
from .steps import RUNNERS, ScriptStep, of_project


def chosen(project: NodeCopy, plan: Json) -> list[tuple[ScriptStep, list[str]]]:
    """Each step that runs, with the tests that it is to select."""
    steps, select = of_project(project.manifest, project.files), plan["select"]
    tests = [
        test for test in select if file_of(test) != MANIFEST and file_of(test) in project.files
    ]
    ours = []
    if all(step.kind != "vitest" for step in steps):  # New tests in a project of another runner.
        ours = [test for test in tests if _imports_vitest(project.files[file_of(test)])]
        tests = [test for test in tests if test not in ours]
    whole = not select or MANIFEST in map(file_of, select)
    wanted = dict.fromkeys(RUNNERS, bool(tests) or not select) | {"other": whole}
    wanted["aside"] = whole and plan["asides"]
    found = [(step, tests) for step in steps if wanted.get(step.kind, True)]
    return [*found, (ScriptStep("vitest", ["vitest"], 1), ours)] if ours else found


def run(channel: Channel, project: NodeCopy, plan: Json, changed: Mapping[str, bytes]) -> None:
    """`changed` are files as the tests are to see them. Linters see them as they are."""
    _prepare(project, plan)
    steps = chosen(project, plan)
    if plan["before"]:
        after_setup = sum(step.kind == "setup" for step, _ in steps)
        steps.insert(after_setup, (before := ScriptStep("build", [plan["before"]]), []))
    is_changed = False
    for step, select in steps:
        if is_changed != (step.kind != "aside"):
            is_changed = not is_changed
            for path, text in changed.items():
                project.write(path, text if is_changed else project.files[path])
        line, variables = step.text, dict(os.environ)
        if step.kind in RUNNERS:
            line = runners.command(step, plan, select)
            variables["GREENSAND_RECORDS"] = (
                f"{channel.token} /proc/{os.getpid()}/fd/{channel.records}"
            )
        channel.mark()
        started = time.monotonic()
        status = subprocess.call(line, shell=True, env=variables)
        if status and plan["before"] and step is before:
            return channel.send("unprepared", status)
        channel.send("step", step.kind, step.text, status, time.monotonic() - started)
    for path in changed:
        if is_changed and Path(path).is_file() and Path(path).read_bytes() == changed[path]:
            project.write(path, project.files[path])
    return channel.send("end")


def _imports_vitest(source: bytes) -> bool:
    return b'"vitest"' in source or b"'vitest'" in source


def leave_files(plan: Json) -> None:
    """Those that the scripts in js/ look for."""
    Path(PLAN).write_text(json.dumps(plan))
    # Vite serves only files of the project, and `vitest` must be the project's own.
    os.makedirs(folder := f"{PROJECT}/node_modules/.greensand", exist_ok=True)
    shutil.copyfile(f"{SCRIPTS}/vitest-setup.mjs", f"{folder}/setup.mjs")


def _prepare(project: NodeCopy, plan: Json) -> None:
    leave_files(plan)
    os.environ.update(npm_lifecycle_event="test", INIT_CWD=PROJECT, PWD=PROJECT)
    for field in ("name", "version"):
        if isinstance(value := project.manifest.get(field), str) and value.isprintable():
            os.environ[f"npm_package_{field}"] = value
    for script, wanted in (("crashes", plan["crashes"]), ("traffic", os.path.exists(TRAFFIC))):
        if wanted:
            own = os.environ.get("NODE_OPTIONS", "")
            os.environ["NODE_OPTIONS"] = f"{own} --require={SCRIPTS}/{script}.cjs"
    if plan["beacons"]:
        beacons.listen()
