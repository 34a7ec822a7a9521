"""What a user can set. Flags outrank `GREENSAND_*` variables, then `greensand.toml`."""

import json
import os
import re
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from greensand.orchestrator.errors import InvalidInput
from greensand.orchestrator.settings_sources import (
    FILE,
    OPTIONS,
    PREFIX,
    from_environment,
    from_file,
    given,
    validate,
)
from greensand.sandbox.settings import SandboxSettings

ROLES = ("product_manager", "architect", "project_manager", "engineer", "qa")
DEFAULT_MODELS = {
    "ANTHROPIC_API_KEY": "anthropic/claude-sonnet-5-5",
    "OPENAI_API_KEY": "openai/gpt-6.2-sol",
    "GEMINI_API_KEY": "gemini/gemini-4-neon",
}
# What the error that stopped a run may tell the user to set.
_MENDABLE = {"prices", "context_window", "stall_timeout", "max_concurrent_calls", "sandbox"}
_MENDABLE |= {"allow_packages", "check_timeout", "test_timeout"}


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


def _names(value: object) -> object:
    if not isinstance(value, str):
        return value
    if value.lstrip().startswith("["):
        return json.loads(value)
    return [name.strip() for name in value.split(",") if name.strip()]


def _role(name: str) -> str:
    name = name.lower().replace("-", "_")
    # Roles of the user's own may have any name, so only near misses are refused.
    if name not in ROLES and (close := get_close_matches(name, ROLES, n=1, cutoff=0.8)):
        raise ValueError(f"there is no role `{name}`; did you mean `{close[0]}`?")
    return name


RoleName = Annotated[str, AfterValidator(_role)]
Seconds = Annotated[float, BeforeValidator(_seconds), Field(gt=0, allow_inf_nan=False)]
Tokens = Annotated[int, BeforeValidator(_count), Field(gt=0)]
Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Percent = Annotated[float, Field(ge=0, le=100)]
Names = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_names)]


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


class Gates(Section):
    """What must hold for a run to pass."""

    tests: bool = True
    lint: Literal["defects", "all", "off"] = "defects"
    coverage: Percent | None = None
    """None means 80 in `build`, and no gate in `check`."""
    mutation: Percent | None = None
    """The share of planted faults that the tests must catch. None only reports it."""

    @field_validator("lint", mode="before")
    @classmethod
    def _any_case(cls, value: object) -> object:
        return value.lower() if isinstance(value, str) else value


class Safeguards(Section):
    """Why a pass can be believed. Switch one off to measure what it is worth."""

    examples: bool = True
    whole_spec: bool = True
    red_first: bool = True
    disputes: bool = True
    held_back: bool = True
    late_tests: bool = True
    equality: bool = True
    flaky: bool = True
    final_run: bool = True
    change_approach: bool = True
    mutants: int = Field(default=20, ge=0)
    stated_results: bool = True
    agreement: bool = True


class Team(Section):
    skip: Names = ()
    """Stages to leave out."""
    prompts: dict[RoleName, Path] = {}
    """A role's name, and a file with instructions of your own for it."""
    house_rules: str = ""
    reviewer: bool = False
    roles: Names = ()
    """Import paths of roles of your own."""
    investigate_steps: int = Field(default=12, ge=0)


