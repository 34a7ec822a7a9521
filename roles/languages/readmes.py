"""What a project's README has in every language."""

import re

from markdown_it import MarkdownIt

CREDIT = (
    "Written by a model from [a spec](docs/spec.md). See the "
    "[requirements](docs/requirements.md) and the [design](docs/design.md)."
)
_SHELLS = ("sh", "bash", "shell", "console", "zsh")


def blocks(readme: str) -> list[tuple[str, str]]:
    """The kind and the text of each fenced block."""
    found = (token for token in MarkdownIt().parse(readme) if token.type == "fence")
    return [(block.info.strip().lower(), block.content) for block in found]


def commands(kind: str, text: str, set_up: str) -> tuple[str, ...]:
    """A command that runs a shell block, but for the lines that match `set_up`. Or nothing."""
    lines = re.findall(r"(?m)^\$ ((?:.*\\\n)*.*)", text) or text.split("\n")
    kept = [line for line in lines if line.strip() and not re.match(set_up, line)]
    return ("bash", "-ec", "\n".join(kept)) if kept and kind in _SHELLS else ()
