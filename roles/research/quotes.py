"""Whether words stand in a passage. Case, spacing and punctuation may differ; no word may."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
"""Scripts that put no space between words."""
_LETTER = rf"(?:[^\W\d_{UNSPACED}]|[\u0300-\u036f\u0900-\u0963\u00ad])"
_WORD = re.compile(
    r"(?:(?<![\w%)-])[-−–])?\.?(?<!\w\.)\d+(?:[.,]\d+)*|\d+(?:[.,]\d+)*"
    rf"|{_LETTER}+(?:(?:['’]|[-‐‑]\s*){_LETTER}+)*|[{UNSPACED}%$€£¥<≤≥≠]|>(?= ?\d)"
)
_SAME = str.maketrans("’−–", "'--", "\u00ad")
_QUOTED = re.compile(r'["“„«]([^"“”„«»]+)["”“»]|(?<!\w)[‘\']((?:[^‘’\']|\b[’\']\b)+)[’\'](?!\w)')
_NOT = {"not", "no", "never"}
_NEGATIVE = re.compile(
    r"\b(no|not|never|cannot|none|nor|neither|nothing|nobody|without|fail\w*|lack\w*)\b|n['’]t\b",
    re.IGNORECASE,
)


def _plain(word: str) -> str:
    word = unicodedata.normalize("NFKC", word).casefold().translate(_SAME)
    return re.sub(r"(?<=.)[-‐]\s*", "", word)  # A line may end at any hyphen.


def _words(text: str) -> list[str]:
    return [_plain(word) for word in _WORD.findall(text)]


def find_quote(quote: str, passage: str) -> tuple[int, int] | None:
    """Where in the passage it starts and ends."""
    wanted, found = _words(quote), list(_WORD.finditer(passage))
    words = [_plain(word[0]) for word in found]
    for start in range(len(words)) if wanted else ():
        if words[start : start + len(wanted)] == wanted:
            return found[start].start(), found[start + len(wanted) - 1].end()
    return None


def quoted_in(text: str) -> list[str]:
    """What stands between quotation marks."""
    return [found[1] or found[2] for found in _QUOTED.finditer(text) if _words(found[0])]


def dropped_negation(claim: str, passages: Sequence[str]) -> str:
    """The passage's words, where an English claim copies them but for a "not". Else empty."""
    if _NEGATIVE.search(claim):
        return ""
    said = {stems for stems, _ in _triples(claim)}
    theirs = [triple for passage in passages for triple in _triples(passage)]
    said -= {stems for stems, negated in theirs if not negated}
    return next((negated for stems, negated in theirs if stems in said), "")


def _triples(text: str) -> Iterator[tuple[tuple[str, ...], str]]:
    """Each three words in a row, less any "not". If one is before the third, the words with it."""
    text = re.sub(r"(?i)\bcan(?:not|['’]t)\b", "can not", text)
    text = re.sub(r"(?i)n['’]t\b", " not", re.sub(r"(?i)\bwon['’]t\b", "will not", text))
    for sentence in re.split(r"[.!?;]\s", re.sub(r"(?i)\bnot (?=only|just)", "", text)):
        words = ["", *_words(sentence)]
        kept = [n for n, word in enumerate(words) if word not in {*_NOT, "do", "does", "did"}]
        for places in zip(kept, kept[1:], kept[2:], strict=False):
            stems = tuple(re.sub(r"(?<=...)(e?s|e?d|e)$", "", words[n]) for n in places)
            is_negated = _NOT.intersection(words[places[1] : places[2]])
            yield stems, " ".join(words[places[0] : places[2] + 1]).strip() if is_negated else ""
