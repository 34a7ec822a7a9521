"""All that one call sends, and how large it is."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from greensand.roles.ports import Picture, Request, Tool

Fields = dict[str, Any]


@dataclass(frozen=True)
class Size:
    likely: int
    """A cautious estimate, for the window."""
    most: int
    """A bound, for the budget."""

    @classmethod
    def of(cls, *turns: str) -> "Size":
        """Code runs at 3 to 4 characters a token, and no token is shorter than a byte."""
        text = "".join(turns)
        plain, size = len(text.encode("ascii", "ignore")), len(text.encode(errors="replace"))
        return cls(plain // 3 + (size - plain) // 2 + 8 * len(turns), size + 12 * len(turns))

    def __add__(self, other: "Size") -> "Size":
        return Size(self.likely + other.likely, self.most + other.most)


@dataclass(frozen=True)
class Prompt:
    request: Request
    size: Size
    news: str
    """What the journal does not hold yet, as text."""
    tools: Sequence[Tool] = ()
    later: Sequence[Fields] | None = None
    """The messages that follow the request's own. None outside a conversation."""
    spoken_by: str = ""
    """The model whose turns are among them."""

    @classmethod
    def of(cls, request: Request, tools: Sequence[Tool] = ()) -> "Prompt":
        size = Size.of(*(turn.text for turn in request.turns)) + Size(32, 100)
        # Chat templates add markers and a system line, and providers explain a schema in words.
        if request.schema:
            size += Size.of(json.dumps(dict(request.schema))) + Size(-8, 488)
        if tools:
            size += Size.of(*(tool.model_dump_json() for tool in tools)) + Size(300, 1000)
        news = "\n\n".join(f"[{turn.speaker}]\n{turn.text}" for turn in request.turns)
        for picture in request.pictures:  # The journal has their bytes once, in the spec.
            size += Size.of(picture.name) + Size(Picture.LIKELY_TOKENS, Picture.MOST_TOKENS)
            news += f"\n\n[image]\n{picture.name}"
        return cls(request, size, news, tools)
