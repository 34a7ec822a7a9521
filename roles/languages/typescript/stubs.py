"""Builds a project that has the design's names and does nothing, for new tests to fail on."""

import json
from collections.abc import Mapping

from greensand.images.node.layout import is_typescript
from greensand.roles.documents.plan import Design, Module
from greensand.roles.languages.typescript.interfaces import Declared, declared, missing
from greensand.roles.languages.typescript.outlines import outline_of
from greensand.roles.languages.typescript.paths import is_code
from greensand.roles.languages.typescript.syntax import parses

ERROR = "NotBuilt"
# It is no Error, so that `toThrow(Error)` fails on a stub.
_STUB = f'{{ name: "{ERROR}", message: "{ERROR}" }}'
# A command that is not built must not look like one that refused bad input.
_AS_COMMAND = (
    'if (typeof process === "object" && process.argv[1]?.endsWith({})) process.exit(70);\n'
)


def stubs(design: Design, existing: Mapping[str, str]) -> dict[str, str]:
    """The files that give the existing project the design's new names."""
    files = {}
    for module in design.modules:
        old = existing.get(module.path)
        if old is None:
            ending = _AS_COMMAND.format(json.dumps(f"/{module.path}")) * is_code(module.path)
            files[module.path] = _added(module, "", _STUB) + ending
        elif added := _added(module, old, _STUB):
            files[module.path] = f"{old}\n{added}"
    return files


def stand_ins(design: Design, source: Mapping[str, str]) -> dict[str, str]:
    """So that a name which is absent fails the tests that use it, and not their whole file."""
    files = {}
    for module in design.modules:
        old = source.get(module.path, "")
        error = '{ name: "NotImplemented", message: "It does not exist" }'
        if added := _added(module, old, error):
            files[module.path] = f"{old}\n{added}"
    return files


def _added(module: Module, old: str, error: str) -> str:
    if not (module.interfaces and is_code(module.path) and parses(old)):
        return ""
    absent, fail = missing(module, old), f"{{ throw {error}; }}"
    wanted = {it.part.name: it for it in map(declared, module.interfaces) if it.part.name in absent}
    return "".join(
        f"{_hollow(each, fail, is_typescript(module.path))}\n" for each in wanted.values()
    )


def _hollow(wanted: Declared, fail: str, typed: bool) -> str:
    """Its types fit any use, since some runners refuse a file of tests that has a type error."""
    part, name = wanted.part, wanted.part.name
    anything = f"new Proxy(function () {fail}, {{ get() {fail} }})" + " as any" * typed
    given = "..._: any[]" * typed
    if name == "default":
        return f"export default {anything};"
    if part.kind == "type":
        return f"export type {name} = any;"
    if part.kind == "function":
        code = f"function {name}({given}){': any' * typed} {fail}"
    elif part.kind == "class" and (part.base or name).endswith(("Error", "Exception")):
        code = f"class {name} extends Error {{}}"
    elif part.kind == "class":
        statics = (f"static {m.name} = {anything};" for m in wanted.members if m.static)
        members = ["[member: string]: any;" * typed, f"constructor({given}) {fail}", *statics]
        code = f"class {name} {{ {' '.join(members)} }}"
    else:
        stands_alone = part.value and parses(part.value) and not outline_of(part.value).free
        code = f"const {name} = {part.value if stands_alone else anything};"
    return f"{code}\nexport default {name};" if part.default else f"export {code}"
