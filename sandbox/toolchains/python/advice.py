"""Names the option that helps, where the environment may be why tests fail."""

import re
from collections.abc import Iterator, Sequence

from greensand.sandbox.options import CheckOptions
from greensand.sandbox.results import CheckReport
from greensand.sandbox.toolchains import advice

_MODULE = re.compile(r"No module named '([\w.]+)'")
_PROGRAM = re.compile(r"subprocess\.py.*?No such file or directory: '([\w+-]+)'", re.DOTALL)
_VARIABLE = re.compile(
    r"""(?:environ(?:\.get\(|\[)|getenv\()["']([A-Z]\w+)|KeyError: '([A-Z][A-Z\d_]+)'"""
    r"|validation errors? for \w*(?:Settings|Config)\n(\w+)"
)


def advise(report: CheckReport, options: CheckOptions, unused: Sequence[str]) -> Iterator[str]:
    """`unused` are the project's extras and groups that are not installed."""
    if module := _MODULE.search("\n".join(advice.accounts(report))):
        extras = " or ".join(f"--extra {name}" for name in unused[:8])
        remedy = f"Try {extras}" if unused else "Declare the package that has it"
        yield f"`{module[1]}` is not installed. {remedy}."
    yield from advice.advise(report, options, _PROGRAM, _VARIABLE)
