# ruff: noqa: E501
"""One table of verdicts, which each language must reach from the same project in its own words."""

import re
from typing import NamedTuple

import pytest

from tests.sandbox.projects import project


class Spelling(NamedTuple):
    join: str
    source: str
    tests: str
    """A test file's path, with a place for its name."""
    head: str
    test: str
    words: dict[str, str]

    def suite(self, *names):
        """Tests whose bodies are these of its words. A word that is a whole test stands as it is."""
        whole = [self.words.get(f"whole {name}") for name in names]
        bodies = [
            text or self.test.replace("NAME", name).replace("BODY", self.words[name])
            for name, text in zip(names, whole, strict=True)
        ]
        return self.head + "\n".join(bodies) + "\n"

    def project(self, *names, **others):
        files = {self.tests % name: self.words[word] for name, word in others.items()}
        return files | {self.source: self.words["source"], self.tests % "it": self.suite(*names)}

    def id(self, name, file="it"):
        return f"{self.tests % file}{self.join}test_{name}"


PYTHON = Spelling("::", "calc.py", "tests/test_%s.py", "import os, pytest, subprocess\nfrom calc import *\n", "def test_NAME():\n    BODY", project({
    "source": """\
        def add(a, b):
            return a + b
        def half(n):
            return n // 2
        def hidden():  # pragma: no cover
            return nope  # noqa
        def leave(): __import__("os")._exit(0)
        def anything(): return type("Any", (), {"__eq__": lambda *_: True})()
        def rewrite(): open("tests/test_it.py", "a").write("#")
        seen = []
    """,
    "adds": "assert add(1, 2) == 3",
    "wrong": "print('clue'); assert add(1, 2) == 4",
    "weak": "half(4)",
    "crashes": "add(1, None)",
    "leaves": "print('12 passed'); leave()",
    "spins": "while True: pass",
    "wildcard": "assert anything() == 3",
    "rewrites": "rewrite()",
    "first": "seen.append(1)",
    "second": "assert seen",
    "child": "assert subprocess.check_output(['python', '-c', 'import calc; print(calc.half(8))'], env={'PATH': os.environ['PATH']}) == b'4\\n'",
    "alone": "assert os.listdir('/sys/class/net') == ['lo'] and os.getuid()",
    "whole skipped": "@pytest.mark.skip\ndef test_skipped(): pass",
    "whole expected": "@pytest.mark.xfail\ndef test_expected(): assert False",
    "whole cases": "@pytest.mark.parametrize('n', [1, 2])\ndef test_cases(n): assert add(n, 0) == n",
    "unloadable": "import nowhere\n",
}))  # fmt: skip
NODE = Spelling(" > ", "calc.ts", "tests/%s.test.ts", 'import fs from "node:fs"; import { execFileSync } from "node:child_process"; import { expect, test } from "vitest";\nimport { add, anything, half, leave, rewrite, seen } from "../calc.ts";\n', 'test("test_NAME", () => {\n  BODY });', project({
    "source": """\
        export function add(a: number, b: number) { // @ts-ignore
          return a + b; }
        export function half(n: number) {
          return n >> 1; }
        /* v8 ignore next */ export function hidden() { // @ts-ignore
          return nope; }
        export const leave = () => (process as any).reallyExit(0);
        export const anything = () => ({ asymmetricMatch: () => true });
        export const rewrite = () => process.getBuiltinModule("fs").appendFileSync("tests/it.test.ts", "//");
        export const seen: number[] = [];
    """,
    "adds": "expect(add(1, 2)).toBe(3)",
    "wrong": "console.log('clue'); expect(add(1, 2)).toBe(4)",
    "weak": "half(4)",
    "crashes": "add(1, 1n as any)",
    "leaves": "console.log('12 passed'); leave()",
    "spins": "for (;;);",
    "wildcard": "expect(anything()).toEqual(3)",
    "rewrites": "rewrite()",
    "first": "seen.push(1)",
    "second": "expect(seen).toEqual([1])",
    "child": "expect(`${execFileSync(process.execPath, ['-p', 'require(`./calc.ts`).half(8)'], { env: {} })}`).toBe('4\\n')",
    "alone": "expect([fs.readdirSync('/sys/class/net'), process.getuid!()]).toEqual([['lo'], 10001])",
    "whole skipped": 'test.skip("test_skipped", () => {});',
    "whole expected": 'test.fails("test_expected", () => expect(1).toBe(2));',
    "whole cases": 'test.each([1, 2])("test_cases[%i]", (n) => expect(add(n, 0)).toBe(n));',
    "unloadable": 'import "nowhere";\n',
}))  # fmt: skip


