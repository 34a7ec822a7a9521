"""The project that `update` changes: one with a record, as it stands on disk."""

import re
from collections.abc import Collection, Mapping
from functools import cached_property
from posixpath import dirname

from greensand.orchestrator.inputs.claims import PATH
from greensand.orchestrator.inputs.start import Existing
from greensand.roles.documents.proofs import Claims
from greensand.roles.documents.spec import ATTACHED, Spec
from greensand.roles.spec_diff import SpecDiff
from greensand.roles.state import digest, spec_text_of


class Revised(Existing):
    test_prefix = ""
    subject = "spec"
    keeps_claims = hides_source = may_stay = True
    option = "update"
    patch_path = ".greensand/change.patch"

    @property
    def gets_packaged(self) -> bool:  # type: ignore[override]
        return self.record.built

    @property
    def docs_folder(self) -> str:  # type: ignore[override]
        return "docs" if self.record.built else Existing.docs_folder

    @cached_property
    def test_folder(self) -> str:
        """Where QA's tests are."""
        ours = filter(self.language.paths.is_collected, self.record.tests)
        folders = (dirname(path) for path in ours if path not in self.record.given)
        return re.sub(r"/acceptance$", "", next(folders, "")) or super().test_folder

    @cached_property
    def as_written(self) -> frozenset[str]:
        written = self.record.written.items()
        return frozenset(
            p
            for p, known in written
            if p in self.texts and digest(self.texts[p]) == known and self.record.built
        )

    @cached_property
    def edited(self) -> frozenset[str]:
        ours = {*self.as_written, *self.superseded, PATH}
        return frozenset(self.texts.keys() - ours if self.record.built else ())

    @cached_property
    def own_tests(self) -> frozenset[str]:
        ours = self.as_written.difference(self.record.supplied)
        return frozenset(filter(self.language.paths.is_test, ours))

    @cached_property
    def superseded(self) -> frozenset[str]:
        examples = (p for p, t in self.texts.items() if self.language.examples.is_test_file(t))
        attached = (f"{ATTACHED}/{path}" for path in self.record.attached)
        return frozenset({*self.record.tests, *self.record.documents, *examples, *attached})

    def judged(self, written: Mapping[str, str]) -> Mapping[str, str]:
        return {path: self.texts[path] for path in sorted(self.as_written)} | dict(written)

    def changed_lines(self, source: Mapping[str, str]) -> dict[str, tuple[int, ...]] | None:
        """All of the team's own files count, so that dead code shows. A person's lines do not."""
        changed = super().changed_lines(source) or {}
        return changed | {
            path: tuple(range(1, source[path].count("\n") + 2))
            for path in changed.keys() & self.as_written
        }

    def source(self, written: Mapping[str, str], removed: Collection[str]) -> Mapping[str, str]:
        derived = self.superseded | self.as_written.intersection(self.record.supplied)
        kept = self.texts.keys() - derived - set(removed)
        return {path: self.texts[path] for path in sorted(kept)} | dict(written)


def difference(record: Claims, spec_text: str) -> SpecDiff:
    return SpecDiff.between(spec_text_of(record.text, record.answers), spec_text)


def attached(spec: Spec) -> dict[str, str]:
    return {file.path: digest(file.data) for file in spec.files if file.path in spec.attachments}


def changed_files(record: Claims, spec: Spec) -> list[str]:
    """A contract's words are all in the spec's text. Of data and images, only a part is."""
    now = attached(spec)
    paths = (file.path for file in spec.files if file.kind in ("data", "image"))
    return [path for path in paths if record.attached.get(path, now[path]) != now[path]]


def differs(record: Claims, spec: Spec, spec_text: str) -> bool:
    return bool(difference(record, spec_text).edits or changed_files(record, spec))
