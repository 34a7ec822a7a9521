"""Failures of the sandbox itself. What the checked code does is a result, never one of these."""

import re


class SandboxError(Exception):
    """The engine or the image failed. It says nothing about the code."""


class ProjectError(Exception):
    """The project cannot be sent in: it is missing, unreadable or over a limit."""


class PackageError(ProjectError):
    """A package or a pin cannot be resolved to wheels."""

    def blames(self, name: str) -> bool:
        """Whether the resolver's own account names this package."""
        spelling = "[-_.]+".join(map(re.escape, re.split(r"[-_.]+", name)))
        said = str(self).partition("uv says:")[2]
        return bool(re.search(rf"(?<![\w.-]){spelling}(?![\w-])", said, re.IGNORECASE))
