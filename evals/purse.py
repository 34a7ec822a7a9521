"""The total budget. A sample's whole ceiling is set aside before it starts, wherever it runs."""

import math
from dataclasses import dataclass

from greensand.orchestrator.settings import Settings

Key = tuple[str, int]


@dataclass(frozen=True)
class Amount:
    tokens: float = 0
    cost: float = 0

    def __add__(self, other: "Amount") -> "Amount":
        return Amount(self.tokens + other.tokens, self.cost + other.cost)


class Purse:
    def __init__(self, tokens: int | None, cost: float | None, settings: Settings) -> None:
        self._total = Amount(_limit(tokens), _limit(cost))
        self._each = Amount(settings.max_tokens, _limit(settings.max_cost))
        self._settings = settings
        self._spent: dict[Key, Amount] = {}
        self._held: dict[Key, Amount] = {}

    def settle(self, key: Key, tokens: int, cost: float | None) -> None:
        """Note all that a sample has spent so far, and free the rest of what it held."""
        self._held.pop(key, None)
        self._spent[key] = Amount(tokens, cost or 0)

    def covers(self, key: Key) -> bool:
        """Whether a sample's full budget fits beside those under way."""
        return self._room(key) == self._each

    def hold(self, key: Key) -> Settings | None:
        """Set aside the sample's budget, or all that is left. None if nothing is."""
        room = self._room(key)
        if room.tokens < 1 or room.cost < 0 or room.cost == 0 < self._each.cost:
            return None
        self._held[key] = room
        cost = None if room.cost == math.inf else room.cost
        return self._settings.model_copy(update={"max_tokens": int(room.tokens), "max_cost": cost})

    def _room(self, key: Key) -> Amount:
        # A ceiling covers what the sample spent in earlier commands too.
        others = sum((a for k, a in (self._spent | self._held).items() if k != key), Amount())
        return Amount(
            min(self._each.tokens, _less(self._total.tokens, others.tokens)),
            min(self._each.cost, _less(self._total.cost, others.cost)),
        )


def _limit(value: float | None) -> float:
    return math.inf if value is None else value


def _less(total: float, used: float) -> float:
    return total if total == math.inf else total - used
