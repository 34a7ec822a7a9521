"""Turns YAML or JSON, as people write it, into JSON's values."""

import json
import re
from contextlib import suppress
from functools import lru_cache
from typing import Any

import yaml

from greensand.orchestrator.inputs.text_files import decode
from greensand.orchestrator.runtime.errors import InvalidInput

_MOST_VALUES = 3_000_000  # Aliases multiply.
_SCALARS = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(?:0|[1-9][0-9]*)",
    "float": r"[-+]?(?:[0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=[eE]))(?:[eE][-+]?[0-9]+)?",
    "merge": r"<<",
}
_Base: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class _Loader(_Base):  # type: ignore[misc]
    """As OpenAPI asks: `no`, `12:30` and dates are text, and so is every key."""

    yaml_implicit_resolvers = {
        None: [
            (f"tag:yaml.org,2002:{tag}", re.compile(f"(?:{it})$")) for tag, it in _SCALARS.items()
        ]
    }

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if not isinstance(key.value, str) or key.value in seen:
                why = f"`{key.value}` stands twice" if isinstance(key.value, str) else "not a name"
                raise yaml.MarkedYAMLError(problem=why, problem_mark=key.start_mark)
            seen.add(key.value)
        self.flatten_mapping(node)
        return {key.value: self.construct_object(value, deep) for key, value in node.value}


@lru_cache(maxsize=512)
def load(path: str, data: bytes) -> Any:
    """The result is shared, so nobody may change it."""
    text = decode(data, f"The contract {path}")
    try:
        if path.lower().endswith(".json"):
            return json.loads(text, strict=False)
        with suppress(ValueError):
            return json.loads(text)
        return _plain(yaml.load(text, _Loader), [_MOST_VALUES])
    except json.JSONDecodeError as error:
        raise refusal(path, f"line {error.lineno}", error.msg) from None
    except yaml.MarkedYAMLError as error:
        raise refusal(path, f"line {error.problem_mark.line + 1}", error.problem) from None
    except (yaml.YAMLError, ValueError) as error:
        raise refusal(path, "", str(error)) from None
    except RecursionError:
        raise refusal(path, "", "it nests, or its aliases repeat, without end") from None


def _plain(node: Any, room: list[int]) -> Any:
    room[0] -= 1
    if room[0] < 0:
        raise RecursionError
    if isinstance(node, dict):
        return {key: _plain(value, room) for key, value in node.items()}
    if isinstance(node, list | tuple):
        return [_plain(value, room) for value in node]
    return node if isinstance(node, str | int | float | None) else str(node)


def refusal(path: str, place: str, cause: str) -> InvalidInput:
    cause = " ".join(cause.split())
    cause = cause if len(cause) < 400 else f"{cause[:150]} ... {cause[-200:]}"
    at = f", at {place}" if place else ""
    return InvalidInput(
        f"The contract {path} cannot be used{at}: {cause.rstrip('.')}. Correct it and run again."
    )
