"""The commands that need neither a model nor a sandbox: report and spec."""

from collections import Counter
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from greensand.cli import options
from greensand.cli.output import JsonOption, print_json, say, show


def report(
    out: options.RunFolder,
    otlp: Annotated[
        bool, Option("--otlp", help="Also send its trace to an OpenTelemetry collector.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Write a run's report.html again, and print its path.

    It also works on a run that is under way or was killed.

    \b
    Example:
      greensand report out
    """
    from greensand.orchestrator.reports import write_reports
    from greensand.orchestrator.reports.tracing import send_trace

    page, sent = write_reports(out), {}
    if otlp:
        sent = {"trace_id": send_trace(out)}
        say(f"Sent the trace {sent['trace_id']}.")
    if as_json:
        print_json({"format": 1, "report": str(page), **sent})
    else:
        show(str(page))


def spec(
    sources: Annotated[
        list[Path], Argument(metavar="SPEC...", help="Files, folders, or - for stdin.")
    ],
    as_json: JsonOption = False,
) -> None:
    """Show how a spec is read: its files, its units and its >>> examples.

    \b
    Example:
      greensand spec spec.md
    """
    from greensand.orchestrator.inputs.spec import read_specs
    from greensand.orchestrator.reports.spec_view import listing
    from greensand.orchestrator.runtime.phrases import count
    from greensand.roles.spec_units import numbered, units_of

    read = read_specs(sources)
    if as_json:
        print_json({"format": 1, **listing(read)})
        return
    show(numbered(read.text).rstrip())
    units = Counter(read.file_at(unit.start) for unit in units_of(read.text))
    show(f"\n{count(len(read.files), 'file')} read, with {count(units.total(), 'unit')}", "bold")
    for file in read.files:
        show(f"  {file.path}: {file.kind}, {count(units[file.path], 'unit')}")
    for sentence in read.unread:
        show(f"  {sentence}", "yellow")
    show(f"\n{count(len(read.examples), 'example')} found", "bold")
    for example in read.examples:
        want = f"  gives  {example.want.strip()}" if example.want else ""
        show(f"  line {example.line}: {example.source.strip()}{want}".replace("\n", "\n    "))
    for reason in read.skipped:
        show(f"  skipped: {reason}", "yellow")
