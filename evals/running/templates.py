"""Renders the prompts of strategies and of tuning."""

from functools import cache
from pathlib import Path

import jinja2

from greensand.roles.markdown import fenced


def prompt(folder: Path, name: str, /, **values: object) -> str:
    return _templates(folder).get_template(f"{name}.md").render(values).strip()


@cache
def _templates(folder: Path) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(folder), undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    environment.filters["fenced"] = fenced
    return environment
