"""Rules for an engineer's changes that hold in every language."""

from collections.abc import Callable, Iterable, Mapping

from greensand.roles.documents.plan import Design, Module
from greensand.roles.languages.base import Loss
from greensand.roles.ports import Unusable

Parts = tuple[Mapping[str, list[str]], set[str]]
"""The lines of each part of a file but its imports, and the functions that do something."""


def require_own(
    paths: Iterable[str], may_write: Callable[[str], bool], off_limits: Callable[[str], str]
) -> None:
    refused = [
        f"{path} ({off_limits(path) or 'not one of your files'})"
        for path in paths
        if off_limits(path) or not may_write(path)
    ]
    if refused:
        raise Unusable(f"You may not change {', '.join(refused)}. Change only your source files.")


def require_names(
    files: Mapping[str, str], design: Design, missing: Callable[[Module, str], list[str]]
) -> None:
    for module in design.modules:
        written = module.path in files and module.interfaces
        if written and (absent := missing(module, files[module.path])):
            raise Unusable(f"{module.path} must define {', '.join(absent)}. Send it whole.")


def losses(old: Parts, new: Parts) -> dict[str, Loss]:
    """The parts that are gone, whose bodies were left out, or that lost over half their text."""
    (before, busy), (after, still_busy) = old, new
    found: dict[str, Loss] = {}
    for name, lines in before.items():
        if name not in after:
            found[name] = "gone"
        elif name in busy - still_busy:
            found[name] = "emptied"
        elif len(lines) > len(after[name]) + 1 and _size(lines) > 2 * _size(after[name]):
            found[name] = "shrunk"
    return found


def _size(lines: list[str]) -> int:
    return sum(map(len, lines))
