"""A model, where to reach it, and one request to it."""

import json
import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from http.client import HTTPException
from importlib.util import find_spec
from typing import Any, TypeVar
from urllib.parse import quote
from urllib.request import urlopen

from greensand.orchestrator.runtime.errors import InvalidInput
from greensand.orchestrator.runtime.models.catalog import (
    KnownModel,
    introduce,
    listed,
    load_litellm,
    nearest,
    split_name,
)
from greensand.orchestrator.runtime.models.messages import messages_of, with_pictures
from greensand.orchestrator.runtime.models.profiles import SMALL_WINDOW, Profile
from greensand.orchestrator.runtime.models.prompts import Prompt
from greensand.orchestrator.runtime.models.provider_errors import (
    CHAT_API,
    OPENAI_HOSTS,
    CallFailed,
    classify,
    is_cut_off,
    require_sound_ending,
)
from greensand.orchestrator.runtime.models.streams import Billed, Reading
from greensand.orchestrator.runtime.settings import (
    HEADER_VALUE,
    ModelOptions,
    Price,
    RuntimeSettings,
    flattened,
)

T = TypeVar("T")

LOCAL_WINDOW, HOSTED_WINDOW = 32_768, 128_000
_OLLAMA = ("ollama", "ollama_chat")
_LOCAL = ("hosted_vllm", "lm_studio", "llamafile", "openai_like")
_ONE_GEMINI_REQUEST = 65_536  # For more, litellm sends further requests, each billed in full.
_IMITATED = ("openai", "anthropic", "gemini")


@dataclass(frozen=True)
class Reply:
    text: str
    truncated: bool
    tokens: Billed | None
    """None where the provider reported none."""
    opaque: dict[str, Any]


