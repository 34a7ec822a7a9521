"""What a lesson is found by. A cue holds no value from a test."""

import re

from greensand.orchestrator.stages.project import Project
from greensand.roles.brief import requirements_of
from greensand.roles.documents.verdicts import Failure

_QUOTED = re.compile(r"""(?<!\w)[bfr]?(['"`])(.*?)(?:(?<!\\)\1|$)""", re.MULTILINE)
_NUMBER = re.compile(r"(?<![A-Za-z_\d])\d[\w.]*")
_WORD = re.compile(r"\w+")
_SPEC_WORDS = 40


def signature(project: Project, failure: Failure) -> str:
    """The error and the line that raised it. For a wrong result, the spec's words that it broke."""
    plan = project.state.plan
    ours = "\n".join([plan.spec_text, *project.state.source.files.values()])
    known = set(_WORD.findall(ours))
    values = " ".join(text for _, text in _QUOTED.findall(failure.test_source))
    hidden = set(_WORD.findall(values.casefold())) - {word.casefold() for word in known}
    error = _QUOTED.sub(lambda it: it[0] if it[2] in known else "…", failure.summary)
    error = _WORD.sub(lambda it: "…" if it[0].casefold() in hidden else it[0], error)
    if failure.path:
        place = re.findall(rf"(?m)^at {re.escape(failure.path)}:\d+: (.*)", failure.detail)[-1:]
    else:
        place = [opening(" ".join(r.quotes)) for r in requirements_of(plan, failure.requirements)]
    return "\n".join([_NUMBER.sub("#", error), *place[:1]])


def opening(text: str) -> str:
    return " ".join(text.split()[:_SPEC_WORDS])[:400]
