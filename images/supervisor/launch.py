"""Starts a program without the cost of a fork, and ends what one has started."""

import contextlib
import os
import signal
import time
from collections.abc import Mapping, Sequence

from .paths import PROJECT

# When memory runs out the kernel must choose the work, not PID 1.
_PRELUDE = '{ echo "$1" > /proc/self/oom_score_adj; } 2> /dev/null; cd "$2"; shift 2; exec "$@"'
_ENDING_SECONDS = 5
_SETSID = "/usr/bin/setsid"  # Some builds of Python, such as conda's, lack the option for it.


def spawn(
    command: Sequence[str],
    streams: Mapping[int, int | str],
    folder: str = PROJECT,
    expendable: int = 1000,
) -> int:
    """`streams` gives 0, 1 and 2 a descriptor or a device. The program leads a new session."""
    for needed in (folder, os.environ["HOME"]):
        with contextlib.suppress(OSError):
            os.makedirs(needed, exist_ok=True)
    actions, devices = [], ""
    for number, source in {0: os.devnull, **streams}.items():
        if isinstance(source, str):  # Opened in the new session, a terminal becomes its own.
            devices += f"exec {number}<>{source}; "
        else:
            actions.append((os.POSIX_SPAWN_DUP2, source, number))
    return os.posix_spawn(
        _SETSID,
        ["setsid", "/bin/sh", "-c", devices + _PRELUDE, "sh", str(expendable), folder, *command],
        os.environ,
        file_actions=actions,
        setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),  # Python ignores them; exec keeps that.
    )


def reap() -> dict[int, int]:
    """The children that have ended since the last call, and how."""
    ended = {}
    with contextlib.suppress(ChildProcessError):
        while (found := os.waitpid(-1, os.WNOHANG))[0]:
            ended[found[0]] = os.waitstatus_to_exitcode(found[1])
    return ended


def living() -> set[int]:
    return {int(name) for name in os.listdir("/proc") if name.isdigit()}


def session(leader: int) -> set[int]:
    return {pid for pid in living() if (kin := _kin(pid)) and kin[1] == leader}


def kill_all_but(spared: set[int]) -> bool:
    """Whether there was any other. Their parents have yet to reap them."""
    others = living() - {1, *spared}
    for pid in others:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    return bool(others)


def end_all_but(earlier: set[int]) -> bool:
    """Kill what does not stem from these processes. False if it multiplies too fast."""
    deadline = time.monotonic() + _ENDING_SECONDS
    while time.monotonic() < deadline:
        reap()
        family = {pid: kin for pid in living() - {1} if (kin := _kin(pid))}
        sessions = {session for pid, (_, session) in family.items() if pid in earlier}
        spared = {pid for pid, (_, session) in family.items() if session in sessions}
        while born := {pid for pid, (parent, _) in family.items() if parent in spared} - spared:
            spared |= born
        if family.keys() <= spared:
            return True
        for pid in family.keys() - spared:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(os.getpgid(pid), signal.SIGKILL)
        time.sleep(0.005)
    return False


def _kin(pid: int) -> tuple[int, int] | None:
    """A process's parent and session."""
    try:
        with open(f"/proc/{pid}/stat", "rb") as file:
            fields = file.read().rpartition(b")")[2].split()
        return int(fields[1]), int(fields[3])
    except (OSError, IndexError):
        return None
