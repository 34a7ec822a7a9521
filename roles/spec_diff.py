"""How two versions of a spec differ, unit by unit. Wrapping and padding are no difference."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import NamedTuple

from greensand.roles.markdown import clip
from greensand.roles.spec_sections import without
from greensand.roles.spec_units import Unit, units_of

# A file's name and a list's numbers say nothing of what is built.
_SAYS_NOTHING = re.compile(r"^# File .*|^\s*\d+[.)]\s*$", re.MULTILINE)
_CITED = 1500  # characters of one unit that a prompt repeats


class Stretch(NamedTuple):
    """A unit, or the headings that stand between two."""

    key: str
    unit: Unit | None = None

    @property
    def text(self) -> str:
        return clip(self.unit.text, _CITED) if self.unit else f"(heading) {self.key}"


@dataclass(frozen=True)
class SpecDiff:
    kept: dict[int, int]
    """The new number of each unit that stays."""
    edits: tuple[tuple[list[Stretch], list[Stretch]], ...]
    """For each place that differs, what left and what came."""

    @classmethod
    def between(cls, old: str, new: str) -> "SpecDiff":
        before, after = list(_pieces(old)), list(_pieces(new))
        a_keys, b_keys = ([piece.key for piece in side] for side in (before, after))
        kept, edits = dict[int, int](), []
        for kind, a1, a2, b1, b2 in SequenceMatcher(
            None, a_keys, b_keys, autojunk=False
        ).get_opcodes():
            if kind == "equal":
                pairs = zip(before[a1:a2], after[b1:b2], strict=True)
                kept |= {a.unit.id: b.unit.id for a, b in pairs if a.unit and b.unit}
            else:
                edits.append((before[a1:a2], after[b1:b2]))
        return cls(kept, tuple(edits))

    @property
    def added(self) -> set[int]:
        return {piece.unit.id for _, came in self.edits for piece in came if piece.unit}


def _pieces(spec: str) -> Iterator[Stretch]:
    spec, done = without(spec, "background"), 0  # A task that is ticked off changes nothing.
    for unit in units_of(spec):
        yield from _headings(spec[done : unit.start])
        yield Stretch(_key(spec, unit), unit)
        done = unit.start + len(unit.text)
    yield from _headings(spec[done:])


def _headings(between: str) -> Iterator[Stretch]:
    for line in _SAYS_NOTHING.sub("", between).split("\n"):
        if re.search(r"\w", line):
            yield Stretch(_unwrapped(line.strip("# ")))


def _key(spec: str, unit: Unit) -> str:
    """In code and in an example's output, spaces and line ends count."""
    if unit.is_block or unit.text.startswith(">>>"):
        indent = unit.start - spec.rfind("\n", 0, unit.start) - 1
        return textwrap.dedent(" " * indent + unit.text)
    return _unwrapped(unit.text)


def _unwrapped(text: str) -> str:
    pieces = re.split(r"(`[^`]*`)", re.sub(r"(^> ?| *\n[\s>]*)", " ", text))
    pieces[::2] = [re.sub(r" ?\| ?", "|", re.sub(r"\s+", " ", piece)) for piece in pieces[::2]]
    return "".join(pieces).strip()


def share_kept(old: str, new: str) -> float:
    """How much of the old text's wording the new one has, from 0 to 1."""

    def phrases(text: str) -> set[tuple[str, ...]]:
        words = re.findall(r"\w+", text.casefold())
        return {tuple(words[n : n + 3]) for n in range(max(1, len(words) - 2))}

    return len(phrases(old) & phrases(new)) / len(phrases(old))
