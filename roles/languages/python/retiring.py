"""Takes tests out of a suite, with the helpers and imports that only they used."""

import ast
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from copy import copy

from greensand.roles.languages.python.paths import is_collected, module_name
from greensand.roles.languages.python.syntax import (
    Definition,
    bound_names,
    first_line,
    lines_of,
    parse_or_empty,
    text_of,
)

_APPLIES_ITSELF = re.compile(r"autouse|\bpytest_?\w+ *[(=]|__future__")


def pruned(before: Mapping[str, str], after: Mapping[str, str]) -> dict[str, str]:
    """`after`, less each top-level name that has lost its last use since `before`."""
    files = dict(after)
    was_used = {(path, name) for path in before for name, _ in _names(before, path, used=True)}
    while spare := [
        (path, name, node)
        for path in files
        for name, node in _names(files, path, used=False)
        if (path, name) in was_used
    ]:
        path, name, node = spare[0]
        files[path] = _without(files[path], node, name)
    return files


def _names(files: Mapping[str, str], path: str, *, used: bool) -> Iterator[tuple[str, ast.stmt]]:
    """The names that the file's top level binds, and that are used, or not."""
    source = files[path] if path.endswith(".py") else ""
    own = Counter(re.findall(r"\w+", source))
    stem = module_name(path).rpartition(".")[2]
    readers = (t for p, t in files.items() if p != path and (stem == "conftest" or stem in t))
    others = set() if is_collected(path) else {w for t in readers for w in re.findall(r"\w+", t)}
    for node in parse_or_empty(source).body:
        text = text_of(source, node)
        inside = Counter(re.findall(r"\w+", text))
        for name in () if _APPLIES_ITSELF.search(text) else _bound(node):
            # Another file's own import of the name is no use of this one.
            abroad = name in others and not (_is_import(node) and stem == "conftest")
            if (own[name] > inside[name] or abroad) == used:
                yield name, node


def _is_import(node: ast.stmt) -> bool:
    return isinstance(node, ast.Import | ast.ImportFrom)


def _bound(node: ast.stmt) -> Collection[str]:
    if isinstance(node, Definition):
        return () if node.name.lower().startswith("test") else (node.name,)
    names = bound_names(node) - {"*"}
    is_simple = isinstance(node, ast.Assign | ast.AnnAssign) and len(names) == 1
    return sorted(names) if is_simple or _is_import(node) else ()


def _without(source: str, node: ast.stmt, name: str) -> str:
    lines, start, rest = source.split("\n"), first_line(node) - 1, []
    if isinstance(node, ast.Import | ast.ImportFrom):
        shorter = copy(node)
        shorter.names = [a for a in node.names if (a.asname or a.name.partition(".")[0]) != name]
        rest = [ast.unparse(shorter)] if shorter.names else []
    elif isinstance(node, Definition):
        while start and lines[start - 1].strip()[:1] in ("", "#"):
            start -= 1
    return "\n".join([*lines[:start], *rest, *lines[lines_of(node).stop - 1 :]])
