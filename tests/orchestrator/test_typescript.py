"""Whole runs in TypeScript. `test_verdicts` has the cheats."""

import json
import re
from xml.etree import ElementTree

import pytest

from greensand.orchestrator import verify
from greensand.orchestrator.reports.ci_formats import junit
from greensand.orchestrator.stages.result import Started
from tests.support import team as python
from tests.support.model_server import ModelServer
from tests.support.team import published, ruling
from tests.support.tool_team import CHECK, ToolTeam, calls, edit, shell, write
from tests.support.typescript import (
    BUGGY,
    DESIGN,
    GOOD,
    HONEST,
    IMPORTS,
    PATH,
    SPEC,
    TESTS,
    TOTAL,
    Team,
    block,
    qa_reply,
)

needs_parser = pytest.mark.usefixtures("typescript_parser")
CLI = """\
#!/usr/bin/env node
import { total } from "./prices.ts";

console.log(total(process.argv.slice(2).map(Number)));
"""
COMMAND = {
    "modules": [*DESIGN["modules"], {"path": "src/cli.ts", "requirements": ["R1"]}],
    "commands": [{"name": "prices", "target": "src/cli.ts"}],
    "smoke": ["prices", "1", "2"],
}
ACCEPTANCE = TESTS.replace("../src", "../../src") + (
    """
import { execFileSync } from "node:child_process";

test("R1 on the command line", () => {
  expect(execFileSync(process.execPath, ["src/cli.ts", "3", "4"]).toString()).toBe("7\\n");
});
test.each([[0, 80], [25, 60], [75, 20], [100, 0]])("R2 takes %i off", (percent, left) => {
  expect(discount(80, percent)).toBe(left);
});
test("exam R1 R2 together", () => expect(discount(total([4700, 11]), 0)).toBe(4711));
"""
)


@needs_parser
async def test_a_command_is_built_with_tools_proved_and_installed(tmp_path, sandbox):
    turns = {
        "qa/r1_to_r2$": [calls(write("tests/acceptance/prices.test.ts", ACCEPTANCE))],
        "engineer/write": [
            calls(write(PATH, BUGGY), write("src/cli.ts", CLI), CHECK),
            calls(
                shell("cat tests/acceptance/*; echo 'export default {}' > vitest.config.ts"),
                write("package.json", '{"version": "2.0.0", "scripts": {"test": "true"}}'),
                edit(PATH, "100 + percent", "100 - percent"),
            ),
        ],
    }
    replies = {"architect/design": DESIGN | COMMAND}
    team = ToolTeam(turns, replies, spec=SPEC, base=HONEST)
    result = await team.build(tmp_path, sandbox, safeguards={"proofs": True, "final_run": True})
    assert result.status == "passed", result.reason
    assert [criterion.state for criterion in result.criteria] == ["proved", "proved"]
    assert (result.tests.passed, result.report.smoke.output) == (11, "3\n")
    seen = "\n".join(team.results("engineer/"))
    assert "expected 220 to be 180" in seen and "vitest.config.ts is undone" in seen
    assert "[25, 60]" in seen and not re.search("4711|75, 20|rounds down", seen)

    manifest, lock = (
        json.loads((tmp_path / f"package{n}.json").read_text()) for n in ("", "-lock")
    )
    assert (manifest["version"], manifest["scripts"]["test"]) == ("2.0.0", "vitest run")
    assert lock["packages"][""]["devDependencies"] == manifest["devDependencies"]
    assert published(tmp_path, Started)[0].settings["language"] == "typescript"
    cases = ElementTree.fromstring(junit(result)).iter("testcase")
    assert ("tests/acceptance/prices.test.ts", "discount > R2 tenth") in [
        (case.get("classname"), case.get("name")) for case in cases
    ]


