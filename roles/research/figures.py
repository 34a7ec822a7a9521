"""The figures in a text, and whether one stands in a passage or is a computed value, rounded."""

import re
import unicodedata
from decimal import Decimal
from typing import NamedTuple

_ONES = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_SPELT = {
    **{w: n for n, w in enumerate(f"zero {_ONES} sixteen seventeen eighteen nineteen".split())},
    **{word: 10 * tens for tens, word in enumerate(_TENS.split(), 2)},
}
_SCALES = {"hundred": 2, "thousand": 3, "k": 3, "million": 6, "mn": 6, "billion": 9, "bn": 9}
_SCALES |= {"trillion": 12, "tn": 12}
_SCALE = "|".join(_SCALES)
_FIGURE = re.compile(
    r"(?:(?P<minus>(?<![\w%).-])[-−–][$€£¥]?)?"
    r"(?P<digits>\d{1,3}(?:[\u00a0\u202f\u2009'’]\d{3})+(?:[.,]\d+)?|\d+(?:[.,]\d+)*"
    r"|(?<![\w.])\.\d+)"
    rf"|\b(?P<spelt>(?:{_TENS.replace(' ', '|')})-(?:{'|'.join(_ONES.split()[:9])})"
    rf"|{'|'.join(_SPELT)})\b)"
    rf"(?:\s?(?P<scale>{_SCALE})\b)?|(?P<fraction>[¼-¾⅐-⅞])",
    re.IGNORECASE,
)
_ENGLISH = re.compile(r"(\d*|[1-9]\d{0,2}(,\d\d)*(,\d{3})+)(\.\d+)?")
_CONTINENTAL = re.compile(r"(\d+|\d{1,3}(\.\d{3})+)(,\d+)?")


class Numeral(NamedTuple):
    written: str
    value: Decimal | None
    """Before its scale. None for such as 3.11.2, which only the same spelling matches."""
    scale: int = 0
    """A power of ten, such as 6 for "million"."""

    def stands_in(self, passage: str) -> bool:
        """As it is, or in a unit that the passage names elsewhere, as a table's header does."""
        named = {
            _SCALES.get(word.lower()) for word in re.findall(rf"(?i)\b({_SCALE})s?\b", passage)
        }
        for other in numerals(passage, every=True):
            if self.value is None or other.value is None:
                if self.written == other.written:
                    return True
                continue
            value = self._signed_alike(other.value)
            if self.value.scaleb(self.scale) == value.scaleb(other.scale):
                return True
            if self.value == value and not other.scale and self.scale in named:
                return True
        return False

    def rounds(self, computed: float | str) -> bool:
        if isinstance(computed, str):
            return self.stands_in(computed)
        if self.value is None:
            return False
        exact = self._signed_alike(Decimal(repr(computed))).scaleb(-self.scale)
        return abs(exact - self.value) <= Decimal("0.5").scaleb(int(self.value.as_tuple().exponent))

    def _signed_alike(self, other: Decimal) -> Decimal:
        """ "Fell by 5" puts the sign of -5 in words."""
        return other if self.value is None or self.value < 0 else abs(other)


def numerals(text: str, *, every: bool = False) -> list[Numeral]:
    """Without `every`, "one" and "two" are left out: they are mostly no figures."""
    found: list[Numeral] = []
    ends: list[int] = []
    for match in _FIGURE.finditer(text):
        scale, digits = _SCALES.get((match["scale"] or "").lower(), 0), match["digits"]
        if re.fullmatch(r"[A-Za-z]\d\d?", text[max(0, match.start() - 1) : match.end()]):
            continue  # A name, such as CO2 or Q4.
        if match["spelt"]:
            value: Decimal | None = Decimal(
                sum(_SPELT.get(word, 0) for word in match["spelt"].casefold().split("-"))
            )
            if value in (1, 2) and not (scale or every):
                continue
        elif (value := _value(digits) if digits else None) and match["minus"]:
            value = -value
        between = text[ends[-1] : match.start()].strip() if ends else ""
        if scale and between in ("to", "and", "or", "-", "–") and _shares(found[-1], value):
            found[-1] = found[-1]._replace(scale=scale)  # As in "3 to 4 million".
        found.append(Numeral(match[0], value, scale))
        ends.append(match.end())
    return found


def _shares(first: Numeral, second: Decimal | None) -> bool:
    return not first.scale and (first.value or 0) < (second or 0)


def _value(digits: str) -> Decimal | None:
    digits = re.sub(r"[ '’]", "", unicodedata.normalize("NFKC", digits))
    if _ENGLISH.fullmatch(digits):
        return Decimal(digits.replace(",", ""))
    if _CONTINENTAL.fullmatch(digits):
        return Decimal(digits.replace(".", "").replace(",", "."))
    return None
