"""npm, pnpm and Yarn: which one a project uses, and what to tell it."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from ..supervisor.wire import Json
from .paths import NODE, RELAY

_PNPM_FOR_A_LOCK = {"5": "7", "6": "8"}


class PackageManager(NamedTuple):
    package: str
    """What to install to get it."""
    lock: str
    install: list[str]
    frozen: list[str]
    """Added to `install`, it fails unless the lock file fits."""
    loose: list[str]
    relock: list[str]

    @property
    def is_npm(self) -> bool:
        return not self.package


def choose(manifest: Json) -> PackageManager:
    """The one that the manifest names, or else the one whose lock file is here."""
    named = re.match(r"(npm|pnpm|yarn)@(\d[\w.-]*)", str(manifest.get("packageManager")))
    name, version = named.groups() if named else _by_lock()
    if name == "pnpm":
        install = ["pnpm", "install", "--ignore-scripts", f"--registry={RELAY}"]
        loose = ["--no-frozen-lockfile"]
        relock = [*install, *loose, "--lockfile-only"]
        return PackageManager(
            f"pnpm@{version}", "pnpm-lock.yaml", install, ["--frozen-lockfile"], loose, relock
        )
    if name == "yarn" and version.partition(".")[0] == "1":
        install = ["yarn", "install", "--ignore-scripts", "--ignore-engines", f"--registry={RELAY}"]
        return PackageManager(
            f"yarn@{version}", "yarn.lock", install, ["--frozen-lockfile"], [], install
        )
    if name == "yarn":
        os.environ.update(_LATER_YARN)
        install = ["yarn", "install", "--mode=skip-build"]
        relock = ["yarn", "install", "--mode=update-lockfile"]
        package = f"@yarnpkg/cli-dist@~{version}"  # Not every release is on the registry.
        return PackageManager(package, "yarn.lock", install, ["--immutable"], [], relock)
    lock = "npm-shrinkwrap.json" if os.path.exists("npm-shrinkwrap.json") else "package-lock.json"
    npm = ["npm", "--ignore-scripts"]
    return PackageManager(
        "", lock, npm, ["ci"], ["install"], [*npm, "install", "--package-lock-only"]
    )


_LATER_YARN = {
    "YARN_NPM_REGISTRY_SERVER": RELAY,
    "YARN_UNSAFE_HTTP_WHITELIST": "127.0.0.1",
    "YARN_NODE_LINKER": "node-modules",
    "YARN_ENABLE_TELEMETRY": "0",
}


def variables(cache: str) -> dict[str, str]:
    return {
        "npm_config_registry": RELAY,
        "npm_config_cache": cache,
        "npm_config_fetch_retries": "0",
        "npm_config_nodedir": NODE,  # Its headers, which node-gyp would download.
        "XDG_CACHE_HOME": cache,
        "XDG_DATA_HOME": cache,
        "NO_COLOR": "1",
    }


def _by_lock() -> tuple[str, str]:
    def find(pattern: bytes, path: str) -> str:
        found = re.search(pattern, Path(path).read_bytes())
        return found[1].decode() if found else ""

    if os.path.exists("pnpm-lock.yaml"):
        return "pnpm", _PNPM_FOR_A_LOCK.get(
            find(rb"lockfileVersion: '?(\d+)", "pnpm-lock.yaml"), "10"
        )
    if os.path.exists("yarn.lock"):
        later = find(rb"__metadata:\s+version: (\d+)", "yarn.lock")
        return "yarn", "1" if not later else "3" if int(later) < 8 else "4"
    return ("pnpm", "10") if os.path.exists("pnpm-workspace.yaml") else ("npm", "")
