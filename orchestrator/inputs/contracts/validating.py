"""All that the libraries are asked: whether a contract is sound, and whether something follows it.

They are imported late, as most specs have no contract.
"""

import json
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import reduce
from operator import getitem
from types import SimpleNamespace
from typing import Any

from greensand.orchestrator.inputs.contracts.loading import refusal
from greensand.orchestrator.inputs.contracts.reading import Contract, Operation
from greensand.roles.markdown import clip
from greensand.sandbox.results import HttpResponse

_MOST_REASONS = 5


class _Offline(dict[str, Any]):
    """For every scheme. The library would fetch what a bundle does not hold."""

    def __contains__(self, scheme: object) -> bool:
        return True

    def __missing__(self, scheme: str) -> Any:
        raise LookupError("nothing is fetched")


def require_sound(contract: Contract) -> None:
    from referencing.exceptions import Unresolvable

    try:
        error = next(_errors(contract), None)
    except Unresolvable as lost:
        raise refusal(contract.path, "", f"$ref {lost.ref} leads to nothing") from None
    if error:
        error = _deepest(error)
        place = next(_places(contract.document, tuple(error.absolute_path), error.instance), ())
        raise refusal(contract.path, " > ".join(map(str, place)), error.message)


def _errors(contract: Contract) -> Iterator[Any]:
    from jsonschema_path import SchemaPath
    from openapi_spec_validator import OpenAPIV30SpecValidator, OpenAPIV31SpecValidator

    if not contract.is_api:
        draft = _schema_validator(contract)
        yield from draft(draft.META_SCHEMA).iter_errors(contract.document)
        return
    is_old = contract.document["openapi"].startswith("3.0")
    kind = OpenAPIV30SpecValidator if is_old else OpenAPIV31SpecValidator
    validator: Any = kind(SchemaPath.from_dict(contract.document, handlers=_Offline()))
    # A default that breaks its own schema is common, and bears on no response.
    validator.keyword_validators_registry["default"] = lambda schema, value: iter(())
    yield from validator.iter_errors()


def _places(node: Any, keys: tuple[Any, ...], value: Any) -> Iterator[tuple[Any, ...]]:
    """Where these keys lead to this value. The library gives them from the nearest schema."""
    with suppress(LookupError, TypeError):
        if reduce(getitem, keys, node) == value:
            yield keys
    inner = (
        node.items()
        if isinstance(node, dict)
        else enumerate(node)
        if isinstance(node, list)
        else ()
    )
    for key, it in inner:
        yield from ((key, *place) for place in _places(it, keys, value))


def _deepest(error: Any) -> Any:
    """Nearly every part may also be a reference, and that it is none is no news."""
    causes = [_deepest(it) for it in error.context if "'$ref' is a required" not in it.message]
    return max(causes, key=lambda cause: len(cause.absolute_path), default=error)


def _schema_validator(contract: Contract) -> Any:
    from jsonschema import Draft202012Validator, validators

    name = contract.draft.partition("://")[2].rstrip("#")
    named = ({"$schema": f"{scheme}://{name}"} for scheme in ("http", "https"))
    known = filter(None, (validators.validator_for(it, default=None) for it in named))
    return next(known, Draft202012Validator)


def document_faults(contract: Contract, text: str) -> list[str]:
    from referencing import Registry

    kind = _schema_validator(contract)
    try:
        validator = kind(contract.document, registry=Registry(), format_checker=kind.FORMAT_CHECKER)
        return _reasons(validator.iter_errors(_strict_json(text)), "$")
    except (ValueError, RecursionError, re.error) as error:
        return [f"it cannot be validated: {error}"]


class ResponseChecker:
    def __init__(self, contract: Contract) -> None:
        from jsonschema_path import SchemaPath
        from openapi_core import V30ResponseValidator, V31ResponseValidator

        # Each operation stands alone under a path of its own, as the caller has found it already.
        self._paths = {it.name: f"/{n}" for n, it in enumerate(contract.operations)}
        paths = {
            self._paths[it.name]: {"get": {"responses": it.responses}} for it in contract.operations
        }
        parts = {"paths": paths, "components": contract.document.get("components", {})}
        self._spec = SchemaPath.from_dict(parts, handlers=_Offline())
        is_old = contract.document["openapi"].startswith("3.0")
        self._kind = V30ResponseValidator if is_old else V31ResponseValidator

    def faults(self, operation: Operation, response: HttpResponse) -> list[str]:
        """Of its media type, its headers and, where that is JSON and was read, its body."""
        from openapi_core.templating.media_types.exceptions import MediaTypeNotFound
        from werkzeug.datastructures import Headers

        media = response.headers.get("content-type", "").partition(";")[0].strip().lower()
        is_json = media.endswith(("/json", "+json"))
        is_read = is_json and response.body is not None and operation.method != "head"
        readers: Any = dict.fromkeys([media, "*/*", "application/*"], _strict_json)
        validator = self._kind(self._spec, extra_media_type_deserializers=readers)
        request: Any = SimpleNamespace(host_url="", path=self._paths[operation.name], method="get")
        answer: Any = SimpleNamespace(
            status_code=response.status,
            content_type=media,
            headers=Headers(response.headers),
            data=((response.body or "") if is_read else "null").encode(errors="replace"),
        )
        reasons = []
        try:
            with warnings.catch_warnings(action="ignore"):
                errors = list(validator.iter_errors(request, answer))
        except (RecursionError, re.error) as error:
            return [f"it cannot be validated: {error}"]
        for failure in errors:
            cause: Any = failure.__cause__
            header = getattr(failure, "name", "")
            if isinstance(cause, MediaTypeNotFound):
                wanted = " or ".join(cause.availableMimetypes)
                if wanted and response.status not in (204, 304):
                    reasons.append(f"its Content-Type is {media or 'missing'}, not {wanted}")
            elif header or is_read:
                place = f"header {header}" if header else "body"
                broken = _reasons(getattr(cause, "schema_errors", ()), place)
                reasons += broken or [f"{place}: {_said(cause or failure)}"]
        return reasons[:_MOST_REASONS]


def _said(error: BaseException) -> str:
    return clip(str(error.__cause__ or error.__context__ or error), 200)


def _strict_json(text: str | bytes, **_: str) -> Any:
    def refuse(constant: str) -> None:
        raise ValueError(f"{constant} is not JSON")

    return json.loads(text, parse_constant=refuse)


def _reasons(errors: Iterable[Any], root: str) -> list[str]:
    def flat(error: Any) -> Iterator[str]:
        yield f"{root}{error.json_path[1:]}: {clip(error.message, 240)}"
        for cause in error.context[:3]:
            yield from flat(cause)

    return list(dict.fromkeys(line for error in errors for line in flat(error)))[:_MOST_REASONS]
