"""The project's files as the run's messages describe them, for a check or for delivery."""

import base64
from dataclasses import dataclass, field
from functools import cached_property
from posixpath import basename

from greensand.orchestrator.inputs import claims
from greensand.orchestrator.inputs.start import Files, Start
from greensand.orchestrator.stages import pages
from greensand.orchestrator.stages.record import claims_of
from greensand.roles.documents.fixing import Ruling
from greensand.roles.documents.plan import Design, Requirements, TaskGraph
from greensand.roles.documents.proofs import Claims
from greensand.roles.documents.source import SourceChanged
from greensand.roles.documents.spec import Spec
from greensand.roles.documents.tests import TestsAdmitted, TestsRenamed, TestsTidied
from greensand.roles.documents.work import SourceEdited
from greensand.roles.languages.base import Language, Screened
from greensand.roles.leave import Leave
from greensand.roles.qa import free_path
from greensand.roles.state import Source, State
from greensand.sandbox.files import as_file

CHANGES_FILES = (
    *(Requirements, Design, TaskGraph, SourceChanged, SourceEdited),
    *(TestsAdmitted, TestsTidied, TestsRenamed, Ruling),
)


@dataclass
class Project:
    state: State
    start: Start
    leave: Leave = field(default_factory=Leave)
    tests_examples: bool = True
    keeps_claims: bool = False
    _examples: tuple[Spec, Design, str] | None = None

    @property
    def language(self) -> Language:
        return self.start.language

    def files(
        self, *, held_back: bool, source: Source | None = None, own_tests: bool = True
    ) -> Files:
        """Without the engineers' own tests, nothing of theirs can bear on how the others run."""
        state, start = self.state, self.start
        source = source or state.source.current
        left_out = (
            set() if own_tests else set(filter(self.is_own_test, {*source.files, *start.own_tests}))
        )
        ours: dict[str, str] = {
            **{p: text for p, text in self._team_files(source).items() if p not in left_out},
            **self._project_tests(),
            **self.qa_files(held_back=held_back),
            **self.example_file(),
            **state.tests.given,
            **state.source.kept,
        }
        binary = {path: base64.b64decode(data) for path, data in state.tests.given_binary.items()}
        return start.changed(
            {**ours, **binary, **state.plan.spec.placed()},
            source.removed | left_out | start.superseded,
        )

    def is_own_test(self, path: str) -> bool:
        """Whether it is one of the tests that engineers write for themselves."""
        is_new = path in self.state.source.hand_made and self.language.paths.is_test(path)
        return is_new or path in self.start.own_tests

    def with_documents(self) -> Files:
        begun = self.state.plan.design.modules or self.state.source.files
        record = self.record()
        files = record | (self.files(held_back=True) if begun else self.start.changed({}, record))
        files |= self.state.source.lock
        if self.keeps_claims and self.state.tests.cases:
            files[claims.PATH] = self.claims().model_dump_json(indent=1, exclude_none=True) + "\n"
        return files

    def claims(self) -> Claims:
        source, start = self.state.source, self.start
        theirs = start.edited | source.edited | source.kept.keys()
        ours = self._team_files(source.current) | source.lock
        written = {path: text for path, text in ours.items() if path not in theirs}
        derived = self._packaging(source.current).keys() | source.lock
        supplied = derived - start.source(source.files, source.current.removed).keys()
        made = claims_of(
            self.state, written, supplied, self._pages() if start.gets_packaged else {}
        )
        if start.is_examined and (old := self.state.proofs.claimed):  # Only evidence is renewed.
            return old.claims.model_copy(
                update={
                    name: getattr(made, name)
                    for name in ("faults", "inspections", "tests", "written")
                }
            )
        return made

    def locked(self, files: Files, lock: dict[str, str]) -> dict[str, str]:
        """What to deliver of a new lock. A project of the user's gets none that it did not have."""
        if not self.start.gets_packaged:
            return {path: text for path, text in lock.items() if path in self.start.files}
        manifests = (
            self._packaging(self.state.source.current).keys() - self.state.source.kept.keys()
        )
        ours = {path: as_file(files[path]).content.decode() for path in manifests}
        return lock | self.language.layout.pinned(ours | lock)

    def source_texts(self, source: Source) -> dict[str, str]:
        """The text files of this version, changed or not."""
        texts = {**self.start.texts, **source.files}
        return {path: text for path, text in texts.items() if path not in source.removed}

    def for_checks(self, files: Files, source: Source) -> Files:
        if not self.start.is_examined:
            return files
        design = self.state.plan.design
        return files | self.language.test_rules.stand_ins(design, self.source_texts(source))

    def record(self) -> Files:
        return {**self._pages(), **self.state.plan.spec.placed(f"{self.start.docs_folder}/spec")}

    def _pages(self) -> dict[str, str]:
        """One that this run has not drawn stays as the last run left it."""
        start, documents = self.start, pages.documents(self.state.plan, self.language)
        paths = {name: f"{start.docs_folder}/{name}" for name in pages.NAMES}
        earlier = start.texts.keys() & start.superseded
        kept = {path: start.texts[path] for path in paths.values() if path in earlier}
        return kept | {paths[name]: text for name, text in documents.items()}

    def protected(self) -> set[str]:
        """What no role may change: the record, and the user's tests and edits of settings."""
        start, tests = self.start, self.state.tests
        return {
            *(f"{start.docs_folder}/{name}" for name in pages.NAMES),
            *filter(self.language.paths.is_test, start.files.keys() - start.own_tests),
            *(path for names in self.state.tests.renamings for path in names.paths.values()),
            claims.PATH,
            *self.state.plan.spec.placed(),
            *(tests.given | tests.given_binary | self.state.source.kept),
        }

    def packages(
        self, source: Source | None = None, *, tests: bool = True, afresh: bool = False
    ) -> Screened:
        """`afresh` takes nothing for declared already."""
        state, paths = self.state, self.language.paths
        files = {**(source or state.source.current).files}
        added = []
        if tests:
            files |= state.tests.files | state.tests.given
            added = [
                *state.source.packages,
                *state.plan.design.optional_packages,
                *state.tests.added_packages,
            ]
        else:
            is_code = self.language.syntax.is_code
            files = {p: t for p, t in files.items() if paths.is_product(p) or not is_code(p)}
        return self.language.packages.of_files(
            files,
            state.plan.design,
            spec=state.plan.own_words,
            added=added,
            declared=() if afresh else state.tests.packages,
            allowed=(*self.leave.allowed, *state.source.packages, *state.tests.packages),
            existing={} if afresh else self.start.texts,
            given=state.tests.given,
        )

    @cached_property
    def examples_path(self) -> str:
        start, taken = self.start, set(map(basename, self.start.files))
        ours = (p for p, t in start.texts.items() if self.language.examples.is_test_file(t))
        if self.state.proofs.claimed and (path := next(ours, "")):
            return path
        return free_path(self.language, start.test_folder, f"{start.subject}_examples", taken)

    def example_file(self) -> dict[str, str]:
        spec, design = self.state.plan.spec, self.state.plan.design
        if not (spec.examples and self.tests_examples):
            return {}
        if self._examples is None or self._examples[:2] != (spec, design):
            text = self.language.examples.test_file(spec, design, self.start.texts)
            self._examples = spec, design, text
        return {self.examples_path: self._examples[2]} if self._examples[2] else {}

    def qa_files(self, *, held_back: bool) -> dict[str, str]:
        tests, reader = self.state.tests, self.language.test_files
        hidden = set() if held_back else set(tests.held_back)
        thinned = () if held_back else set(tests.unseen) - hidden
        paths = {reader.file_of(test) for test in tests.cases.keys() - hidden}
        return {
            path: reader.hiding(text, path, hidden, thinned)
            for path, text in tests.files.items()
            if path in paths or not self.language.paths.is_collected(path)
        }

    def _project_tests(self) -> dict[str, str]:
        """Files of the project's own tests, less those that a ruling withdrew."""
        texts, withdrawn, reader = (
            self.start.texts,
            self.state.tests.withdrawn,
            self.language.test_files,
        )
        theirs = texts.keys() - self.start.superseded
        paths = filter(self.language.paths.is_test, theirs & set(map(reader.file_of, withdrawn)))
        return {path: reader.without(texts[path], path, withdrawn) for path in paths}

    def _team_files(self, source: Source) -> dict[str, str]:
        designed = [path for path in self.state.plan.design.paths if path in source.files]
        markers = self.language.layout.markers(designed, self.start.texts)
        return {**markers, **source.files, **self._packaging(source)}

    def _packaging(self, source: Source) -> dict[str, str]:
        """From all of the source. A file that a person has edited is theirs to keep up."""
        if not self.start.gets_packaged:
            return {}
        plan, whole = self.state.plan, Source(self.start.source(source.files, source.removed))
        needed = self.packages(whole, tests=False, afresh=True).accepted
        for_tests = [p for p in self.packages(whole, afresh=True).accepted if p not in needed]
        files = self.language.layout.packaging(
            plan.design, plan.spec, whole.files, needed, for_tests
        )
        pinned = files | self.language.layout.pinned({**self.start.texts, **files})
        return {path: pinned[path] for path in files if path not in self.start.edited}
