"""Keeps an existing project's secrets out of prompts, wherever in a prompt they would turn up."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from greensand.roles.ports import Model, Request, Turn, Unusable
from greensand.roles.python.paths import is_secret

T = TypeVar("T")

_TOKEN = re.compile(
    r"\b(?:sk-[\w-]{20,}|[sr]k_live_\w{16,}|AKIA[0-9A-Z]{16}|gh[pousr]_\w{30,}|github_pat_\w{30,}"
    r"|xox[abprs]-[\w-]{10,}|AIza[\w-]{35}|pypi-[\w-]{50,})"
)
_ASSIGNED = re.compile(
    r"""(?i)(?:password|passwd|secret|api_?key|access_?key|token)\w{0,20}["']?\s*[:=]\s*"""
    r"""["']([^\s"'{}\\]{8,200})["']|://[^\s:/@]{1,60}:([^\s@/{}]{6,200})@"""
)
_KEY_BLOCK = re.compile(r"PRIVATE KEY-----\n((?:[\w+/=]{4,}\n)+)")
_VALUE = re.compile(r"[\w+/=.!#$%^&*-]{12,}")


def secrets_in(files: Mapping[str, bytes]) -> list[str]:
    """Values that look like credentials, and the long values in files that are meant for them."""
    found: set[str] = set()
    for path, data in files.items():
        text = data[:1_000_000].decode(errors="replace")
        found.update(_TOKEN.findall(text))
        found.update(line for block in _KEY_BLOCK.findall(text) for line in block.split())
        values = [a or b for a, b in _ASSIGNED.findall(text)]
        if is_secret(path):
            values += _VALUE.findall(re.sub(r"(?m)^\s*(export )?\w+\s*=", "", text))
        found.update(_unwordlike(values))
    return sorted(found, key=lambda secret: (-len(secret), secret))


def _unwordlike(values: Iterable[str]) -> Iterable[str]:
    """Masking `TOKEN = "operator"` would only garble the code."""
    return (v for v in values if re.search(r"\d", v) and re.search(r"[A-Za-z]", v))


@dataclass(frozen=True)
class Masked:
    """Swaps each secret for a placeholder, and back in the reply so that edits still apply."""

    model: Model
    secrets: Sequence[str]

    @property
    def small(self) -> bool:
        return self.model.small

    def fits(self, request: Request) -> bool:
        return self.model.fits(request)

    async def ask(self, request: Request, parse: Callable[[str], T]) -> T:
        def unmasked(reply: str) -> T:
            for number, secret in enumerate(self.secrets):
                reply = reply.replace(f"MASKED_SECRET_{number}_", secret)
            try:
                return parse(reply)
            except Unusable as reason:
                raise Unusable(self._mask(str(reason))) from None

        turns = tuple(Turn(turn.speaker, self._mask(turn.text)) for turn in request.turns)
        return await self.model.ask(replace(request, turns=turns), unmasked)

    def _mask(self, text: str) -> str:
        for number, secret in enumerate(self.secrets):
            text = text.replace(secret, f"MASKED_SECRET_{number}_")
        return text
