"""How an evaluation is run, beside the settings of each sample."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar

from pydantic import Field, ValidationError

from greensand.evals.running.strategies.graph import Graph
from greensand.orchestrator.inputs.settings import Safeguards, Settings
from greensand.orchestrator.runtime.errors import InvalidInput
from greensand.orchestrator.runtime.settings import Dollars, Section, Tokens

S = TypeVar("S", bound=Section)
_TERMS = {"max_tokens", "max_cost", "max_time", "max_rounds"}
_TERMS |= {"models", "strong_model", "fallback_models", "small_steps"}


class EvalPlan(Section):
    strategy: str
    """`solo`, `loop`, `team`, `reference`, `aot`, a graph's file, or `module:function`."""
    graph: Graph | None = None
    """Given this, `strategy` is only its name."""
    samples: int = Field(default=1, ge=1)
    temperature: float | None = Field(default=None, ge=0, le=2)
    """None is 0 for one sample a task, and 0.8 for several. The team's roles set their own."""
    total_tokens: Tokens | None = None
    total_cost: Dollars | None = None
    jobs: int | None = Field(default=None, ge=1)
    scheduler: str | None = None

    @property
    def name(self) -> str:
        """A graph is known by its content, wherever its file lies."""
        return Path(self.strategy).name if self.graph else self.strategy

    @property
    def has_roles(self) -> bool:
        return self.strategy in ("team", "agent")

    @property
    def sampling_temperature(self) -> float:
        return (0.8 if self.samples > 1 else 0) if self.temperature is None else self.temperature

    def terms(self, settings: Settings) -> dict[str, Any]:
        """The settings that shape this strategy's results."""
        if self.strategy == "reference":
            return {}
        terms = settings.model_dump(mode="json", include=_TERMS)
        terms |= {"team.instructions": settings.team.instructions}
        if self.graph:
            terms |= {"graph": self.graph.as_toml()}
        if self.strategy != "team":
            return terms | {"temperature": self.sampling_temperature}
        sections = settings.model_dump(mode="json", include={"safeguards", "gates", "team"})
        del sections["team"]["prompts"]  # Their text is in `instructions`.
        terms |= {f"{s}.{key}": value for s in sections for key, value in sections[s].items()}
        return terms | {"tactics": settings.tactics}


def from_flags(kind: type[S], **options: Any) -> S:
    try:
        return kind(**options)
    except ValidationError as error:
        problem = error.errors()[0]
        flag, cause = str(problem["loc"][0]).replace("_", "-"), problem["msg"]
        raise InvalidInput(f"Bad --{flag}: {cause}. Correct it.") from None


def make_plan(**options: Any) -> EvalPlan:
    plan = from_flags(EvalPlan, **options)
    if plan.strategy == "team" and plan.temperature is not None:
        raise InvalidInput("The team's roles set their own temperatures. Leave out --temperature.")
    return plan


def switched_off(names: Sequence[str], strategy: str) -> dict[str, int]:
    """The `safeguards` settings that switch these off."""
    known = list(Safeguards.model_fields)
    if names and strategy != "team":
        raise InvalidInput("Only the team has safeguards. Leave out --without.")
    chosen = known if "all" in names else [name.replace("-", "_") for name in names]
    for name in chosen:
        if name not in known:
            raise InvalidInput(f"There is no safeguard {name!r}. Choose from {', '.join(known)}.")
    return dict.fromkeys(chosen, 0)
