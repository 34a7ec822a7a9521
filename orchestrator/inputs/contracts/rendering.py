"""A contract as a section of the spec.

Each part is a fenced block, which is one unit. Its first line names it, and its text depends on
nothing but that part: not on the others, nor on how the file was laid out.
"""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from greensand.orchestrator.inputs.contracts.reading import ROLE, Contract, contracts_in
from greensand.orchestrator.inputs.contracts.validating import require_sound
from greensand.roles.spec_promises import UNDECIDED

_PROSE = ("description", "summary", "title")
_UNSAID = ("x-codeSamples", "x-code-samples", ROLE)
_SERVED = (
    "Every HTTP response that the project gives to one of these operations while the tests run is "
    "validated against this file. Any other status fails, a framework's own 422 or 500 included, "
    "and the tests must draw each response at least once."
)
_CALLED = "This is the API of an outside service, which the project only calls."


def section(path: str, files: Mapping[str, bytes]) -> str:
    """Empty for a part of another contract, which is shown there."""
    contract = next((it for it in contracts_in(files) if it.path == path), None)
    if contract is None:
        return ""
    require_sound(contract)
    return "\n\n".join(_api(contract) if contract.is_api else _schema(contract))


def saving(contract: Contract) -> str:
    return (
        f"save it as `follows-{contract.name}.json` in a temporary folder, and leave it there "
        "to be validated"
    )


def _api(contract: Contract) -> Iterator[str]:
    document, is_called = contract.document, contract.role == "called"
    about = {key: it for key, it in document["info"].items() if key in _PROSE}
    about |= {key: document[key] for key in ("servers", "security") if key in document}
    about |= {"tags": tags} if (tags := [t for t in document.get("tags", ()) if len(t) > 1]) else {}
    if bases := sorted({base for it in contract.operations for base in it.bases if base}):
        about["paths are served under"] = bases
    note = _CALLED if is_called else _SERVED
    if not (is_called or contract.role):
        note += f" {UNDECIDED}"
    yield _block("about", f"OpenAPI {document['openapi'][:3]}. {note}", about)
    for operation in contract.operations:
        fields = {key: it for key, it in operation.fields.items() if key != "responses"}
        yield _block("called" if is_called else "operation", operation.name, fields)
        for status, response in operation.responses.items():
            yield _block("called" if is_called else "response", operation.label(status), response)
    for hook in contract.listed("webhooks"):
        yield _block("webhook", hook.name, hook.fields)
    for kind, parts in sorted(document.get("components", {}).items()):
        for name, part in sorted(parts.items()):
            yield _block("shared", f"#/components/{kind}/{name}", part)


def _schema(contract: Contract) -> Iterator[str]:
    title, fields = f"JSON Schema {contract.path}", dict(contract.document)
    shared, is_called = fields.pop("$defs", {}), contract.role == "called"
    if not is_called:
        how = f"A test that has a document which should follow it must {saving(contract)}."
        yield _block("about", f"{how} Tests must save at least one.", {})
    yield _block("called" if is_called else "schema", title, fields)
    for name, part in sorted(shared.items()):
        yield _block("shared", f"#/$defs/{name}", part)


def _block(kind: str, title: str, fields: Any) -> str:
    fields = _steady(fields) if isinstance(fields, dict) else {"schema": fields}
    lines = [f"{key}: {json.dumps(it, ensure_ascii=False)}" for key, it in fields.items()]
    # No line can close the fence, or pass for an example.
    lines = [" ".join(line.splitlines()).lstrip("`> ") for line in (title, *lines)]
    return "\n".join([f"```{kind}", *lines, "```"])


def _steady(node: Any, key: str = "") -> Any:
    if isinstance(node, dict):
        return {k: _steady(it, k) for k, it in sorted(node.items()) if k not in _UNSAID}
    if isinstance(node, list):
        return [_steady(it) for it in node]
    return " ".join(node.split()) if key in _PROSE and isinstance(node, str) else node
