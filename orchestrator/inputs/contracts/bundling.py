"""Makes one document of a contract and the files that it refers to.

Every reference then leads to a named part of that document, so no library has cause to fetch.
"""

import posixpath
import re
import warnings
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote

from greensand.orchestrator.inputs.contracts.loading import refusal
from greensand.orchestrator.runtime.errors import InvalidInput

METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace")
_SHARED = (
    *("schemas", "responses", "parameters", "requestBodies", "headers"),
    *("examples", "links", "securitySchemes"),
)
# What each key holds. A star means a mapping of names to such things. The rest is mere data.
_IN_API = {
    **dict.fromkeys(("paths", "webhooks", "pathItems", "content", "encoding"), "*other"),
    **dict.fromkeys((*METHODS, "info", "tags", "description"), "other"),
    **{key: f"*{key}" for key in _SHARED},
    **{"components": "other", "callbacks": "**other"},
    **{"schema": "schemas", "requestBody": "requestBodies"},
}
_IN_SCHEMA = {
    **dict.fromkeys(("allOf", "anyOf", "oneOf", "not", "if", "then", "else"), "schemas"),
    **dict.fromkeys(("items", "prefixItems", "additionalItems", "unevaluatedItems"), "schemas"),
    **dict.fromkeys(("contains", "contentSchema", "propertyNames", "extends"), "schemas"),
    **dict.fromkeys(("additionalProperties", "unevaluatedProperties"), "schemas"),
    **dict.fromkeys(("properties", "patternProperties", "$defs", "definitions"), "*schemas"),
    **dict.fromkeys(("dependentSchemas", "dependencies"), "*schemas"),
}
_NAMES_OF_A_PLACE = ("$id", "$anchor", "$dynamicAnchor", "$schema", "id")
_Place = tuple[str, ...]  # A file, and the keys that lead into it.


