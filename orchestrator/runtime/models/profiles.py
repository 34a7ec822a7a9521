"""What is known of each model, and whether a prompt fits it. Replay needs this without litellm."""

from typing import Protocol

from greensand.orchestrator.runtime.calls import Usage
from greensand.orchestrator.runtime.models.prompts import Prompt
from greensand.roles.message import Message, Record
from greensand.roles.ports import Model, Request

SMALL_WINDOW = 8192
_RELEASED_WINDOW = 32_768  # What prompts were sized for in journals that state no window.


class Models(Protocol):
    """Where a run gets its replies: live models, or the journal of an earlier run."""

    def model_for(self, role: str) -> Model: ...

    @property
    def usage(self) -> Usage: ...

    @property
    def remaining_time(self) -> float:
        """Seconds of working time that are left."""


class Profile(Record):
    name: str
    window: int
    max_output: int | None = None
    reasons: bool = False
    """Its reasoning counts against the reply's allowance."""
    calls_tools: bool = False
    sees_images: bool = False

    def room(self, prompt: Prompt) -> int:
        """The most reply tokens that the prompt leaves room for."""
        return min(self.window - prompt.size.likely, self.max_output or self.window)

    def fits(self, request: Request) -> bool:
        return self.holds(Prompt.of(request))

    def holds(self, prompt: Prompt) -> bool:
        needs = prompt.request.needs
        return self.room(prompt) >= min(needs, self.max_output or needs)


class ModelsChosen(Message):
    """Which model plays which role. Each process of a run writes one."""

    default: Profile
    roles: dict[str, Profile]
    strong: Profile | None
    fallbacks: tuple[Profile, ...]
    small: dict[str, bool]
    """Whether a role asks for small pieces. The empty name stands for all other roles."""

    windows: dict[str, int] = {"": _RELEASED_WINDOW}
    """The window that a role's prompts are sized for, by the same names."""
    calls_tools: dict[str, bool] = {"": False}

    def profile(self, role: str, request: Request) -> Profile:
        if request.stronger and self.strong and self.strong.fits(request):
            return self.strong
        return self.roles.get(role, self.default)


class ModelReplaced(Message):
    """A conversation ended at this step, as another model took over."""

    role: str
    step: str
    reason: str
    successor: Profile
