"""Finds what a new version of a file has left out."""

import ast
from collections import defaultdict
from collections.abc import Iterator

from greensand.roles.languages import changes
from greensand.roles.languages.base import Loss
from greensand.roles.languages.python.interfaces import name_of
from greensand.roles.languages.python.syntax import Function, definitions, lines_of, parse_or_empty


def losses(old: str, new: str) -> dict[str, Loss]:
    return changes.losses(_parts(old), _parts(new))


def _parts(source: str) -> changes.Parts:
    tree = parse_or_empty(source)
    owners = {number: name for name, node in _named(tree) for number in lines_of(node)}
    parts = defaultdict(list)
    for number, line in enumerate(source.split("\n"), 1):
        if line.strip() and (name := owners.get(number, "the comments")):
            parts[name].append(line.strip())
    parts.setdefault("the comments", [])  # One that is out of date may go unasked.
    busy = {
        name
        for name, node in definitions(tree)
        if isinstance(node, Function) and not all(map(_is_filler, node.body))
    }
    return dict(parts), busy


def _named(tree: ast.Module | ast.ClassDef, prefix: str = "") -> Iterator[tuple[str, ast.stmt]]:
    """Each statement, a class's after the class. One with no name goes by its opening words."""
    for node in tree.body:
        if name := name_of(node):
            yield prefix + name, node
            if isinstance(node, ast.ClassDef):
                yield from _named(node, f"{prefix}{name}.")
        elif isinstance(node, ast.Import | ast.ImportFrom):
            yield "", node
        elif not (prefix or _is_filler(node)):
            yield ast.unparse(node).partition("\n")[0].partition("(")[0].partition(" = ")[0], node


def _is_filler(node: ast.stmt) -> bool:
    if isinstance(node, ast.Raise):
        return "NotImplemented" in ast.unparse(node)
    return isinstance(node, ast.Pass) or (
        isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    )