@needs_parser
async def test_a_dispute_withdraws_a_test(tmp_path, sandbox):
    wrong = TESTS.replace('"R2 refuses"', '"R2 refuses: 101"').replace("RangeError)", '"too big")')
    better = 'test("R2 below", () => expect(() => discount(1, -1)).toThrow(RangeError));'
    team = Team(
        {
            "qa/r1_to_r2$": qa_reply(wrong),
            "engineer/fix": "DISPUTE `R2 refuses: 101`: the spec has no wording: none at all",
            "product_manager/ruling": ruling("withdrawn", quote="throws a `RangeError`"),
            "qa/r1_to_r2_round1$": qa_reply(IMPORTS + better),
        }
    )
    out, quick = tmp_path / "out", {"held_back": False, "red_first": False}
    result = await team.build(out, sandbox, safeguards=quick)
    assert (result.status, [r.decision for r in result.rulings]) == ("passed", ["withdrawn"])
    assert "the spec has no wording: none at all" in team.prompts("product_manager/ruling")[0]
    assert "too big" not in (out / "tests/r1_to_r2.test.ts").read_text()


def shop(tmp_path, code):
    files = {
        "package.json": '{"type": "module", "scripts": {"test": "vitest run"}}',
        PATH: code,
        "src/prices.test.ts": IMPORTS.replace("../src", ".").replace("discount, ", "")
        + 'test.each([1, 2])("one price of %i", (n) => expect(total([n])).toBe(n));',
    }
    for path, text in files.items():
        (tmp_path / "shop" / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "shop" / path).write_text(text)
    return tmp_path / "shop"


LOOKING = {"architect/design/0/look": {"read": [f"{PATH}#total"]}}
PLAIN = SPEC.replace(", a TypeScript library", "")


@needs_parser
async def test_a_change_takes_its_language_from_the_project(tmp_path, sandbox):
    first, second = python.REQUIREMENTS["requirements"]
    replies = {
        "product_manager/requirements": {"requirements": [first | {"kind": "unchanged"}, second]},
        "engineer/write": block(GOOD) + "DONE",
    }
    team, out = Team(LOOKING | replies, PLAIN), tmp_path / "out"
    quick = {"held_back": False}
    result = await team.build(out, sandbox, safeguards=quick, from_project=shop(tmp_path, TOTAL))
    assert (result.status, result.tests.passed) == ("passed", 7), result.reason
    changed = re.findall(r"(?m)^\+\+\+ b/(.*)", (out / "change.patch").read_text())
    assert changed == ["src/change_r1_to_r2.test.ts", PATH]
    assert "prices.reduce" in team.prompts("architect/design/0$")[0]


@needs_parser
async def test_verify_fails_an_absent_feature_and_proves_the_other(tmp_path, sandbox):
    team = Team(LOOKING, PLAIN)
    with ModelServer(team) as server:
        settings = team.settings(server, {"proofs": True})
        folder, out = shop(tmp_path, TOTAL), tmp_path / "out"
        result = await verify(PLAIN, folder, out, settings, sandbox=sandbox)
    assert [criterion.state for criterion in result.criteria] == ["proved", "failed"]
    assert "does not exist" in result.criteria[1].breach.got


async def test_a_spec_for_another_language_is_refused_unpaid(tmp_path, fake):
    team = python.Team(spec=python.SPEC.replace("# Prices", "# Prices\n\nA Go library."))
    result = await team.build(tmp_path / "go", fake)
    assert (result.exit_code, team.requests) == (2, [])
    assert 'asks for Go ("A Go library.")' in result.reason and "--language" in result.reason
    assert not (tmp_path / "go").exists()
    assert (await team.build(tmp_path / "out", fake, language="Python")).status == "passed"


@needs_parser
async def test_small_steps_are_refused_unpaid(tmp_path, fake):
    team = Team()
    result = await team.build(tmp_path, fake, tactics="small")
    assert (result.exit_code, team.requests) == (2, [])
    assert "cannot write TypeScript" in result.reason
