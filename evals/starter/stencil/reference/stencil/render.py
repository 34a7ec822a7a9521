import html
import re

from stencil.errors import TemplateError
from stencil.lookup import lookup


def render(template, context):
    nodes, _ = _parse(iter(re.split(r"({{.*?}}|{%.*?%})", template)), {None})
    return "".join(_emit(nodes, context))


def _parse(pieces, closers):
    nodes, closer = [], None
    for piece in pieces:
        if not re.fullmatch("{%.*%}", piece):
            nodes.append(piece)
            continue
        match piece[2:-2].split():
            case ["if", path]:
                body, end = _parse(pieces, {"else", "end"})
                other = _parse(pieces, {"end"})[0] if end == "else" else []
                nodes.append(("if", path, body, other))
            case ["for", name, "in", path]:
                nodes.append(("for", path, _parse(pieces, {"end"})[0], name))
            case _:
                closer = piece[2:-2].strip()
                break
    if closer not in closers:
        raise TemplateError(f"unexpected {closer or 'end of the template'}")
    return nodes, closer


def _emit(nodes, context):
    for node in nodes:
        match node:
            case ("if", path, body, other):
                yield from _emit(body if lookup(context, path) else other, context)
            case ("for", path, body, name):
                for item in lookup(context, path):
                    yield from _emit(body, {**context, name: item})
            case _ if re.fullmatch("{{.*}}", node):
                path, _, raw = node[2:-2].partition("|")
                text = str(lookup(context, path.strip()))
                yield text if raw.strip() == "raw" else html.escape(text)
            case _:
                yield node
