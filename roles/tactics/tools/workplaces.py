"""What an engineer and QA each may see, change and ask for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from greensand.roles import engineer, qa
from greensand.roles.admission import Rules, admit, on_stubs, vet
from greensand.roles.context import Context
from greensand.roles.documents.tests import Rejection, TestsAdmitted, cited_criteria
from greensand.roles.documents.verdicts import Failure
from greensand.roles.documents.work import Edited, SourceEdited, TestsEdited
from greensand.roles.engineer import WorkingCopy
from greensand.roles.ports import Unusable
from greensand.roles.safe_edits import check_change
from greensand.roles.secret_files import is_secret
from greensand.roles.tactics.tools.toolbox import Changes
from greensand.sandbox.options import CheckOptions


@dataclass
class EngineersPlace:
    context: Context
    copy: WorkingCopy
    failures: Sequence[Failure]
    disputes: bool
    kind: type[Edited] = SourceEdited

    @property
    def files(self) -> Mapping[str, str | bytes]:
        return self.copy.files

    @property
    def own(self) -> Mapping[str, str]:
        return self.context.state.source.files

    @property
    def surprises(self) -> set[str]:
        return self.context.state.source.surprises

    async def options(self) -> CheckOptions:
        return await self.copy.options()

    def vet(self, path: str, old: str, new: str | None, *, whole: bool) -> None:
        context, language = self.context, self.context.language
        why = "it is the user's test, or the run's record" if path in context.protected else ""
        if why := why or language.paths.off_limits(path):
            raise Unusable(f"You may not change {path}: {why}.")
        language.source_rules.vet(path, new or "", old, context.state.plan.design, context.existing)
        check_change(context, path, old, new or "", whole and new is not None)

    async def check(self) -> tuple[str, bool]:
        known = len(self.context.state.recalled)
        verdict = await self.copy.check()
        values = {
            "gates": verdict.gates,
            "failures": verdict.failures[:12],
            "rulings": (),
            "just_recalled": self.context.state.recalled[known:],
        }
        return self.context.turns("tools/check", values)[0].text, verdict.green

    def dispute(self, test: str) -> str:
        if not self.disputes:
            raise Unusable("Tests cannot be disputed in this run.")
        language, files = self.context.language, self.files
        reader = language.test_files
        for path in filter(language.paths.is_collected, files.keys() - self.own.keys()):
            content = files[path]
            text = content if isinstance(content, str) else self.context.existing.get(path, "")
            for known in reader.ids_in(text, path):
                if reader.is_called(known, test):
                    return known
        raise Unusable(f"{test} is no test of QA's or the user's. Give its id as `check` shows it.")

    def closing(self, reply: str) -> tuple[Changes, dict[str, str]]:
        context, paths = self.context, self.context.state.plan.design.paths
        texts = {**context.existing, **self.own}
        only = paths[0] if len(paths) == 1 and paths[0] not in self.own else None
        files = engineer.changes_in(reply, context, texts, lambda path: True, only)
        disputes = engineer.disputes_in(context, reply, self.failures) if self.disputes else ()
        return files, {dispute.test: dispute.reason for dispute in disputes}

    def objection(self) -> str:
        source, may_stay = (
            self.context.state.source.current,
            self.context.state.plan.requirements.revision,
        )
        return "" if source.files or source.removed or may_stay else "You have changed nothing yet."


@dataclass
class QaPlace:
    context: Context
    order: qa.Order
    rules: Rules
    kind: type[Edited] = TestsEdited

    @property
    def files(self) -> Mapping[str, str | bytes]:
        files, _ = on_stubs(self.context, self._drafts, self.rules)
        return {path: content for path, content in files.items() if not is_secret(path)}

    @property
    def own(self) -> Mapping[str, str]:
        return self.context.state.tests.drafts.files

    @property
    def surprises(self) -> set[str]:
        return set()

    @property
    def _drafts(self) -> dict[str, str]:
        support = self.context.language.layout.test_support(self.rules.folder)
        there = self.rules.project.keys() | self.context.state.tests.files
        return {path: text for path, text in support.items() if path not in there} | dict(self.own)

    @property
    def _tests(self) -> list[str]:
        return sorted(filter(self.context.language.paths.is_collected, self.own))

    async def options(self) -> CheckOptions:
        return on_stubs(self.context, self._drafts, self.rules)[1]

    def vet(self, path: str, old: str, new: str | None, *, whole: bool) -> None:
        if not path.startswith(f"{self.rules.folder}/") or path in self.context.protected:
            raise Unusable(f"Your files go in {self.rules.folder}/. Use /tmp for trials.")
        is_final = self.context.language.paths.is_collected(path) or new is None
        if is_final and path in self.context.state.tests.files:
            raise Unusable(f"{path} is admitted, and stays as it is. Put new tests in a new file.")

    async def admitted(self) -> TestsAdmitted:
        files, refused = self._vetted()
        result = TestsAdmitted(
            purpose=self.order.purpose, files=files if self.own else {}, cases=()
        )
        if files.keys() & self._tests:
            result = await admit(self.context, files, self.order.purpose, self.rules)
        rejections = (*result.rejections, *(Rejection(text=text) for text in refused))
        return result.model_copy(update={"rejections": rejections})

    def _vetted(self) -> tuple[dict[str, str], list[str]]:
        files, refused = self._drafts, []
        known = [r.id for r in self.context.state.plan.requirements.requirements]
        for path in self._tests:
            try:
                files[path] = vet(self.context, files[path], path, known, self.rules)
            except Unusable as error:
                refused.append(f"{path} is refused: {error}")
                del files[path]
        return files, refused

    async def check(self) -> tuple[str, bool]:
        admitted = await self.admitted()
        proven = {r for case in admitted.cases if case.proves for r in case.requirements}
        lacking = [r.id for r in self.order.requirements if r.id not in proven]
        named = {c for case in admitted.cases if case.proves for c in cited_criteria(case.id)}
        for r in self.order.requirements if self.order.purpose == "first" else ():
            ids = [criterion.id for criterion in r.numbered]
            lacking += [c for c in ids if c not in named] if named.intersection(ids) else []
        faults = [*admitted.refused]
        faults += (
            [f"No test proves {', '.join(lacking)}."] if lacking and not self.order.gaps else []
        )
        verdict = "The check fails:" if faults else "The check passes."
        head = f"{len(admitted.cases)} would be admitted. {verdict}"
        return "\n".join([head, *faults]), not faults

    def dispute(self, test: str) -> str:
        raise Unusable("Disputes are for engineers.")

    def closing(self, reply: str) -> tuple[Changes, dict[str, str]]:
        if self._tests or not self.context.language.test_files.holds_tests(reply):
            return {}, {}
        path = qa.path_for(self.context, self.rules, self.order.name)
        return {path: qa.code_in(self.context, reply)}, {}

    def objection(self) -> str:
        if not self._tests and not self.order.gaps:
            return f"There is no new file of tests in {self.rules.folder}/ yet."
        return "\n".join(self._vetted()[1])
