"""Names the option that helps, for the causes of a red that all languages share."""

import re
from collections.abc import Iterator

from greensand.sandbox.options import CheckOptions
from greensand.sandbox.results import CheckReport
from greensand.sandbox.services import Service

_LACKING = re.compile(
    r"([\w.+-]+): (?:command )?not found\b|([\w.+-]+): cannot open shared object file"
)
_SERVICES: dict[Service, re.Pattern[str]] = {
    "postgres": re.compile(r"\b5432\b|DATABASE_URL"),
    "redis": re.compile(r"\b6379\b|REDIS_URL"),
    "browser": re.compile(r"playwright install"),
}


def accounts(report: CheckReport) -> list[str]:
    failing = [test for test in report.tests if test.failed][:50]
    texts = [f"{t.traceback}\n{t.exception}: {t.message}\n{t.output}" for t in failing]
    return [*texts, report.incomplete]


def advise(
    report: CheckReport, options: CheckOptions, program: re.Pattern[str], variable: re.Pattern[str]
) -> Iterator[str]:
    """The patterns find the name of a missing program and of a variable, in their last group."""
    texts = accounts(report)
    text = "\n".join(texts)
    if report.incomplete.startswith("Time ran out"):
        yield f"Give --timeout with more than {options.timeout:g} seconds."
    if found := next(filter(None, (program.search(t) or _LACKING.search(t) for t in texts)), None):
        name = found[found.lastindex or 0]
        yield f"The sandbox has no `{name}`. Give --system-package with its Debian package's name."
    for service, signs in _SERVICES.items():
        if service not in options.services and signs.search(text):
            yield f"The tests seem to need a service. Give --service {service}."
    names = [match[match.lastindex or 0].upper() for match in variable.finditer(text)]
    if name := next((name for name in names if name not in options.env), None):
        yield f"The sandbox has none of your variables or .env files. Try --env {name}=VALUE."