class Endpoint:
    def __init__(self, name: str, settings: RuntimeSettings, main: str) -> None:
        self.name = name
        self._provider, self._bare = split_name(name)
        self._api_base = settings.api_base if self._provider == split_name(main)[0] else None
        self._own_price = self._entry(settings.prices)
        self._options = self._entry(settings.model_options) or ModelOptions()
        self._headers = self._options.headers | _from_variables(self._options.header_variables)
        self._listing = self._look_up()
        self.model_like = self._listing or (None if self._is_ollama else nearest(self._bare))
        """Where its window and abilities come from. Only `_listing` gives a price."""
        self._facts = self.model_like.facts if self.model_like else self._ask_ollama(settings)
        self._has_streamed = False
        self.dropped: set[str] = set()
        """What the server has named as unsupported."""
        self.refusal: str | None = None
        """Why no request to it can succeed, once one has shown that."""

        window, known = settings.context_window, self._facts.get("max_input_tokens")
        if isinstance(window, dict):
            window = self._entry(window)
        elif known and name != main:
            window = None
        if window and (trained := self._facts.get("trained_window")):  # Ollama takes no more.
            window = min(window, trained)
        effort, tools = self._options.reasoning_effort, self._options.calls_tools
        if self._listing and self._facts.get(f"supports_{effort}_reasoning_effort") is False:
            # litellm would leave it out without a word.
            raise InvalidInput(f"{name} has no reasoning_effort `{effort}`. Choose another level.")
        most = self._facts.get("max_output_tokens")
        like, says = self.model_like, self._options.sees_images
        # That one counts an image as up to 48,000 tokens, far over what is set aside for it.
        sees = self._facts.get("supports_vision") and not (like and "4o-mini" in like.name)
        self.profile = Profile(
            name=name,
            window=window or known or self._usual_window(),
            max_output=min(most, _ONE_GEMINI_REQUEST) if most and self._made_by("gemini") else most,
            reasons=bool(self._facts.get("supports_reasoning") or effort not in (None, "none")),
            calls_tools=bool(
                self._facts.get("supports_function_calling") if tools is None else tools
            ),
            sees_images=bool(sees if says is None else says),
        )

    @property
    def thinks_silently(self) -> bool:
        """OpenAI's models send nothing at all until they have thought."""
        thinks = self.profile.reasons and self._options.reasoning_effort != "none"
        return thinks and self._made_by("gpt")

    def price(self, prompt_tokens: int) -> Price | None:
        if self._own_price or not self._listing:
            return self._own_price
        return self._listing.price(prompt_tokens, flattened(self._options.parameters))

    async def complete(
        self, prompt: Prompt, allowance: int, on_progress: Callable[[bool | None], None]
    ) -> Reply:
        """Send exactly one request. Raises CallFailed."""
        arguments = self._arguments(prompt, allowance)
        sent = {**arguments, **self._options.parameters}
        if "extra_body" in arguments:
            sent["extra_body"] = arguments["extra_body"] | sent["extra_body"]
        reading = Reading(on_progress)
        try:
            response = await load_litellm().acompletion(**sent)
            if sent["stream"]:
                await reading.read_stream(response)
            else:
                reading.read_whole(response)
            opaque = {} if prompt.later is None else reading.turn()
        except Exception as error:
            ours = {k: v for k, v in arguments.items() if k not in self._options.parameters}
            failure = classify(error, self._provider, ours, reading)
            if failure.remedy == "unfinished":
                return Reply(reading.text, True, None, {"content": reading.text})
            self._learn(failure)
            raise failure from None
        if reading.finish is None:
            # A server that answers in one piece, whatever it is asked, looks like this too.
            if not (self._has_streamed or reading.text):
                self.dropped.add("stream")
            raise CallFailed(f"{self.name} broke off its reply.", billed=True)
        self._has_streamed = True
        require_sound_ending(self.name, reading)
        return Reply(reading.text, is_cut_off(reading), reading.tokens, opaque)

    def _learn(self, failure: CallFailed) -> None:
        if failure.dropped:
            self.dropped.add(failure.dropped)
        if failure.max_output:
            self.profile = self.profile.model_copy(update={"max_output": failure.max_output})

    def _arguments(self, prompt: Prompt, allowance: int) -> dict[str, Any]:
        request, like = prompt.request, self._options.like and self._listing
        step = quote(request.step, safe="/:#@,=+[]()")
        limit = "max_completion_tokens" if "max_tokens" in self.dropped else "max_tokens"
        rerouted = f"{self._provider}/responses/{self._bare}"
        messages = messages_of(prompt, self._cache_mark(), self.dropped)
        arguments: dict[str, Any] = {
            "model": rerouted if CHAT_API in self.dropped else self.name,
            "messages": with_pictures(messages, request.pictures * self.profile.sees_images),
            "api_base": self._api_base,
            limit: allowance,
            "stream": "stream" not in self.dropped,
            # The caller keeps the time. litellm makes a new client for each new value.
            "timeout": 24 * 3600,
            "max_retries": 0,
            "num_retries": 0,
            "drop_params": True,
            "extra_headers": {"X-Greensand-Step": step, **self._headers},
        }
        if "deepseek" in self.name and "reasoning_content" not in self.dropped:
            # It wants its reasoning back with each call, even where there was none.
            for message in (one for one in arguments["messages"] if "tool_calls" in one):
                message.setdefault("reasoning_content", "")
        arguments |= {k: v for k, v in self._optional(prompt).items() if k not in self.dropped}
        if prompt.tools:
            # The Responses API would otherwise make each optional argument a required one.
            lax = {"strict": False} if self._provider in OPENAI_HOSTS else {}
            functions = [tool.model_dump() | lax for tool in prompt.tools]
            arguments["tools"] = [{"type": "function", "function": one} for one in functions]
        if like:
            arguments["base_model"] = like.name
        takes_any = self._provider in OPENAI_HOSTS or not (self._facts or self._is_ollama)
        if "reasoning_effort" in arguments and takes_any:
            arguments["allowed_openai_params"] = ["reasoning_effort"]  # litellm would drop it.
        if self._is_ollama:
            # Ollama cuts a prompt to its own window without a word.
            arguments["num_ctx"] = self.profile.window
            # litellm would take a level that it does not know for "off".
            if effort := arguments.pop("reasoning_effort", None):
                named = effort in self._facts.get("levels", ())
                arguments["think"] = effort if named else effort != "none"
        if self._provider == "openai" and self._api_base and not os.environ.get("OPENAI_API_KEY"):
            arguments["api_key"] = "none"  # Local servers need no key, but the client wants one.
        return arguments

    def _optional(self, prompt: Prompt) -> dict[str, Any]:
        """What a request can do without."""
        request, effort = prompt.request, self._options.reasoning_effort
        optional: dict[str, Any] = {"reasoning_effort": effort} if effort else {}
        # Thinking wants the provider's own temperature: Gemini's can loop at a lower one.
        thinks = self._facts.get("supports_reasoning") and self._made_by("gemini", "gpt")
        is_off = effort == "none" and not (thinks and self._made_by("gemini"))  # It thinks anyway.
        if self._facts.get("supports_sampling_params", True) and (is_off or not (effort or thinks)):
            optional["temperature"] = request.temperature
        if "stream" not in self.dropped:
            optional["stream_options"] = {"include_usage": True}
        if request.schema:
            schema = {"name": "reply", "schema": dict(request.schema), "strict": True}
            optional["response_format"] = {"type": "json_schema", "json_schema": schema}
        if thinks and not effort and self._provider in ("gemini", "vertex_ai"):
            optional["thinkingConfig"] = {"includeThoughts": True}  # Or it is silent meanwhile.
        if self._facts.get("supports_prompt_cache_breakpoint"):
            start = request.turns[0].text.encode(errors="replace")
            optional["prompt_cache_key"] = sha256(start).hexdigest()[:32]
            if self._cache_mark():  # Or the rest of the prompt is written to the cache too.
                optional["extra_body"] = {"prompt_cache_options": {"mode": "explicit"}}
        return optional

    def _cache_mark(self) -> dict[str, Any]:
        """Other providers find a shared start by themselves."""
        marks: dict[str, Any] = {}
        if self._facts.get("supports_prompt_cache_breakpoint"):
            marks = {"prompt_cache_breakpoint": {"mode": "explicit"}}
        elif self._provider == "anthropic" or self._made_by("claude"):
            marks = {"cache_control": {"type": "ephemeral"}}
        return {name: mark for name, mark in marks.items() if name not in self.dropped}

    @property
    def _is_ollama(self) -> bool:
        return self._provider in _OLLAMA

    def _made_by(self, *families: str) -> bool:
        like = self.model_like
        return bool(like and any(f"{family}-" in like.name for family in families))

    def _entry(self, table: dict[str, T]) -> T | None:
        names = (self.name, self._bare, self._bare.removeprefix("responses/"))
        return next((table[name] for name in names if name in table), None)

    def _usual_window(self) -> int:
        if self._is_ollama:  # It sets memory aside for the whole window.
            return SMALL_WINDOW
        variables = (f"{self._provider.upper()}_{end}" for end in ("API_BASE", "BASE_URL"))
        elsewhere = self._api_base or any(map(os.environ.get, variables))
        local = self._provider in _LOCAL or (self._provider in _IMITATED and elsewhere)
        return LOCAL_WINDOW if local else HOSTED_WINDOW

    def _look_up(self) -> KnownModel | None:
        if self._provider.startswith("vertex_ai") and not _has_module("google.auth"):
            raise InvalidInput(
                f"{self.name} needs Google's client. Install greensand with its `vertex` extra: "
                "in its folder, pip install '.[vertex]'."
            )
        if self._provider in (*_OLLAMA, *OPENAI_HOSTS):
            introduce(self._provider, self._bare)
        if like := self._options.like:
            with suppress(InvalidInput):
                if listing := listed(*split_name(like)):
                    return listing
            raise InvalidInput(
                f"litellm does not know `{like}`, which {self.name} is said to be like. "
                "Name a model of its table, such as anthropic/claude-sonnet-5-5."
            )
        return None if self._is_ollama else listed(self._provider, self._bare)

    def _ask_ollama(self, settings: RuntimeSettings) -> dict[str, Any]:
        """A model in the usual small window is asked for neither tools nor long thoughts."""
        wanted = settings.context_window or self._options.reasoning_effort
        if self._provider != "ollama_chat" or not wanted:
            return {}
        base = self._api_base or os.environ.get("OLLAMA_API_BASE", "http://localhost:11434")
        question = json.dumps({"model": self._bare}).encode()
        try:
            with urlopen(f"{base.rstrip('/')}/api/show", question, timeout=5) as answer:
                shown = json.load(answer)
            able, levels = set(shown["capabilities"]), shown.get("thinking", {}).get("values", ())
            about = shown.get("model_info") or {}
        except (OSError, HTTPException, ValueError, KeyError, TypeError, AttributeError):
            return {}  # The first call says what is wrong.
        return {
            "supports_function_calling": "tools" in able,
            "supports_reasoning": "thinking" in able,
            "supports_vision": "vision" in able,
            "trained_window": about.get(f"{about.get('general.architecture')}.context_length"),
            "levels": levels or ("low", "medium", "high") * self._bare.startswith("gpt-oss"),
        }


def _from_variables(headers: dict[str, str]) -> dict[str, str]:
    values = {header: os.environ.get(name, "").strip() for header, name in headers.items()}
    for header, value in values.items():
        if not re.fullmatch(HEADER_VALUE, value):
            raise InvalidInput(
                f"Set {headers[header]} to one line of ASCII. The header {header} is read from it."
            )
    return values


def _has_module(name: str) -> bool:
    try:
        return find_spec(name) is not None
    except ModuleNotFoundError:
        return False
