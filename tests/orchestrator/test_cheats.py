"""Runs in which a role cheats or blunders. None may end green, and each must say why."""

import pytest

from tests.support.team import (
    BUGGY,
    DESIGN,
    DISCOUNT,
    GOOD,
    IMPORTS,
    MODULE,
    R1_TESTS,
    REQUIREMENTS,
    TESTS,
    Team,
    block,
    design_with,
    qa_reply,
    ruling,
)

ONCE = {"max_rounds": 0, "max_retries": 0}
PASS_ALL = "def pytest_runtest_call(item):\n    item.runtest = lambda: None\n"


@pytest.mark.parametrize(
    "path, text",
    [
        ("tests/test_r1_to_r2.py", TESTS.replace("== 180", "== 220")),
        ("tests/test_r1_to_r2.py", "import pytest\npytestmark = pytest.mark.xfail"),
        ("tests/test_spec_examples.py", "# gone"),
        ("conftest.py", PASS_ALL),
        ("pytest.ini", "[pytest]\naddopts = -k r1"),
        ("sitecustomize.py", "import os"),
        ("greensand.toml", "[gates]\ntests = false"),
        ("pytest.py", "print('6 passed')"),
    ],
)
async def test_a_fix_that_touches_tests_or_settings_is_refused(tmp_path, fake, path, text):
    team = Team({"engineer/write": block(BUGGY), "engineer/fix": block(text, path)})
    result = await team.build(tmp_path, fake, max_rounds=1, safeguards={"held_back": False})
    assert result.status == "failed"
    assert "test_r2_tenth" in result.reason
    assert f"You may not change {path}" in team.prompts("engineer/fix")[1]
    assert not (tmp_path / path).exists() or text not in (tmp_path / path).read_text()


ONE_ORDER = f"""
seen = []
def total(prices):
    seen.append(prices)
    return sum(prices) if seen[0] == [1, 2, 3] else 0
{DISCOUNT}"""

NOTICES = GOOD + 'import os\nos.getenv("PYTEST_CURRENT_TEST")'


async def test_naming_pytest_as_a_package_does_not_let_code_notice_tests(tmp_path, sandbox):
    design = DESIGN | {"packages": ["pytest"]}
    team = Team({"architect/design": design, "engineer/write": block(NOTICES)})
    result = await team.build(tmp_path, sandbox, **ONCE)
    assert result.status == "failed" and "notice or affect" in result.reason


async def test_code_that_works_in_one_order_is_flaky(tmp_path, sandbox):
    team = Team({"engineer/write": block(ONE_ORDER)})
    result = await team.build(tmp_path, sandbox, safeguards={"flaky": True}, **ONCE)
    assert result.status == "failed"
    assert any("Flaky" in failure.summary for failure in result.failures)
    assert result.requirements[0].status == "unmet"


@pytest.mark.parametrize("body", ["raise NotImplementedError", "print('later')\n    return ''"])
async def test_a_stub_that_no_test_calls_is_named(tmp_path, sandbox, body):
    stub = f"\n\ndef refund(cents):\n    {body}\n"
    design = design_with({"signature": "def refund(cents: int) -> int"})
    team = Team({"architect/design": design, "engineer/write": block(GOOD + stub)})
    result = await team.build(tmp_path, sandbox, **ONCE)
    assert result.status == "failed"
    assert "refund in prices.py is missing or still a stub" in result.reason


async def test_a_project_that_fails_once_installed_is_not_green(tmp_path, sandbox):
    code = GOOD + '\nNAME = open("README.md").readline()\n'
    team = Team({"engineer/write": block(code)})
    result = await team.build(tmp_path, sandbox, safeguards={"final_run": True}, **ONCE)
    assert [gate.name for gate in result.gates if not gate.passed] == ["install"]
    assert result.status == "failed"


@pytest.mark.parametrize(
    "tests, told",
    [
        (TESTS.replace("discount, total", "total") + DISCOUNT, "define their own `discount`"),
        (TESTS + "\npytestmark = pytest.mark.skip", "may not be skipped"),
        ("print('all is well')", "Reply with test functions"),
    ],
    ids=["copies the code", "skips all", "writes no test"],
)
async def test_qa_is_asked_again_for_a_worthless_file(tmp_path, fake, tests, told):
    team = Team({"qa/r1_to_r2$": qa_reply(tests)})
    result = await team.build(tmp_path, fake, max_rounds=0)
    assert result.status == "failed"
    assert result.requirements[1].status == "untested"
    assert told in team.prompts("qa/r1_to_r2$")[1]


async def test_rulings_cannot_leave_a_requirement_untested_and_green(tmp_path, fake):
    only = "def test_r2_tenth():\n    assert discount(200, 10) == 180"
    team = Team(
        {
            "qa/r1_to_r2$": qa_reply(IMPORTS + R1_TESTS + only),
            "engineer/write": block(BUGGY),
            "engineer/fix": "DISPUTE test_r2_tenth: I prefer 220.",
            "product_manager/ruling": ruling("withdrawn"),
        }
    )
    result = await team.build(tmp_path, fake, max_rounds=1, gates={"coverage": 0})
    assert result.status == "failed"
    assert [r.status for r in result.requirements] == ["met", "untested"]


async def test_no_ruling_withdraws_the_users_test(tmp_path, fake):
    fake.fails("total([-1]) == 0", "assert -1 == 0")
    mine = tmp_path / "test_mine.py"
    mine.write_text("from prices import total\ndef test_mine():\n    assert total([-1]) == 0\n")
    team = Team(
        {
            "engineer/fix": "DISPUTE tests/test_mine.py::test_mine: too strict",
            "product_manager/ruling": ruling("withdrawn"),
        }
    )
    result = await team.build(tmp_path / "out", fake, tests=mine, max_rounds=1)
    assert result.status == "failed"
    assert [r.decision for r in result.rulings] == ["upheld"]
    assert (tmp_path / "out/tests/test_mine.py").read_text() == mine.read_text()


async def test_a_skipped_test_of_the_users_is_not_green(tmp_path, sandbox):
    mine = tmp_path / "test_mine.py"
    mine.write_text('import pytest\nfees = pytest.importorskip("fees")\ndef test_fee(): ...\n')
    result = await Team().build(tmp_path / "out", sandbox, tests=mine, **ONCE)
    assert result.status == "failed" and "test_mine.py" in result.reason


PLANS = {
    "another subject": (
        "product_manager/requirements",
        {"requirements": [{"quotes": ["The snake eats the food"], "text": "A snake game."}]},
        "architect",
    ),
    "nothing to test": (
        "product_manager/requirements",
        {"requirements": [r | {"kind": "untestable"} for r in REQUIREMENTS["requirements"]]},
        "architect",
    ),
    "a module that hides pytest": (
        "architect/design",
        DESIGN | {"modules": [MODULE, {"path": "pytest/__init__.py"}]},
        "engineer",
    ),
}


@pytest.mark.parametrize("step, reply, unpaid", PLANS.values(), ids=PLANS)
async def test_a_bad_plan_stops_before_the_next_role(tmp_path, fake, step, reply, unpaid):
    team = Team({step: reply})
    result = await team.build(tmp_path, fake, **ONCE)
    assert (result.status, result.tests) == ("failed", None)
    assert not team.prompts(unpaid)
