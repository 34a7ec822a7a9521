"""Which part each file plays in the folders of spec-kit, Kiro and OpenSpec."""

import re
from contextlib import suppress
from pathlib import Path

from greensand.orchestrator.inputs import spec_kinds
from greensand.roles.documents.spec import FileKind

_DESIGN = ("plan.md", "design.md", "data-model.md", "quickstart.md")
_BACKGROUND = ("tasks.md", "research.md")
_PRINCIPLES = re.compile(r"/(\.kiro/steering/.+|memory/constitution\.md|openspec/project\.md)$")
_MAIN_FILES = {
    "spec.md": rb"\bFR-0\d\d|Feature Branch|### Requirement: ",
    "requirements.md": rb"(?i)#+ *Acceptance Criteria|\*\*User Story",
    "proposal.md": rb"## What Changes",
}


def part_of(file: Path) -> FileKind:
    if _PRINCIPLES.search(file.as_posix()):
        return "design"
    if is_sketch(file):
        return "design"
    if not is_feature(file.parent):
        return "prose"
    summarises = file.name == "proposal.md" and any(file.parent.glob("specs/**/*.md"))
    if file.name in _DESIGN or summarises:
        return "design"
    return "background" if file.name in _BACKGROUND else "prose"


def is_sketch(file: Path) -> bool:
    """spec-kit writes some contracts as code, which is no part of any project."""
    is_placed = file.parent.name == "contracts" and is_feature(file.parent.parent)
    return is_placed and spec_kinds.is_code(file.name)


def is_feature(folder: Path) -> bool:
    """A `design.md` elsewhere may well hold requirements, so the name alone decides nothing."""
    is_placed = ".kiro" in folder.parts or "openspec" in folder.parts
    for name, sign in _MAIN_FILES.items():
        with suppress(OSError), (folder / name).open("rb") as file:
            if is_placed or re.search(sign, file.read(200_000).replace(b"\0", b"")):
                return True
    return False


def is_aside(entry: Path) -> bool:
    """Whether it is about the spec, or about another version of the product."""
    folder = entry.parent
    if folder.name == "openspec" and entry.name not in ("specs", "project.md", "config.yaml"):
        return entry.name != "changes" or any(folder.glob("specs/**/*.md"))
    return (
        (entry.name == "checklists" and is_feature(folder))
        or (folder.name, entry.name) == ("changes", "archive")
        or (folder.name == ".kiro" and entry.name not in ("specs", "steering"))
        or (folder.name == ".specify" and entry.name not in ("specs", "memory"))
    )


def companions(source: Path) -> list[Path]:
    """What the kit's own agent would read with this file or folder."""
    folder = source if source.is_dir() else source.parent
    if not is_feature(folder):
        return []
    shared = (".specify/memory/constitution.md", ".kiro/steering", "openspec/project.md")
    above = [parent / name for parent in folder.parents[:3] for name in shared]
    return [path for path in (*(folder / name for name in _DESIGN), *above) if path.exists()]
