"""Reads settings from flags, variables and the file, and explains what is wrong with them."""

import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsError

from greensand.orchestrator.inputs.text_files import plain_typography, read_text
from greensand.orchestrator.runtime.errors import InvalidInput

FORMAT = 1
FILE = Path("greensand.toml")
PREFIX = "GREENSAND_"
OPTIONS = "the options"
_SERVERS = "mcp_servers"
_FLAGS = {
    "check_timeout": "--timeout",
    "gates.coverage": "--min-coverage",
    "sandbox.env": "--env",
    "sandbox.python": "--python",
    **{f"max_{name}": f"--max-{name}" for name in ("tokens", "cost", "time", "rounds", "retries")},
}

S = TypeVar("S", bound=BaseSettings)


def given(flags: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: given(value) if isinstance(value, Mapping) else value
        for name, value in flags.items()
        if value is not None
    }


def from_files(model: type[BaseSettings]) -> dict[str, dict[str, Any]]:
    own_file = _own_file()
    # Unlike Path.exists, it is False for a home that is shut.
    own = _from_file(model, own_file) if os.path.exists(own_file) else {}  # noqa: PTH110
    here = from_named(model, FILE) if os.path.exists(FILE) else {}  # noqa: PTH110
    if others := sorted(own.keys() - {_SERVERS}):
        raise InvalidInput(f"{own_file} sets `{others[0]}`. It takes only [{_SERVERS}.NAME].")
    return {str(own_file): own, str(FILE): here}


def from_named(model: type[BaseSettings], file: Path) -> dict[str, Any]:
    """It may be anyone's, as may the current folder's, so it names no MCP server."""
    values = _from_file(model, file)
    if _SERVERS in values:
        raise InvalidInput(
            f"{file} cannot name MCP servers, as they run outside the sandbox. If you trust them, "
            f"move [{_SERVERS}] to {_own_file()}."
        )
    if "steps" in values:
        raise InvalidInput(f"{file} is a graph. Give it to `greensand eval run` as --strategy.")
    return values


def _own_file() -> Path:
    usual = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")  # noqa: PTH111
    return Path(usual, "greensand", "mcp.toml")


def _from_file(model: type[BaseSettings], file: Path) -> dict[str, Any]:
    text = read_text(file, "settings file")
    try:
        values = tomllib.loads(plain_typography(text))
    except tomllib.TOMLDecodeError as error:
        try:
            values = tomllib.loads(text)
        except tomllib.TOMLDecodeError:
            raise InvalidInput(
                f'{file} is not valid TOML: {error}. Write lines such as max_time = "20m", '
                "with text in quotes and / in paths."
            ) from None
    if (version := values.pop("format", FORMAT)) not in (FORMAT, str(FORMAT)):
        raise InvalidInput(
            f"{file} has format {version!r}, and this release reads format {FORMAT}. "
            "Upgrade greensand."
        )
    return _underscored(values, model, file)


def _underscored(values: Mapping[str, Any], section: type[BaseModel], file: Path) -> dict[str, Any]:
    """Accept `max-tokens`, as on the command line. Keys that are model names stay as they are."""
    result = {}
    for key, value in values.items():
        name = key.lower().replace("-", "_")
        if name in result:
            raise InvalidInput(f"{file} sets `{name}` twice. Remove one.")
        inner = _sections(section).get(name)
        result[name] = (
            _underscored(value, inner, file) if inner and isinstance(value, dict) else value
        )
        if (row := _tables(section).get(name)) and isinstance(value, dict):
            result[name] = {
                model: _underscored(own, row, file) if isinstance(own, dict) else own
                for model, own in value.items()
            }
    return result


