"""Recognises a contract, and lists what it promises."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any
from urllib.parse import urlsplit

from greensand.orchestrator.inputs.contracts.bundling import METHODS, Bundler, address_of, is_remote
from greensand.orchestrator.inputs.contracts.loading import load, refusal
from greensand.orchestrator.inputs.text_files import decode
from greensand.orchestrator.runtime.errors import InvalidInput

ROLE = "x-greensand-role"
_ENDING = re.compile(r"(?i)(\.schema)?\.(?:json|ya?ml)$")
_DRAFT = re.compile(r"https?://json-schema\.org/")
_LOOKS_LIKE_ONE = re.compile(
    r"""(?m)(?:^|[{,]\s*)["']?(?:(?:openapi|swagger)["']?\s*:\s*["']?\d"""
    r"""|\$schema["']?\s*:\s*["']?https?:\\?/\\?/json-schema\.org)"""
)


@dataclass(frozen=True)
class Operation:
    method: str
    path: str
    fields: dict[str, Any]
    """With those that it has from its path."""
    bases: tuple[str, ...]
    """What its servers put before the path."""

    @property
    def name(self) -> str:
        return f"{self.method.upper()} {self.path}"

    @property
    def responses(self) -> dict[str, Any]:
        found = self.fields.get("responses", {})
        return {status: found[status] for status in sorted(found) if not status.startswith("x-")}

    def label(self, status: str) -> str:
        return f"{self.name} -> {status}"


@dataclass(frozen=True)
class Contract:
    path: str
    document: dict[str, Any]
    """It refers to nothing but its own parts."""
    files: frozenset[str]
    draft: str = ""
    """Of a JSON Schema that names one."""

    @property
    def is_api(self) -> bool:
        return "openapi" in self.document

    @property
    def role(self) -> str:
        return str(self.document.get(ROLE, ""))

    @property
    def name(self) -> str:
        return re.sub(r"[^\w.-]+", "-", _ENDING.sub("", self.path))

    @cached_property
    def operations(self) -> tuple[Operation, ...]:
        return tuple(self.listed("paths"))

    def listed(self, key: str) -> Iterator[Operation]:
        for path, item in sorted(self.document.get(key, {}).items() if self.is_api else ()):
            for method in (m for m in METHODS if not path.startswith("x-") and m in item):
                fields = {k: it for k, it in item.items() if k not in METHODS} | item[method]
                both = [*item.get("parameters", ()), *item[method].get("parameters", ())]
                named = {(it.get("in"), it.get("name"), it.get("$ref")): it for it in both}
                fields |= {"parameters": list(named.values())} if named else {}
                servers = fields.get("servers") or self.document.get("servers") or [{"url": ""}]
                yield Operation(method, path, fields, tuple(dict.fromkeys(map(_base, servers))))


def _base(server: Mapping[str, Any]) -> str:
    defaults = {name: it["default"] for name, it in server.get("variables", {}).items()}
    url = re.sub(r"\{(.*?)\}", lambda found: defaults.get(found[1], "host"), server["url"])
    # People leave the scheme out, too.
    path = urlsplit(url if "//" in url or url.startswith(("/", ".")) else f"//{url}").path
    return posixpath.normpath(f"/{path.lstrip('/')}").rstrip("/")


def is_contract(path: str, data: bytes) -> bool:
    """A broken one counts too, so that it is refused and not taken for sample data."""
    if not (ending := _ENDING.search(path)):
        return False
    is_named = bool(ending[1]) or posixpath.basename(path).lower().startswith("openapi.")
    try:
        root = load(path, data)
    except InvalidInput:
        with suppress(InvalidInput):
            return bool(is_named or _LOOKS_LIKE_ONE.search(decode(data, path)))
        return False
    if not isinstance(root, dict):
        return is_named
    is_api = any(re.match(r"\d", str(root.get(key))) for key in ("openapi", "swagger"))
    named = ending[1] or posixpath.basename(path).lower().startswith("schema.")
    is_schema = named and root.keys() & {"type", "properties", "$ref", "allOf", "anyOf", "oneOf"}
    return bool(
        is_api
        or is_schema
        or (is_named and "paths" in root)
        or _DRAFT.match(str(root.get("$schema")))
    )


def read_contract(path: str, files: Mapping[str, bytes]) -> Contract:
    root = load(path, files[path])
    if not isinstance(root, dict):
        raise refusal(path, "", "it is empty, or holds no keys")
    version = str(root.get("openapi", root.get("swagger", "")))
    if "paths" in root and not version:
        raise refusal(path, "", "it lacks the key `openapi`, with its version")
    if version and not re.match(r"3\.[01](\.|$)", version):
        raise InvalidInput(
            f"The contract {path} is {'Swagger' if 'swagger' in root else 'OpenAPI'} {version}, "
            "and only OpenAPI 3.0 and 3.1 are read. Convert it first"
            + (f", as with `npx swagger2openapi {path}`." if "swagger" in root else ".")
        )
    if root.get(ROLE, "served") not in ("served", "called"):
        raise refusal(path, ROLE, "it must be `served` or `called`")
    bundler = Bundler(path, lambda name: load(name, files[name]), is_api=bool(version))
    try:
        document = bundler.bundle()
    except RecursionError:
        raise refusal(path, "", "a $ref leads back to itself") from None
    if version:  # Unquoted, YAML makes numbers of these.
        document["openapi"] = version if version.count(".") > 1 else f"{version}.0"
        match document.get("info"):
            case {"version": int() | float() as number}:
                document["info"] = {**document["info"], "version": str(number)}
    return Contract(path, document, frozenset(bundler.files), str(root.get("$schema", "")))


def refers(path: str, data: bytes) -> list[str]:
    """The files that a contract, or a part of one, needs beside it."""

    def refs(node: Any, key: str) -> Iterator[str]:
        if isinstance(node, dict):
            for name, it in node.items():
                is_mapping = key == "mapping" and isinstance(it, str)
                yield from refs(it, "$ref" if is_mapping else name)
        elif isinstance(node, list):
            yield from (ref for it in node for ref in refs(it, ""))
        elif key == "$ref" and isinstance(node, str):
            yield address_of(node, root)

    if not (_ENDING.search(path) and (b"$ref" in data or b"mapping" in data or b"\0" in data)):
        return []
    try:
        root = load(path, data)
    except InvalidInput:  # If a contract needs it, that one is refused with the cause.
        return []
    return sorted({it for it in refs(root, "") if _ENDING.search(it) and not is_remote(it)})


def contracts_in(attachments: Mapping[str, bytes]) -> tuple[Contract, ...]:
    """A schema that another contract refers to is a part of that one."""
    return _contracts_in(tuple(sorted(attachments.items())))


@lru_cache(maxsize=4)
def _contracts_in(attachments: tuple[tuple[str, bytes], ...]) -> tuple[Contract, ...]:
    files = dict(attachments)
    found = [read_contract(path, files) for path, data in attachments if is_contract(path, data)]
    return tuple(
        it
        for it in found
        if it.document.get("paths")
        or not any(it.path in o.files and o.path not in it.files for o in found)
    )
