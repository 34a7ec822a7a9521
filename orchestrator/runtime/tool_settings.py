"""How the user names an MCP server, and who may call what on it."""

from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator

from greensand.orchestrator.runtime.secrets import SECRET_NAME
from greensand.orchestrator.runtime.settings import Names, Seconds, Section


def _no_key(variables: dict[str, str]) -> dict[str, str]:
    for name in filter(SECRET_NAME.search, variables):
        raise ValueError(f"keys are never settings; set {name}, and list it in env_vars")
    return variables


def _web_address(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("expected a URL such as https://example.com/mcp")
    return url


class ToolServerSettings(Section):
    command: str | None = Field(default=None, min_length=1)
    """A program that speaks MCP on its standard streams."""
    args: tuple[str, ...] = ()
    env: Annotated[dict[str, str], AfterValidator(_no_key)] = {}
    env_vars: Names = ()
    """Variables to pass on. Besides these it gets only a few such as PATH and HOME."""
    url: Annotated[str, AfterValidator(_web_address)] | None = None
    """In place of `command`, a server that speaks Streamable HTTP."""
    header_variables: dict[str, str] = {}
    """A header, and the environment variable that holds its value."""
    tools: dict[Literal["engineer", "qa", "researcher"], Names]
    """A role, and the tools that it may call."""
    timeout: Seconds = 60
    """For the server's start, and for each call."""
    max_characters: int = Field(default=20_000, ge=100)
    """Of a call's arguments, and of its result."""

    @model_validator(mode="after")
    def _one_way_in(self) -> Self:
        if (self.command is None) == (self.url is None):
            raise ValueError("give either `command` or `url`")
        return self
