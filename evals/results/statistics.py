"""Estimates and their 95% intervals. The task is the unit: its samples are not independent."""

from collections.abc import Sequence
from math import comb, fsum, sqrt

from greensand.roles.message import Record

_Z = 1.959963984540054


class Statistic(Record):
    value: float
    low: float
    high: float


def pass_at_k(samples: int, passed: int, k: int) -> float:
    """The chance that k of a task's samples, drawn without replacement, hold one that passed."""
    return 1 - comb(samples - passed, k) / comb(samples, k)


def rate(scores: Sequence[float]) -> Statistic:
    """The mean of scores from 0 to 1, with Wilson's interval.

    No scores vary more than all-or-nothing ones, so for fractions the interval errs on the
    wide side.
    """
    n = len(scores)
    mean = fsum(scores) / n
    shrink = 1 + _Z**2 / n
    centre = (mean + _Z**2 / (2 * n)) / shrink
    half = _Z * sqrt(mean * (1 - mean) / n + (_Z / (2 * n)) ** 2) / shrink
    return Statistic(
        value=mean, low=min(mean, max(0, centre - half)), high=max(mean, min(1, centre + half))
    )


def paired_difference(differences: Sequence[float]) -> Statistic:
    """The mean of differences from -1 to 1, with Bonett and Price's interval.

    It adds one win and one loss, which keeps the interval honest when few tasks differ.
    """
    mean = fsum(differences) / len(differences)
    padded = [*differences, 1, -1]
    n = len(padded)
    centre = fsum(padded) / n
    half = _Z * sqrt(fsum((value - centre) ** 2 for value in padded)) / n
    return Statistic(value=mean, low=max(-1, centre - half), high=min(1, centre + half))


def shows_difference(difference: Statistic, p_value: float) -> bool:
    """Both must agree, since the interval is only approximate for a handful of flips."""
    return p_value < 0.05 and not difference.low <= 0 <= difference.high


def sign_test(wins: int, losses: int) -> float:
    """The two-sided p-value. With one sample a task, this is McNemar's exact test."""
    n = wins + losses
    return min(1.0, 2 * sum(comb(n, k) for k in range(min(wins, losses) + 1)) / (1 << n))
