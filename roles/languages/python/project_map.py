"""What a map of a project shows of Python's files."""

import ast
from functools import lru_cache

from greensand.roles.documents.plan import Interface
from greensand.roles.languages.maps import CodeMap, Definition, FileMap
from greensand.roles.languages.python.interfaces import declaration, name_of, signature_of
from greensand.roles.languages.python.paths import is_test
from greensand.roles.languages.python.syntax import definitions, is_code, lines_of, parse_or_empty


@lru_cache(maxsize=20_000)
def _read(source: str) -> FileMap:
    tree = parse_or_empty(source)
    imports, constants = [], {}
    for node in tree.body:
        if isinstance(node, ast.Import):
            imports += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module != "__future__":
            imports.append("." * node.level + (node.module or ""))
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            constants[name_of(node)] = lines_of(node)
    defined = tuple(
        Definition(name, signature_of(node), lines_of(node), isinstance(node, ast.ClassDef))
        for name, node in definitions(tree)
    )
    return FileMap(tuple(imports), defined, constants)


def _names(interface: Interface) -> list[str]:
    return [name_of(declaration(each)) for each in interface.members or (interface.signature,)]


MAP = CodeMap(is_code, is_test, _read, _names, "::")
project_map, excerpt = MAP.project_map, MAP.excerpt
