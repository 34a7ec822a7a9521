"""Runs ruff: to report, and to tidy."""

import json
import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from ..supervisor.output import clip
from ..supervisor.paths import PROJECT
from ..supervisor.suites import listed_findings
from ..supervisor.wire import Json
from .measure import is_test
from .paths import TOOLS
from .project import PythonCopy

_DEFECTS = ("E9", "F50", "F63", "F7", "F82")
_MAKES_NAMES = re.compile(rb"(?<![\w.])(exec|globals)\(")  # As in many a setup.py.
_TARGET = f"--target-version=py3{sys.version_info.minor}"
_REPORT = ("check", "--output-format=json", "--no-fix", "--no-fix-only", "--exit-zero")


def tidy(project: PythonCopy, paths: Sequence[str]) -> dict[str, str]:
    """Fix what is safe to fix, format, and return the new text of the files that changed."""
    paths = [path for path in paths if path in project.files and path.endswith(".py")]
    if not paths:
        return {}
    fix = ["check", "--fix-only", "--no-unsafe-fixes", "--extend-select=I,F401"]
    fix += [f"--extend-per-file-ignores={path}:F401" for path in _import_for_effect(paths)]
    for step in (fix, ["format"]):
        if _ruff(*step, *_target(project), "--", *paths).returncode == 2:
            _ruff(*step, "--isolated", _TARGET, "--", *paths)
    changed = {path: Path(path).read_bytes() for path in project.changed(paths)}
    project.files.update(changed)
    return {path: text.decode(errors="replace") for path, text in changed.items()}


def _import_for_effect(paths: Sequence[str]) -> set[str]:
    """Source whose unused imports may register routes or re-export names, and so must stay."""
    source = [path for path in paths if not is_test(path)]
    found = (
        _findings(_ruff(*_REPORT, "--isolated", "--select=F401", "--", *source)) if source else []
    )
    return {
        finding["path"]
        for finding in found
        if re.split("[`.]", finding["message"] + "`")[1] not in sys.stdlib_module_names
    }


def lint(project: PythonCopy, *, strict: bool) -> tuple[list[Json], list[str]]:
    """Findings, defects first, and warnings about the linting itself."""
    warnings = []
    flags = ["--ignore-noqa"] if strict else []
    runs = [_ruff(*_REPORT, *flags, *_target(project), ".")]
    if runs[0].returncode:
        reason = clip(" ".join(runs[0].stderr.split()), 400)
        warnings.append(f"ruff used its defaults, as it rejects the project's settings: {reason}")
        runs = [_ruff(*_REPORT, *flags, "--isolated", _TARGET, ".")]
    if strict:
        everywhere = ("--isolated", "--no-respect-gitignore", "--config=exclude=[]", _TARGET)
        runs.append(_ruff(*_REPORT, *flags, *everywhere, f"--select={','.join(_DEFECTS)}", "."))
    found = []
    for run in runs:
        for finding in _findings(run):
            if not strict and finding["code"].startswith("F82"):
                finding["defect"] = not _MAKES_NAMES.search(project.files.get(finding["path"], b""))
            found.append(finding)
    kept, too_many = listed_findings(found)
    return kept, warnings + too_many


def _findings(run: subprocess.CompletedProcess[str]) -> list[Json]:
    try:
        entries = json.loads(run.stdout)
    except ValueError:  # No findings must not be the result of no linting.
        message = f"ruff ended with status {run.returncode}. {clip(run.stderr, 400)}".strip()
        return [{"path": ".", "line": 1, "code": "ruff", "message": message, "defect": True}]
    return [
        {
            "path": entry["filename"].removeprefix(PROJECT + "/"),
            "line": (entry["location"] or {}).get("row", 1),
            "code": (code := entry["code"] or entry["name"]),
            "message": entry["message"][:500],
            "defect": code == "invalid-syntax" or _is_defect(code),
        }
        for entry in entries
    ]


def _is_defect(code: str) -> bool:
    return code.startswith(_DEFECTS) and code[1:].isdigit()


def _target(project: PythonCopy) -> list[str]:
    """Where the project names no Python, ruff would assume an old one and reject newer syntax."""
    settings = [
        project.files.get(name, b"") for name in ("pyproject.toml", "ruff.toml", ".ruff.toml")
    ]
    named = any(b"requires-python" in text or b"target-version" in text for text in settings)
    return [] if named else [_TARGET]


def _ruff(command: str, *arguments: str) -> subprocess.CompletedProcess[str]:
    line = [f"{TOOLS}/bin/ruff", command, "--no-cache", "--quiet", *arguments]
    try:
        return subprocess.run(
            line,
            cwd=PROJECT,
            env={"RAYON_NUM_THREADS": "2"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=30,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return subprocess.CompletedProcess(line, 2, "", str(error))
