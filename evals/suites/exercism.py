"""Reads Exercism's practice exercises, which have one layout in every track."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import json_repair
from pydantic import BaseModel

from greensand.evals.suites.files import TextFiles, read_folder
from greensand.evals.suites.folders import read_config, require_files, task_folders
from greensand.evals.suites.tasks import TaskBrief
from greensand.roles.languages.choice import LanguageName

_CONFIG = ".meta/config.json"


class _ExerciseFiles(BaseModel):
    solution: tuple[str, ...]
    test: tuple[str, ...]
    example: tuple[str, ...]
    editor: tuple[str, ...] = ()


class _ExerciseConfig(BaseModel):
    files: _ExerciseFiles


@dataclass(frozen=True)
class Exercise:
    brief: TaskBrief
    files: TextFiles
    tests: tuple[str, ...]
    helpers: tuple[str, ...]
    reference: TextFiles


def exercises(root: Path, track: LanguageName) -> Iterator[Exercise]:
    places = ["exercises/practice", f"{track}/exercises/practice", "practice", "."]
    for folder in task_folders(root, places, _CONFIG):
        # Some that Exercism has published lack a comma.
        listed = read_config(_ExerciseConfig, folder / _CONFIG, json_repair.loads).files
        files = read_folder(folder)
        needed = [*listed.solution, *listed.test, *listed.example, *listed.editor]
        require_files(folder, files, needed)
        pages = ("introduction", "instructions", "instructions.append")
        parts = [files[name] for page in pages if (name := f".docs/{page}.md") in files]
        for path in listed.solution:
            parts.append(
                f"Write `{path}`, starting from this code and keeping its names:\n\n"
                f"```{track}\n{files[path].strip()}\n```\n"
            )
        brief = TaskBrief(folder.name, "\n".join(parts), listed.solution, language=track)
        pairs = zip(listed.solution, listed.example, strict=False)
        reference = {path: files[example] for path, example in pairs}
        yield Exercise(brief, files, listed.test, listed.editor, reference)
