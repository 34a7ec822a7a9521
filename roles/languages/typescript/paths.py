"""Which files are source, and which could sway the verdict."""

import posixpath
import re
from collections.abc import Container
from pathlib import PurePosixPath

from greensand.images.node.layout import LOCKS
from greensand.images.node.layout import MANIFEST as MANIFEST
from greensand.images.node.layout import is_code as is_code
from greensand.roles.secret_files import matches

_SUFFIX = r"\.[cm]?[jt]sx?$"
_FOLDERS = {"tests", "test", "acceptance", "e2e", "__tests__", "__mocks__", "__snapshots__"}
_SETTINGS = (
    *("vitest.*", "jest.*", "babel.config.*", ".babelrc*", ".swcrc", "setuptests.*", ".c8rc*"),
    *("tsconfig*.json", "jsconfig*.json", ".oxlintrc*", "oxlint.config.*", ".eslintignore"),
    *(".npmrc", ".yarnrc*", ".pnpmfile.*", "node.config.json", "greensand.toml", "*.node"),
    *("node_modules", "__mocks__"),
)
_QAS = re.compile(r"(^|/)(acceptance/|(change_)?r\d+(_\w+)?\.test\.ts$)")
_BESIDE_THE_PRODUCT = re.compile(
    r"(docs?|examples?|bench(marks?)?|scripts|dist|build)/|[^/]*\.config\.\w+$|.*\.d\.[cm]?ts$|\."
)


def is_collected(path: str) -> bool:
    return bool(re.search(rf"\.(test|spec){_SUFFIX}", path))


def is_test(path: str) -> bool:
    *folders, name = PurePosixPath(path).parts
    return not _FOLDERS.isdisjoint(folders) or is_collected(name) or stem(name) == "test"


def is_product(path: str) -> bool:
    """Whether it is code that the project's users run."""
    return is_code(path) and not is_test(path) and not _BESIDE_THE_PRODUCT.match(path)


def is_qas(path: str) -> bool:
    return bool(_QAS.search(path))


def is_tool_setting(path: str) -> bool:
    return matches(path, _SETTINGS)


def off_limits(path: str) -> str:
    """Why no engineer may write this path. Empty if one may."""
    if is_qas(path):
        return "tests of such names are written by QA"
    if matches(path, LOCKS):
        return f"it is made for you, from {MANIFEST}"
    return "it would change how the tests run" if is_tool_setting(path) else ""


def test_path(folder: str, name: str) -> str:
    """Where tests of this name are found."""
    return f"{folder}/{name}.ts" if is_collected(f"{name}.ts") else f"{folder}/{name}.test.ts"


def is_marker(path: str) -> bool:
    return False


def stem(path: str) -> str:
    return re.sub(_SUFFIX, "", path)


def module_name(path: str) -> str:
    """Imports name a file by its path, so this serves only to tell modules apart."""
    return stem(path).replace("/", ".")


def specifier(source: str, target: str) -> str:
    """How the file `source` names `target` in an import."""
    relative = posixpath.relpath(f"/{target}", f"/{posixpath.dirname(source)}")
    return relative if relative.startswith("../") else f"./{relative}"


def resolved(source: str, module: str, paths: Container[str]) -> str:
    """The one of `paths` that a relative import in `source` means, if any."""
    place = posixpath.normpath(posixpath.join(posixpath.dirname(source), module))
    endings = (".ts", ".tsx", ".mts", ".js", ".jsx", "/index.ts", "/index.tsx", "/index.js")
    return next((p for p in (place, *(stem(place) + e for e in endings)) if p in paths), "")
