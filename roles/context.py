"""What a role works with."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from greensand.roles.documents.plan import Design
from greensand.roles.languages.base import Language
from greensand.roles.leave import Leave
from greensand.roles.markdown import clip
from greensand.roles.originals import Originals
from greensand.roles.outside import OutsideTools
from greensand.roles.pictures import images_of, pictures_for
from greensand.roles.ports import Model, Picture, Request, Turn
from greensand.roles.prompting import render, terms_of
from greensand.roles.spec_sections import without
from greensand.roles.spec_units import numbered, traits_of
from greensand.roles.state import State
from greensand.sandbox.options import CheckOptions
from greensand.sandbox.runner import Runner
from greensand.sandbox.services import DESCRIPTIONS

T = TypeVar("T")
# Below, prompts shrink by `richest` instead. Above, more text costs more than it helps.
_SIZED_FOR = range(32_768, 200_001)
_CHARACTERS_A_TOKEN = 100_000 / 32_768
_SPEC = 0.45  # of the window: a longer spec is cut


@dataclass(frozen=True)
class Context:
    state: State
    language: Language
    model: Model
    runner: Runner
    leave: Leave = field(default_factory=Leave)
    existing: Mapping[str, str] = field(default_factory=dict)
    """The text files of the project being changed, without secrets."""
    as_written: Collection[str] = ()
    """Those that are the team's own work."""
    edited: Collection[str] = ()
    """Those that a person has changed since the team wrote them."""
    earlier_spec: str = ""
    originals: Originals = field(default_factory=Originals)
    instructions: str = ""
    """The user's replacement for the role's own instructions."""
    house_rules: str = ""
    protected: Collection[str] = ()
    """The user's tests and the run's record, which no role may change."""
    base_options: CheckOptions = field(default_factory=CheckOptions)
    """What the user's settings say of every job in the sandbox."""
    decode: Callable[[str, bytes], str | None] = lambda path, data: None
    """A file's text, as `existing` would have it. None if it is not text."""
    outside: OutsideTools | None = None
    shares_spec: bool = True
    examining: bool = False
    """The project is to be judged as it stands, and not built."""
    by_criterion: bool = False
    """Each criterion must be proved, and each unit of the spec accounted for."""

    @property
    def leads_with_spec(self) -> bool:
        """Whether every request starts with the whole spec, numbered."""
        return self.shares_spec and 0 < len(self._spec) <= self._room_for_spec

    @property
    def _room_for_spec(self) -> float:
        return _SPEC * self.model.window * _CHARACTERS_A_TOKEN

    @property
    def _spec(self) -> str:
        """Task lists are the first to go. They have no units, so the numbers stay."""
        text = self.state.plan.spec_text
        return text if len(text) <= self._room_for_spec else without(text, "background")

    @property
    def pictures(self) -> tuple[Picture, ...]:
        sees = self.shares_spec and images_of(self.state.plan.spec) and self.model.sees_images
        return pictures_for(self.state.plan.spec, self.model.window) if sees else ()

    @property
    def hand_edits(self) -> list[str]:
        return sorted({*self.edited, *self.state.source.edited})[:30]

    def memos(self) -> list[str]:
        return [
            f"Note {number} from the person who asked for this work. Heed it where it bears on "
            f"yours, unless the spec says otherwise:\n{memo.text}"
            for number, memo in enumerate(self.state.plan.memos, 1)
        ]

    def unless_shared(self, spec: str) -> str:
        return "" if self.leads_with_spec else without(spec, "background")

    def options(self, **fields: Any) -> CheckOptions:
        return options_for(self.base_options, self.state.plan.design, **fields)

    @property
    def services(self) -> list[str]:
        return [DESCRIPTIONS[service] for service in self.options().services]

    def room(self, share: float) -> int:
        """The characters that fill this share of the model's window."""
        window = min(max(self.model.window, _SIZED_FOR[0]), _SIZED_FOR[-1])
        return round(share * window * _CHARACTERS_A_TOKEN)

    def request(
        self, step: str, template: str, values: Mapping[str, object], **how: Any
    ) -> Request:
        """The spec comes before the role's own text, so that providers cache it once."""
        request = self.bare_request(step, template, values, pictures=self.pictures, **how)
        if not self.leads_with_spec:
            return request
        lead = render(
            "spec",
            spec=numbered(self._spec),
            earlier=clip(self.earlier_spec, self.room(0.15)),
        )
        return replace(request, turns=(*lead, *request.turns), shared=len(lead))

    def bare_request(
        self, step: str, template: str, values: Mapping[str, object], **how: Any
    ) -> Request:
        turns = self.turns(template, values)
        if self.house_rules:
            rules = f"{turns[0].text}\n\nHouse rules:\n{self.house_rules.strip()}"
            turns = (Turn(turns[0].speaker, rules), *turns[1:])
        if turns[-1].speaker == "user":  # A conversation's opening stays: it is told as it goes.
            turns = (*turns[:-1], Turn("user", "\n\n".join([turns[-1].text, *self.memos()])))
        return Request(step, turns, **how)

    def turns(self, template: str, values: Mapping[str, object]) -> tuple[Turn, ...]:
        return render(
            template,
            numbered=self.leads_with_spec,
            spec_has=traits_of(self.state.plan.spec_text),
            instructions=self.instructions,
            recalled=self.state.recalled,
            language=self.language,
            examining=self.examining,
            revision=self.state.plan.requirements.revision,
            terms=terms_of(self.language),
            **values,
        )

    def richest(self, requests: Iterable[Request]) -> Request:
        """The first that fits the window. If none does, the last, which `ask` then refuses."""
        for request in requests:
            if self.model.fits(request):
                break
        return request


def options_for(base: CheckOptions, design: Design, **fields: Any) -> CheckOptions:
    """A job in the environment that the user and the design ask for."""
    services = tuple(sorted({*base.services, *design.services}))
    return base.model_copy(update={"services": services, "oldest": design.version, **fields})


def once_more(request: Request, reply: object, objection: str) -> Request:
    """Send a document back to its author."""
    turns = (Turn("assistant", json.dumps(reply, ensure_ascii=False)), Turn("user", objection))
    return replace(request, step=f"{request.step}/back", turns=(*request.turns, *turns))


async def together(jobs: Iterable[Awaitable[T]]) -> list[T]:
    """Like `gather`, but a failure waits for the other jobs, whose calls are already paid for."""
    outcomes = await asyncio.gather(*jobs, return_exceptions=True)
    for outcome in outcomes:
        if isinstance(outcome, BaseException):
            raise outcome
    return [outcome for outcome in outcomes if not isinstance(outcome, BaseException)]
