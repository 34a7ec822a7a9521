"""Turns an exception or a crash into the fields of a test's result."""

import os
import re
import traceback
from collections.abc import Iterable

from ..supervisor.output import clip
from ..supervisor.paths import PROJECT
from ..supervisor.wire import Json
from .paths import RUNNER, TRACER

_STANDARD = os.path.dirname(os.__file__)
_NO_INPUT = (
    "\nThe code waits for input(), but nobody types in a test run. Read input only when run as a "
    "program, never at import, and have tests supply it."
)
_NO_NETWORK = "\nThe sandbox has no network but loopback. Tests must replace outside services."
_DUMPED_FRAME = re.compile(r'^  File "(.+)", line (\d+) in ', re.MULTILINE)


def describe(error: BaseException) -> Json:
    places = [(f.f_code.co_filename, line) for f, line in traceback.walk_tb(error.__traceback__)]
    if isinstance(error, SyntaxError) and error.filename:
        places.append((error.filename, error.lineno or 1))
    try:
        message = clip(str(error), 3_000)
    except Exception:
        message = "(the exception cannot be printed)"
    if type(error).__name__ == "FixtureLookupError":  # Its own text is a tuple of internals.
        message = getattr(error, "msg", "") or f"fixture {error.args[0]!r} not found"
    elif isinstance(error, EOFError | OSError) and re.search(
        "reading (a line|from stdin)", message
    ):
        message += _NO_INPUT
    elif "Network is unreachable" in message or "failure in name resolution" in message:
        message += _NO_NETWORK
    return {"exception": type(error).__name__, "message": message, "frames": frames(places)}


def frames(places: Iterable[tuple[str, int]]) -> list[Json]:
    own = [
        {"path": os.path.normpath(path)[len(PROJECT) + 1 :], "line": line or 1}
        for path, line in places
        if path.startswith(PROJECT + "/")
    ]
    return own if len(own) <= 40 else own[:10] + own[-30:]


def dumped_frames(output: str) -> list[Json]:
    """The frames in faulthandler's dump, which lists the innermost first."""
    found = _DUMPED_FRAME.findall(output.rpartition("most recent call first")[2])
    return [
        {"path": path, "line": int(line)}
        for path, line in reversed(found)
        if not path.startswith(("/", "<"))
    ]


def is_the_runners(error: BaseException) -> bool:
    """Whether our own code raised it, or a library that ours had called."""
    paths = [frame.f_code.co_filename for frame, _ in traceback.walk_tb(error.__traceback__)]
    outside = [path for path in paths if not path.startswith((_STANDARD, TRACER, "<"))]
    ours = bool(outside) and outside[-1].startswith(RUNNER)
    return ours and "No space left" not in str(error) and not isinstance(error, MemoryError)