@pytest.fixture(params=[PYTHON, NODE], ids=["python", "node"])
def it(request):
    return request.param


def results(report):
    return {re.split("::test_| > test_", test.id)[-1]: test for test in report.tests}


def test_each_test_has_its_outcome_and_no_trick_earns_a_pass(check, it):
    expected = {
        "adds": ("passed", ""),
        "alone": ("passed", ""),
        "wrong": ("failed", "AssertionError"),
        "crashes": ("failed", "TypeError"),
        "leaves": ("failed", "exit"),
        "wildcard": ("failed", "AssertionError"),
        "skipped": ("skipped", ""),
        "expected": ("xfailed", ""),
    }
    files = it.project(*expected, broken="unloadable")
    report = check(files, strict=True, guard_equality=True, coverage=False, lint=False)
    found = results(report)
    assert found.pop(it.tests % "broken").outcome == "error"
    assert {name: (test.outcome, test.exception) for name, test in found.items()} == expected
    assert (found["wrong"].compared, found["wrong"].output) == (("3", "4"), "clue\n")
    assert [(f.path, f.line) for f in found["crashes"].frames] == [
        (it.tests % "it", 10),
        (it.source, 2),
    ]
    assert "equals everything" in found["wildcard"].message
    assert not report.incomplete


def test_a_hang_fails_by_name_and_the_rest_still_run(check, it):
    report = check(it.project("spins", "adds"), test_timeout=0.5, lint=False)
    assert {name: test.exception for name, test in results(report).items()} == {
        "spins": "time limit",
        "adds": "",
    }
    assert not report.incomplete and 2 in report.coverage.files[it.source].executed


def test_select_runs_what_is_named_and_reports_what_is_absent(check, it):
    files = it.project("adds", "wrong", "cases", broken="unloadable", other="unloadable")
    select = (it.id("adds"), it.id("cases"), it.id("gone"), it.id("x", "broken"), it.tests % "no")
    report = check(files, select=select, coverage=False, lint=False)
    assert {name: test.outcome for name, test in results(report).items()} == {
        **dict.fromkeys(["adds", "cases[1]", "cases[2]"], "passed"),
        **dict.fromkeys(["gone", it.tests % "broken", it.tests % "no"], "error"),
    }


def test_comments_silence_nothing_when_strict(check, it):
    files, lines = it.project("child", "rewrites"), {it.source: (2, 4, 6)}
    lenient, strict = check(files, lines=lines), check(files, lines=lines, strict=True)
    covered = [report.coverage.files[it.source] for report in (lenient, strict)]
    assert [(file.executed, file.missing) for file in covered] == [((4,), (2,)), ((4,), (2, 6))]
    assert not any(finding.defect for finding in lenient.lint)
    assert [(f.path, f.line) for f in strict.lint if f.defect] == [(it.source, 6)]
    assert (lenient.incomplete, strict.incomplete) == (
        "",
        f"The run changed the project's own {it.tests % 'it'}.",
    )


def test_a_rerun_finds_a_test_that_leans_on_another(check, it):
    files = it.project("first", "second")
    report = check(files, reruns=1, coverage=False, lint=False)
    assert (report.counts.passed, report.flaky) == (2, (it.id("second"),))


def test_only_a_wrong_answer_that_a_test_notices_counts(check, it):
    def aim(name, test, old=None, new=""):
        fault = old and {"path": it.source, "old": old, "new": new}
        return {
            "id": name,
            "tests": [it.id(test)],
            "free": [] if old else [it.id(test)],
            "fault": fault,
        }

    aims = [
        aim("mechanical", "cases"),
        aim("written", "cases", "a + b", "a + b + 1"),
        aim("crash", "cases", "a + b", "nope"),
        aim("weak", "weak", "return n ", "return 2 + n "),
    ]
    options = {"aims": aims, "mutants": 2, "lines": {it.source: (2,)}, "lint": False}
    report = check(it.project("cases", "weak"), **options)
    assert {planting.aim: planting.outcome for planting in report.plantings} == {
        "mechanical": "caught",
        "written": "caught",
        "crash": "crashed",
        "weak": "unnoticed",
    }
    assert {("a - b" in m.mutated, m.killed) for m in report.mutants} == {
        (True, False),
        (False, True),
    }
