"""All that a role knows of its model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Protocol, TypeVar

from greensand.roles.message import Record

T = TypeVar("T")


class Unusable(Exception):
    """Raised by a parser. Its text tells the model what to change, so it must be specific."""


class NoUsableReply(Exception):
    """A call's retries ended with nothing usable, or its prompt cannot fit the model's window."""


class WindowFull(NoUsableReply):
    """A conversation leaves no room for another turn."""


class ModelChanged(Exception):
    """A conversation's model is no longer in charge. Start anew with `model`, under new steps."""

    def __init__(self, reason: str, model: "Model") -> None:
        super().__init__(reason)
        self.model = model


@dataclass(frozen=True)
class Turn:
    speaker: Literal["system", "user", "assistant"]
    text: str


@dataclass(frozen=True)
class Picture:
    name: str
    url: str
    """A `data:` address, of an image with at most 1568 pixels a side."""

    LIKELY_TOKENS: ClassVar[int] = 1600
    MOST_TOKENS: ClassVar[int] = 6000


@dataclass(frozen=True)
class Request:
    step: str
    """Unique in the run and stable across releases: resume and replay find the reply by it."""
    turns: tuple[Turn, ...]
    schema: Mapping[str, Any] | None = None
    """JSON schema of the reply, for servers that take one."""
    needs: int = 500
    """The fewest reply tokens with which the step can succeed."""
    wants: int = 8000
    """The reply's allowance, where the window and the budget have room for it."""
    temperature: float = 0.2
    retries: int | None = None
    """Lowers the repeats for unusable replies, where the caller has a better way to go on."""
    stage: Literal["plan", "write", "fix"] = "fix"
    """Earlier stages must leave part of the budget to later ones."""
    stronger: bool = False
    """Use the user's stronger model, if they named one."""
    shared: int = 0
    """How many of the first turns other requests begin with too. Providers cache them."""
    pictures: tuple[Picture, ...] = ()
    """They open the user's first turn."""


class Tool(Record):
    name: str
    description: str
    parameters: dict[str, Any]
    """JSON schema of the arguments."""


class ToolCall(Record):
    id: str
    name: str
    arguments: dict[str, Any]
    fault: str = ""
    """Why it must not be run, in words for the model. It still needs a result."""


class ModelTurn(Record):
    text: str
    calls: tuple[ToolCall, ...] = ()
    cut_off: bool = False
    """It ran into its allowance, or the provider could not read its last call."""
    model: str = ""
    tokens: int = 0
    """The size of the conversation with this turn."""
    opaque: dict[str, Any] = {}
    """The turn as its provider wants it back, with any thinking and signatures."""


class UserTurn(Record):
    text: str


class ToolResult(Record):
    call_id: str
    text: str
    failed: bool = False


class Conversation(Protocol):
    @property
    def turns(self) -> Sequence[UserTurn | ModelTurn | ToolResult]:
        """All that follows the opening. It only grows."""

    @property
    def room(self) -> int:
        """The tokens left in the window. Resume and replay give the same."""

    def add(self, *turns: UserTurn | ToolResult) -> None:
        """Each call needs its result before anything else is said."""

    async def reply(self, step: str) -> ModelTurn:
        """Add the model's next turn, under a step of its own. Raises ModelChanged or WindowFull."""


class Model(Protocol):
    @property
    def small(self) -> bool:
        """Whether to ask for small pieces from the start."""

    @property
    def window(self) -> int:
        """The tokens that prompts are sized for. Step names depend on it, so a run keeps it."""

    @property
    def calls_tools(self) -> bool:
        """Whether it is known to call tools. A run keeps this too."""

    @property
    def sees_images(self) -> bool: ...

    def converse(self, opening: Request, tools: Sequence[Tool]) -> Conversation:
        """The opening's `needs`, `wants` and the like hold for every turn."""

    def fits(self, request: Request) -> bool:
        """Whether the prompt leaves room in the window for the reply that it needs."""

    async def ask(self, request: Request, parse: Callable[[str], T]) -> T:
        """Return the parsed reply, asking again with the reason while `parse` raises Unusable."""
