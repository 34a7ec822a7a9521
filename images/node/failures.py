"""Turns a JavaScript error into the fields of a test's result."""

import re
from collections.abc import Mapping
from urllib.parse import unquote

from ..supervisor.output import clip
from ..supervisor.paths import PROJECT
from ..supervisor.wire import Json

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_FRAME = re.compile(
    rf"^\s*at .*?(file://)?{PROJECT}/(.+?)(?:\?[^:]*)?:(\d+):\d+\)?(?: \{{)?$", re.M
)
_FOREIGN = re.compile(r"^ +at .*(/opt/greensand/|\bnode:).*\n", re.MULTILINE)
_OFFLINE = re.compile(r"ENETUNREACH|EAI_AGAIN|ENOTFOUND")
_NO_NETWORK = "\nThe sandbox has no network but loopback. Tests must replace outside services."
_MOST_FRAMES = 40


def plain(text: str) -> str:
    return _FOREIGN.sub("", _COLOUR.sub("", text))


def describe(error: Json, files: Mapping[str, bytes]) -> Json:
    """`error` is as js/shared.cjs sends it."""
    name, message = error["name"], plain(error["message"])
    places = [
        (unquote(path) if is_url else path, int(line))
        for is_url, path, line in _FRAME.findall(plain(error["stack"]))
    ]
    own = [place for place in dict.fromkeys(places) if place[0] in files][:_MOST_FRAMES][::-1]
    lines = [f"{path}:{line}\n    {_line(files[path], line)}" for path, line in own]
    message += _NO_NETWORK if _OFFLINE.search(message) else ""
    account = "\n".join([*lines, f"{name}: {message}", plain(error["diff"])]).strip()
    return {
        "exception": clip(name, 100),
        "message": clip(message, 3_000),
        "compared": [clip(plain(side), 1_000) for side in error["compared"]],
        "traceback": clip(account, 6_000),
        "frames": [{"path": path, "line": line} for path, line in own],
    }


def _line(source: bytes, number: int) -> str:
    found = b"".join(source.split(b"\n", number)[number - 1 : number])
    return found.decode(errors="replace").strip()[:300]
