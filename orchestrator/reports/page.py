"""report.html: one file with no scripts, which loads nothing."""

from base64 import b64encode
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from greensand.orchestrator.reports import wording
from greensand.orchestrator.reports.listings import listings
from greensand.orchestrator.reports.spec_view import stretches
from greensand.orchestrator.reports.story import every, fix_rounds, latest, timeline
from greensand.orchestrator.runtime.calls import CallSettled
from greensand.orchestrator.runtime.journal import Entry
from greensand.orchestrator.stages.result import Result, Started
from greensand.roles.documents.fixing import Dispute, Ruling
from greensand.roles.documents.lessons import Learned, Recalled
from greensand.roles.documents.plan import Requirements
from greensand.roles.documents.spec import Amendment, Spec
from greensand.roles.documents.verdicts import Checked
from greensand.roles.documents.work import Exchange
from greensand.roles.message import Message
from greensand.sandbox.results import CheckReport

TEMPLATES = Path(__file__).with_name("templates")


def templates(*folders: Path) -> Environment:
    """The report's, and those of other pages that are made of the same parts."""
    environment = Environment(
        loader=FileSystemLoader([*folders, TEMPLATES]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["say"] = wording
    return environment


def page(entries: Sequence[Entry], result: Result, out: Path) -> str:
    requirements = latest(entries, Requirements)
    spec = latest(entries, Spec)
    report = result.report or CheckReport()
    alike = (c.report for c in every(entries, Checked) if c.report.tests == report.tests)
    pictures = next(alike, report).screenshots
    html = (
        templates()
        .get_template("report.html")
        .render(
            result=result,
            report=report,
            title=requirements.title if requirements else out.resolve().name,
            started=latest(entries, Started),
            began=datetime.fromtimestamp(entries[0].time, UTC) if entries else None,
            elapsed=max((entry.elapsed for entry in entries), default=0),
            spec=spec and list(stretches(spec.text.strip(), requirements, result.criteria)),
            amendments=every(entries, Amendment),
            planned=requirements,
            timeline=timeline(entries),
            rounds=fix_rounds(entries),
            recalled=[lesson for it in every(entries, Recalled) for lesson in it.lessons],
            helped={id: did for it in every(entries, Learned) for id, did in it.helped.items()},
            work=[entry for entry in entries if _is_shown(entry.message)],
            screenshots={p: b64encode(png).decode() for p, png in pictures.items()},
            listings=listings(entries, report, out),
            rulings=result.rulings or every(entries, Ruling),
            disputes={dispute.test: dispute for dispute in every(entries, Dispute)},
            calls=[entry for entry in entries if isinstance(entry.message, CallSettled)],
        )
    )
    return wording.printable(html)


def _is_shown(message: Message) -> bool:
    return isinstance(message, Exchange) and bool(message.tool or message.failed)
