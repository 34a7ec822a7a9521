"""Finds the links in a spec's Markdown, and tells which of them mean a file of the spec."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote

from markdown_it import MarkdownIt

_MARKDOWN = MarkdownIt("commonmark").disable(["inline"])
_INLINE_CODE = re.compile(
    r"(?<!`)(`+)(?!`)(?:(?!\n\n).){1,2000}?(?<!`)\1(?!`)|<!--.*?(?:-->|\Z)"
    r"|(?-s:^[ \t>*-]*>>> .*(?:\n.+)*)",
    re.DOTALL | re.MULTILINE,
)
_TITLE = r"""(?:\s+(?:"[^"\n]*"|'[^'\n]*'))?"""
_LINK = re.compile(
    rf"""(?<!\\)\]\(\s*(?:<([^<>\n]+)>|((?:[^()\n"]|\([^()\n]*\)){{1,2000}}?)){_TITLE}\s*\)"""
    rf"|^[ ]{{0,3}}\[(?!\^)[^\]\n]+\]:[ ]*(?:<([^<>\n]+)>|(\S+)){_TITLE}$"
    r"""|<(?:img|a)\b[^<>]*?\s(?:src|href)=(?:"([^"\n]+)"|'([^'\n]+)')"""
    r"|#\[\[file:([^\]\n]+)\]\]",  # Kiro's
    re.MULTILINE | re.IGNORECASE,
)
_WEB = re.compile(r"(?:https?:|ftp:)?//|www\.", re.IGNORECASE)
_SCHEME = re.compile(r"(?!file:)[a-z][a-z\d+.-]+:", re.IGNORECASE)
_TREE_LINE = re.compile(r"^[\s│|`+\\]*(?:[├└]─*|(?<=[|`+\\])--+)\s*(\S+)", re.MULTILINE)


class Reference(NamedTuple):
    start: int
    end: int
    target: str
    """As it is written."""

    @property
    def is_web(self) -> bool:
        return bool(_WEB.match(self.target))

    @property
    def path(self) -> str:
        """Empty for an anchor, an address of any scheme, and a pattern such as `{id}.json`."""
        path = re.split(r"[#?]", self.target)[0].strip()
        if self.is_web or _SCHEME.match(path) or re.search(r"[{}<>*$]|\.\.\.", path):
            return ""
        path = re.sub(r"\\(?=[ _()])|^file:(?://)?", "", path)
        return unquote(path).replace("\\", "/").replace("\0", "")


def references_in(text: str) -> Iterator[Reference]:
    """Those in code, in examples and in comments are no links."""
    for match in _LINK.finditer(_without_code(text)):
        start, end = match.span(match.lastindex or 0)
        yield Reference(start, end, text[start:end])


def in_layout(text: str) -> set[str]:
    """The names of the files that the spec draws in a tree."""
    return {PurePosixPath(name).name for name in _TREE_LINE.findall(text)}


def _without_code(text: str) -> str:
    lines = text.split("\n")
    for token in _MARKDOWN.parse(text):
        if token.type in ("fence", "code_block") and token.map:
            for number in range(token.map[0], min(token.map[1], len(lines))):
                lines[number] = " " * len(lines[number])
    return _INLINE_CODE.sub(lambda found: re.sub(r".", "*", found[0]), "\n".join(lines))
