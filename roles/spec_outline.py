"""What headings say of the text under them, in the forms of spec-kit, Kiro and OpenSpec."""

import re
from dataclasses import dataclass, field

_ID = re.compile(
    r"[|\s*_\[`]*(?!UTF|SHA|P-|ISO|RFC|AES|CRC|MD-|UCS|CP-|GPT)"
    r"([A-Z]{1,8}(?:-[A-Z]{1,8})?-\d+(?:\.\d+)*[a-z]?)(?:\*\*|__|[\]`]|\s*[:|：(]|\s+[-–—])"
)
_NUMBERED = re.compile(r"(?:Requirement|Requisito|要件|需求|요구사항)\s*(\d+(?:\.\d+)*)(?!\d)")
_DOTTED = re.compile(r"\**(\d+(?:\.\d+)+)\.?\**\s")
_STORY = re.compile(r"User Story (\d+)|\D+?(\d+)\D.*[(（].*\bP\d\b")
_NAMED = re.compile(r"Requirement:\s*(.+)")
_SCENARIO = re.compile(r"Scenario:\s*(.+)")
_STEP = re.compile(r"\s*[-*+]\s+\W*(?:GIVEN|WHEN)\b", re.IGNORECASE)
_IS_SPEC_KIT = re.compile(r"\*\*(?:Feature Branch|FR-001)\*\*")
_FORM = re.compile(r"\*\*(?:Feature Branch|Created|Status|Why this priority)\*\*|<!--")
_FORM_HEADING = re.compile(
    r"\W*(?:Execution (?:Flow|Status)|Quick Guidelines|Review & Acceptance Checklist)"
)


@dataclass
class Headings:
    """Follows a file from heading to heading."""

    text: str
    _headings: dict[str, str] = field(default_factory=dict)
    """Those above this place, by their tags."""

    def __post_init__(self) -> None:
        self._has_form = bool(_IS_SPEC_KIT.search(self.text))

    def enter(self, tag: str, title: str) -> None:
        self._headings = {t: h for t, h in self._headings.items() if t < tag} | {tag: title}

    def is_boilerplate(self, start: int) -> bool:
        """Whether the block here belongs to spec-kit's template, and not to the feature."""
        return self._has_form and bool(_FORM.match(self.text, start) or self._under(_FORM_HEADING))

    @property
    def is_removal(self) -> bool:
        return any(title.startswith("REMOVED Req") for title in self._headings.values())

    def names_a_removal(self, title: str) -> bool:
        """The heading may be all that OpenSpec says of one."""
        return self.is_removal and bool(_NAMED.match(title))

    def scenario(self, title: str, body: int) -> str:
        """The name of the scenario that this heading opens, if steps follow it."""
        found = _SCENARIO.match(title)
        return found[1] if found and _STEP.match(self.text, body) else ""

    def label(self, start: int, item: str) -> tuple[str, bool]:
        """The spec's own id for the block here, and whether that is an acceptance criterion.

        `item` is its number, if it opens an item of a numbered list.
        """
        own = _ID.match(self.text, start) or self._under(_ID)
        if own:
            return own[1], False
        if numbered := self._under(_NUMBERED):
            if dotted := _DOTTED.match(self.text, start):
                return f"Requirement {dotted[1]}", True
            return f"Requirement {numbered[1]}" + f".{item}" * bool(item), bool(item)
        if story := self._under(_STORY):
            return f"US{story[1] or story[2]}" + f".{item}" * bool(item), bool(item)
        named = self._under(_NAMED)
        return ("Removed: " * self.is_removal + named[1] if named else ""), False

    def _under(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        return next(filter(None, map(pattern.match, reversed(self._headings.values()))), None)
