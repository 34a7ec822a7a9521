"""Turns template files into the turns of a request."""

import re
import secrets
from functools import cache
from pathlib import Path
from typing import Literal, cast

import jinja2

from greensand.roles.languages.base import Language
from greensand.roles.markdown import fenced
from greensand.roles.ports import Turn
from greensand.roles.spec_units import spans

# Unguessable, so that no spec or reply can open a turn of its own.
_MARK = secrets.token_hex(8)
_SPEAKERS = ("system", "user", "assistant")
_OPENINGS = {
    "product_manager": "requirements",
    "architect": "design",
    "project_manager": "tasks",
    "engineer": "parts/engineer",
    "qa": "parts/qa",
}


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(
            [Path(__file__).with_name(n) for n in ("prompts", "languages")]
        ),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals.update({name: f"{_MARK}{name}{_MARK}" for name in _SPEAKERS})
    environment.filters["fenced"] = fenced
    environment.filters["spans"] = spans
    environment.filters["unless"] = lambda ours, theirs: f"{theirs.strip()}\n" if theirs else ours
    return environment


def terms_of(language: Language) -> object:
    """The phrases that prompts take from the language."""
    return _templates().get_template(f"{language.prompts}/terms.md").module


def usual_instructions(role: str, language: Language) -> str:
    """What a prompt of the user's replaces, as it reads in the build of a new project."""
    source = (Path(__file__).with_name("prompts") / f"{_OPENINGS[role]}.md").read_text("utf-8")
    opening = re.findall(r"(?s)unless\(instructions\) %}(.*?){% endfilter", source)[0]
    lenient = _templates().overlay(undefined=jinja2.Undefined)
    return lenient.from_string(opening).render(terms=terms_of(language)).strip()


def render(template: str, /, **values: object) -> tuple[Turn, ...]:
    """Render `prompts/TEMPLATE.md`, in which `{{ user }}` and its like each open a turn."""
    _, *pieces = _templates().get_template(f"{template}.md").render(values).split(_MARK)
    return tuple(
        Turn(cast(Literal["system", "user", "assistant"], speaker), text.strip())
        for speaker, text in zip(pieces[::2], pieces[1::2], strict=True)
    )
