"""Reads what the user hands to a build: the spec, tests and prompts."""

import base64
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from posixpath import basename

from greensand.orchestrator.inputs.settings import ROLES, TeamSettings
from greensand.orchestrator.inputs.spec import parse_spec, read_spec, read_specs
from greensand.orchestrator.inputs.start import Start
from greensand.orchestrator.inputs.text_files import read_text
from greensand.orchestrator.runtime.errors import InvalidInput
from greensand.orchestrator.runtime.secrets import redact
from greensand.roles.documents.spec import Spec
from greensand.roles.documents.tests import GivenTests
from greensand.roles.languages.base import Language
from greensand.roles.ports import Unusable
from greensand.sandbox.project import read_project

SpecSource = Spec | str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
"""A spec's text, or the path of a file or a folder, or several paths."""
_SKIPPABLE = ("product_manager", "project_manager")


def as_spec(spec: SpecSource) -> Spec:
    if isinstance(spec, Spec):
        return spec
    if not isinstance(spec, str | os.PathLike):
        return read_specs([Path(source) for source in spec])
    # A mistyped path must be an error, not a very short spec.
    if isinstance(spec, str) and not re.fullmatch(r"\S*|.*\.\w{2,4}", spec):
        with suppress(OSError):
            if Path(spec).exists():
                return read_spec(Path(spec))
        return parse_spec(spec)
    return read_spec(Path(spec))


def read_tests(path: Path, folder: str, language: Language) -> GivenTests:
    """The file or folder that `--tests` names, placed in the project's folder of tests."""
    if not path.exists():
        raise InvalidInput(
            f"{path} does not exist. Give --tests a file of tests or a folder of them."
        )
    found = (
        read_project(path)
        if path.is_dir()
        else {basename(language.paths.test_path(folder, path.stem)): path.read_bytes()}
    )
    texts, binary = {}, {}
    for name, data in found.items():
        if language.syntax.is_code(name):
            text = Start(language).decode(name, data) or (
                read_text(path / name if path.is_dir() else path, "test file") if data else ""
            )
            try:
                texts[f"{folder}/{name}"] = language.test_files.as_given(text, name)
            except Unusable as error:
                raise InvalidInput(
                    f"Your tests cannot be parsed: {error}. Mend that line."
                ) from error
        else:
            binary[f"{folder}/{name}"] = base64.b64encode(data).decode()
    if not any(
        language.paths.is_collected(p) and language.test_files.holds_tests(t)
        for p, t in texts.items()
    ):
        raise InvalidInput(
            f"{path} holds no test. Write {language.test_rules.naming('R1')}, in a file such as "
            f"{basename(language.paths.test_path(folder, 'api'))}."
        )
    for name, text in texts.items():
        if redact(text) != text:
            raise InvalidInput(
                f"{name} holds the value of a secret variable, which would be blanked. "
                "Use a made-up value in the test, or unset the variable."
            )
    return GivenTests(files=texts, binary=binary)


def read_instructions(team: TeamSettings) -> dict[str, str]:
    if wrong := [stage for stage in team.skip if stage not in _SKIPPABLE]:
        raise InvalidInput(f"team.skip cannot hold `{wrong[0]}`. Use {' or '.join(_SKIPPABLE)}.")
    for name, roles in (("prompts", team.prompts), ("instructions", team.instructions)):
        if wrong := [role for role in roles if role not in ROLES]:
            raise InvalidInput(
                f"team.{name} has no role `{wrong[0]}`. Use one of {', '.join(ROLES)}."
            )
    files = {role: read_text(path, "prompt") for role, path in team.prompts.items()}
    return files | team.instructions
