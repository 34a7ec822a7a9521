"""Reads the record that a project carries."""

from pathlib import Path

from pydantic import ValidationError

from greensand.orchestrator.inputs.later_spec import without_answers
from greensand.orchestrator.inputs.start import Start
from greensand.orchestrator.runtime.errors import InvalidInput
from greensand.roles.documents.proofs import Claimed, Claims
from greensand.roles.documents.spec import Spec
from greensand.roles.state import digest

PATH = "docs/greensand.json"
_ADVICE = "Restore it, or delete the record to have new tests written."


def spec_digest(spec: Spec) -> str:
    return digest(spec.text.strip())


def read_claims(project: Start, folder: Path, spec: Spec) -> Claimed | None:
    """None if it has no record of this very spec."""
    claims = claims_in(project, folder)
    if claims is None or claims.spec not in map(spec_digest, (spec, without_answers(spec))):
        return None
    return with_tests(claims, project, folder)


def claims_in(project: Start, folder: Path) -> Claims | None:
    if PATH not in project.texts:
        return None
    try:
        return Claims.model_validate_json(project.texts[PATH])
    except ValidationError as error:
        fault = error.errors()[0]
        where = ".".join(map(str, fault["loc"]))
        raise InvalidInput(
            f"The record {folder / PATH} is damaged, or from a newer greensand: "
            f"{where} {fault['msg']}. {_ADVICE}"
        ) from None


def with_tests(claims: Claims, project: Start, folder: Path) -> Claimed:
    if lost := [path for path in claims.tests if path not in project.texts]:
        raise InvalidInput(f"{folder / PATH} names {lost[0]}, which is not there. {_ADVICE}")
    return Claimed(claims=claims, files={path: project.texts[path] for path in claims.tests})
