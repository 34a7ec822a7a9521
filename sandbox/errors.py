"""Failures of the sandbox itself. What the checked code does is a result, never one of these."""


class SandboxError(Exception):
    """The engine or the image failed. It says nothing about the code."""


class ProjectError(Exception):
    """The project cannot be sent in: it is missing, unreadable or over a limit."""


class PackageError(ProjectError):
    """A package or a pin cannot be resolved to wheels."""
