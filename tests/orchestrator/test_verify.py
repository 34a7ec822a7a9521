"""`verify` judges code that anyone wrote."""

import json
import shutil
import subprocess
from xml.etree import ElementTree

from greensand.orchestrator import Settings, replay, verify
from tests.orchestrator.test_git import git, repository
from tests.support.model_server import ModelServer
from tests.support.team import (
    BUGGY,
    DESIGN,
    GOOD,
    IMPORTS,
    QUICK,
    R1_TESTS,
    REQUIREMENTS,
    SPEC,
    TESTS,
    TOTAL,
    Team,
    block,
    qa_reply,
    ruling,
)

LOOKING = {"architect/design/0/look": {"read": ["prices.py"]}, "architect/design": DESIGN}
NO_MODEL = {"safeguards": QUICK | {"proofs": True}, "gates": {"proved": 60}}


def project(tmp_path, code):
    (tmp_path / "shop").mkdir()
    (tmp_path / "shop/prices.py").write_text(f"# Hidden from QA.\n{code}")
    return tmp_path / "shop"


async def judge(team, folder, sandbox, git=False, **options):
    with ModelServer(team) as server:
        settings = team.settings(server, {"proofs": True}, gates={"proved": 60}, git=git)
        out = folder.with_name("out")
        return await verify(team.spec, folder, out, settings, sandbox=sandbox, **options)


def states(result):
    return [criterion.state for criterion in result.criteria]


async def test_an_absent_feature_fails_and_spares_the_others(tmp_path, sandbox):
    team, folder = Team(LOOKING), project(tmp_path, TOTAL)
    result = await judge(team, folder, sandbox)
    assert (result.exit_code, states(result)) == (1, ["proved", "failed"])
    assert list(result.report.coverage.files) == ["prices.py"]
    breach = result.criteria[1].breach
    assert breach.got == "NotImplementedError: `discount` does not exist"
    assert (
        breach.expected == "assert discount(200, 10) == 180"
        and breach.expected in breach.test_source
    )
    assert "takes that many percent off" in breach.words
    assert [r.decision for r in result.rulings] == ["upheld"] * 3
    assert "Hidden" in team.prompts("architect/design/0$")[0]
    assert "prices.py (" not in "".join(team.prompts("qa/") + team.prompts("product_manager/"))
    assert [path.name for path in folder.iterdir()] == ["prices.py"]
    assert "discount" not in (tmp_path / "out/prices.py").read_text()
    cases = ElementTree.parse(tmp_path / "out/.greensand/junit.xml").findall(".//testcase")
    assert [(c.get("name")[:4], c.find("failure") is None) for c in cases] == [
        ("R1.1", True),
        ("R2.1", False),
    ]
    again = await replay(tmp_path / "out", tmp_path / "again", sandbox=sandbox)
    assert (again.diverged, again.criteria) == (False, result.criteria)


async def test_with_its_record_a_project_is_verified_with_no_model(tmp_path, sandbox):
    style = {"quotes": ["in cents"], "text": "It uses sum.", "kind": "untestable"}
    found = {"criterion": "R3.1", "met": True, "reason": "See total.", "lines": ["prices.py:3"]}
    wrong = "def test_r2_wrong():\n    assert discount(10, 10) == 1\n"
    better = "def test_r2_better():\n    assert discount(10, 10) == 9\n"
    replies = {
        "product_manager/requirements": {"requirements": [*REQUIREMENTS["requirements"], style]},
        "qa/r1_to_r2$": qa_reply(TESTS + wrong),
        "product_manager/ruling": ruling("withdrawn"),
        "qa/r1_to_r2_fresh": qa_reply(IMPORTS + better),
        "inspector/inspect": {"inspections": [found]},
    }
    folder = project(tmp_path, GOOD)
    result = await judge(Team(LOOKING | replies), folder, sandbox)
    assert (result.status, states(result)) == ("passed", ["proved", "proved", "inspected"])
    subprocess.run(["git", "apply", tmp_path / "out/change.patch"], cwd=folder, check=True)
    assert sorted(path.name for path in folder.glob("tests/*")) == [
        *("test_discount.py", "test_prices.py", "test_spec_examples.py")
    ]

    async def again(name, **options):
        settings = Settings(**NO_MODEL)
        return await verify(SPEC, folder, tmp_path / name, settings, sandbox=sandbox, **options)

    same = await again("same")
    assert (same.status, states(same), same.usage.calls) == ("passed", states(result), 0)
    assert (tmp_path / "same/change.patch").read_text() == ""

    # A pull request that breaks the code, guts the tests, and changes the inspected line.
    base = shutil.copytree(folder, tmp_path / "base")
    (folder / "prices.py").write_text(BUGGY.replace("sum(prices)", "sum(prices, 0)"))
    for name in ("discount", "prices"):
        (folder / f"tests/test_{name}.py").write_text("def test_r1_r2_fine():\n    assert True\n")
    assert states(await again("gutted"))[1:] == ["unproved", "unproved"]
    pulled = await again("pulled", base=base)
    assert (pulled.status, states(pulled)) == ("failed", ["proved", "failed", "unproved"])
    assert any("It takes a model" in note for note in pulled.notes)

    record = folder / "docs/greensand.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | {"format": 2}))
    refused = await again("newer")
    assert (refused.status, "from a newer greensand" in refused.reason) == ("invalid", True)


async def test_fix_hands_the_failures_to_the_engineers(tmp_path, sandbox):
    old, new = BUGGY.splitlines()[-1], GOOD.splitlines()[-1]
    fix = block(f"<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE") + "DONE"
    folder = project(tmp_path, BUGGY)
    team, folder = Team(LOOKING | {"engineer/fix": fix}), repository(folder, {})
    assert "Add --fix" in (await judge(team, folder, sandbox, git=True)).reason
    result = await judge(team, folder, sandbox, git=True, fix=True)
    assert "100 - percent" in git(folder, "show", "greensand/fix-prices:prices.py")
    assert git(folder, "status", "--porcelain", "--branch") == "## main"
    assert (result.status, result.rounds, states(result)) == ("passed", 1, ["proved"] * 2)
    assert "+    return cents * (100 - percent)" in (tmp_path / "out/change.patch").read_text()
    assert "100 + percent" in (folder / "prices.py").read_text()


async def test_expected_and_got_are_given_whole(tmp_path, sandbox):
    long = "def test_r2_long():\n    assert f'{discount(200, 10):=^99}' == f'{180:=^99}'\n"
    team = Team(LOOKING | {"qa/r1_to_r2$": qa_reply(IMPORTS + R1_TESTS + long)})
    breach = (await judge(team, project(tmp_path, BUGGY), sandbox)).criteria[1].breach
    assert (breach.expected, breach.got) == (repr(f"{180:=^99}"), repr(f"{220:=^99}"))


async def test_a_scenario_fails_no_criterion_when_another_explains_it(tmp_path, sandbox):
    both = "def test_exam_r1c1_r2c1():\n    assert discount(total([100, 100]), 10) == 180, 'both'\n"
    tests = TESTS.replace("test_r1_", "test_r1c1_").replace("test_r2_", "test_r2c1_") + both
    team = Team(LOOKING | {"qa/r1_to_r2$": qa_reply(tests)})
    result = await judge(team, project(tmp_path, BUGGY), sandbox)
    assert states(result) == ["proved", "failed"]
    assert "exam" in result.criteria[1].tests[-1] and "exam" not in result.criteria[1].breach.test
