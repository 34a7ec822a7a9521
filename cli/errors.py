"""Which status an exception stands for, and what to tell the user."""

import traceback

import typer

from greensand.cli.output import say
from greensand.cli.signals import Interrupted
from greensand.orchestrator.errors import BudgetExhausted, InvalidInput, ProviderError, StorageError
from greensand.orchestrator.redaction import redact
from greensand.orchestrator.result import Status
from greensand.sandbox.errors import ProjectError, SandboxError

_STATUSES: dict[type[BaseException], Status] = {
    InvalidInput: "invalid",
    ProjectError: "invalid",
    StorageError: "invalid",
    BudgetExhausted: "budget",
    ProviderError: "provider_error",
    SandboxError: "sandbox_error",
    Interrupted: "interrupted",
    typer.Abort: "interrupted",
}


def diagnosis(error: BaseException) -> tuple[Status, str]:
    """Only a fault of our own prints a traceback."""
    if isinstance(error, typer.TyperException):
        context = getattr(error, "ctx", None)
        command = context.command_path if context else "greensand"
        return "invalid", f"{error.format_message().rstrip('.')}\nSee `{command} --help`."
    for kind, status in _STATUSES.items():
        if isinstance(error, kind):
            return status, redact(str(error)) or "Stopped."
    say(redact("".join(traceback.format_exception(error))))
    return "failed", redact(
        f"greensand has a bug ({type(error).__name__}: {error}). Please report it with the "
        "traceback on stderr."
    )
