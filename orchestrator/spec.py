"""Reads a spec, and finds the `>>>` examples in it."""

import ast
import re
import unicodedata
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from greensand.orchestrator.errors import InvalidInput
from greensand.orchestrator.redaction import redact
from greensand.orchestrator.text_files import MAX_BYTES, plain_typography, read_text, unix_lines
from greensand.roles.documents import Example, Spec

_FRONT_MATTER = re.compile(
    r"\A(---|\+\+\+) *\n(?=[\w-]+ *[:=])"
    r"(?:(?:[\w-]+ *[:=].*|[ \t#\[-].*|)\n)*?(?:\1|\.\.\.) *(?:\n|\Z)"
)
_PROMPT = re.compile(r"( *(?:> +)*(?:[-*+•] +|\d+[.)] +)?)>>>(?!>)( ?)(.*)")
_INLINE = re.compile(r"( *(?:[-*+•] +|\d+[.)] +)?)`(>>> [^`]+)` *")
_FENCE = re.compile(r"(?:```|~~~)")
_NEXT_ITEM = re.compile(r"(?:[-*+•]|\d+[.)]|#+) ")


@dataclass
class _Found:
    line: int
    group: int
    source: list[str]
    want: list[str] = field(default_factory=list)


def read_spec(source: str | Path) -> Spec:
    """The spec in a file, or on stdin for `-`."""
    return parse_spec(read_text(source, "spec"))


def parse_spec(text: str) -> Spec:
    if len(text) > MAX_BYTES:
        raise InvalidInput("The spec is too large (over 1 MB). Shorten it, or split it up.")
    text = redact(text.encode(errors="replace").decode())
    text = plain_typography(unicodedata.normalize("NFC", unix_lines(text)))
    text = "\n".join(line.rstrip() for line in text.split("\n")).strip("\n") + "\n"
    text = _FRONT_MATTER.sub("", text).lstrip("\n")
    if not re.search(r"\w", text):
        raise InvalidInput("The spec is empty. Describe what to build, in a sentence or more.")

    examples, skipped = [], []
    for found in _find_examples(text.expandtabs(4).split("\n")):
        try:
            examples.append(_example(found))
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            reason = error.msg if isinstance(error, SyntaxError) else str(error)
            skipped.append(f"line {found.line}: `{found.source[0][:80]}` is not Python: {reason}")
    return Spec(text=text, examples=tuple(examples), skipped=tuple(skipped))


def _find_examples(lines: list[str]) -> Iterator[_Found]:
    found: _Found | None = None
    group, margin = -1, 0
    after_prose, fenced = True, False
    quotes = ""  # Those of the docstring that we are in.
    for number, line in enumerate(lines, start=1):
        inline = _INLINE.fullmatch(line)
        prompt = _PROMPT.fullmatch(inline[1] + inline[2] if inline else line)
        if found and (prompt or _ends_output(line, margin, fenced, quotes)):
            yield found
            found = None
        closes = bool(quotes) and line.endswith(quotes) and line.count(quotes) % 2 == 1
        if closes:
            line = line.removesuffix(quotes).rstrip()

        if prompt and prompt[3].strip():
            group += after_prose
            after_prose, margin = False, len(prompt[1])
            source = prompt[3].removesuffix(quotes) if closes else prompt[3]
            found = _Found(number, group, [source.strip()])
        elif found:
            _extend(found, line[margin:] if not line[:margin].strip(" >") else line.lstrip())
        elif _FENCE.match(line.lstrip(" >")):
            fenced, quotes = not fenced, ""
        elif line.strip(" >"):
            after_prose = after_prose or not (fenced and line.lstrip().startswith("#"))
            if not closes:
                quotes = next((q for q in ('"""', "'''") if line.count(q) % 2), "") or quotes
        if closes:
            quotes, after_prose = "", True
            if found:
                yield found
                found = None
    if found:
        yield found


def _ends_output(line: str, margin: int, fenced: bool, quotes: str) -> bool:
    text = line.lstrip(" >")
    if not text or _FENCE.match(text) or text in ('"""', "'''", "</pre>", "</code></pre>"):
        return True
    outdented = len(line) - len(text) < margin
    return outdented and (not (fenced or quotes) or bool(_NEXT_ITEM.match(text)))


def _extend(found: _Found, line: str) -> None:
    # Word processors turn the three dots into one character.
    continuation = re.fullmatch(r"(?:\.\.\.|…)(?: (.*))?", line)
    if continuation and not found.want and (continuation[1] or len(found.source) > 1):
        found.source.append(continuation[1] or "")
    else:
        found.want.append(line)


def _example(found: _Found) -> Example:
    source, want = "\n".join(found.source).rstrip(), "\n".join(found.want)
    with warnings.catch_warnings(action="ignore"):
        statements = ast.parse(source).body
    if not statements:
        raise ValueError("it holds no statement")
    last = statements[-1]
    if not want and isinstance(last, ast.Expr) and _is_comparison(last.value):
        want = "True"
    return Example(line=found.line, source=source, want=want, group=found.group)


def _is_comparison(node: ast.expr) -> bool:
    if isinstance(node, ast.BoolOp):
        return all(map(_is_comparison, node.values))
    return isinstance(node, ast.Compare)
