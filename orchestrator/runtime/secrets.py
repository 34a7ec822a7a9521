"""Keeps the environment's keys out of all that is written, and known secrets out of prompts."""

import json
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from greensand.roles.ports import (
    Conversation,
    Model,
    ModelChanged,
    ModelTurn,
    Request,
    Tool,
    ToolResult,
    Unusable,
    UserTurn,
)

T = TypeVar("T")

SECRET_NAME = re.compile(r"(KEY|KEY_ID|TOKEN|SECRET|PASSWORD)$", re.IGNORECASE)
# `SORT_KEY` and `PAD_TOKEN` end in such a word, but only these names say what it opens.
_CREDENTIAL_NAME = re.compile(
    r"API|ACCESS|AUTH|SECRET|PASS|PRIVATE|MASTER|ADMIN|LICEN[CS]E|SIGN|CRYPT|SESSION|APP_KEY"
    r"|(?<!PAD_)(?<![BE]OS_)(?<!UNK_)(?<!STOP_)TOKEN",
    re.IGNORECASE,
)
_WORD = r"(?:[a-z]{1,14}+|[A-Z]{1,14}+(?![a-z])|[A-Z][a-z]{2,13}+)(?:[A-Z][a-z]{2,13}+)*+"
_WORDS = re.compile(rf"[\W_]*+(?:(?:{_WORD}\d?+|\d{{1,2}}+)(?:[\W_]++|\Z))++")


def redact(text: str) -> str:
    """`text`, which may be JSON, with each key replaced by the name of its variable."""
    secrets = {os.environ[name].strip(): name for name in os.environ if SECRET_NAME.search(name)}
    real = [value for value, name in secrets.items() if _looks_secret(name, value)]
    for secret in sorted(real, key=len, reverse=True):
        label = "[" + re.sub(r"\W", "_", secrets[secret]) + "]"
        text = text.replace(json.dumps(secret)[1:-1], label).replace(secret, label)
    return text


def _looks_secret(name: str, value: str) -> bool:
    # Local services take stand-ins such as "not-needed" or "password123". Replacing those, or a
    # path or a number, would damage code that happens to hold the same text.
    if len(value) < 8 or value.isdigit() or value.startswith(("/", "~")):
        return False
    if _WORDS.fullmatch(value) and not (_CREDENTIAL_NAME.search(name) or value.startswith("sk-")):
        return False
    is_key = name.upper().endswith("API_KEY") and any(c.isdigit() for c in value)
    return len(value) >= 16 or value.startswith("sk-") or is_key


@dataclass(frozen=True)
class Masked:
    """Swaps each secret for a placeholder, and back in the reply so that edits still apply."""

    model: Model
    secrets: Sequence[str]

    @property
    def small(self) -> bool:
        return self.model.small

    @property
    def window(self) -> int:
        return self.model.window

    @property
    def calls_tools(self) -> bool:
        return self.model.calls_tools

    @property
    def sees_images(self) -> bool:
        return self.model.sees_images

    def fits(self, request: Request) -> bool:
        return self.model.fits(request)

    async def ask(self, request: Request, parse: Callable[[str], T]) -> T:
        def unmasked(reply: str) -> T:
            try:
                return parse(self.unmask(reply))
            except Unusable as reason:
                raise Unusable(self.mask(str(reason))) from None

        return await self.model.ask(self._masked(request), unmasked)

    def converse(self, opening: Request, tools: Sequence[Tool]) -> Conversation:
        return _MaskedConversation(self, self.model.converse(self._masked(opening), tools))

    def mask(self, text: str) -> str:
        for number, secret in enumerate(self.secrets):
            text = text.replace(secret, f"MASKED_SECRET_{number}_")
        return text

    def unmask(self, value: Any) -> Any:
        """Text, or all the text in a JSON value."""
        if isinstance(value, dict):
            return {name: self.unmask(item) for name, item in value.items()}
        if isinstance(value, list):
            return [self.unmask(item) for item in value]
        for number, secret in enumerate(self.secrets if isinstance(value, str) else ()):
            value = value.replace(f"MASKED_SECRET_{number}_", secret)
        return value

    def _masked(self, request: Request) -> Request:
        turns = tuple(replace(turn, text=self.mask(turn.text)) for turn in request.turns)
        return replace(request, turns=turns)


@dataclass(frozen=True)
class _MaskedConversation:
    model: Masked
    conversation: Conversation
    turns: list[UserTurn | ModelTurn | ToolResult] = field(default_factory=list)

    @property
    def room(self) -> int:
        return self.conversation.room

    def add(self, *turns: UserTurn | ToolResult) -> None:
        for turn in turns:
            self.conversation.add(turn.model_copy(update={"text": self.model.mask(turn.text)}))
            self.turns.append(turn)

    async def reply(self, step: str) -> ModelTurn:
        try:
            turn = await self.conversation.reply(step)
        except ModelChanged as change:
            raise ModelChanged(str(change), replace(self.model, model=change.model)) from None
        real = self.model.unmask
        calls = tuple(c.model_copy(update={"arguments": real(c.arguments)}) for c in turn.calls)
        turn = turn.model_copy(update={"text": real(turn.text), "calls": calls})
        self.turns.append(turn)
        return turn
