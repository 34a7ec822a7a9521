"""Decides which package names may reach npm, and knows those that the image has."""

import json
import re
from pathlib import Path

import greensand.images.node
from greensand.sandbox.errors import PackageError

SOURCES = Path(greensand.images.node.__file__).parent
TOOLS: dict[str, str] = json.loads((SOURCES / "package.json").read_bytes())["devDependencies"]
"""What a project gets without asking, each with its exact version."""

NAME = r"(?:@[\w-][\w.-]{0,99}/)?[A-Za-z0-9][\w.-]{0,213}"
_RANGE = r"[\w^~<>=*][\w.+^~<>=*| -]{0,99}"
_ARCHIVES = (".tgz", ".tar", ".tar.gz")  # npm reads these as paths.


def parse(text: str) -> tuple[str, str]:
    """A name and its range of versions, which may be empty."""
    match = re.fullmatch(rf"({NAME})(?:@({_RANGE}))?", text.strip(), re.ASCII)
    if not match or match[0].lower().endswith(_ARCHIVES):
        raise PackageError(
            f"{text!r} is not a package name with an optional version. URLs, paths and options "
            "are never installed: name a release on the registry, such as 'zod@^4'."
        )
    return match[1], match[2] or ""
