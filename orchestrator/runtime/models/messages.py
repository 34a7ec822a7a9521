"""Puts a prompt into the messages that litellm takes, with marks where a cache should end."""

import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, islice
from typing import Any

from greensand.orchestrator.runtime.models.prompts import Fields, Prompt
from greensand.roles.ports import ModelTurn, Picture, ToolResult, UserTurn
from greensand.roles.replies.reasoning import strip_reasoning

# Providers reject an empty message.
_NOTHING = "(nothing)"
_PLAIN = ("role", "content", "tool_calls", "tool_call_id")


def messages_of(prompt: Prompt, mark: Mapping[str, Any], withheld: set[str]) -> list[Fields]:
    """`mark` is this provider's for a cache, and `withheld` the fields that it will not take."""
    opening: list[Fields] = [
        {"role": turn.speaker, "content": _encodable(turn.text)} for turn in prompt.request.turns
    ]
    # Copies, as litellm changes what it is given.
    later = ({k: v for k, v in one.items() if k not in withheld} for one in prompt.later or ())
    messages = [*opening, *later]
    for index in _cache_ends(prompt, messages) if mark else ():
        message = messages[index]
        if message["role"] == "tool" and "cache_control" in mark:
            message |= mark  # Anthropic takes it on a result, but not on the text inside one.
        else:
            message["content"] = [{**_blocks(message)[0], **mark}]
    # Many chat templates take one system message, and speakers that alternate.
    groups = groupby(opening, key=lambda message: message["role"])
    pieces = [piece for message in messages[len(opening) :] for piece in _in_order(message)]
    return [_joined(list(group)) for _, group in groups] + pieces


def with_pictures(messages: list[Fields], pictures: Sequence[Picture]) -> list[Fields]:
    """No provider takes one in a system message."""
    blocks = [
        block
        for picture in pictures
        for block in (
            {"type": "text", "text": f"The spec's image {picture.name}:"},
            {"type": "image_url", "image_url": {"url": picture.url}},
        )
    ]
    if blocks and (first := next((m for m in messages if m["role"] == "user"), None)):
        first["content"] = [*blocks, *_blocks(first)]
    return messages


def message_of(turn: UserTurn | ModelTurn | ToolResult) -> Fields:
    if isinstance(turn, ModelTurn):
        return _handed_back(turn)
    text = _encodable(turn.text) if turn.text.strip() else _NOTHING
    if isinstance(turn, UserTurn):
        return {"role": "user", "content": text}
    content = f"Error: {text}" if turn.failed else text
    return {"role": "tool", "tool_call_id": turn.call_id, "content": content}


def without_thinking(message: Fields) -> Fields:
    return {name: message[name] for name in _PLAIN if name in message}


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()


def _handed_back(turn: ModelTurn) -> Fields:
    message = dict(turn.opaque)
    text = strip_reasoning(message.get("content") or "")
    message["content"] = text if text.strip() else None if turn.calls else _NOTHING
    if turn.calls:
        message["tool_calls"] = [
            {**sent, "function": {"name": call.name, "arguments": _valid(sent, call.arguments)}}
            for sent, call in zip(message["tool_calls"], turn.calls, strict=True)
        ]
    elif not text.strip():
        # OpenAI rejects reasoning that led to nothing.
        message.pop("reasoning_items", None)
    return {**message, "role": "assistant"}


def _in_order(message: Fields) -> Iterator[Fields]:
    """A message for each block of a turn. litellm joins them again, and keeps their order."""
    order, text = message.pop("order", ()), message["content"] or ""
    if not order:
        yield message
    thoughts, calls = (iter(message.get(name, ())) for name in ("thinking_blocks", "tool_calls"))
    for block in order:
        piece: Fields = {"role": "assistant", "content": None}
        if isinstance(block, int):
            piece["content"], text = text[:block] if text[:block].strip() else None, text[block:]
        elif block == "thinking":
            piece["thinking_blocks"] = list(islice(thoughts, 1))
        else:
            piece["tool_calls"] = list(islice(calls, 1))
        yield piece
    if order and text.strip():
        yield {"role": "assistant", "content": text}


def _valid(sent: Fields, arguments: Fields) -> str:
    """A call's arguments as the model wrote them, unless a server would reject that."""
    text: str = sent["function"]["arguments"]
    try:
        return text if json.loads(text) == arguments else json.dumps(arguments)
    except (ValueError, RecursionError):
        return json.dumps(arguments)


def _cache_ends(prompt: Prompt, messages: list[Fields]) -> set[int]:
    """At most four. A write costs extra, so only what will be sent again is marked."""
    count = len(messages)
    system = next((at for at in range(count) if messages[at]["role"] != "system"), count)
    ends = {min(prompt.request.shared, len(prompt.request.turns)) - 1, system - 1}
    # Where the request before this one ended. Providers look back only a few blocks for it.
    replies = (at for at in reversed(range(count)) if messages[at]["role"] == "assistant")
    ends.add(next(replies, 0) - 1)
    if prompt.later is not None:
        ends.add(count - 1)
    return {end for end in ends if end >= 0 and messages[end]["content"]}


def _blocks(message: Fields) -> list[Fields]:
    content = message["content"]
    return [{"type": "text", "text": content}] if isinstance(content, str) else list(content)


def _joined(group: list[Fields]) -> Fields:
    first, *rest = (block for message in group for block in _blocks(message))
    blocks = [first, *({**b, "text": f"\n\n{b['text']}"} for b in rest if b["text"].strip())]
    if all(isinstance(message["content"], str) for message in group):
        return {**group[0], "content": "".join(block["text"] for block in blocks)}
    return {**group[0], "content": blocks}
