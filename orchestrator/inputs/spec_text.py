"""Undoes what editors, terminals and site generators add to a spec's words."""

import re
import unicodedata

from greensand.orchestrator.inputs.text_files import plain_typography, unix_lines
from greensand.orchestrator.runtime.secrets import redact

_FRONT_MATTER = re.compile(
    r"\A(---|\+\+\+) *\n(?=[\w-]+ *[:=])"
    r"(?:(?:\w[\w-]* *[:=].*|[ \t#\[-].*|)\n)*?(?:\1|\.\.\.) *(?:\n|\Z)"
)
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
# Where the prompt has a plain space, a no-break one in a string or in the output was meant.
_EXAMPLE = re.compile(r"(?m)^.*>>> .*(?:\n.*\S.*)*")
_CODE = re.compile(r" *(?:>>>|\.\.\.) ")
_NO_BREAK, _STAND_INS = "\u00a0\u202f\u2007\u2009", "\ufdd0\ufdd1\ufdd2\ufdd3"
_SHIELD, _UNSHIELD = str.maketrans(_NO_BREAK, _STAND_INS), str.maketrans(_STAND_INS, _NO_BREAK)


def cleaned(text: str) -> str:
    """Cleaning it again changes nothing, so a project's record reads as its spec did."""
    while (better := _cleaned(text)) != text:
        text = better
    return text


def _cleaned(text: str) -> str:
    text = redact(_COLOUR.sub("", text).encode(errors="replace").decode())
    text = _EXAMPLE.sub(_shielded, unicodedata.normalize("NFC", unix_lines(text)))
    text = plain_typography(text).translate(_UNSHIELD)
    text = "\n".join(line.rstrip() for line in text.split("\n")).strip("\n") + "\n"
    return _FRONT_MATTER.sub("", text).lstrip("\n")


def _shielded(example: re.Match[str]) -> str:
    def shield(line: str) -> str:
        meant = r""""[^"]*"|'[^']*'""" if _CODE.match(line) else r"(?<=\S)\s(?=\S)"
        return re.sub(meant, lambda found: found[0].translate(_SHIELD), line)

    return "\n".join(map(shield, example[0].split("\n")))