def from_environment(model: type[BaseSettings]) -> dict[str, Any]:
    known = [name.upper().replace(".", "__") for name in _all_names(model)]
    for variable in os.environ:
        name = variable.removeprefix(PREFIX)
        if name == variable or name in known or name.split("__")[0] in known:
            continue
        # Scripts keep variables of their own under the prefix, so only near misses are refused.
        if close := get_close_matches(name, known, n=1, cutoff=0.87):
            raise InvalidInput(f"{variable} is not a setting. Did you mean {PREFIX}{close[0]}?")
    try:
        return EnvSettingsSource(model)()
    except SettingsError as error:
        raise InvalidInput(f"A {PREFIX}* variable must hold JSON: {error}.") from None


def validate(model: type[S], layers: Mapping[str, Mapping[str, Any]]) -> S:
    values: dict[str, Any] = {}
    for layer in layers.values():
        values = _merged(values, layer)
    try:
        # BaseSettings' own constructor would read the environment again.
        settings = model.__new__(model)
        BaseModel.__init__(settings, **values)
    except ValidationError as error:
        problems = {
            _key(problem): _explain(problem, model, layers) for problem in error.errors()[::-1]
        }
        raise InvalidInput("\n".join(reversed(problems.values()))) from None
    return settings


def _merged(below: Mapping[str, Any], above: Mapping[str, Any]) -> dict[str, Any]:
    result = dict(below)
    for name, value in above.items():
        both = isinstance(value, Mapping) and isinstance(result.get(name), Mapping)
        result[name] = _merged(result[name], value) if both else value
    return result


def _key(problem: ErrorDetails) -> str:
    # pydantic adds the name of each member of a union that it tried.
    return ".".join(str(part) for part in problem["loc"] if not re.search(r"\[.*\]", str(part)))


def _explain(
    problem: ErrorDetails, model: type[BaseModel], layers: Mapping[str, Mapping[str, Any]]
) -> str:
    """Never quotes the value, which could be a key."""
    key = _key(problem)
    source = max(reversed(list(layers)), key=lambda name: _depth(layers[name], problem["loc"]))
    if problem["type"] != "extra_forbidden":
        flag = f" ({_FLAGS[key]})" if source == OPTIONS and key in _FLAGS else ""
        return f"Bad `{key}` in {source}{flag}: {problem['msg'].removeprefix('Value error, ')}"
    last = key.rpartition(".")[2]
    names = list(_all_names(model))
    for table, row in _tables(model).items():
        names += [f"{_heading(table)}.{name}" for name in row.model_fields]
    moved = [name for name in names if "." in key and name.startswith(f"{key}_")]
    moved += [name for name in names if name.rpartition(".")[2] == last]
    if last.endswith("key"):
        advice = "Keys come from the provider's environment variable, such as OPENAI_API_KEY."
    elif own := _tables(model).get(table := str(problem["loc"][0])):
        advice = f"[{_heading(table)}], with the quotes, takes {', '.join(own.model_fields)}."
    elif close := moved or get_close_matches(key, names) or get_close_matches(last, names):
        advice = f"Did you mean `{close[0]}`?"
    else:
        advice = "The settings are listed in docs/settings.md."
    return f"Unknown setting `{key}` in {source}. {advice}"


def _heading(table: str) -> str:
    return f'{table}."{"NAME" if table == _SERVERS else "MODEL"}"'


def _depth(values: Any, path: tuple[int | str, ...]) -> int:
    if not path or not isinstance(values, Mapping) or path[0] not in values:
        return 0
    return 1 + _depth(values[path[0]], path[1:])


def _sections(model: type[BaseModel]) -> dict[str, type[BaseModel]]:
    fields = model.model_fields.items()
    return {name: type(f.default) for name, f in fields if isinstance(f.default, BaseModel)}


def _tables(model: type[BaseModel]) -> dict[str, type[BaseModel]]:
    """The settings that hold a section for each model or server."""
    return {
        name: row
        for name, field in model.model_fields.items()
        for row in get_args(field.annotation)[1:]
        if isinstance(row, type) and issubclass(row, BaseModel)
    }


def _all_names(model: type[BaseModel]) -> Iterator[str]:
    yield from model.model_fields
    for name, section in _sections(model).items():
        yield from (f"{name}.{inner}" for inner in _all_names(section))
