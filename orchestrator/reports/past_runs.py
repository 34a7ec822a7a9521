"""The runs that an estimate rests on. docs/benchmarks.md and examples/ are their sources."""

from collections.abc import Mapping, Sequence
from statistics import geometric_mean
from typing import NamedTuple

OVERHEAD = 1000  # characters: what any spec costs, however short


class PastRun(NamedTuple):
    name: str
    characters: int
    """Of its spec."""
    tokens: int


class RoleTokens(NamedTuple):
    prompt: int
    cached: int
    reply: int


class Experience(NamedTuple):
    runs: Sequence[PastRun]
    source: str
    roles: Mapping[str, RoleTokens]
    """How one run's tokens were shared out."""
    seconds_a_token: float

    def likely_tokens(self, characters: int) -> float:
        rate = geometric_mean(run.tokens / (run.characters + OVERHEAD) for run in self.runs)
        return rate * (characters + OVERHEAD)


_EVEN = {
    "product_manager": RoleTokens(1653, 0, 1415),
    "architect": RoleTokens(3127, 1386, 1149),
    "qa": RoleTokens(55512, 37548, 7829),
    "engineer": RoleTokens(89952, 65145, 11816),
}
_TODO = {
    "product_manager": RoleTokens(658, 0, 1250),
    "architect": RoleTokens(1792, 0, 1034),
    "qa": RoleTokens(4306, 0, 2083),
    "engineer": RoleTokens(5533, 0, 1870),
}
_BLIND = (
    "An assistant model wrote the replies, with no reasoning tokens. No hosted model is measured."
)

BUILDS = {
    "tools": Experience(
        (
            PastRun("textdrop/1", 4300, 83_480),
            PastRun("cfgpipe/1", 4678, 40_485),
            PastRun("even", 5131, 172_453),
            PastRun("meshctl/1", 5925, 50_514),
            PastRun("six", 45_000, 588_762),
        ),
        f"5 builds in `tools`, of specs of 4 to 45 KB. {_BLIND}",
        _EVEN,
        2106 / 172_453,
    ),
    "text": Experience(
        (PastRun("todo", 822, 22_753),),
        f"A single build in `text`, of a spec of 1 KB. {_BLIND}",
        _TODO,
        454 / 22_753,
    ),
    "small": Experience(
        (
            PastRun("demo", 337, 3552),
            PastRun("words", 308, 6008),
            PastRun("lists", 317, 5543),
            PastRun("humaneval", 467, 404_256 // 41),
        ),
        "71 builds in `small` by SmolLM2-1.7B, of specs of one or two functions.",
        _TODO,
        120 / 3552,
    ),
}
VERIFYING = Experience(
    (PastRun("starter", 1281, 205_937 // 10),),
    f"10 runs of `verify`, on specs of 1 to 2 KB and small projects. {_BLIND}",
    {role: tokens for role, tokens in _TODO.items() if role != "engineer"},
    BUILDS["text"].seconds_a_token,
)