class Bundler:
    def __init__(self, path: str, read: Callable[[str], Any], *, is_api: bool) -> None:
        """`read` gives a file's values, and raises KeyError if there is none."""
        self._path, self._read, self._is_api = path, read, is_api
        self.files = {path}
        self._names: dict[_Place, str] = {} if is_api else {(path,): "#"}
        self._waiting: list[tuple[str, str, _Place]] = []

    def bundle(self) -> dict[str, Any]:
        root = dict(self._read(self._path))
        homes = ("components",) if self._is_api else ("$defs", "definitions")
        for home in (home for home in homes if root.pop(home, None) is not None):
            place: _Place = (self._path, home)
            kinds = self._entries(place) if self._is_api else {"schemas": place}
            for kind in (kind for kind in kinds if kind in _SHARED):
                for name, entry in self._entries(kinds[kind]).items():
                    self._name(self._followed(entry), kind, name)
        document: dict[str, Any] = self._walk(
            root, (self._path,), "other" if self._is_api else "schemas"
        )
        while self._waiting:
            kind, name, place = self._waiting.pop(0)
            if self._is_api:
                shared = document.setdefault("components", {}).setdefault(kind, {})
            else:
                shared = document.setdefault("$defs", {})
            shared[name] = self._walk(self._at(place), place, kind)
        return document

    def _entries(self, place: _Place) -> dict[str, _Place]:
        place = self._followed(place)
        if not isinstance(node := self._at(place) or {}, dict):
            raise _refused(place, "this must be a mapping of names")
        return {name: (*place, name) for name in node}

    def _followed(self, place: _Place) -> _Place:
        """Where an entry that is only a reference to another file leads."""
        node = self._at(place)
        is_link = isinstance(node, dict) and node.keys() == {"$ref"}
        target = self._target(node["$ref"], place) if is_link else place
        return place if target[0] == place[0] or target in self._names else target

    def _walk(self, node: Any, place: _Place, kind: str) -> Any:
        if isinstance(node, list):
            inner = kind.removeprefix("*")
            return [self._walk(it, (*place, str(n)), inner) for n, it in enumerate(node)]
        if not isinstance(node, dict):
            return node
        if isinstance(ref := node.get("$ref"), str):
            target, rest = self._target(ref, place), {k: v for k, v in node.items() if k != "$ref"}
            # A reference stays one, unless what stands beside it changes its target.
            if kind == "schemas" or (kind in _SHARED and rest.keys() <= {"summary", "description"}):
                self._require_an_end(target)
                return {**self._walk(rest, place, kind), "$ref": self._name(target, kind)}
            if not isinstance(inlined := self._walk(self._at(target), target, kind), dict):
                return inlined
            return inlined | self._walk(rest, place, kind)
        if kind.startswith("*"):
            return {key: self._walk(it, (*place, key), kind[1:]) for key, it in node.items()}
        holds = _IN_SCHEMA if kind == "schemas" else _IN_API if kind != "links" else {}
        walked = {
            key: self._walk(it, (*place, key), holds[key]) if key in holds else it
            for key, it in node.items()
        }
        if "$ref" in node:
            raise _refused(place, "a $ref must be text. In YAML, put it in quotes")
        return self._schema(walked, place) if kind == "schemas" else walked

    def _schema(self, schema: dict[str, Any], place: _Place) -> dict[str, Any]:
        if dynamic := schema.keys() & {"$dynamicRef", "$recursiveRef"}:
            raise _refused(place, f"{dynamic.pop()} is not supported. Use $ref")
        if not _compiles(schema.get("pattern", "")):
            schema["x-pattern"] = schema.pop("pattern")  # Roles see it, and it is not checked.
        patterns = schema.get("patternProperties")
        if isinstance(patterns, dict) and not all(map(_compiles, patterns)):
            raise _refused(place, "patternProperties must be in a syntax that Python's `re` has")
        match schema.get("discriminator"):
            case {"mapping": dict(mapping)}:
                refs = {
                    value: self._name(self._target(self._as_ref(str(ref)), place), "schemas")
                    for value, ref in mapping.items()
                }
                schema["discriminator"] = {**schema["discriminator"], "mapping": refs}
        return {key: it for key, it in schema.items() if key not in _NAMES_OF_A_PLACE}

    def _as_ref(self, name: str) -> str:
        is_ref = re.search(r"(?i)[#/]|\.(?:json|ya?ml)$", name)
        return name if is_ref else f"#/components/schemas/{name}"

    def _require_an_end(self, place: _Place) -> None:
        passed = set()
        while isinstance(node := self._at(place), dict) and isinstance(node.get("$ref"), str):
            if place in passed:
                raise _refused(place, "its $ref leads back to itself")
            passed.add(place)
            place = self._target(node["$ref"], place)

    def _name(self, place: _Place, kind: str, name: str = "") -> str:
        """The reference to it in the bundle."""
        if place not in self._names:
            last = place[-1] if place[1:] else posixpath.basename(place[0]).partition(".")[0]
            name = name or re.sub(r"[^\w.-]+", "_", last, flags=re.ASCII)
            home = f"#/components/{kind}/" if self._is_api else "#/$defs/"
            while home + _escaped(name) in self._names.values():
                name += "_"
            self._names[place] = home + _escaped(name)
            self._waiting.append((kind, name, place))
        return self._names[place]

    def _target(self, ref: str, place: _Place) -> _Place:
        address, fragment = address_of(ref, self._read(place[0])), ref.partition("#")[2]
        if is_remote(address):
            cause = f"$ref {ref} is not in the spec's folder, and nothing is fetched"
            raise _refused(place, f"{cause}. Save a copy there, and refer to that")
        file = posixpath.join(posixpath.dirname(place[0]), address)
        file = posixpath.normpath(file) if address else place[0]
        try:
            root = self._read(file)
        except KeyError:
            raise _refused(
                place, f"$ref {ref} is no YAML or JSON file in the spec's folder"
            ) from None
        self.files.add(file)
        keys = [k.replace("~1", "/").replace("~0", "~") for k in unquote(fragment).split("/")]
        try:
            target = (file, *(_anchored(root, fragment)[0] if keys[0] else keys[1:]))
            self._at(target)
        except (LookupError, TypeError, ValueError):
            raise _refused(place, f"$ref {ref} leads to nothing") from None
        return target

    def _at(self, place: _Place) -> Any:
        node = self._read(place[0])
        for key in place[1:]:
            node = node[int(key) if isinstance(node, list) else key]
        return node


def address_of(ref: str, root: Any) -> str:
    """Files that stand together at the address in an `$id` stand together in the folder."""
    address = ref.partition("#")[0]
    if isinstance(root, dict) and isinstance(own := root.get("$id", root.get("id")), str):
        home = posixpath.dirname(own) + "/"
        address = "" if address == own.rstrip("#") else address.removeprefix(home)
    return unquote(address)


def is_remote(address: str) -> bool:
    return bool(re.match(r"[a-zA-Z][\w+.-]*:|/", address))


def _anchored(node: Any, name: str) -> list[_Place]:
    if not isinstance(node, dict | list):
        return []
    if isinstance(node, dict) and (node.get("$anchor") == name or node.get("$id") == f"#{name}"):
        return [()]
    inner = node.items() if isinstance(node, dict) else enumerate(node)
    return [(str(key), *keys) for key, it in inner for keys in _anchored(it, name)]


def _compiles(pattern: object) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            return not isinstance(pattern, str) or bool(re.compile(pattern))
    except (re.error, OverflowError):
        return False


def _escaped(name: str) -> str:
    return name.replace("~", "~0").replace("/", "~1").replace("%", "%25")


def _refused(place: _Place, cause: str) -> InvalidInput:
    return refusal(place[0], " > ".join(place[1:]), cause)
