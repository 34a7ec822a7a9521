"""Refuses a change that would lose something by accident. An edit may remove what it quotes."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher

from greensand.roles.context import Context
from greensand.roles.ports import Unusable

# A word that is set as code, or that no sentence would hold otherwise.
_AS_CODE = re.compile(r"`[^`\n]+`|[\w.]+(?=\()|\w+(?:[_.]\w+)+|\w+[A-Z]\w*|(?<=[a-z] )[A-Z]\w*")


def check_change(context: Context, path: str, old: str, new: str, whole: bool) -> None:
    """`whole` says that `new` was sent in place of the file, and not made by an edit."""
    is_code = context.language.syntax.is_code(path)
    encoding = context.originals.encodings.get(path, "utf-8")
    if encoding is None:
        raise Unusable(
            f"{path} exists, and is binary, very large or meant for secrets, so you cannot see it. "
            "Writing it would lose what it holds. Leave it alone, and say what should change in it."
        )
    if not is_code:  # In code, the character is written as an escape.
        _check_encoding(path, new, encoding)
    if not (whole and old) or (is_code and not context.language.syntax.parses(new)):
        return
    found = path in context.existing and path not in context.as_written
    theirs = found or path in context.state.source.edited
    lost = _code(context, path, old, new, theirs) if is_code else _lines(old, new)
    if (is_code or theirs) and (first := next(lost, None)):
        raise Unusable(
            f"Sent whole, {path} would lose `{first[:80]}`, or most of it. Change it by an edit "
            "that quotes the old lines, also to remove them."
        )


def _check_encoding(path: str, text: str, encoding: str) -> None:
    try:
        text.encode(encoding)
    except UnicodeEncodeError as error:
        raise Unusable(
            f"{path} is stored as {encoding}, which has no {text[error.start]!r}. Do without it."
        ) from error


def _code(context: Context, path: str, old: str, new: str, theirs: bool) -> Iterator[str]:
    """The team may drop its own helpers, but of the user's code only what the plan names."""
    losses, plan = context.language.source_rules.losses(old, new), context.state.plan
    yield from (name for name, loss in losses.items() if loss == "emptied")
    if not (theirs and losses):
        return
    modules = [module for module in plan.design.modules if module.path == path]
    named = _words(*_AS_CODE.findall(" ".join([plan.spec_text, *(m.purpose for m in modules)])))
    designed = _words(
        *(line for m in modules for i in m.interfaces for line in (i.signature, *i.members))
    )
    staying = designed | _words(
        *(r.text for r in plan.requirements.requirements if r.kind == "unchanged")
    )
    for name, loss in losses.items():
        owner, _, own_name = name.rpartition(".")
        if own_name not in (named - staying if loss == "gone" else named | designed) and (
            losses.get(owner) != "gone"
        ):
            yield name


def _words(*texts: str) -> set[str]:
    return set(re.findall(r"\w+", " ".join(texts)))


def _lines(old: str, new: str) -> Iterator[str]:
    """The first line of each passage that is gone, or cut to under half."""
    before, after = ([line for line in text.split("\n") if line.strip()] for text in (old, new))
    kept = set(after)
    for _, start, stop, new_start, new_stop in SequenceMatcher(None, before, after).get_opcodes():
        gone = [line for line in before[start:stop] if line not in kept]
        instead = after[new_start:new_stop]
        if len(gone) > len(instead) and len("".join(gone)) > 2 * len("".join(instead)):
            yield gone[0].strip()
