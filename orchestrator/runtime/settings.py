"""The settings of any run: its models and its ceilings."""

import json
import os
import re
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    field_validator,
    model_validator,
)
from pydantic_settings import NoDecode

from greensand.orchestrator.runtime.errors import InvalidInput
from greensand.orchestrator.runtime.secrets import SECRET_NAME

DEFAULT_MODELS = {
    "ANTHROPIC_API_KEY": "anthropic/claude-sonnet-5-5",
    "OPENAI_API_KEY": "openai/gpt-6.2-sol",
    "GEMINI_API_KEY": "gemini/gemini-4-neon",
}
HEADER_VALUE = r"[!-~](?:[ -~]*[!-~])?"
_CREDENTIAL = re.compile(r"authorization|cookie|secret|password|credentials|(?<!cache.)key$|token$")
# With these, a call could cost more than was set aside, or its reply could not be read.
_OWN_PARAMETERS = re.compile(
    r"model|messages|api_base|base_url|stream|tools|n|fallbacks|(num|max)_retries|extra_headers"
    r"|max_(completion_|output_)?tokens|num_predict|num_ctx"
)


def _seconds(value: object) -> object:
    if not isinstance(value, str):
        return value
    part = r"(\d+(?:\.\d+)?)\s*(?:(h)(?:ours?|rs?)?|(m)(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?|$)\s*"
    text = value.strip().lower()
    if not re.fullmatch(f"(?:{part})+", text):
        raise ValueError('expected a duration such as "90s", "20m" or "1h30m"')
    return sum(float(n) * (3600 if h else 60 if m else 1) for n, h, m in re.findall(part, text))


def _count(value: object) -> object:
    if isinstance(value, str):
        if short := re.fullmatch(r"(\d+(?:\.\d+)?)([km])", value.strip().lower()):
            return round(float(short[1]) * (1000 if short[2] == "k" else 1_000_000))
        if re.fullmatch(r"\d{1,3}(,\d{3})+", value):
            return value.replace(",", "")
    # In much of the world 100.000 is a hundred thousand, and TOML reads it as a hundred.
    if re.fullmatch(r"\d{1,3}\.\d+", str(value)):
        raise ValueError("expected a whole number without a point")
    return value


def listed(value: object) -> object:
    if not isinstance(value, str):
        return value
    if value.lstrip().startswith("["):
        return json.loads(value)
    return [name.strip() for name in value.split(",") if name.strip()]


Seconds = Annotated[float, BeforeValidator(_seconds), Field(gt=0, allow_inf_nan=False)]
Tokens = Annotated[int, BeforeValidator(_count), Field(gt=0)]
Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Names = Annotated[tuple[str, ...], NoDecode, BeforeValidator(listed)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)


class Price(Section):
    """US dollars for a million tokens."""

    input: Dollars
    output: Dollars
    cached_input: Dollars | None = None
    """Prompt tokens read from the provider's cache. None is the price of plain input."""
    cache_write: Dollars | None = None
    """Prompt tokens written to the provider's cache. None is the price of plain input."""


def flattened(parameters: dict[str, JsonValue]) -> dict[str, JsonValue]:
    """A model's parameters with those inside `extra_body`, which the provider gets alike."""
    body = parameters.get("extra_body")
    return parameters | body if isinstance(body, dict) else parameters


