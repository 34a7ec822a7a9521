"""How every command prints: results on stdout, progress and errors on stderr.

Text that a model or a project wrote goes through `clean`. The slow imports are inside the
functions, so that `--help` does not pay for them.
"""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from pydantic import BaseModel
    from rich.console import Console
    from rich.text import Text

JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object on stdout.")]

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
# Controls, line separators, lone surrogates, and the marks that reorder text on screen.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# CI runners obey `::name::` at the start of a line, and `##name[...]` anywhere in one.
_CI_COMMAND = re.compile(r"(?<!\S):(?=:)|#(?=#[\w-]*\[)")


def clean(text: str) -> str:
    """The text, unable to steer a terminal or to give a CI runner a command."""
    text = _UNPRINTABLE.sub("?", _COLOUR.sub("", text).replace("\r\n", "\n"))
    return _CI_COMMAND.sub(r"\g<0> ", text)


def styled(text: str, style: str = "") -> Text:
    """Cleaned text for a console or a table's cell."""
    from rich.text import Text

    return Text(clean(text), style=style)


def console(*, stderr: bool = False) -> Console:
    """A console that reads no markup. It has colour only on a terminal and without NO_COLOR."""
    from rich.console import Console

    screen = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not screen.file.isatty():
        # A log is not wrapped: a break could put `::` at the start of a line.
        screen.width = 100_000
    return screen


def say(text: str, style: str = "") -> None:
    """Print progress or an error on stderr."""
    console(stderr=True).print(styled(text, style), soft_wrap=True)


def show(text: str, style: str = "") -> None:
    """Print part of a command's result on stdout."""
    console().print(styled(text, style), soft_wrap=True)


def print_json(value: BaseModel | Mapping[str, object]) -> None:
    """Print the one object of a `--json` command."""
    data = value if isinstance(value, Mapping) else value.model_dump(mode="json")
    # `\u0023` is the same `#` to a JSON parser, but no command to a CI runner.
    print(json.dumps(data, indent=2, default=str).replace("##", "#\\u0023"), flush=True)


def waiting(text: str) -> AbstractContextManager[object]:
    """A spinner on a terminal while the block runs, and nothing elsewhere."""
    if not sys.stderr.isatty():
        return nullcontext()
    return console(stderr=True).status(styled(text), spinner="dots" if has_unicode() else "line")


def has_unicode() -> bool:
    # Not sys.stderr, which a live view swaps for a proxy without an encoding.
    return bool(sys.__stderr__ and sys.__stderr__.encoding.lower().startswith("utf"))


def mark(passed: bool) -> Text:
    """A tick or a cross, in ASCII where the output's encoding has neither."""
    tick, cross = "✓✗" if has_unicode() else "+x"
    return styled(tick, "green") if passed else styled(cross, "red")
