"""Asks git which files a folder has."""

import logging
import os
import shutil
import subprocess
from pathlib import Path

_log = logging.getLogger(__name__)
# A repository's settings can name programs: hooks, a file monitor, a way to fetch what it lacks.
_SAFE = (
    "-c",
    f"core.hooksPath={os.devnull}",
    "-c",
    "core.fsmonitor=",
    "-c",
    "protocol.allow=never",
)
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none", "LC_ALL": "C"}


def listing(folder: Path) -> dict[str, bool | None]:
    """Tracked files and those that no rule ignores. Empty for a folder that git does not see.

    With each comes whether it is executable, if git's record is to be believed over the disk.
    """
    if not shutil.which("git"):
        return {}
    found: dict[str, bool | None] = dict.fromkeys(
        _entries(folder, "--others", "--exclude-standard")
    )
    recorded = _git(folder, "config", "--type=bool", "core.fileMode").strip() == "false"
    for entry in _entries(folder, "--stage"):
        details, _, path = entry.partition("\t")
        found[path] = details.startswith("100755") if recorded else None
    found.pop("./", None)  # A submodule that was never checked out.
    return found


def prefix(folder: Path) -> str:
    """The folder's path in the repository around it, such as `services/api/`."""
    if not shutil.which("git"):
        return ""
    return _git(folder, "rev-parse", "--show-prefix").removesuffix("\n")


def last_tag(folder: Path) -> str:
    """The nearest tag that has a digit, if there is one."""
    describe = ("describe", "--tags", "--abbrev=0", "--match=*[0-9]*")
    return _git(folder, *describe).strip() if shutil.which("git") else ""


def _entries(folder: Path, *options: str) -> list[str]:
    return _git(folder, "ls-files", "-z", *options).split("\0")[:-1]


def command(folder: Path, *arguments: str) -> list[str]:
    return ["git", *_SAFE, "-C", str(folder), *arguments]


def environment() -> dict[str, str]:
    """In a hook, GIT_DIR and its like point at the hook's repository."""
    kept = {n: v for n, v in os.environ.items() if not n.startswith("GIT_") or "_CONFIG_" in n}
    return kept | _OFFLINE


def _git(folder: Path, *arguments: str) -> str:
    done = subprocess.run(
        command(folder, *arguments),
        env=environment(),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=False,
    )
    if done.returncode and "--stage" in arguments and b"not a git repository" not in done.stderr:
        said = done.stderr.decode(errors="replace").partition("\n")[0]
        _log.warning("Only the .gitignore files inside %s count. git says: %s", folder, said)
    return os.fsdecode(done.stdout)
