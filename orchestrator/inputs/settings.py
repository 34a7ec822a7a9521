"""What a user can set. Flags outrank `GREENSAND_*` variables, then `greensand.toml`."""

from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from greensand.orchestrator.inputs.settings_sources import (
    OPTIONS,
    PREFIX,
    from_environment,
    from_files,
    from_named,
    given,
    validate,
)
from greensand.orchestrator.runtime.errors import InvalidInput
from greensand.orchestrator.runtime.settings import Names, RuntimeSettings, Seconds, Section, listed
from greensand.orchestrator.runtime.tool_settings import ToolServerSettings
from greensand.roles.languages.choice import LanguageName, choose_language
from greensand.roles.tactics.base import TacticsName
from greensand.sandbox.options import CheckOptions
from greensand.sandbox.services import Service
from greensand.sandbox.settings import SandboxSettings

ROLES = ("product_manager", "architect", "project_manager", "engineer", "qa")
# What the error that stopped a run may tell the user to set.
_MENDABLE = {"prices", "context_window", "stall_timeout", "max_concurrent_calls", "sandbox"}
_MENDABLE |= {"allow_packages", "refuse_packages", "services", "check_timeout", "test_timeout"}
_MENDABLE |= {"excused_responses", "mcp_servers"}


def _role(name: str) -> str:
    name = name.lower().replace("-", "_")
    # Roles of the user's own may have any name, so only near misses are refused.
    if name not in ROLES and (close := get_close_matches(name, ROLES, n=1, cutoff=0.8)):
        raise ValueError(f"there is no role `{name}`; did you mean `{close[0]}`?")
    return name


RoleName = Annotated[str, AfterValidator(_role)]
_ANY_CASE = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
Percent = Annotated[float, Field(ge=0, le=100)]


class Gates(Section):
    """What must hold for a run to pass."""

    tests: bool = True
    lint: Annotated[Literal["defects", "all", "off"], _ANY_CASE] = "defects"
    coverage: Percent | None = None
    """None means 80 in `build`, and no gate in `check`."""
    mutation: Percent | None = None
    """The share of planted faults that the tests must catch. None only reports it."""
    proved: Percent = 80
    """The share of criteria that must be proved. The rest must be inspected."""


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
    proofs: bool = True


class TeamSettings(Section):
    skip: Names = ()
    """Stages to leave out."""
    prompts: dict[RoleName, Path] = {}
    """A role's name, and a file with instructions of your own for it."""
    instructions: dict[RoleName, str] = {}
    """The same as text, which outranks the file."""
    house_rules: str = ""
    reviewer: bool = False
    roles: Names = ()
    """Import paths of roles of your own."""
    investigate_steps: int = Field(default=12, ge=0)


class Settings(BaseSettings, RuntimeSettings):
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

    models: dict[RoleName, str] = {}
    """A role's name, and its own model."""
    max_rounds: int = Field(default=8, ge=0)
    tests: Path | None = None
    """The user's own tests, which no role can change."""
    from_project: Path | None = None
    git: bool = False
    """Commit a green run on a new branch."""
    review: bool = False
    ask: bool | None = None
    """Stop for answers to the product manager's questions. None: only a command at a terminal."""
    memory: Annotated[Literal["off", "project", "user"], _ANY_CASE] = "off"
    """Which runs share lessons: none, those of one project, or all of the user's."""
    memory_project: str = ""
    """That project's name. By default, the folder in which the run is started."""
    tactics: TacticsName = "auto"
    language: Annotated[LanguageName, _ANY_CASE] = "auto"
    """`auto` takes the project's, or else the one that the spec asks for."""
    allow_packages: Names = ()
    refuse_packages: Names = ()
    """Packages to do without, rather than stop and ask. `*` stands for all."""
    excused_responses: Names = ()
    """Responses of a contract that no test has to draw, such as `5XX` or `GET /pets -> 429`."""
    services: Annotated[tuple[Service, ...], NoDecode, BeforeValidator(listed)] = ()
    check_timeout: Seconds = 120
    test_timeout: Seconds = 20
    mcp_servers: dict[str, ToolServerSettings] = Field(default={}, exclude=True)
    """They run on the host, so no journal holds them or is believed about them."""

    gates: Gates = Gates()
    safeguards: Safeguards = Safeguards()
    team: TeamSettings = TeamSettings()
    sandbox: SandboxSettings = SandboxSettings()

    @property
    def memory_scope(self) -> str:
        return {"off": "", "project": f"project:{self.memory_project}", "user": "user"}[self.memory]

    @property
    def base_options(self) -> CheckOptions:
        """What holds for every job of a run in the sandbox."""
        toolchain = "" if self.language == "auto" else choose_language(self.language).toolchain
        return CheckOptions(
            timeout=self.check_timeout,
            test_timeout=self.test_timeout,
            services=self.services,
            toolchain=toolchain,
        )


def load_settings(file: Path | None = None, /, **flags: Any) -> Settings:
    """Settings from all sources. A flag of None was not given; a section's flags are a dict."""
    named = {f"the settings file {file}": from_named(Settings, file)} if file else {}
    return validate(Settings, {**_surroundings(), **named, OPTIONS: given(flags)})


def changed_settings(settings: Settings, changes: Mapping[str, Any]) -> Settings:
    old = dict(settings) | settings.model_dump(include=set(changes))
    return validate(Settings, {"the settings": old, "the changes": changes})


def _surroundings() -> dict[str, dict[str, Any]]:
    return from_files(Settings) | {f"the {PREFIX}* variables": from_environment(Settings)}


def resume_settings(stored: Settings | Mapping[str, Any], **flags: Any) -> Settings:
    """A run's stored settings under new flags. Variables and the file can only unblock it."""
    old = stored.model_dump() if isinstance(stored, Settings) else _as_it_ran(stored)
    new = given(flags)
    if "max_tokens" in new:
        old["cache_read_weight"] = 1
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
    for answers in new.keys() & {"allow_packages", "refuse_packages"}:
        both = Settings.model_validate({answers: new[answers]})
        new[answers] = [*old.get(answers, ()), *getattr(both, answers)]
    return validate(Settings, {"the journal": old, **mended, OPTIONS: new})


def replay_settings(stored: Mapping[str, Any]) -> Settings:
    """A recording may come from anyone, so it chooses no engine, endpoint, file or import."""
    settings = validate(Settings, {"the journal": _as_it_ran(stored)})
    team = settings.team.model_copy(update={"roles": (), "prompts": {}})
    inside = {name: getattr(settings.sandbox, name) for name in ("env", "extras", "before")}
    sandbox = load_settings().sandbox.model_copy(update=inside)
    return settings.model_copy(
        update={"sandbox": sandbox, "api_base": None, "team": team, "memory": "off"}
    )


def _as_it_ran(stored: Mapping[str, Any]) -> dict[str, Any]:
    """A safeguard that is newer than the run stays off, or its steps would not be the run's."""
    stored = {"refuse_packages": ["*"], "language": "python", **stored, "mcp_servers": {}}
    safeguards = stored.get("safeguards")
    if not isinstance(safeguards, dict):
        return dict(stored)
    newer = dict.fromkeys(("stated_results", "agreement", "proofs"), False)
    return {**stored, "safeguards": {**newer, **safeguards}}
