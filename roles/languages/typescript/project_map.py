"""What a map of a project shows of TypeScript's files."""

from greensand.roles.documents.plan import Interface
from greensand.roles.languages.maps import CodeMap, Definition, FileMap
from greensand.roles.languages.typescript.interfaces import declared
from greensand.roles.languages.typescript.outlines import outline_of
from greensand.roles.languages.typescript.paths import is_code, is_test


def _read(source: str) -> FileMap:
    outline = outline_of(source)
    shown, constants = [], {}
    for name, part in outline.definitions.items():
        if part.kind != "value" or part.head.startswith("export"):
            head = " ".join(part.head.split()).rstrip(" {=>")
            head = head.partition(" = ")[0] if part.kind == "value" else head
            shown.append(Definition(name, head, part.line_range, part.kind == "class"))
        else:
            constants[name] = part.line_range
    return FileMap(tuple(it.module for it in outline.imports), tuple(shown), constants)


def _names(interface: Interface) -> list[str]:
    part, members = declared(interface)
    return [each.name for each in members or (part,)]


MAP = CodeMap(is_code, is_test, _read, _names, "#")
