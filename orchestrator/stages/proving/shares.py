"""Divides a search for faults among containers, so that each finds what one would have."""

from collections.abc import Sequence
from itertools import chain

from greensand.sandbox.options import Aim


def shares(aims: Sequence[Aim], count: int) -> list[tuple[Aim, ...]]:
    """Aims that compete for a test stay together. Each share names all, to tell what fails most."""
    groups: list[list[Aim]] = []
    for aim in (aim for aim in aims if aim.free or aim.fault):
        rivals = [g for g in groups if any(set(aim.free) & set(other.free) for other in g)]
        groups = [g for g in groups if g not in rivals] + [[aim, *chain(*rivals)]]
    hands: list[set[str]] = [set() for _ in range(min(count, len(groups)))]
    for group in sorted(groups, key=len, reverse=True):
        min(hands, key=len).update(aim.id for aim in group)
    return [
        tuple(aim if aim.id in hand else Aim(id=aim.id, tests=aim.tests) for aim in aims)
        for hand in hands
    ]
