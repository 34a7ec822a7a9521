"""What makes source files a package that installs: its manifest, the tools' settings, a README."""

import json
import shlex
from collections.abc import Collection, Mapping, Sequence

from greensand.roles.documents.plan import Design
from greensand.roles.documents.spec import Spec
from greensand.roles.languages import readmes
from greensand.roles.languages.typescript import manifest
from greensand.roles.languages.typescript.interfaces import outline
from greensand.roles.languages.typescript.manifest import pinned as pinned
from greensand.roles.languages.typescript.paths import MANIFEST, is_collected, is_test, off_limits
from greensand.roles.languages.typescript.syntax import FENCES
from greensand.roles.markdown import fenced, page, plain

_VITEST = """\
import { defineConfig } from "vitest/config";

export default defineConfig({
  test: { testTimeout: 20_000, hookTimeout: 30_000 },
});
"""
_IGNORED = "node_modules/\n/dist/\n/coverage/\n*.tgz\n*.log\n"
# These need the project's folder, and the example runs in an empty one.
_SET_UP = (
    r"#|(npm|pnpm|yarn|git|cd|source|\.)( |$)|(npx )?(vite|vitest|tsc)\b|node (\./)?(src|dist)/"
)
_RUN = ("node", "--input-type=module-typescript", "-e")


def markers(paths: Collection[str], existing: Mapping[str, str]) -> dict[str, str]:
    return {}


def test_support(folder: str) -> dict[str, str]:
    return {}


def test_setup(texts: Mapping[str, str]) -> dict[str, str]:
    """Tests that are written for another runner must be tried with it."""
    wanted = (p for p in texts if p == MANIFEST or off_limits(p) or is_test(p))
    paths = [path for path in wanted if not is_collected(path)]
    return {path: texts[path] for path in paths} if manifest.other_runner(texts) else {}


def packaging(
    design: Design,
    spec: Spec,
    source: Mapping[str, str],
    packages: Sequence[str],
    test_packages: Sequence[str],
) -> dict[str, str]:
    """What the source lacks, and the settings under which it is tested."""
    supplied = {"README.md": _readme(design), ".gitignore": _IGNORED}
    return {path: text for path, text in supplied.items() if path not in source} | {
        MANIFEST: manifest.completed(design, source, packages, test_packages),
        "tsconfig.json": _tsconfig([*design.paths, *source], packages),
        "vitest.config.ts": _VITEST,
    }


def _tsconfig(paths: Collection[str], packages: Sequence[str]) -> str:
    """Node runs the source as it stands, and `tsc` makes what is published."""
    root, names = manifest.root_of(paths), {name.partition("@")[0] for name in packages}
    options: dict[str, object] = {
        "target": "es2024",
        "module": "nodenext",
        "strict": True,
        "erasableSyntaxOnly": True,
        "verbatimModuleSyntax": True,
        "rewriteRelativeImportExtensions": True,
        "declaration": True,
        "skipLibCheck": True,
        "types": ["node", *["vite/client"] * any(path.endswith(".html") for path in paths)],
        "rootDir": root,
        "outDir": "dist",
    }
    if any(path.endswith(".tsx") for path in paths):
        maker = next(iter(sorted(names & {"preact", "vue"})), "react")
        options |= {"jsx": "react-jsx", "jsxImportSource": maker}
    outside = ["tests", "dist", "node_modules", "*.config.*", "**/*.test.*", "**/*.spec.*"]
    return manifest.dumped({"compilerOptions": options, "include": [root], "exclude": outside})


def smoke(design: Design, source: Mapping[str, str]) -> tuple[str, ...]:
    """The first example of the engineers' README, or the design's command, or else an import."""
    for kind, text in readmes.blocks(source.get("README.md", "")):
        if example := (*_RUN, text) if kind in FENCES else readmes.commands(kind, text, _SET_UP):
            return example
    programs = {"node", *(command.name for command in design.commands)}
    if design.smoke and design.smoke[0] in programs and not set(design.smoke) & set(design.paths):
        return design.smoke
    name = manifest.exported_as(manifest.completed(design, source, (), ()))
    return (*_RUN, f"import {json.dumps(name)}") if name else ()


def _readme(design: Design) -> str:
    usage = list(design.usage) or ([shlex.join(design.smoke)] if design.commands else [])
    set_up = "npm ci\nnpm run build" + "\nnpm install --global ." * bool(design.commands)
    blocks = [f"# {plain(design.name)}", plain(design.summary)]
    blocks += ["## Install", "It needs Node 24 or newer.", fenced(set_up, "sh"), "## Use"]
    blocks += [fenced("\n".join(usage), "sh")] if any(usage) else []
    if "index.html" in design.paths:
        blocks.append("`npm run dev` serves the page.")
    elif not design.commands:
        described = [module for module in design.modules if module.interfaces]
        blocks += [fenced(f"// {module.path}\n{outline(module)}", "ts") for module in described]
    return page([*blocks, "## Test", fenced("npm test", "sh"), readmes.CREDIT])
