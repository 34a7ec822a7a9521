"""A journal entry as a line for the terminal."""

from collections.abc import Iterator

from rich.text import Text

from greensand.cli.output import mark, styled
from greensand.orchestrator.reports.narration import words
from greensand.orchestrator.reports.wording import duration, first_line, role_name
from greensand.orchestrator.runtime.calls import CallSettled
from greensand.orchestrator.runtime.journal import Entry
from greensand.roles.documents.verdicts import Checked
from greensand.roles.documents.work import Edited

_DIFF_LINES = 8


def narrate(entry: Entry, *, every_call: bool) -> Text | None:
    message = entry.message
    said = words(entry, every_call=every_call)
    if not said:
        return None
    speaker = message.role if isinstance(message, CallSettled) else entry.sender
    return Text.assemble(
        (f"{duration(entry.elapsed):>7}  ", "dim"),
        styled(f"{role_name(speaker):<16} ", "cyan"),
        mark(message.verdict.green) + " " if isinstance(message, Checked) else "",
        styled(first_line(said, 300)),
        *(_diff(message.diff) if isinstance(message, Edited) else ()),
    )


def _diff(diff: str) -> Iterator[Text]:
    lines = [line for line in diff.splitlines() if line[:1] in "+-" and line[:4] != "--- "]
    for line in lines[:_DIFF_LINES]:
        colour = "bold" if line[:4] == "+++ " else "green" if line[:1] == "+" else "red"
        yield Text.assemble("\n", " " * 26, styled(line.removeprefix("+++ ")[:160], colour))
    if lines[_DIFF_LINES:]:
        yield Text.assemble("\n", " " * 26, ("and more, in the report", "dim"))