class ModelOptions(Section):
    like: str | None = Field(default=None, min_length=1)
    """A model that litellm knows. This one gets its window, abilities and price."""
    calls_tools: bool | None = None
    reasoning_effort: Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"] | None = (
        None
    )
    parameters: dict[str, JsonValue] = {}
    """Further arguments for litellm, which outrank greensand's."""
    headers: dict[str, str] = {}
    header_variables: dict[str, str] = {}
    """A header, and the environment variable that holds its value."""
    sees_images: bool | None = None

    @field_validator("reasoning_effort", mode="before")
    @classmethod
    def _any_case(cls, value: object) -> object:
        return value.lower() if isinstance(value, str) else value

    @field_validator("headers", "header_variables")
    @classmethod
    def _sendable(cls, headers: dict[str, str]) -> dict[str, str]:
        for name, value in headers.items():
            if not re.fullmatch(r"[\w.-]+", name, re.ASCII):
                raise ValueError("expected names of headers, such as X-Team")
            if not re.fullmatch(HEADER_VALUE, value):
                raise ValueError(f"`{name}` must be one line of ASCII, with no space at its ends")
        return headers

    @field_validator("header_variables")
    @classmethod
    def _blanked(cls, headers: dict[str, str]) -> dict[str, str]:
        for header, name in headers.items():
            if not (name.isidentifier() and SECRET_NAME.search(name)):
                raise ValueError(
                    f"`{header}` must name a variable that ends in KEY, TOKEN, SECRET or PASSWORD, "
                    "so that its value is kept out of errors and the journal"
                )
        return headers

    @field_validator("parameters")
    @classmethod
    def _not_our_own(cls, parameters: dict[str, JsonValue]) -> dict[str, JsonValue]:
        for name in flattened(parameters):
            if _OWN_PARAMETERS.fullmatch(name):
                raise ValueError(f"greensand sets `{name}` itself")
            if _CREDENTIAL.search(name.lower()):
                raise ValueError(f"`{name}` would be journaled; use the provider's variable")
        return parameters

    @field_validator("headers")
    @classmethod
    def _no_key(cls, headers: dict[str, str]) -> dict[str, str]:
        for name in headers:
            if _CREDENTIAL.search(name.lower()):
                raise ValueError(f"`{name}` would be journaled; use header_variables")
        return headers


class RuntimeSettings(Section):
    model: str | None = Field(default=None, min_length=1)
    """A litellm name, such as `ollama_chat/qwen3`. None chooses by the key that is set."""
    api_base: str | None = None
    """The endpoint of `model`, and of the other models of the same provider."""
    strong_model: str | None = Field(default=None, min_length=1)
    """Takes over where the usual model is stuck."""
    fallback_models: Names = ()
    """Tried in turn when a provider fails."""
    models: dict[str, str] = {}
    """A role's name, and its own model."""
    prices: dict[str, Price] = {}
    """A model's name, and its price where litellm has none or yours differs."""
    model_options: dict[str, ModelOptions] = {}
    """A model's name, and what is particular to it."""
    context_window: Tokens | dict[str, Tokens] | None = None
    """Tokens by model name. One number is for `model` and all that litellm does not know."""
    small_steps: bool | None = None
    """Ask for small pieces from the start. None does so for windows of 8,192 tokens or less."""

    max_tokens: Tokens = 2_000_000
    """For the whole run, prompts and replies together."""
    cache_read_weight: float = Field(default=0.1, ge=0, le=1)
    """What a token read from the cache counts for. It is 1 where `max_tokens` is given."""
    max_cost: Dollars | None = None
    max_time: Seconds = 7200
    """Working time. The time between a stop and `resume` does not count."""
    max_retries: int = Field(default=3, ge=0)
    """How often one call may be repeated, whatever the cause."""
    max_concurrent_calls: int = Field(default=4, ge=1)
    stall_timeout: Seconds = 600
    """How long a model may stay silent before its call is given up."""

    @model_validator(mode="before")
    @classmethod
    def _given_ceiling_counts_all(cls, values: Any) -> Any:
        given = isinstance(values, dict) and "max_tokens" in values
        return {"cache_read_weight": 1, **values} if given else values

    @field_validator("api_base")
    @classmethod
    def _plain_url(cls, url: str | None) -> str | None:
        if url is None:
            return None
        parts = urlsplit(url.strip())
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError("expected a URL such as http://127.0.0.1:11434")
        if "@" in parts.netloc or re.search("key|token|secret", parts.query, re.IGNORECASE):
            raise ValueError("it must not hold a key; use the provider's environment variable")
        return url.strip().rstrip("/")


def choose_model(settings: RuntimeSettings) -> str:
    """The model that the user named, or else a default for the provider whose key is set."""
    if settings.model:
        return settings.model
    if settings.api_base:
        raise InvalidInput(
            f"No model is named for {settings.api_base}. Pass --model openai/NAME for an "
            "OpenAI-compatible server, or --model ollama_chat/NAME for Ollama."
        )
    for variable, model in DEFAULT_MODELS.items():
        if os.environ.get(variable, "").strip():
            return model
    raise InvalidInput(
        f"No model is set. Set one of {', '.join(DEFAULT_MODELS)}, or name a model with --model "
        "or GREENSAND_MODEL, such as ollama_chat/NAME for a local one."
    )
