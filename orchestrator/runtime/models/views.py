"""One role's view of a gateway, live or recorded, and its conversations."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Protocol, TypeVar

from greensand.orchestrator.runtime.calls import CallSettled
from greensand.orchestrator.runtime.models.messages import message_of
from greensand.orchestrator.runtime.models.profiles import (
    SMALL_WINDOW,
    ModelReplaced,
    ModelsChosen,
    Profile,
)
from greensand.orchestrator.runtime.models.prompts import Fields, Prompt, Size
from greensand.roles.ports import (
    Conversation,
    ModelChanged,
    ModelTurn,
    NoUsableReply,
    Request,
    Tool,
    ToolResult,
    UserTurn,
    WindowFull,
)
from greensand.roles.replies.reasoning import strip_reasoning

T = TypeVar("T")

_CALL_MARKERS = Size(16, 80)  # What a provider puts around a call and its result.


class _Replies(Protocol):
    chosen: ModelsChosen

    async def ask(self, model: "RoleModel", request: Request, parse: Callable[[str], T]) -> T: ...

    async def take_turn(self, model: "RoleModel", prompt: Prompt) -> CallSettled: ...


@dataclass(frozen=True)
class RoleModel:
    gateway: _Replies
    role: str
    pinned: Profile | None = None
    """The model that took over from the role's own."""
    failed: frozenset[str] = frozenset()
    """The models that this process gave up on the way to it."""

    @property
    def small(self) -> bool:
        if self.pinned:
            return self.pinned.window <= SMALL_WINDOW
        return self._own(self.gateway.chosen.small)

    @property
    def window(self) -> int:
        return self.pinned.window if self.pinned else self._own(self.gateway.chosen.windows)

    @property
    def calls_tools(self) -> bool:
        if self.pinned:
            return self.pinned.calls_tools
        return self._own(self.gateway.chosen.calls_tools)

    @property
    def sees_images(self) -> bool:
        chosen = self.gateway.chosen
        return (self.pinned or chosen.roles.get(self.role, chosen.default)).sees_images

    def fits(self, request: Request) -> bool:
        return (self.pinned or self.gateway.chosen.profile(self.role, request)).fits(request)

    async def ask(self, request: Request, parse: Callable[[str], T]) -> T:
        return await self.gateway.ask(self, request, parse)

    def converse(self, opening: Request, tools: Sequence[Tool]) -> Conversation:
        return _Conversation(self, Prompt.of(opening, tuple(tools)))

    def changed(self, replaced: ModelReplaced, *failed: str) -> ModelChanged:
        model = replace(self, pinned=replaced.successor, failed=self.failed | set(failed))
        return ModelChanged(replaced.reason, model)

    def _own(self, by_role: Mapping[str, T]) -> T:
        return by_role.get(self.role, by_role[""])


class _Conversation:
    """Keeps its size and its messages as it grows, so that a turn costs only what is new in it."""

    def __init__(self, model: RoleModel, opening: Prompt) -> None:
        self._model, self._opening = model, opening
        self.turns: list[UserTurn | ModelTurn | ToolResult] = []
        self._messages: list[Fields] = []
        self._spoken_by = ""
        self._size, self._news = opening.size, [opening.news]
        self._wants = opening.request.wants
        self._unanswered: list[str] = []

    @property
    def room(self) -> int:
        return self._model.window - self._size.likely

    def add(self, *turns: UserTurn | ToolResult) -> None:
        for turn in turns:
            if isinstance(turn, UserTurn):
                self._require_results()
                self._news.append(f"[user]\n{turn.text}")
            elif turn.call_id in self._unanswered:
                self._unanswered.remove(turn.call_id)
                self._news.append(f"[tool]\n{turn.text}")
            else:
                raise ValueError(f"No call with the id {turn.call_id} awaits a result.")
            self._size += Size.of(turn.text)
            self._keep(turn)

    async def reply(self, step: str) -> ModelTurn:
        self._require_results()
        if not self._news:
            raise ValueError("The model had the last word. Add a turn first.")
        request = replace(self._opening.request, step=step, wants=self._wants)
        news, tools = "\n\n".join(self._news), self._opening.tools
        prompt = Prompt(request, self._size, news, tools, self._messages, self._spoken_by)
        try:
            call = await self._model.gateway.take_turn(self._model, prompt)
        except NoUsableReply as error:
            raise WindowFull(str(error)) from None
        self._size = self._size_after(call)
        turn = ModelTurn(
            text=strip_reasoning(call.reply or ""),
            calls=call.calls,
            cut_off=call.truncated,
            model=call.model,
            tokens=self._size.likely,
            opaque=call.opaque,
        )
        if turn.cut_off:
            self._wants = max(self._wants, 2 * call.allowance)
        self._keep(turn)
        self._spoken_by, self._news = call.model, []
        self._unanswered = [one.id for one in turn.calls]
        return turn

    def _keep(self, turn: UserTurn | ModelTurn | ToolResult) -> None:
        self.turns.append(turn)
        self._messages.append(message_of(turn))

    def _size_after(self, call: CallSettled) -> Size:
        functions = [one["function"] for one in call.opaque.get("tool_calls", ())]
        said = Size.of(call.reply or "", *(one["name"] + one["arguments"] for one in functions))
        said = sum([_CALL_MARKERS] * len(functions), said)
        if call.estimated:
            return self._size + said + Size(0, call.allowance if self._thought(call) else 0)
        # Thinking comes back at the size it had. The rest may be split into tokens another way.
        return Size(call.tokens, call.tokens + said.most)

    @staticmethod
    def _thought(call: CallSettled) -> bool:
        return bool(call.opaque.keys() - {"content", "tool_calls"})

    def _require_results(self) -> None:
        if self._unanswered:
            raise ValueError(f"The call {self._unanswered[0]} has no result yet.")
