"""The tools. Engineers and QA get the same, so that one cached start serves both."""

from collections.abc import Mapping
from inspect import getdoc

from pydantic import ValidationError

from greensand.roles.message import Record
from greensand.roles.ports import Tool, ToolCall, Unusable


class ShellCall(Record):
    """Run bash in the project's folder, offline and with no input. What it changes is kept."""

    command: str
    timeout: float = 60
    """Seconds, up to 600. Start a server in the background: it lives on."""


class WriteCall(Record):
    """Create or replace a text file. One that starts with `#!` is executable."""

    path: str
    content: str


class EditCall(Record):
    """Replace text that stands in exactly one place of a file."""

    path: str
    old: str
    new: str


class CheckCall(Record):
    """Run the checks that your work must pass, in a fresh sandbox."""


class AddPackageCall(Record):
    """Install a package from the index. The shell cannot."""

    name: str
    """With a version or extras if need be."""


class DisputeCall(Record):
    """Object to a failing test that is broken or asks for what the spec does not."""

    test: str
    reason: str


_CALLS: dict[str, type[Record]] = {
    "shell": ShellCall,
    "write": WriteCall,
    "edit": EditCall,
    "check": CheckCall,
    "add_package": AddPackageCall,
    "dispute": DisputeCall,
}


def _tool(name: str, call: type[Record]) -> Tool:
    schema = call.model_json_schema()
    properties = {
        field: {key: about[key] for key in ("type", "description") if key in about}
        for field, about in schema["properties"].items()
    }
    parameters = {
        "type": "object",
        "properties": properties,
        "required": schema.get("required", []),
    }
    return Tool(name=name, description=getdoc(call) or "", parameters=parameters)


def tools_of(calls: Mapping[str, type[Record]]) -> tuple[Tool, ...]:
    return tuple(_tool(name, call) for name, call in calls.items())


TOOLS = tools_of(_CALLS)


def understood(call: ToolCall, calls: Mapping[str, type[Record]] = _CALLS) -> Record:
    if call.fault:
        raise Unusable(call.fault)
    if call.name not in calls:
        raise Unusable(f"There is no tool `{call.name}`. Use one of {', '.join(calls)}.")
    try:
        return calls[call.name].model_validate(call.arguments)
    except ValidationError as error:
        faults = "; ".join(f"`{fault['loc'][0]}`: {fault['msg']}" for fault in error.errors())
        raise Unusable(f"Wrong arguments for {call.name}. {faults}.") from None
