"""Finds the tasks of a suite that has a folder for each, and reads their settings."""

import json
import tomllib
from collections.abc import Callable, Container, Iterable
from pathlib import Path
from typing import TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from greensand.orchestrator.inputs.text_files import plain_typography, read_text
from greensand.orchestrator.runtime.errors import InvalidInput

M = TypeVar("M", bound=BaseModel)

_SEE = "See docs/evals.md for the layout."
_PARSERS: dict[str, Callable[[str], object]] = {
    ".toml": lambda text: tomllib.loads(plain_typography(text)),
    ".yaml": yaml.safe_load,
}


def task_folders(root: Path, places: list[str], marker: str) -> list[Path]:
    """Those that hold `marker`: `root` itself, or the folders in the first of `places` there."""
    if not root.is_dir():
        raise InvalidInput(f"{root} is not a folder. Name the folder that holds the tasks.")
    if (root / marker).is_file():
        return [root.resolve()]
    parent = next((root / place for place in places if (root / place).is_dir()), root)
    found = []
    for folder in sorted(parent.glob("[!._]*")):
        if (folder / marker).is_file():
            found.append(folder)
        elif (folder / "tests").is_dir():  # A task with a misnamed file must not drop out unseen.
            raise InvalidInput(f"The task {folder} has tests but no {marker}. Add it.")
    if not found:
        raise InvalidInput(f"No folder in {root} has a {marker}. {_SEE}")
    return found


def require_files(folder: Path, files: Container[str], paths: Iterable[str]) -> None:
    for path in paths:
        if path not in files:
            raise InvalidInput(f"The task {folder} lacks {path}. Check out the whole suite.")


def read_config(model: type[M], path: Path, parse: Callable[[str], object] = json.loads) -> M:
    text = read_text(path, "file")
    try:
        return model.model_validate(_PARSERS.get(path.suffix, parse)(text))
    except ValidationError as error:
        problem = error.errors()[0]
        cause = f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}".lstrip(": ")
    except (ValueError, yaml.YAMLError) as error:
        cause = str(error)
    raise InvalidInput(f"{path} cannot be used ({cause}). {_SEE}")
