"""Runs oxlint and tsc to report, and oxlint and oxfmt to tidy."""

import json
import os
import re
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from ..supervisor.output import clip
from ..supervisor.paths import STATE
from ..supervisor.suites import listed_findings
from ..supervisor.wire import Json
from . import layout
from .paths import NODE, TOOLS
from .project import NodeCopy, link_packages

_COPY = f"{STATE}/lint"
_READ = re.compile(r"\.(jsonc?|vue|svelte|astro)$|(^|/)\.\w+ignore$")
_SILENCERS = re.compile(rb"@ts-(nocheck|ignore)|(oxlint|eslint)-disable", re.IGNORECASE)
_EXPECTED = re.compile(rb"@ts-expect-error")
_TYPE_ERROR = re.compile(r"^(?:(.+?)\((\d+),\d+\): )?error (TS\d+): (.*(?:\n .*)*)", re.MULTILINE)
_DEFECTS = re.compile(r"\((no-const-assign|no-import-assign|no-obj-calls|no-this-before-super)\)")
_OXLINT = (
    f"{TOOLS}/node_modules/.bin/oxlint",
    "--threads=2",
    "--ignore-pattern=node_modules",
    "--no-error-on-unmatched-pattern",
)
_OUR_RULES = ("--disable-nested-config", "--config=greensand.oxlint.json")
_OUR_TYPES = {
    **{"strict": True, "target": "esnext", "module": "preserve", "jsx": "preserve"},
    **{"types": ["*"], "skipLibCheck": True, "allowImportingTsExtensions": True, "allowJs": True},
}
_TIDY_SECONDS = 30


def tidy(project: NodeCopy, paths: Sequence[str]) -> dict[str, str]:
    """Fix what is safe to fix, format, and return the new text of the files that changed."""
    paths = [path for path in paths if path in project.files and layout.is_code(path)]
    for tool in ([*_OXLINT, "--fix"], [f"{TOOLS}/node_modules/.bin/oxfmt", "--threads=2"]):
        if paths:
            _Tool([*tool, *(f"./{path}" for path in paths)], ".").finish(_TIDY_SECONDS)
    changed = {path: Path(path).read_bytes() for path in project.changed(paths)}
    project.files.update(changed)
    return {path: text.decode(errors="replace") for path, text in changed.items()}


class Linting:
    """It works on a copy, so that it can run beside the tests."""

    def __init__(self, project: NodeCopy, options: Json) -> None:
        self._seconds, self._warnings = max(options["timeout"], 120), list[str]()
        for path, text in project.files.items():
            if layout.is_code(path) and options["strict"]:
                text = _SILENCERS.sub(b"ignored", text)
                text = text if layout.is_test(path) else _EXPECTED.sub(b"ignored", text)
            if layout.is_code(path) or _READ.search(path):
                Path(_COPY, path).parent.mkdir(parents=True, exist_ok=True)
                Path(_COPY, path).write_bytes(text)
        link_packages(_COPY)
        Path(_COPY, "greensand.oxlint.json").write_text("{}")
        self._oxlint = _Tool([*_OXLINT, "--format=json"])
        self._tsc = self._start_tsc(project.files)

    def finish(self) -> tuple[list[Json], list[str]]:
        """Findings, defects first, and warnings about the linting itself."""
        found, warnings = listed_findings([*self._type_errors(), *self._findings()])
        return found, [*self._warnings, *warnings]

    def _findings(self) -> list[Json]:
        status, said = self._oxlint.finish(self._seconds)
        if (entries := _diagnostics(said)) is None:
            self._warnings.append(
                "oxlint used its defaults, as it rejects the project's settings: "
                + clip(" ".join(said.split()), 400)
            )
            status, said = _Tool([*_OXLINT, "--format=json", *_OUR_RULES]).finish(self._seconds)
        if (entries := _diagnostics(said)) is None:
            return [_broken("oxlint", status, said)]
        return [
            {
                "path": entry["filename"],
                "line": next((label["span"]["line"] for label in entry.get("labels", ())), 1),
                "code": (code := entry.get("code") or "invalid-syntax"),
                "message": entry["message"][:500],
                "defect": code == "invalid-syntax" or bool(_DEFECTS.search(code)),
            }
            for entry in entries
        ]

    def _type_errors(self) -> list[Json]:
        status, said = self._tsc.finish(self._seconds) if self._tsc else (0, "")
        found: list[Json] = []
        for path, line, code, message in _TYPE_ERROR.findall(said):
            place = {"path": path or "tsconfig.json", "line": int(line or 1), "code": code}
            text = " ".join(message.replace(f"{_COPY}/", "").split())[:500]
            found.append(place | {"message": text, "defect": True})
        if status and not found:
            return [_broken("tsc", status, said)]
        return [finding for finding in found if "node_modules/" not in finding["path"]]

    def _start_tsc(self, files: dict[str, bytes]) -> "_Tool | None":
        """With the project's own compiler and settings, where it has them."""
        tsc, plain = f"{_COPY}/node_modules/.bin/tsc", ["--pretty", "false"]
        typed, own = list(filter(layout.is_typescript, files)), files.get("tsconfig.json")
        if own is not None and (typed or b"checkJs" in own):
            if b'"references"' in own:
                return _Tool([tsc, "--build", *plain])
            emits = b"emitDeclarationOnly" in own  # Older ones refuse both.
            return _Tool([tsc, *plain, "--skipLibCheck", *["--noEmit"] * (not emits)])
        if not typed:
            return None
        if any(path.endswith("/tsconfig.json") for path in files):
            self._warnings.append("Types were not checked: no tsconfig.json is at the root.")
            return None
        declarations = [path for path in files if path.endswith(".d.ts")]
        settings = {"compilerOptions": _OUR_TYPES, "files": [*typed, *declarations]}
        Path(_COPY, "tsconfig.json").write_text(json.dumps(settings))
        return _Tool([f"{TOOLS}/node_modules/.bin/tsc", *plain, "--noEmit"])


def _diagnostics(said: str) -> list[Json] | None:
    try:
        return list(json.JSONDecoder().raw_decode(said, said.index("{"))[0]["diagnostics"])
    except (ValueError, KeyError):
        return None


def _broken(tool: str, status: int, said: str) -> Json:
    """No findings must not be the result of no linting."""
    message = f"{tool} ended with status {status}. {clip(said, 400)}".strip()
    return {"path": ".", "line": 1, "code": tool, "message": message, "defect": True}


class _Tool:
    def __init__(self, command: Sequence[str], folder: str = _COPY) -> None:
        self._said = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115
        self._process = subprocess.Popen(
            ["/usr/bin/env", *command],
            cwd=folder,
            env={"PATH": f"{NODE}/bin:{os.defpath}", "NO_COLOR": "1"},
            stdin=subprocess.DEVNULL,
            stdout=self._said,
            stderr=self._said,
        )

    def finish(self, seconds: float) -> tuple[int, str]:
        with self._said as said:
            try:
                status = self._process.wait(seconds)
            except subprocess.TimeoutExpired:
                self._process.kill()
                return self._process.wait(), f"It was stopped after {seconds:g} s."
            said.seek(0)
            return status, said.read()
