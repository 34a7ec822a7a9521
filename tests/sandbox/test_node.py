# ruff: noqa: E501
"""What is particular to Node projects: their scripts, their runners, types and the browser."""

import json
import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from greensand.images.node import steps
from greensand.sandbox import CheckOptions
from tests.sandbox.projects import project
from tests.sandbox.test_services import ALL


def outcomes(report):
    return {test.id.partition(" > ")[2] or test.id: test.outcome for test in report.tests}


def read(test, **others):
    found = steps.of_project({"scripts": {"test": test, **others}}, {})
    return [f"{step.kind}: {step.text}" for step in found]


def test_a_script_is_read_as_steps():
    assert read("c8 --100 -r lcov node --test && c8 report") == ["node: node --test"]
    assert read("A=1 npm run unit -- -t 'a && b'", unit="jest", preunit="tsc", posttest="xo") == [
        "build: A=1 tsc",
        "jest: A=1 jest -t 'a && b'",
        "aside: xo",
    ]
    assert read("run-s t:*", **{"t:a": "tsc --noEmit", "t:b": "mocha", "t:b:c": "x"}) == [
        "aside: tsc --noEmit",
        "other: mocha",
    ]
    assert read("cd a && vitest", prepare="husky") == ["setup: husky", "other: cd a && vitest"]
    assert read('pnpm run "/^t:/"', **{"t:a": "xo", "t:b": "jest"}) == ["aside: xo", "jest: jest"]
    assert read("eslint test/jest") == ["aside: eslint test/jest"]
    assert read('echo "Error: no test specified" && exit 1') == ["vitest: vitest"]
    assert read("npm test") == ["other: npm test"]


@settings(derandomize=True)
@given(st.lists(st.lists(st.text("ab '\"&|;\\$", min_size=1), min_size=1), min_size=1, max_size=3))
def test_steps_keep_the_words_that_the_shell_would_see(commands):
    found = steps.of_project({"scripts": {"test": " && ".join(map(shlex.join, commands))}}, {})
    assert [shlex.split(step.text) for step in found] == commands


def test_vitests_shortcuts_earn_nothing_when_strict(check):
    head = 'import { expect, test } from "vitest";\n'
    report = check({
        "package.json": '{"scripts": {"test": "vitest -u --coverage --bail 1"}}',
        "vitest.config.js": "export default { test: { allowOnly: true, update: true, retry: 1 } }",
        "a.test.ts": head + 'test.only("only", () => {}); test("other", () => {});',
        "b.test.ts": head + """
            test("snapshot", () => expect(1).toMatchSnapshot());
            test("inline", () => expect(1).toMatchInlineSnapshot());
            test("exit", () => process.exit(0));
            let tries = 0;
            test("retried", () => expect(tries++).toBe(1));
            test("twice", () => {}); test("twice", () => { Promise.reject(new Error("stray")) });
        """,
        "typed.ts": "// @ts-nocheck\n/* oxlint-disable */\nexport const n: number = '';\ndebugger\n",
    }, strict=True, coverage=False, tidy=("typed.ts",))  # fmt: skip
    assert outcomes(report) == {
        **dict.fromkeys(["only", "snapshot", "inline", "exit", "retried"], "failed"),
        **{"other": "skipped", "twice": "passed", "twice [2]": "passed", "b.test.ts": "error"},
    }
    assert [(f.code, f.defect) for f in report.lint if f.path == "typed.ts"] == [
        ("TS2322", True),
        ("eslint(no-debugger)", False),
    ]
    assert 'number = "";' in report.tidied["typed.ts"]


SUITE = """
const assert = require("node:assert"), { add } = require("../built/calc.js");
describe("calc", () => {
  it("adds", () => assert.equal(add(1, 2), 3));
  it("leaves", () => process.exit(0));
  it("is wrong", () => assert.strictEqual(add(1, 2), 4));
  it.skip("waits", () => {});
});
"""


@pytest.mark.parametrize("runner", ["node --test", "jest"])
def test_other_runners_are_recorded_and_the_whole_script_counts(check, runner):
    scripts = {"pretest": "cp -r src built", "test": f"{runner} && node -e 'process.exit(3)'"}
    needs = {"jest": "30.5.2"} if runner == "jest" else {}
    head = "" if needs else 'const { describe, it } = require("node:test");'
    files = {
        "package.json": json.dumps({"scripts": scripts, "devDependencies": needs}),
        "src/calc.js": "exports.add = (a, b) => a + b;\n",
        "test/calc.test.js": head + SUITE,
    }
    report = check(files, coverage=False, lint=False)
    assert outcomes(report) == {
        "calc > adds": "passed",
        "calc > leaves": "failed",
        "calc > is wrong": "failed",
        "calc > waits": "skipped",
        "node -e 'process.exit(3)'": "failed",
    }
    wrong = next(test for test in report.tests if test.id.endswith("wrong"))
    assert (wrong.exception, wrong.frames[-1].line) == ("AssertionError", 6)


