"""package.json: the engineers' own, with what it lacks added and what would judge them replaced."""

import json
import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from posixpath import basename
from typing import Any

from greensand.images.node.layout import KINDS
from greensand.roles.documents.plan import Design
from greensand.roles.languages.typescript.paths import MANIFEST, is_code, is_product, stem
from greensand.sandbox.toolchains.node.packages import TOOLS, parse

JsonObject = dict[str, Any]
_LOCK = "package-lock.json"
# The last five decide which code stands behind a package's name, the test runner's too.
_JUDGES = (
    *("jest", "vitest", "babel", "c8", "nyc", "mocha", "greensand"),
    *("overrides", "resolutions", "pnpm", "workspaces", "packageManager"),
)
_JUDGING_SCRIPT = re.compile(r"(pre|post)?(test|lint|typecheck|install)(:.*)?")
_RUNNERS = {"": r"\bvitest\b", "Jest": r"\bjest\b", "node:test": r" --test\b"}
_ANY = "*"


def _load(text: str) -> JsonObject:
    with suppress(ValueError, RecursionError):  # The install reports it.
        return found if isinstance(found := json.loads(text.lstrip("\ufeff")), dict) else {}
    return {}


def _object(parent: JsonObject, name: str) -> JsonObject:
    return inner if isinstance(inner := parent.get(name), dict) else {}


def dumped(document: JsonObject) -> str:
    return json.dumps(document, indent=2, ensure_ascii=False) + "\n"


def dependencies(path: str, text: str) -> list[str]:
    document = _load(text) if path == MANIFEST else {}
    return [f"{name}@{it}" for group in KINDS for name, it in _object(document, group).items()]


def judging(path: str, text: str) -> JsonObject:
    """The parts of a manifest that change how tests run, with the scripts that those call."""
    document = _load(text) if basename(path) == MANIFEST else {}
    scripts = _object(document, "scripts")
    names = list(filter(_JUDGING_SCRIPT.fullmatch, scripts))
    for name in names:
        called = scripts.keys() & re.findall(r"[\w:-]+", str(scripts[name]))
        hooks = scripts.keys() & {f"pre{name}", f"post{name}"}
        names += sorted((called | hooks).difference(names))
    settings = {key: document[key] for key in _JUDGES if key in document}
    return settings | {f"scripts.{name}": scripts[name] for name in names}


def other_runner(texts: Mapping[str, str]) -> str:
    """The project's test runner, unless that is Vitest or is not known."""
    scripts = " ".join(map(str, judging(MANIFEST, texts.get(MANIFEST, "")).values()))
    found = (name for name, sign in _RUNNERS.items() if re.search(sign, scripts))
    return next(found, "")


def root_of(paths: Collection[str]) -> str:
    """The folder that `dist/` mirrors."""
    return "src" if all(path.startswith("src/") for path in filter(is_product, paths)) else "."


def completed(
    design: Design, source: Mapping[str, str], packages: Sequence[str], test_packages: Sequence[str]
) -> str:
    """Only packages that were let in are declared."""
    theirs = _load(source.get(MANIFEST, ""))
    paths = [*design.paths, *source]
    used = {name: versions or _ANY for name, versions in map(parse, packages)}
    aside = {*_object(theirs, "devDependencies"), *(n for n in used if n.startswith("@types/"))}
    aside -= _object(theirs, "dependencies").keys()
    for_work = {name: versions or _ANY for name, versions in map(parse, test_packages)}
    for_work |= {name: used[name] for name in used.keys() & aside} | TOOLS
    scripts = {
        k: v for k, v in _object(theirs, "scripts").items() if not _JUDGING_SCRIPT.fullmatch(k)
    }
    kept = {key: value for key, value in theirs.items() if key not in (*_JUDGES, *KINDS)}
    own = {
        "type": "module",
        "scripts": _scripts(design, paths)
        | scripts
        | {"lint": "tsc --noEmit && oxlint", "test": "vitest run"},
        "dependencies": {name: used[name] for name in sorted(used.keys() - aside)},
        "devDependencies": dict(sorted(for_work.items())),
    }
    supplied = _supplied(design, paths)
    if "main" in theirs:
        supplied.pop("exports", None)
    return dumped({key: value for key, value in (supplied | kept | own).items() if value != {}})


def _scripts(design: Design, paths: Collection[str]) -> dict[str, str]:
    """A page is bundled. Beside a server of the project's own, it goes to `dist/public`."""
    scripts = {"build": "tsc", "prepack": "npm run build"}
    if "index.html" in paths:
        both = "tsc && vite build --outDir dist/public"
        scripts |= {"build": both if design.commands else "vite build", "dev": "vite"}
    return scripts


def _supplied(design: Design, paths: Collection[str]) -> JsonObject:
    root = root_of(paths)

    def inside(path: str) -> str:
        return stem(path.removeprefix(f"{root}/"))

    programs = {command.name: command.target for command in design.commands}
    public = [
        inside(module.path)
        for module in design.modules
        if module.interfaces and is_product(module.path) and module.path not in programs.values()
    ]
    if "index" in map(inside, set(filter(is_product, paths)) - {*programs.values()}):
        public = ["index", *public]
    exports = {f"./{name}": f"./dist/{name}.js" for name in public if name != "index"}
    exports = {".": f"./dist/{public[0]}.js"} | exports if public else {}
    data = {path.partition("/")[0] for path in design.paths if not is_code(path)}
    return {
        "name": design.name,
        "version": "0.1.0",
        "description": " ".join(design.summary.split()),
        "type": "module",
        "engines": {"node": ">=24"},
        "bin": {name: f"dist/{inside(path)}.js" for name, path in programs.items()},
        "exports": {} if "index.html" in paths else exports,
        "files": ["dist", *sorted(data - {"index.html"})],
    }


def exported_as(manifest: str) -> str:
    """The name under which the installed project is imported, if it can be."""
    document = _load(manifest)
    exports = document.get("exports") or document.get("main")
    only_paths = isinstance(exports, dict) and all(key.startswith("./") for key in exports)
    return str(document.get("name", "")) if exports and not only_paths else ""


def pinned(files: Mapping[str, str]) -> dict[str, str]:
    """The manifest and its lock, where "any version" has become the one that was tested."""
    manifest, lock = _load(files.get(MANIFEST, "")), _load(files.get(_LOCK, ""))
    installed = _object(lock, "packages")
    for holder in (manifest, _object(installed, "")):
        for group in (_object(holder, name) for name in KINDS):
            for name in [name for name in group if group[name] == _ANY]:
                version = _object(installed, f"node_modules/{name}").get("version")
                group[name] = f"^{version}" if version else _ANY
    return {MANIFEST: dumped(manifest), _LOCK: dumped(lock)} if manifest and lock else {}
