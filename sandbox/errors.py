"""Failures of the sandbox itself. What the checked code does is a result, never one of these."""

import re

from packaging.utils import canonicalize_name


class SandboxError(Exception):
    """The engine or the image failed. It says nothing about the code."""


class BaseImageMissing(SandboxError):
    """It is not on this machine, and no registry gave it."""


class ProjectError(Exception):
    """The project cannot be sent in: it is missing, unreadable or over a limit."""


class PackageError(ProjectError):
    """A package or a pin cannot be installed, or the project needs another language version."""

    def blames(self, name: str) -> bool:
        """Whether the resolver's own account names this package."""
        named = re.findall(r"(?:@[\w.-]+/)?[\w.-]*\w", str(self).partition(" says:")[2])
        return canonicalize_name(name) in map(canonicalize_name, named)
