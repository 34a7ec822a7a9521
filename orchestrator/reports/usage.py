"""The commands with which a person could try a project, from its design and its README."""

import re
from typing import NamedTuple

from markdown_it import MarkdownIt

from greensand.roles.documents.plan import Design

_MOST = 8
_SHELLS = ("sh", "bash", "shell", "console", "zsh")
# The sandbox has installed the project, and has its own addresses for services.
_SET_UP = re.compile(
    r"#|(cd|source|\.|git|docker|createdb|sudo|pip[3x]?|uv (sync|pip|venv|tool)) "
    r"|uv sync|python3? -m (pip|venv) |(npm|pnpm|yarn) (i|install|ci|link)\b"
    r"|(python3? -m |npm (run )?|uv run )?\w*test\b"
)
_ADDRESSES = re.compile(r"(export +)?(DATABASE|REDIS)_URL=\S+\s*")
_CLIENT = re.compile(r"(curl|wget|open|xdg-open|http|export) ")
_SERVES = re.compile(
    r"\b(serve|server|runserver|[ug]\w+corn|flask|npm start|npm run dev)\b|--port\b|\bPORT="
    r"|#.*https?://(127\.0\.0\.1|localhost)"
)
_ROUTE = re.compile(r"\b(GET|POST) `?/")


class Tryout(NamedTuple):
    commands: list[str]
    server: str
    """The one that starts a web app. Empty if the project does not seem to be one."""


def tryout(design: Design, readme: str) -> Tryout:
    fences = [t for t in MarkdownIt().parse(readme) if t.type == "fence" and t.info in _SHELLS]
    lines = [*design.usage]
    for fence in fences:
        block = fence.content.replace("\\\n", " ").splitlines()
        lines += [line for line in block if line.startswith("$ ")] or block  # Less their output.
    lines = [_ADDRESSES.sub("", line.strip().removeprefix("$ ")) for line in lines]
    lines = [line for line in lines if line and line.isprintable() and not _SET_UP.match(line)]
    own = [line for line in lines if not _CLIENT.match(line) and "--help" not in line]
    is_web = "browser" in design.services or _ROUTE.search(" ".join(design.contract))
    server = next(filter(_serves, own), own[0] if own and is_web else "")
    commands = list(dict.fromkeys(map(_without_comment, lines)))
    return Tryout(commands[:_MOST], _without_comment(server).removesuffix(" &"))


def _serves(line: str) -> bool:
    return bool(_SERVES.search(re.sub(r"""(["']).*?\1""", "", line)))


def _without_comment(line: str) -> str:
    return re.sub(r"""\s+#[^'"]*$""", "", line)
