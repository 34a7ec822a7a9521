"""What an install may see of a project: what it depends on, and none of its code."""

import json
import re
from collections.abc import Mapping
from typing import Any

from greensand.images.node.layout import KINDS, LOCKS, MANIFEST
from greensand.sandbox.errors import PackageError, ProjectError
from greensand.sandbox.text import readable

_FIELDS = re.compile(
    r"name|version|private|\w*[dD]ependencies\w*|overrides|resolutions|workspaces|pnpm"
    r"|packageManager|bin"
)
_LOCAL = re.compile(rb'"(workspaces"|(file|link|portal|workspace):)')
_BESIDE = re.compile(r"pnpm-workspace\.yaml|(.*/)?patches/.*\.patch")
# These shape the tree. The others may name a host, hold a token or run a program.
_OPTIONS = re.compile(
    r"^[ \t]*(?:[\w-]*(?:peer|hoist|workspace)[\w-]*(?:\[\])?|force|node-linker|resolution-mode"
    r"|install-strategy|install-links)[ \t]*=.*",
    re.MULTILINE,
)
_YARN_OPTIONS = re.compile(
    r"^(?:compressionLevel|packageExtensions|catalogs?|nmHoistingLimits):.*(?:\n(?![^\s#]).*)*",
    re.MULTILINE,
)
_ELSEWHERE = re.compile(r"(https?|git|git\+\w+|github|gitlab|bitbucket):|git@|\w[\w.-]*/[\w.-]+")


def read(files: Mapping[str, bytes], path: str = MANIFEST) -> dict[str, Any]:
    try:
        found = json.loads(readable(files.get(path, b"{}")))
    except ValueError as error:
        raise ProjectError(f"{path} is not valid JSON: {error}. Correct it.") from None
    if not isinstance(found, dict):
        raise ProjectError(f"{path} must hold one JSON object. Correct it.")
    for kind in KINDS:
        listed = found.get(kind) or {}
        if not isinstance(listed, dict) or not all(isinstance(v, str) for v in listed.values()):
            raise ProjectError(
                f'`{kind}` in {path} must give each name a version, as in {{"zod": "^4"}}.'
            )
    return found


def declared(manifest: Mapping[str, Any]) -> dict[str, str]:
    return {name: it for kind in KINDS for name, it in (manifest.get(kind) or {}).items()}


def for_install(files: Mapping[str, bytes], added: Mapping[str, str]) -> dict[str, bytes]:
    """`added` are packages to install as well."""
    root = read(files)
    own = declared(root)
    for name, wanted in own.items():
        if _ELSEWHERE.match(wanted):
            raise PackageError(
                f"{name} comes from a URL or a git repository, and those are never fetched. "
                "Name a release on the registry."
            )
    if new := {name: wanted for name, wanted in added.items() if name not in own}:
        root["devDependencies"] = (root.get("devDependencies") or {}) | new
    found = {MANIFEST: _bare(root)}
    has_members = "pnpm-workspace.yaml" in files or _LOCAL.search(found[MANIFEST])
    for path, content in files.items():
        if path in LOCKS or _BESIDE.fullmatch(path) or (has_members and path.endswith(".tgz")):
            found[path] = content
        elif has_members and path.endswith(f"/{MANIFEST}"):
            try:
                found[path] = _bare(read(files, path))
            except ProjectError:  # A fixture, perhaps. If it is a member, the installer says so.
                found[path] = content
    for path, kept in ((".npmrc", _OPTIONS), (".yarnrc.yml", _YARN_OPTIONS)):
        if options := kept.findall(readable(files.get(path, b""))):
            found[path] = "\n".join(options).encode()
    return found


def _bare(manifest: Mapping[str, Any]) -> bytes:
    return json.dumps({k: v for k, v in manifest.items() if _FIELDS.fullmatch(k)}).encode()
