"""Whether a run could start, as `greensand doctor` finds. It takes seconds, so it is kept."""

import asyncio
from dataclasses import dataclass

from greensand import orchestrator
from greensand.orchestrator.doctor import Finding, diagnose
from greensand.orchestrator.inputs.settings import Settings, load_settings
from greensand.orchestrator.runtime.errors import InvalidInput
from greensand.orchestrator.runtime.settings import choose_model


@dataclass(frozen=True)
class Outlook:
    findings: tuple[Finding, ...]
    settings: Settings | None = None
    model: str = ""
    is_priced: bool = False

    @property
    def obstacles(self) -> list[Finding]:
        """A run builds a missing image itself, and `verify` may need no model."""
        return [found for found in self.findings if found.stops and found.name != "image"]


class Readiness:
    def __init__(self) -> None:
        self.outlook: Outlook | None = None
        """None while it is being found out."""
        self._one_at_a_time = asyncio.Lock()

    async def check(self) -> Outlook:
        """Only bad news is checked again."""
        async with self._one_at_a_time:
            if not self.outlook or any(found.stops for found in self.outlook.findings):
                self.outlook = await asyncio.to_thread(_look)
            return self.outlook

    async def require(self) -> None:
        for found in (await self.check()).obstacles:
            raise InvalidInput(f"{found.detail} {found.remedy}".strip())


def _look() -> Outlook:
    findings = diagnose().findings
    try:
        settings = load_settings()
        model = choose_model(settings)
        cost = orchestrator.estimate("Any spec at all", settings).cost_usd
    except InvalidInput:  # The findings say why.
        return Outlook(findings)
    return Outlook(findings, settings, model, cost is not None)
