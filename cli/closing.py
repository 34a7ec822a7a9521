"""However a command with a verdict ends, its summary, JSON, CI files and exit code agree."""

import os
import sys
from contextlib import ExitStack, redirect_stdout, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn, Self

import typer

from greensand.cli.errors import diagnosis
from greensand.cli.output import console, print_json, say
from greensand.cli.signals import Interrupted
from greensand.cli.summary import estimated, summary
from greensand.orchestrator.reports import ci_formats, save
from greensand.orchestrator.runtime.errors import InvalidInput, StorageError
from greensand.orchestrator.stages.result import CheckResult, Estimate, Result


@dataclass
class Closing:
    """Wraps a command's work, which sets `result` or raises."""

    folder: Path
    as_json: bool
    junit: Path | None
    cobertura: Path | None
    is_run: bool = True
    result: CheckResult | Estimate = field(init=False)
    _streams: ExitStack = field(default_factory=ExitStack)

    def __enter__(self) -> Self:
        for path in filter(None, (self.junit, self.cobertura)):
            _refuse_unwritable(path)
        # What a library or a plug-in role prints must not get into the JSON.
        self._streams.enter_context(redirect_stdout(sys.stderr))
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> NoReturn:
        self._streams.close()
        result = self._after(error) if error else self.result
        if isinstance(result, Estimate):
            self._show(result)
        if isinstance(result, Result) and result.out:  # An update moves on green.
            self.folder = Path(result.out)
        self._write_files(result)
        is_error = result.status in ("invalid", "provider_error", "sandbox_error")
        screen = console(stderr=self.as_json or is_error)
        screen.print(summary(result, self.folder, wrap=screen.file.isatty()))
        if self.as_json:
            print_json(result)
        raise typer.Exit(error.exit_code if isinstance(error, Interrupted) else result.exit_code)

    def _show(self, estimate: Estimate) -> NoReturn:
        screen = console(stderr=self.as_json)
        screen.print(estimated(estimate, "Estimate: nothing was spent", wrap=screen.file.isatty()))
        if self.as_json:
            print_json(estimate)
        raise typer.Exit

    def _after(self, error: BaseException) -> CheckResult:
        status, reason = diagnosis(error)
        if not self.is_run:
            return CheckResult(status=status, reason=reason)
        if status == "interrupted":
            with suppress(OSError, ValueError):
                stored = (self.folder / ".greensand" / "result.json").read_bytes()
                result = Result.model_validate_json(stored)
                if result.status == "interrupted":
                    return result
                if result.status == "review":  # The signal came at the review's prompt.
                    return result.model_copy(update={"status": status, "reason": reason})
        return Result(status=status, reason=reason)

    def _write_files(self, result: CheckResult) -> None:
        try:
            if self.junit:
                save(self.junit, ci_formats.junit(result))
            if self.cobertura:
                save(self.cobertura, ci_formats.cobertura(result, str(self.folder.absolute())))
            if step_summary := os.environ.get("GITHUB_STEP_SUMMARY"):
                save(Path(step_summary), ci_formats.step_summary(result), append=True)
        except StorageError as error:
            say(f"Warning: {error}", "yellow")


def _refuse_unwritable(path: Path) -> None:
    """Before anything is spent. It makes no folder, since the path may lie inside the output."""
    path = path.absolute()
    nearest = next(place for place in (path, *path.parents) if os.access(place, os.F_OK))
    if not os.access(nearest, os.W_OK) or (nearest != path and not nearest.is_dir()):
        raise InvalidInput(f"Cannot write {path}, because of {nearest}. Name another file.")
