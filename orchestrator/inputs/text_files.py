"""Reads text files in whatever encoding and line ends people saved them."""

import re
import sys
from contextlib import suppress
from pathlib import Path

from greensand.orchestrator.runtime.errors import InvalidInput
from greensand.sandbox.text import encoding_of

MAX_BYTES = 1_000_000

_DOCUMENTS = {
    b"%PDF-": "a PDF",
    b"PK\x03\x04": "a Word document or a zip archive",
    b"\xd0\xcf\x11\xe0": "a Word document",
    b"{\\rtf": "an RTF document",
}
_CONTROLS = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_QUOTED = re.compile(r"""((?<!\w)[rbfu]{0,2}(?:"[^"\n]*"|'[^'\n]*'(?!\w))|`[“”‘’„‚]{1,2}`)""")
_QUOTES = str.maketrans("“”„‘’‚", "\"\"\"'''")
_SPACES = str.maketrans("\u00a0\u202f\u2007\u2009", "    ", "\u200b\u2060\ufeff")


def read_text(source: str | Path, what: str) -> str:
    """The text of a file, or of stdin for `-`. `what` names it in errors."""
    name = f"The {what} on stdin" if str(source) == "-" else f"The {what} {source}"
    return decode(read_bytes(source, name, MAX_BYTES), name)


def read_bytes(source: str | Path, name: str, most: int) -> bytes:
    try:
        if str(source) == "-":
            data = sys.stdin.buffer.read(most + 1)
        else:
            with Path(source).expanduser().open("rb") as file:
                data = file.read(most + 1)
    except FileNotFoundError:
        raise InvalidInput(f"{name} does not exist. Check the path.") from None
    except IsADirectoryError:
        raise InvalidInput(f"{name} is a folder. Name a text file.") from None
    except OSError as error:
        raise InvalidInput(f"{name} cannot be read: {error.strerror}. Check the path.") from None
    require_size(len(data), name, most)
    return data


def require_size(size: int, name: str, most: int) -> None:
    if size > most:
        raise InvalidInput(
            f"{name} is too large (over {most // 1_000_000} MB). Shorten it, or split it up."
        )


def decode(data: bytes, name: str) -> str:
    advice = "Save it as plain text in UTF-8."
    for start, kind in _DOCUMENTS.items():
        if data.startswith(start):
            raise InvalidInput(f"{name} is {kind}, not plain text. {advice}")
    with suppress(UnicodeError):
        is_utf8 = _is_utf8(data)
        if encoding := "utf-8-sig" if is_utf8 else encoding_of(data):
            text = data.decode(encoding).rstrip("\x1a\x00")
            if is_utf8 and "\0" in text:  # Only in a string can it be meant.
                pieces = _QUOTED.split(text)
                pieces[::2] = [piece.replace("\0", "") for piece in pieces[::2]]
                text = "".join(pieces)
            # An example may hold a control character. Spelt out, it means the same in code.
            text, controls = _CONTROLS.subn(lambda found: f"\\x{ord(found[0]):02x}", text)
            if is_utf8 or controls <= len(text) / 100:
                return unix_lines(text)
    raise InvalidInput(f"{name} is binary, or text in an unknown encoding. {advice}")


def _is_utf8(data: bytes) -> bool:
    """UTF-16 can pass for it, but is full of NULs or other control characters."""
    try:
        text = data.decode().rstrip("\x00")
    except UnicodeError:
        return False
    return len(_CONTROLS.findall(text)) <= min(2 + len(text) / 20, len(text) / 5)


def unix_lines(text: str) -> str:
    return re.sub("\r\r\n|\r\n|[\r\x85\u2028\u2029]", "\n", text)


def plain_typography(text: str) -> str:
    """Undo what word processors do. Curly quotes inside straight ones were typed on purpose."""
    pieces = _QUOTED.split(text.translate(_SPACES))
    pieces[::2] = [piece.translate(_QUOTES) for piece in pieces[::2]]
    return "".join(pieces)