class Settings(BaseSettings):
    """Arguments outrank `GREENSAND_*` variables. `load_settings` also reads `greensand.toml`.

    Settings are written to the journal, so they never hold a key.
    """

    model_config = SettingsConfigDict(
        frozen=True,
        extra="forbid",
        use_attribute_docstrings=True,
        env_prefix=PREFIX,
        env_nested_delimiter="__",
        env_ignore_empty=True,
        protected_namespaces=(),
    )

    model: str | None = Field(default=None, min_length=1)
    """A litellm name, such as `ollama_chat/qwen3`. None chooses by the key that is set."""
    api_base: str | None = None
    """The endpoint of `model`, and of the other models of the same provider."""
    strong_model: str | None = Field(default=None, min_length=1)
    """Takes over where the usual model is stuck."""
    fallback_models: Names = ()
    """Tried in turn when a provider fails."""
    models: dict[RoleName, str] = {}
    """A role's name, and its own model."""
    prices: dict[str, Price] = {}
    """A model's name, and its price where litellm has none or yours differs."""
    context_window: Tokens | dict[str, Tokens] | None = None
    """Tokens by model name. One number is for `model` and all that litellm does not know."""
    small_steps: bool | None = None
    """Ask for small pieces from the start. None does so for windows of 8,192 tokens or less."""

    max_tokens: Tokens = 2_000_000
    """For the whole run, prompts and replies together."""
    max_cost: Dollars | None = None
    max_time: Seconds = 7200
    """Working time. The time between a stop and `resume` does not count."""
    max_rounds: int = Field(default=8, ge=0)
    max_retries: int = Field(default=3, ge=0)
    """How often one call may be repeated, whatever the cause."""
    max_concurrent_calls: int = Field(default=4, ge=1)
    stall_timeout: Seconds = 600
    """How long a model may stay silent before its call is given up."""

    tests: Path | None = None
    """The user's own tests, which no role can change."""
    from_project: Path | None = None
    review: bool = False
    allow_packages: Names = ()
    check_timeout: Seconds = 120
    test_timeout: Seconds = 20

    gates: Gates = Gates()
    safeguards: Safeguards = Safeguards()
    team: Team = Team()
    sandbox: SandboxSettings = SandboxSettings()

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


def load_settings(**flags: Any) -> Settings:
    """Settings from all sources. A flag of None was not given; a section's flags are a dict."""
    return validate(Settings, {**_surroundings(), OPTIONS: given(flags)})


def _surroundings() -> dict[str, dict[str, Any]]:
    return {str(FILE): from_file(Settings), f"the {PREFIX}* variables": from_environment(Settings)}


def resume_settings(stored: Settings | Mapping[str, Any], **flags: Any) -> Settings:
    """A run's stored settings under new flags. Variables and the file can only unblock it."""
    old = stored.model_dump() if isinstance(stored, Settings) else _as_it_ran(stored)
    new = given(flags)
    before, after = old.get("model") or "", new.get("model")
    if after and after != before:
        # These described the old model. Another provider's key must not go to its endpoint.
        if isinstance(old.get("context_window"), int):
            old["context_window"] = None
        if old.get("api_base") and "api_base" not in new and not ("/" in before and "/" in after):
            raise InvalidInput(
                f"The run used {old['api_base']} for {before}. Give --api-base for {after} too."
            )
        if after.split("/")[0] != before.split("/")[0]:
            old["api_base"] = None
    mended = {
        source: {name: value for name, value in values.items() if name in _MENDABLE}
        for source, values in _surroundings().items()
    }
    return validate(Settings, {"the journal": old, **mended, OPTIONS: new})


def replay_settings(stored: Mapping[str, Any]) -> Settings:
    """A recording may come from anyone, so it chooses no engine, endpoint, file or import."""
    settings = validate(Settings, {"the journal": _as_it_ran(stored)})
    team = settings.team.model_copy(update={"roles": (), "prompts": {}})
    return settings.model_copy(
        update={"sandbox": load_settings().sandbox, "api_base": None, "team": team}
    )


def _as_it_ran(stored: Mapping[str, Any]) -> dict[str, Any]:
    """A safeguard that is newer than the run stays off, or its steps would not be the run's."""
    safeguards = stored.get("safeguards")
    if not isinstance(safeguards, dict):
        return dict(stored)
    return {**stored, "safeguards": {"stated_results": False, "agreement": False, **safeguards}}


def choose_model(settings: Settings) -> str:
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
        f"or {PREFIX}MODEL, such as ollama_chat/NAME for a local one."
    )
