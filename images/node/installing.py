"""The two jobs of a container that has the relay: a layer of packages, and a lock file."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..supervisor import launch, relay
from ..supervisor.output import clip
from ..supervisor.paths import PROJECT
from ..supervisor.project import ProjectCopy, remove
from ..supervisor.wire import Json
from . import managers
from .layout import LOCKS, MANIFEST
from .paths import LAYER, MANAGER, NODE, RECEIPT, RELAY, RELAY_PORT, RUNNER
from .project import entries, load, table

_ARCHIVE = re.compile(
    r"https?://[^\s\"']*?/((?:@[\w.-]+(?:/|%2[fF]))?[\w.-]+/-/)(?:@[\w.-]+/)?([\w.+-]+\.tgz)"
)
_PUBLIC = "https://registry.npmjs.org"
_EVENTS = ("preinstall", "install", "postinstall")
_GYP = f"{NODE}/lib/node_modules/npm/node_modules/node-gyp/bin/node-gyp.js"
_SCRIPT_SECONDS = 900


class _Failed(Exception):
    pass


def do(project: ProjectCopy, job: Json) -> Json:
    relay.start(RELAY_PORT)
    cache = "/var/tmp/cache" if "layer" in job else "/tmp/cache"
    os.environ.update(managers.variables(cache))
    try:
        return _layer(cache) if "layer" in job else {"locks": _lock()}
    except _Failed as error:
        return {"failure": str(error)}


def _layer(cache: str) -> Json:
    """No code of the project is here, and no script of its own."""
    shutil.copytree(PROJECT, LAYER)
    os.chdir(LAYER)
    manager, warnings = _manager(MANAGER), []
    _through_the_relay()
    is_locked = os.path.exists(manager.lock)
    if os.path.exists("seed.json"):
        os.rename("seed.json", manager.lock)
    if not is_locked or _run([*manager.install, *manager.frozen]).returncode:
        _require([*manager.install, *manager.loose])
        if is_locked:
            warnings.append(
                f"{manager.lock} does not fit the packages that are asked for, so some versions "
                "were chosen afresh."
            )
    if os.path.isdir("patches") and os.path.exists("node_modules/.bin/patch-package"):
        _require(["node_modules/.bin/patch-package"])
    for folder, command in _scripts():
        if (done := _run(command, folder, _SCRIPT_SECONDS)).returncode:
            if "gyp ERR" in done.stdout and not shutil.which("g++"):
                return {"needs_compiler": True}
            name = folder.rpartition("node_modules/")[2]
            warnings.append(
                f"The install script of {name} failed, perhaps for want of a network: "
                + clip(" ".join(done.stdout.split()), 300)
            )
    launch.end_all_but(set())
    remove(cache)
    folders = [str(path.with_name("node_modules")) for path in map(Path, _manifests())]
    Path(RECEIPT).write_text(json.dumps({"folders": folders, "warnings": warnings}))
    return {}


def _lock() -> dict[str, str]:
    manager = _manager("/tmp/manager")
    addresses, path = _through_the_relay(), Path(manager.lock)
    tried = [f"{LAYER}/package-lock.json", f"{RUNNER}/package-lock.json"]
    is_new = not path.exists()
    if is_new and path.name == "package-lock.json":
        shutil.copyfile(next(filter(os.path.exists, tried)), path)
    _require(
        [*manager.relock, *["--omit-lockfile-registry-resolved"] * (is_new and manager.is_npm)]
    )

    def public(found: re.Match[str]) -> str:
        return addresses.get(found[0]) or found[0].replace(RELAY, _PUBLIC)

    return {path.name: _ARCHIVE.sub(public, path.read_text("utf-8"))} if path.exists() else {}


def _manager(home: str) -> managers.PackageManager:
    manager = managers.choose(load(MANIFEST))
    if manager.package:
        _require(["npm", "install", f"--prefix={home}", "--", manager.package])
        os.environ["PATH"] = f"{home}/node_modules/.bin:{os.environ['PATH']}"
    return manager


def _through_the_relay() -> dict[str, str]:
    """A lock file names the registry that it was made from. Returns what each address was."""
    addresses = {}

    def relayed(found: re.Match[str]) -> str:
        addresses[address := f"{RELAY}/{found[1]}{found[2]}"] = found[0]
        return address

    for path in filter(Path.exists, map(Path, LOCKS)):
        path.write_text(_ARCHIVE.sub(relayed, path.read_text("utf-8-sig", errors="replace")))
    return addresses


def _manifests() -> list[str]:
    return sorted(str(path.relative_to(PROJECT)) for path in Path(PROJECT).rglob(MANIFEST))


def _scripts() -> Iterator[tuple[str, list[str]]]:
    """Run one by one, as a download of a browser must not undo the whole install."""
    waiting = [
        *(os.path.join(os.path.dirname(path), "node_modules") for path in _manifests()),
        *map(str, Path().glob("node_modules/.pnpm/*/node_modules")),
    ]
    while waiting:
        parent = waiting.pop()
        for folder in (f"{parent}/{name}" for name in entries(parent)):
            if not os.path.islink(folder):
                waiting.append(f"{folder}/node_modules")
                manifest = load(f"{folder}/{MANIFEST}")
                events = [event for event in _EVENTS if event in table(manifest, "scripts")]
                is_addon = os.path.exists(f"{folder}/binding.gyp") and manifest.get("gypfile", True)
                if is_addon and events in ([], ["postinstall"]):
                    yield folder, ["node", _GYP, "rebuild"]
                for event in events:
                    yield folder, ["npm", "run", "--ignore-scripts", event]


def _require(command: Sequence[str]) -> None:
    if (done := _run(command)).returncode:
        lines = done.stdout.replace(RELAY, "").splitlines()
        said = [line for line in lines if not re.search(r"(?i)\bwarn|complete log|^Progress", line)]
        text = " ".join(" ".join(said).replace("npm error", "").split())
        raise _Failed(f"{os.path.basename(command[0])} says: {clip(text, 1_500)}")


def _run(
    command: Sequence[str], folder: str = ".", seconds: float | None = None
) -> subprocess.CompletedProcess[str]:
    """Into a file: what a script leaves running would keep a pipe open."""
    with open("/tmp/said", "w+", errors="replace") as said:
        try:
            status = subprocess.call(
                command,
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=said,
                stderr=said,
                timeout=seconds,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            return subprocess.CompletedProcess(command, 1, str(error))
        said.seek(0)
        return subprocess.CompletedProcess(command, status, said.read())
