"""`>>>` examples are Python's. In a TypeScript spec they are text, which QA writes tests for."""

from collections.abc import Mapping, Sequence

from greensand.roles.documents.plan import Design
from greensand.roles.documents.spec import Example, Spec


def find(text: str) -> tuple[tuple[Example, ...], tuple[str, ...]]:
    return (), ()


def by_test(spec: Spec, path: str) -> dict[str, Sequence[Example]]:
    return {}


def test_file(spec: Spec, design: Design, existing: Mapping[str, str]) -> str:
    return ""


def is_test_file(source: str) -> bool:
    return False


def transcript(examples: Sequence[Example]) -> str:
    return ""


def names_lacking(spec: Spec, existing: Mapping[str, str]) -> set[str]:
    return set()
