"""The command that answers a question from sources."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from greensand.cli import options
from greensand.cli.output import JsonOption


def research(
    question: Annotated[str, Argument(metavar="QUESTION", help="In quotes.")],
    *,
    sources: Annotated[
        list[Path] | None,
        Option("--source", metavar="PATH", help="A file or a folder to read. Repeatable."),
    ] = None,
    out: Annotated[Path, Option("-o", "--out", metavar="DIR", help="A new folder for the report.")],
    settings_file: options.SettingsFile = None,
    model: options.Model = None,
    api_base: options.ApiBase = None,
    tactics: options.Tactics = None,
    allow_package: Annotated[
        list[str] | None, Option(metavar="NAME", help="Give the scripts a package. Repeatable.")
    ] = None,
    max_tokens: options.MaxTokens = None,
    max_cost: options.MaxCost = None,
    max_time: options.MaxTime = None,
    max_rounds: options.MaxRounds = None,
    max_retries: options.MaxRetries = None,
    junit: options.Junit = None,
    as_json: JsonOption = False,
) -> None:
    """Write a report whose quotes and figures are checked.

    It reads text, Markdown, HTML, PDF, Word, CSV and Excel files.

    \b
    Example:
      greensand research "Why did sales fall in 2024?" --source notes -o answer
    """
    from greensand import orchestrator
    from greensand.cli.closing import Closing
    from greensand.cli.watching import watched
    from greensand.orchestrator.inputs.settings import load_settings

    with Closing(out, as_json, junit, None) as closing:
        settings = load_settings(
            settings_file,
            model=model,
            api_base=api_base,
            tactics=tactics,
            allow_packages=allow_package or None,
            max_tokens=max_tokens,
            max_cost=max_cost,
            max_time=max_time,
            max_rounds=max_rounds,
            max_retries=max_retries,
        )
        closing.result = watched(
            out, lambda watch: orchestrator.research(question, sources or (), out, settings, watch)
        )
