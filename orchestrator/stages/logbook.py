"""Keeps a role's conversations with tools in the journal."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from greensand.orchestrator.runtime.calls import CallSettled
from greensand.orchestrator.runtime.journal import Entry
from greensand.orchestrator.runtime.pool import Pool
from greensand.roles.documents.work import Exchange
from greensand.roles.participant import Participant


class JournalLogbook:
    def __init__(
        self, role: Participant, pool: Pool[Any], own: Sequence[Entry], replayed: Sequence[Entry]
    ) -> None:
        self.floor = asyncio.Lock()
        self._role, self._pool = role, pool
        self._replayed = dict(self._exchanges(replayed))
        self._is_replay = bool(replayed)
        calls = (e.message for e in own if isinstance(e.message, CallSettled))
        steps = {call.step for call in calls if call.reply is not None}
        self._answered = steps | {step.removesuffix("/on") for step in steps}
        self._known: dict[str, Exchange] = {}
        self._threads: dict[str, list[tuple[str, Exchange]]] = defaultdict(list)
        for key, exchange in self._exchanges(own):
            self._keep(key, exchange)

    def recall(self, key: str) -> Exchange | None:
        return self._known.get(key)

    def replayed(self, key: str) -> Exchange | None:
        return self._replayed.get(key)

    def is_past(self, step: str) -> bool:
        return self._is_replay or step in self._answered

    def history(self, thread: str) -> Sequence[tuple[str, Exchange]]:
        return self._threads[thread]

    def record(self, key: str, exchange: Exchange) -> None:
        self._pool.publish(self._role, key, exchange)
        self._keep(key, exchange)

    def _keep(self, key: str, exchange: Exchange) -> None:
        self._known[key] = exchange
        self._threads[exchange.thread].append((key, exchange))

    def _exchanges(self, entries: Iterable[Entry]) -> Iterable[tuple[str, Exchange]]:
        ours = (entry for entry in entries if entry.sender == self._role.name)
        return ((e.step, e.message) for e in ours if isinstance(e.message, Exchange))
