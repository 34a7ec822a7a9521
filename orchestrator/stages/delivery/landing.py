"""An update is worked out in a folder beside the project, which changes only on green."""

import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path

from greensand.orchestrator.inputs.start import Files, Start
from greensand.orchestrator.runtime.errors import StorageError
from greensand.orchestrator.runtime.phrases import listed
from greensand.orchestrator.stages.delivery.workspace import STATE, Workspace, read_file
from greensand.sandbox.files import File, Link, folders_of
from greensand.sandbox.project import read_tree

_SUFFIX = ".update"
_EARLIER = "earlier"


def attempt_beside(project: Path) -> Path:
    place = project if project.name not in ("", "..") else project.resolve()
    return place.parent / (place.name + _SUFFIX)


def project_beside(attempt: Path) -> Path | None:
    """By name alone: a journal may come from anyone, so it does not choose what is written."""
    place = attempt if attempt.name not in ("", "..") else attempt.resolve()
    name = place.name.removesuffix(_SUFFIX)
    return place.with_name(name) if name not in ("", place.name) else None


def land(project: Path, start: Start, files: Files) -> list[str]:
    """Give the project all the files that differ from `start`, or none. It can be repeated.

    Returns the others that have changed since the run began.
    """
    after = start.changes(files)
    paths = list(after)
    found = {path: read_file(project / path) for path in paths}
    known = {p: [f and f.content for f in (start.before.get(p), after.get(p))] for p in paths}
    root = project.resolve()
    if clashes := [
        path
        for path in paths
        if found[path] not in known[path]
        or (project / path).is_dir() > (project / path).is_symlink()
        or not (project / path).parent.resolve().is_relative_to(root)
    ]:
        raise StorageError(
            f"The update is green, but {listed(clashes)} changed in {project} meanwhile, and "
            f"nothing is overwritten. Merge your change into the copy in "
            f"{attempt_beside(project)}, copy that over yours, and resume."
        )
    _swap(project, after)
    now = {path: file.content for path, file in read_tree(project).items()}
    others = sorted({*now, *start.files}.difference(paths))
    return [path for path in others if now.get(path) != start.files.get(path)]


def _swap(project: Path, files: Mapping[str, File | None]) -> None:
    """All is written first, so that only renames are left, and those can be undone."""
    stage, moves = project / STATE / "landing", list[tuple[Path, Path]]()

    def move(source: Path, target: Path) -> None:
        target.parent.mkdir(parents=True, exist_ok=True)
        source.replace(target)
        moves.append((source, target))

    try:
        shutil.rmtree(stage, ignore_errors=True)
        stage.mkdir(parents=True)
        for number, (path, file) in enumerate(files.items()):
            if file:
                _draft(stage / f"new-{number}", file, project / path)
        for number, (path, file) in enumerate(files.items()):
            if os.path.lexists(project / path):
                shutil.copy2(project / path, stage / f"old-{number}", follow_symlinks=False)
                moves.append((project / path, stage / f"old-{number}"))
            if file:
                move(stage / f"new-{number}", project / path)
            else:
                (project / path).unlink(missing_ok=True)
    except OSError as error:
        for source, target in reversed(moves):
            target.replace(source)
        raise StorageError(
            f"Cannot write {error.filename2 or error.filename}: {error.strerror}. {project} is as "
            "it was. Free some space or mend the folder's permissions, then resume."
        ) from error
    finally:
        shutil.rmtree(stage, ignore_errors=True)
    for path in (path for path, file in files.items() if not file):
        with suppress(OSError):
            for folder in reversed(folders_of(path)):
                (project / folder).rmdir()


def _draft(draft: Path, file: File, replaced: Path) -> None:
    if isinstance(file.content, Link):
        draft.symlink_to(os.fsdecode(file.content))
        return
    draft.touch(0o777 if file.executable else 0o666)
    draft.write_bytes(file.content)
    if replaced.is_file() and os.access(replaced, os.X_OK) == file.executable:
        shutil.copymode(replaced, draft)


def move_run(attempt: Workspace, project: Path) -> None:
    """The update becomes the project's run. The one before it is kept."""
    state = project / STATE
    state.mkdir(exist_ok=True)
    shelves = (state / _EARLIER / str(number) for number in count(1))
    shelf = next(place for place in shelves if not place.exists())
    for entry in [entry for entry in state.iterdir() if entry.name != _EARLIER]:
        shelf.mkdir(parents=True, exist_ok=True)
        entry.rename(shelf / entry.name)
    shutil.copytree(attempt.root / STATE, state, dirs_exist_ok=True)
    attempt.deliver({})
    shutil.rmtree(attempt.root / STATE)
    with suppress(OSError):  # What a person put there stays.
        attempt.root.rmdir()
