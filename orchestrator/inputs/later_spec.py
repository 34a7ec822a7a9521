"""The spec that a project is to meet next, from its record and what the user gives."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from greensand.orchestrator.inputs.spec import read_record
from greensand.orchestrator.inputs.start import Start
from greensand.orchestrator.runtime.errors import InvalidInput
from greensand.roles.documents.spec import ATTACHED, WRITTEN, Amendment, Spec
from greensand.roles.spec_diff import SpecDiff, share_kept
from greensand.roles.spec_sections import ANSWERS, as_record, continued, only, with_answers

SpecKind = Literal["auto", "whole", "change"]
_STORED = "docs/spec.md"
_CHANGE = "# A later change, which outranks what stands above"


def later_spec(project: Start, given: Spec | None, kind: SpecKind) -> tuple[Spec, Amendment | None]:
    """Answers and earlier changes stay, whatever is given, until the user edits them away."""
    claims = project.record
    stored = project.texts.get(_STORED) if claims.built else None
    stored = stored or with_answers(claims.text, claims.answers)
    prose, _, answers = stored.partition(f"\n{ANSWERS}\n")
    # A model wrote the questions, so they give no leave for a package.
    amendment = Amendment(text=answers.strip(), document="design", typed="")
    inside = f"{ATTACHED}/"
    files = {p.removeprefix(inside): d for p, d in project.files.items() if p.startswith(inside)}
    spec = as_spec_again(prose, files)
    if given:
        given = without_answers(given)
        files |= given.attachments
        first, mark, rest = spec.text.partition(_CHANGE)
        changes = only(mark + rest, *WRITTEN).strip()
        if (_kind_of(first, given.text) if kind == "auto" else kind) == "change":
            words = f"{_CHANGE}\n\n{as_record(given.text)}"
            last = changes[changes.rfind(_CHANGE) :]
            is_new = SpecDiff.between(last, only(words, *WRITTEN)).edits
            spec = as_spec_again(continued(as_record(spec.text), words if is_new else ""), files)
        elif changes and _CHANGE not in given.text:
            spec = as_spec_again(continued(as_record(given.text), changes), files)
        else:
            spec = given
        spec = spec.model_copy(update={"unread": given.unread})
    return spec, amendment if amendment.text else None


def last_change(spec: Spec) -> str:
    _, mark, words = as_record(spec.text).rpartition(_CHANGE)
    return words.strip() if mark else ""


def without_answers(spec: Spec) -> Spec:
    """A project's copy of its spec ends with them, and a run has them as amendments."""
    prose, found, _ = as_record(spec.text).partition(f"\n{ANSWERS}\n")
    return as_spec_again(prose, spec.attachments) if found else spec


def as_spec_again(prose: str, attachments: Mapping[str, bytes]) -> Spec:
    with tempfile.TemporaryDirectory() as folder:
        files = {f"{ATTACHED}/{path}": data for path, data in attachments.items()}
        for path, data in (files | {_STORED: prose.encode()}).items():
            Path(folder, path).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, path).write_bytes(data)
        try:
            return read_record(Path(folder, _STORED))
        except InvalidInput as error:
            raise InvalidInput(str(error).replace(f"{folder}/", "")) from None


def _kind_of(old: str, new: str) -> SpecKind:
    """Taking a change for the whole spec would remove all else, so doubt is for the user."""
    old, new = only(old, *WRITTEN).strip(), only(new, *WRITTEN).strip()
    if share_kept(old, new) >= 0.5:
        return "whole"
    titles = {text.partition("\n")[0] for text in (old, new)}
    if len(titles) == 1 or share_kept(new, old) >= 0.7:
        raise InvalidInput(
            "This spec resembles the project's, but lacks over half of it. Add `--as whole` if "
            "it replaces that spec, or `--as change` if it only describes a change."
        )
    return "change"
