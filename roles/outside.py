"""Tools that the user gives a role. They run outside the sandbox."""

from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from typing import Protocol

from greensand.roles.ports import Tool, ToolCall, ToolResult


class OutsideSession(Protocol):
    @property
    def tools(self) -> Sequence[Tool]:
        """The same on resume and in a replay."""

    async def call(self, call: ToolCall) -> ToolResult:
        """A call that fails is a result too."""


class OutsideTools(Protocol):
    def session(self) -> AbstractAsyncContextManager[OutsideSession]:
        """For one step. What it starts ends with it."""
