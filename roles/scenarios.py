"""Cuts Gherkin into its scenarios, in any of its languages."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from greensand.roles.markdown import fenced, page

FENCES = ("gherkin", "feature", "cucumber")
_OPENERS = ("scenario", "scenarioOutline", "feature", "rule", "background")


class GherkinPassage(NamedTuple):
    start: int
    end: int
    opener: str
    """`scenario`, `feature`, `rule` or `background`. Empty for what stands before any."""
    title: str


def passages(text: str) -> Iterator[GherkinPassage]:
    """Each begins with the tags and comments above it."""
    language = re.search(r"(?m)^\s*#\s*language\s*:\s*([\w-]+)", text)
    openers = _openers(language[1] if language else "")
    start, opener, title = 0, "", ""
    above: int | None = None
    quotes = ""
    for line in re.finditer(r"(?m)^[ \t]*(\S.*)", text):
        keyword, colon, name = line[1].partition(":")
        if line[1].startswith(quotes or ('"""', "```")):
            quotes, above = "" if quotes else line[1][:3], None
        elif not quotes and line[1][0] in "@#":
            above = line.start() if above is None else above
        elif not quotes and colon and keyword.strip() in openers:
            cut = line.start() if above is None else above
            if text[start:cut].strip():
                yield GherkinPassage(start, cut, opener, title)
            start, opener, title, above = cut, openers[keyword.strip()], name.strip(), None
        else:
            above = None
    yield GherkinPassage(start, len(text), opener, title)


def as_markdown(feature: str) -> str:
    """A block for each passage. Each can be read alone, so each says which language it is in."""
    found = list(passages(feature))
    language = re.search(r"(?m)^\s*(#\s*language\s*:\s*[\w-]+)", feature)
    blocks = []
    for passage in found:
        text = feature[passage.start : passage.end].strip("\n")
        lead = f"{language[1]}\n" if language and language[1] not in text else ""
        blocks += [f"## {passage.title}"] * (passage.opener == "feature" and bool(passage.title))
        blocks.append(fenced(lead + text, FENCES[0]))
    return page(blocks) if feature.strip() else ""


@cache
def _openers(language: str) -> dict[str, str]:
    from gherkin.dialect import DIALECTS  # Few specs need it.

    dialect: dict[str, list[str]] = dict(DIALECTS.get(language) or DIALECTS["en"])  # type: ignore[arg-type]
    return {word: kind.removesuffix("Outline") for kind in _OPENERS for word in dialect[kind]}
