"""The `greensand` command: its subcommands, and what becomes of their errors."""

import gc
import sys
from collections.abc import Sequence
from itertools import takewhile
from typing import Annotated, NoReturn

import typer

from greensand.cli import (
    evals,
    files,
    memory,
    researching,
    runs,
    serving_mcp,
    serving_web,
    trying,
    tuning,
    updating,
    upkeep,
)
from greensand.cli.output import print_json, say
from greensand.cli.signals import Interrupted, interruptible
from greensand.cli.streams import Outlet
from greensand.cli.verbose import VerboseGroup, logs_on_stderr

EXAMPLES = """\b
Examples:
  greensand build spec.md -o out --max-cost 2
  greensand check my-project
  greensand doctor
"""

# Plain help, since the rich one first imports a Markdown parser and a highlighter.
app = typer.Typer(
    cls=VerboseGroup,
    rich_markup_mode=None,
    epilog=EXAMPLES,
    context_settings={
        "help_option_names": ["-h", "--help"],
        "max_content_width": 100,
        # typer would import pydantic to validate these flags' default of None.
        "default_map": {"help": False, "install_completion": False, "show_completion": False},
    },
)
for command in (
    runs.build,
    updating.update,
    runs.verify,
    researching.research,
    runs.resume,
    runs.replay,
    runs.check,
    trying.run,
    serving_mcp.mcp,
    files.report,
    files.spec,
):
    app.command()(command)
app.command()(serving_web.serve)
app.command()(tuning.tune)
app.command()(upkeep.doctor)
app.command()(upkeep.clean)
app.add_typer(upkeep.image, name="image")
app.add_typer(memory.app, name="memory")
app.add_typer(evals.app, name="eval")


def _version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"greensand {version('greensand')}")
        raise typer.Exit


@app.callback()
def _greensand(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Turn a spec into a tested project, sandboxed and within a budget."""


def run(args: Sequence[str]) -> int:
    """Run a command line and return its exit code."""
    try:
        with interruptible(), logs_on_stderr():
            command = typer.main.get_command(app)
            code = command.main(list(args) or ["--help"], "greensand", standalone_mode=False)
    except (Exception, Interrupted) as error:
        return _explain(error, args)
    return code if isinstance(code, int) else 0


def _explain(error: BaseException, args: Sequence[str]) -> int:
    from greensand.cli.errors import diagnosis
    from greensand.orchestrator.stages.result import EXIT_CODES, CheckResult, Result

    status, reason = diagnosis(error)
    say(reason if status == "interrupted" else f"Error: {reason}", "red")
    if "--json" in takewhile("--".__ne__, args):  # What follows is another program's.
        # A script can read the same fields whatever the outcome.
        if args[0] in ("build", "update", "verify", "research", "resume", "replay"):
            print_json(Result(status=status, reason=reason))
        elif args[0] == "check":
            print_json(CheckResult(status=status, reason=reason))
        else:
            print_json({"format": 1, "status": status, "reason": reason})
    return error.exit_code if isinstance(error, Interrupted) else EXIT_CODES[status]


def main() -> NoReturn:
    results = Outlet(sys.stdout)
    sys.stdout, sys.stderr = results, Outlet(sys.stderr)
    code = run(sys.argv[1:])
    # A reader such as `head` leaves by choice. A full disk loses what someone is waiting for.
    if results.error and not isinstance(results.error, BrokenPipeError):
        say(f"Error: Cannot write to stdout: {results.error.strerror}. Send it elsewhere.", "red")
        code = code or 2
    # Spares the collector a last walk through litellm's objects, which takes seconds.
    gc.freeze()
    sys.exit(code)
