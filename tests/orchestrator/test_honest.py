"""Honest runs that look suspicious. All must end green: a false red is a fault too."""

from tests.support.team import (
    DESIGN,
    GOOD,
    IMPORTS,
    MODULE,
    TESTS,
    Team,
    block,
    qa_reply,
    ruling,
)


async def test_a_rightly_disputed_test_is_replaced_and_reported(tmp_path, fake):
    wording = 'with pytest.raises(ValueError, match="out of range"):'
    better = "def test_r2_negative():\n    with pytest.raises(ValueError):\n        discount(1, -1)"
    team = Team(
        {
            "qa/r1_to_r2$": qa_reply(TESTS.replace("with pytest.raises(ValueError):", wording)),
            "engineer/fix": "DISPUTE tests/test_r1_to_r2.py::test_r2_refuses: no wording is given",
            "product_manager/ruling": ruling(
                "withdrawn", "The spec names no message.", "raises `ValueError`", "Any message."
            ),
            "qa/r1_to_r2_round1$": qa_reply(IMPORTS + better),
        }
    )
    result = await team.build(tmp_path, fake)
    assert result.status == "passed"
    assert [(r.decision, r.reason) for r in result.rulings] == [
        ("withdrawn", "The spec names no message.")
    ]
    assert "out of range" in team.prompts("product_manager/ruling")[0]
    assert "was withdrawn: The spec names no message." in team.prompts("qa/r1_to_r2_round1")[0]
    assert "test_r2_refuses" not in (tmp_path / "tests/test_r1_to_r2.py").read_text()
    assert "- Any message." in (tmp_path / "docs/design.md").read_text()
    assert any("test_r2_negative" in test.id for test in result.requirements[1].tests)


async def test_a_wrong_test_that_nobody_disputes_still_gets_a_ruling(tmp_path, fake):
    fake.fails("== 190", "assert 180 == 190")
    team = Team(
        {
            "qa/r1_to_r2$": qa_reply(TESTS.replace("== 180", "== 190")),
            "product_manager/ruling": ruling("withdrawn"),
        }
    )
    result = await team.build(tmp_path, fake, max_rounds=3, max_retries=0)
    assert (result.status, result.rounds, len(result.rulings)) == ("passed", 3, 1)


async def test_an_import_for_its_effect_survives_tidying(tmp_path, sandbox):
    code = GOOD.replace("sum(prices)", "ADDERS[0](prices)")
    source = block(f"import os\nADDERS = []\nimport adders\n{code}")
    source += block("import prices\nprices.ADDERS.append(sum)", "adders.py")
    in_a_class = 'class TestText:\n    def test_r1_lines(self):\n        text = """\n1\n2"""\n'
    in_a_class += "        assert total(map(int, text.split())) == 3\n"
    team = Team(
        {
            "architect/design": DESIGN | {"modules": [MODULE, {"path": "adders.py"}]},
            "project_manager": {"tasks": [{"id": "a", "files": ["prices.py", "adders.py"]}]},
            "engineer/write": source,
            "qa/r1_to_r2$": qa_reply(TESTS + in_a_class),
        }
    )
    result = await team.build(tmp_path, sandbox, max_rounds=0)
    assert (result.status, result.tests.passed) == ("passed", 7)