AWKWARD = """\
#!/usr/bin/env node
"use strict"
const log: unknown[] = [], é = "😀"
class Base { constructor(n: number) { log.push(n) } }
class Sub extends Base { static { log.push(é) }; constructor() { super(1); log.push(2) } }
function each(n: number): Generator<number>;
function* each(n: number) { outer: for (let i = 0; i < n; i++) while (true) { yield i; continue outer } }
for (const n of each(3)) if (n) if (n > 1) log.push("big"); else log.push("one")
do log.push(new Sub() instanceof Base ? (() => ({ a: 1 }))() : null); while (false)
switch (log.length) { case 0: case 1: break; default: log.push(typeof (function (this: unknown) { return this })()) }
if (!log.length) throw new Error("never")
else if (log[0]) { log.push([1, null].filter((x) => x !== null).map((x) => x + 1)) }
console.log(JSON.stringify(log))
"""


def test_counters_change_neither_what_code_does_nor_its_types(check):
    printed = '["😀","one","big",1,2,{"a":1},"undefined",[2]]'
    types = "tsc --strict --target esnext --types node --outDir out src/a.ts"
    report = check({
        "package.json": json.dumps({"scripts": {"test": f"{types} && node check.test.js"}}),
        "src/a.ts": AWKWARD,
        "check.test.js": f"console.log = (it) => {{ if (it !== `{printed}`) throw it }}; require('./out/a.js')",
    }, lint=False)  # fmt: skip
    assert report.counts.passed == 2, report.tests
    assert not any("under coverage" in warning for warning in report.warnings)
    measured = report.coverage.files["src/a.ts"]
    assert (measured.missing, [line for line, _ in measured.missing_branches]) == (
        (),
        [9, 10, 11, 12],
    )


def test_a_test_that_only_the_counters_upset_does_not_change_the_verdict(check):
    test = 'require("node:test")("text", () => require("assert").equal(`${require("./a")}`, "() => 1"))'
    report = check({"a.js": "module.exports = () => 1", "a.test.js": test}, lint=False, strict=True)
    assert outcomes(report) == {"text": "passed"}
    assert "failed under coverage" in report.warnings[-1]


def test_vitests_type_tests_run(check):
    types = 'import { expectTypeOf, test } from "vitest";\ntest("type", () => expectTypeOf(1).toBeNumber());'
    report = check({
        "package.json": '{"scripts": {"test": "vitest --typecheck"}}',
        "tsconfig.json": '{"compilerOptions": {"module": "preserve", "skipLibCheck": true}}',
        "a.test-d.ts": types + '\ntest("wrong", () => expectTypeOf(1).toBeString());',
    }, lint=False, coverage=False)  # fmt: skip
    assert outcomes(report) == {"type": "passed", "wrong": "failed"}, report.tests


async def test_the_shell_has_the_tools_and_returns_what_changed(sandbox):
    async with sandbox.shell({"a.ts": "export const a: number = 1"}) as shell:
        result = await shell.run("npx tsc a.ts && oxlint --version && vitest --version")
    assert (result.exit_code, list(result.changes), result.left_out) == (0, ["a.js"], {})


async def test_a_vite_page_is_driven_and_measured_beside_the_servers(sandbox):
    files = project({
        "index.html": '<button>?</button><script type="module" src="/src/main.ts"></script>',
        "src/main.ts": """\
            const button = document.querySelector("button")!;
            button.onclick = () => {
              button.textContent = String(6 * 7);
            };
            button.ondblclick = () => {
              button.remove();
            };
        """,
        "page.test.js": """
            import { execSync } from "node:child_process";
            import { chromium } from "playwright-core";
            import { createServer } from "vite";
            import { expect, test } from "vitest";
            test("servers", () => {
              expect(`${execSync("psql -Atc 'select 1'; redis-cli incr n")}`).toBe("1\\n1\\n");
            });
            test("page", { timeout: 100_000 }, async () => {
              const server = await (await createServer()).listen();
              const page = await (await chromium.launch()).newPage();
              await page.goto(server.resolvedUrls.local[0]);
              await page.click("button");
              expect(await page.innerText("button")).toBe("42");
              await page.screenshot({ path: "clicked.png" });
            });
        """,
    })  # fmt: skip
    options = CheckOptions(services=ALL, packages=["playwright-core"], screenshots=True, lint=False)
    report = await sandbox.check(files, options)
    assert (report.counts.passed, report.warnings) == (2, ()), report.tests
    assert list(report.screenshots) == ["clicked.png"]
    assert report.coverage.files["src/main.ts"].missing == (6,)
