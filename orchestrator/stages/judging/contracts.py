"""Holds what the project gave in the tests against the contracts. No model has a part."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from greensand.orchestrator.inputs.contracts.reading import Contract, Operation, contracts_in
from greensand.orchestrator.inputs.contracts.rendering import saving
from greensand.orchestrator.inputs.contracts.validating import ResponseChecker, document_faults
from greensand.orchestrator.runtime.phrases import listed
from greensand.orchestrator.stages.judging.suite import Suite
from greensand.orchestrator.stages.project import Project
from greensand.roles.documents.verdicts import Failure, Gate, Unseen, Verdict
from greensand.roles.markdown import clip
from greensand.roles.state import PlanState
from greensand.sandbox.results import HttpResponse, SavedDocument, Traffic

_MOST_FAILURES = 10


@dataclass
class Conformance:
    checked: int = 0
    promised: int = 0
    breaches: dict[str, tuple[Failure, list[str]]] = field(default_factory=dict)
    """By what was promised: the first breach, and every test that drew one."""
    unseen: list[Unseen] = field(default_factory=list)
    excused: list[str] = field(default_factory=list)

    def breach(self, label: str, summary: str, detail: Sequence[str], test: str = "") -> None:
        failure = Failure(summary=clip(summary, 400), detail="\n".join(detail))
        self.breaches.setdefault(label, (failure, []))[1].extend(filter(None, [test]))


def binding(plan: PlanState) -> list[Contract]:
    """The contracts that the project is held to."""
    return [
        contract
        for contract in contracts_in(plan.spec.attachments)
        if contract.role == "served"
        or not (contract.role or (contract.is_api and contract.path in plan.requirements.outside))
    ]


def warning(plan: PlanState, excused: Collection[str]) -> str:
    """For before any code is paid for."""
    operations = (operation for contract in binding(plan) for operation in contract.operations)
    hard = [
        it.label(s) for it in operations for s in it.responses if s.startswith(("5", "default"))
    ]
    hard = [label for label in hard if not is_excused(label, excused)]
    return (
        f"Green needs a test that draws {listed(hard)}. If none can, name them in the setting "
        "excused_responses, as in GREENSAND_EXCUSED_RESPONSES=5XX,default."
    ) * bool(hard)


def contract_verdict(
    project: Project, traffic: Traffic | None, excused: Collection[str], *, whole: bool
) -> Verdict:
    """Only the `whole` suite has to show everything."""
    plan = project.state.plan
    if not (every := contracts_in(plan.spec.attachments)):
        return Verdict(gates=())
    suite, traffic, held = Suite(project), traffic or Traffic(), binding(plan)
    theirs = tuple(r for r in traffic.responses if suite.origin(r.test) != "engineer")
    found = examine(held, traffic.model_copy(update={"responses": theirs}), excused)
    unseen = tuple(found.unseen) if whole else ()
    problems = [listed([failure.summary for failure, _ in found.breaches.values()], 2)]
    if unseen:
        problems.append(f"no test has shown {listed([it.label for it in unseen], 4)}")
        problems.append("the setting excused_responses can name what no test can draw")
    if traffic.left_out:
        problems.append(f"the tests drew too much to check: {traffic.left_out} were left out")
    shown = found.promised - len(found.unseen) - len(found.excused)
    summary = [f"{shown} of {found.promised} documented outcomes seen, {found.checked} validated"]
    summary += ["the others are for QA's tests to show"] * bool(found.unseen)
    summary = summary if held else []
    summary += [f"excused: {listed(found.excused)}"] if found.excused else []
    summary += [f"{it.path} is an outside service's" for it in every if it not in held]
    problems = list(filter(None, problems))
    gate = Gate(name="contract", passed=not problems, detail="; ".join(problems or summary))
    failures = []
    for label, (failure, tests) in list(found.breaches.items())[:_MOST_FAILURES]:
        # One test shows it, and the fewer that are named, the fewer are revealed.
        ids = dict.fromkeys(map(project.language.test_files.function_id, tests))
        known = [test for test in ids if test in suite.cases]
        known.sort(key=project.state.tests.unseen.__contains__)
        about = suite.about(known[:1]) if known else failure
        fields = {"summary": failure.summary, "detail": failure.detail, "tests": tuple(known[:1])}
        requirements = about.requirements or requirements_for(plan, label)
        failures.append(about.model_copy(update=fields | {"requirements": requirements}))
    return Verdict(gates=(gate,), failures=tuple(failures), unseen=unseen)


def requirements_for(plan: PlanState, label: str) -> tuple[str, ...]:
    """Those that rest on this part of a contract."""
    every = plan.requirements.requirements
    return tuple(r.id for r in every if any(f"\n{label}\n" in quote for quote in r.quotes))


def examine(
    contracts: Sequence[Contract], traffic: Traffic, excused: Collection[str]
) -> Conformance:
    found = Conformance()
    for contract in contracts:
        if contract.is_api:
            _examine_api(contract, traffic.responses, excused, found)
        else:
            _examine_schema(contract, traffic.documents, excused, found)
    return found


def _examine_api(
    contract: Contract,
    responses: Sequence[HttpResponse],
    excused: Collection[str],
    found: Conformance,
) -> None:
    checker, seen = ResponseChecker(contract), set()
    # Of /pets/mine and /pets/{id}, the first is meant.
    ordered = sorted(contract.operations, key=lambda it: ["{" in p for p in it.path.split("/")])
    for response in responses:
        if not (operation := next(_operations(ordered, response), None)):
            continue
        found.checked += 1
        status = _documented(response.status, operation.responses)
        target = f"{response.method} {response.path}{'?' * bool(response.query)}{response.query}"
        faults = [f"the status is none of {', '.join(operation.responses)}"]
        if status or not operation.responses:
            faults = checker.faults(operation, response) if status else []
            seen |= {operation.label(status)} if response.body is not None else set()
        if faults:
            label = operation.label(status or str(response.status))
            detail = [f"{clip(target, 300)} was answered with {response.status}", *faults]
            detail += [f"The body was: {clip(response.body, 600)}"] if response.body else []
            summary = f"{operation.label(str(response.status))} breaks {contract.path}: {faults[0]}"
            found.breach(label, summary, detail, response.test)
    for operation in contract.operations:
        for status in operation.responses or [""]:
            found.promised += 1
            if operation.label(status) in seen:
                continue
            label = operation.label(status) if status else operation.name
            if is_excused(label, excused):
                found.excused.append(label)
            else:
                where = f"{operation.method.upper()} {operation.bases[0]}{operation.path}"
                what = {"": "an answer", "default": "a status that it does not list"}
                request = (
                    f"{contract.path} documents `{label}`, and no test has drawn it. Write one "
                    f"that calls the project's {where}, and gets {what.get(status, status)}. "
                    "If a test does so already, its client cannot be watched: use a real socket."
                )
                found.unseen.append(Unseen(label=label, request=request))


def _operations(ordered: Sequence[Operation], response: HttpResponse) -> Iterator[Operation]:
    for operation in ordered:
        if operation.method == response.method.lower() and any(
            _pattern(base + operation.path).fullmatch(response.path) for base in operation.bases
        ):
            yield operation


@lru_cache(maxsize=4096)
def _pattern(template: str) -> re.Pattern[str]:
    pieces = re.split(r"\{[^/}]*\}", template.partition("#")[0])
    return re.compile("[^/]+".join(map(re.escape, pieces)))


def _documented(status: int, statuses: Collection[str]) -> str:
    return next((it for it in (str(status), f"{status // 100}XX", "default") if it in statuses), "")


def is_excused(label: str, excused: Collection[str]) -> bool:
    status = label.partition(" -> ")[2]
    names = {status, f"{status[:1]}XX", label}
    return not {name.lower() for name in names}.isdisjoint(map(str.lower, excused))


def _examine_schema(
    contract: Contract,
    documents: Sequence[SavedDocument],
    excused: Collection[str],
    found: Conformance,
) -> None:
    label = f"JSON Schema {contract.path}"
    saved = [document for document in documents if document.schema_name == contract.name]
    found.promised += 1
    found.checked += len(saved)
    for document in saved:
        if faults := document_faults(contract, document.text):
            detail = [f"A test saved it as {document.path}", *faults, clip(document.text, 600)]
            found.breach(label, f"A document breaks {contract.path}: {faults[0]}", detail)
    if not saved and is_excused(label, excused):
        found.excused.append(label)
    elif not saved:
        request = (
            f"No test has shown a document that follows {contract.path}. Write one that takes a "
            f"document that the project gives, or else one that it accepts; {saving(contract)}."
        )
        found.unseen.append(Unseen(label=label, request=request))
