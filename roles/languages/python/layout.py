"""What makes source files an installable project: package markers, pyproject, a README."""

import re
import shlex
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import PurePosixPath

from greensand.roles.documents.plan import Design
from greensand.roles.documents.spec import Spec
from greensand.roles.languages import readmes
from greensand.roles.languages.python import pyproject
from greensand.roles.languages.python.examples import transcript
from greensand.roles.languages.python.interfaces import outline
from greensand.roles.languages.python.paths import is_product, module_name
from greensand.roles.languages.python.syntax import FENCES
from greensand.roles.markdown import fenced, page, plain

_CONFTEST = '''"""Lets tests start the project in a subprocess, whether it is installed or not."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parent
FOLDERS = [str(folder) for folder in (ROOT / "src", ROOT) if folder.is_dir()]
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [*FOLDERS, os.environ.get("PYTHONPATH")]))
'''
_IGNORED = "__pycache__/\n*.egg-info/\n/build/\n/dist/\n.venv/\n.pytest_cache/\n*.log\n"
_SET_UP = r"#|(python3? -m )?(pipx?3?|uv|venv|poetry|git|cd|source|\.) (?!run )"


def markers(paths: Collection[str], existing: Mapping[str, str]) -> dict[str, str]:
    """An empty `__init__.py` for each new folder of source that has none."""
    folders = {
        folder
        for path in filter(is_product, paths)
        for folder in PurePosixPath(path).parents[:-1]
        if str(folder) != "src" and not any(name.startswith(f"{folder}/") for name in existing)
    }
    markers = sorted(str(folder / "__init__.py") for folder in folders)
    return {marker: "" for marker in markers if marker not in paths}


def test_support(folder: str) -> dict[str, str]:
    """As a package, QA's folder may use file names that other tests have too."""
    return {f"{folder}/__init__.py": ""}


def test_setup(texts: Mapping[str, str]) -> dict[str, str]:
    return {}


def packaging(
    design: Design,
    spec: Spec,
    source: Mapping[str, str],
    packages: Sequence[str],
    test_packages: Sequence[str],
) -> dict[str, str]:
    """What the source lacks, and the settings under which it is tested."""
    supplied = {"README.md": _readme(design, spec), ".gitignore": _IGNORED}
    return {path: text for path, text in supplied.items() if path not in source} | {
        pyproject.NAME: pyproject.completed(design, source, packages, test_packages),
        "conftest.py": _CONFTEST,
    }


def pinned(files: Mapping[str, str]) -> dict[str, str]:
    """A new project has no lock file."""
    return {}


def smoke(design: Design, source: Mapping[str, str]) -> tuple[str, ...]:
    """The first example of the engineers' README, or the design's command, or else an import."""
    if example := next(_examples(source.get("README.md", "")), None):
        return example
    programs = {"python", "python3", *(command.name for command in design.commands)}
    if design.smoke and design.smoke[0] in programs and not set(design.smoke) & set(design.paths):
        return design.smoke
    paths = [p for p in design.paths if p in source and is_product(p) and "__main__" not in p]
    names = [name for name in map(module_name, paths) if name.replace(".", "").isidentifier()]
    return ("python", "-c", f"import {', '.join(names or ['sys'])}")


def _examples(readme: str) -> Iterator[tuple[str, ...]]:
    for kind, text in readmes.blocks(readme):
        if kind in (*FENCES, "pycon"):
            typed = re.findall(r"(?m)^(?:>>>|\.\.\.)(?: |$)(.*)", text)
            yield ("python", "-c", "\n".join(typed) if ">>> " in text else text)
        elif command := readmes.commands(kind, text, _SET_UP):
            yield command


def _readme(design: Design, spec: Spec) -> str:
    usage = list(design.usage) or ([shlex.join(design.smoke)] if design.commands else [])
    blocks = [f"# {plain(design.name)}", plain(design.summary)]
    blocks += ["## Install", fenced("pip install .", "sh"), "## Use"]
    blocks += [fenced("\n".join(usage), "sh")] if any(usage) else []
    if spec.examples:
        blocks.append(fenced(transcript(spec.examples[:8]), "pycon"))
    if not design.commands:
        blocks += [
            fenced(f"# import from {module.name}\n{outline(module)}", "python")
            for module in design.modules
            if module.interfaces
        ]
    blocks += ["## Test", fenced('pip install ".[test]"\npytest', "sh")]
    return page([*blocks, readmes.CREDIT])
