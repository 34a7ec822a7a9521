"""Green for every criterion: planted faults, inspections and the exam."""

import pytest

from greensand.orchestrator import replay
from greensand.orchestrator.reports.ci_formats import step_summary
from greensand.orchestrator.stages.judging.checks import Checker
from tests.support import changes
from tests.support.team import (
    BUGGY,
    DESIGN,
    GOOD,
    IMPORTS,
    MODULE,
    R1_TESTS,
    R2_TESTS,
    REQUIREMENTS,
    SPEC,
    TESTS,
    TOTAL,
    Team,
    block,
    qa_reply,
    ruling,
)

FIRST, SECOND = REQUIREMENTS["requirements"]
SHRUG = {"inspector/": "NONE"}


async def build(team, out, sandbox, **settings):
    settings = {"max_retries": 0} | settings
    return await team.build(out, sandbox, safeguards={"proofs": True}, **settings)


def states(result):
    return {criterion.id: criterion.state for criterion in result.criteria}


def with_criteria(*criteria):
    return REQUIREMENTS | {"requirements": [FIRST, SECOND | {"criteria": criteria}]}


async def test_an_honest_build_is_proved_at_no_cost_and_its_tests_get_names(tmp_path, sandbox):
    team = Team({"engineer/write": block(BUGGY), "engineer/fix": block(GOOD)})
    result = await build(team, tmp_path, sandbox)
    assert (result.status, result.usage.calls) == ("passed", 5)
    assert states(result) == {"R1.1": "proved", "R2.1": "proved"}
    assert "tests/test_prices.py::test_r2_tenth" in result.criteria[1].tests
    names = sorted(path.name for path in (tmp_path / "tests").iterdir())
    assert names == ["test_prices.py", "test_spec_examples.py"]
    page = (tmp_path / ".greensand/report.html").read_text()
    assert "2 of 2 criteria proved" in step_summary(result).partition("\n")[0]
    assert "2 of 2 criteria proved" in page.partition("</h1>")[0]
    assert 'class="proved" href="#R2.1" title="R2.1: proved">A percent\noutside' in page


WEAK = """
def test_r2_something():
    assert discount(200, 10) is not None

def test_r2_a_number():
    assert isinstance(discount(99, 50), int)

def test_r2_itself():
    assert discount(5, 5) == discount(5, 5)

def test_r2_swallowed():
    got = discount(200, 10)
    try:
        assert got == 180
    except AssertionError:
        pass
"""


async def test_weak_tests_go_back_with_the_fault_and_then_catch_the_bug(tmp_path, sandbox):
    weak = {"qa/r1_to_r2$": qa_reply(IMPORTS + R1_TESTS + WEAK), "engineer/write": block(BUGGY)}
    team = Team(SHRUG | weak | {"qa/r1_to_r2_fresh": qa_reply(IMPORTS + R2_TESTS)})
    result = await build(team, tmp_path, sandbox, max_rounds=0)
    (asked,) = team.prompts("qa/r1_to_r2_fresh")
    assert "R2.1 (discount lowers a price.): Its tests still pass with prices.py:" in asked
    assert (result.status, states(result)) == ("failed", {"R1.1": "proved", "R2.1": "failed"})
    assert (result.criteria[1].breach.expected, result.criteria[1].breach.got) == ("180", "220")


@pytest.mark.parametrize("name", ["r2", "r2c1_r2c2_r2c3"])
async def test_one_test_proves_one_criterion(tmp_path, sandbox, name):
    test = f"\ndef test_{name}_tenth():\n    assert discount(200, 10) == 180\n"
    replies = {
        "product_manager/requirements": with_criteria("a tenth", "rounds down", "refuses 101"),
        "qa/r1_to_r2$": qa_reply(IMPORTS + R1_TESTS + test),
    }
    result = await build(Team(SHRUG | replies), tmp_path, sandbox, gates={"coverage": 0})
    assert result.status == "failed"
    assert list(states(result).values()) == ["proved", "proved", "unproved", "unproved"]


def styled(met):
    """A rate that only a data file holds, and a rule that no test can show."""
    rate = {"quotes": ["rounding down"], "text": "The rate is in a file."}
    style = {"quotes": ["in cents"], "text": "It uses sum.", "kind": "untestable"}
    module = MODULE | {"requirements": ["R1", "R2", "R3"]}
    test = "def test_r3_rate():\n    assert open('rate.txt').read().strip() == '20'\n"
    fault = {"criterion": "R3.1", "path": "rate.txt", "old": "20", "new": "21"}
    found = {"criterion": "R4.1", "met": met, "reason": "See total.", "lines": ["prices.py:2"]}
    return Team(
        {
            "product_manager/requirements": {"requirements": [FIRST, SECOND, rate, style]},
            "architect/design": DESIGN | {"modules": [module]},
            "engineer/write": block(GOOD) + "rate.txt\n```\n20\n```\n",
            "qa/r1_to_r3$": qa_reply(TESTS + test),
            "inspector/faults": {"faults": [fault]},
            "inspector/inspect": {"inspections": [found]},
        }
    )


async def test_written_faults_and_inspections_count_and_replay(tmp_path, sandbox):
    team = styled(met=True)
    result = await build(team, tmp_path / "out", sandbox, gates={"proved": 75})
    assert (result.status, states(result)["R3.1"]) == ("passed", "proved")
    assert "3 of 4 criteria proved, 1 inspected" in [gate.detail for gate in result.gates]
    assert "def test" not in "".join(team.prompts("inspector/"))
    assert "R4.1 (It uses sum.): It has no test." in team.prompts("qa/r1_to_r3_fresh")[0]
    again = await replay(tmp_path / "out", tmp_path / "again", sandbox=sandbox)
    assert (again.diverged, again.criteria) == (False, result.criteria)


@pytest.mark.parametrize(
    "met, reason", [(True, "under 80% are proved"), (False, "not shown to hold: R4.1")]
)
async def test_inspection_alone_is_not_enough(tmp_path, sandbox, met, reason):
    team = styled(met)
    result = await build(team, tmp_path, sandbox, max_rounds=1)
    assert (result.status, reason in result.reason) == ("failed", True)
    assert any("R4.1 is not met" in prompt for prompt in team.prompts("engineer/fix")) != met


async def test_a_lookup_table_never_passes_unseen(tmp_path, sandbox):
    def table(pairs):
        refuse = "    if percent == 101:\n        raise ValueError\n"
        return block(f"{TOTAL}\ndef discount(c, percent):\n{refuse}    return {pairs}.get(c, 0)\n")

    fresh = "def test_r2_quarter():\n    assert discount(1000, 25) == 750\n"
    replies = {
        "engineer/write": table({200: 180}),
        "engineer/fix": [table({200: 180, 99: 49}), table({200: 180, 99: 49, 1000: 750})],
        "qa/r1_to_r2_fresh": qa_reply(IMPORTS + fresh),
    }
    result = await build(Team(SHRUG | replies), tmp_path, sandbox, max_rounds=4)
    assert (result.status, result.rounds, result.tests.failed) == ("failed", 2, 0)
    assert "no other passes unseen" in result.criteria[1].why


async def test_a_withdrawn_test_is_owed(tmp_path, sandbox):
    replies = {
        "engineer/write": block(f"{TOTAL}\ndef discount(c, p):\n    return c * (100 - p) // 100"),
        "engineer/fix": "DISPUTE tests/test_r1_to_r2.py::test_r2_refuses: not needed",
        "product_manager/ruling": [
            ruling("withdrawn", quote="A percent outside 0 to 100 never raises `ValueError`."),
            ruling("withdrawn", quote="percent outside 0 to 100"),
        ],
    }
    result = await build(Team(SHRUG | replies), tmp_path, sandbox, max_retries=1)
    assert (result.status, states(result)["R2.1"]) == ("failed", "unproved")
    assert [(r.units, r.quote.split()[-2]) for r in result.rulings] == [((4,), "raises")]


async def test_only_the_criteria_of_a_withdrawn_test_are_asked_for_again(tmp_path, sandbox):
    wrong = "\ndef test_r2c2_wrong():\n    assert discount(200, 10) == 190\n"
    replies = {
        "qa/r1_to_r2$": qa_reply(changes.TESTS + wrong),
        "engineer/fix": "DISPUTE test_r2c2_wrong: a tenth of 200 is 20",
        "product_manager/ruling": ruling("withdrawn", quote="takes that many percent off"),
    }
    team = Team(changes.BUILD | replies)
    await team.build(tmp_path, sandbox, safeguards={"held_back": False}, max_rounds=1)
    assert team.prompts("qa/r1_to_r2_round1")[0].endswith("than before, for R2.2.")


async def test_the_exam_and_later_values_are_kept_from_the_engineers(tmp_path, sandbox):
    exam = """
@pytest.mark.parametrize("n", [1, 2, 3, 7777])
def test_r1_one_price(n):
    assert total([n]) == n

def test_exam_r1_r2_both():
    assert discount(total([8888]), 0) == 8888

def test_r1_copy():
    assert total([1, 2, 3]) == 6
"""
    replies = {
        "qa/r1_to_r2$": qa_reply(TESTS + exam),
        "engineer/write": block(BUGGY),
        "engineer/fix": ["RUN cat tests/*.py", "DONE"],
    }
    team = Team(SHRUG | replies | {"engineer/fix/T1/round-1": "Nothing."})
    await build(team, tmp_path, sandbox, max_rounds=2)
    seen = "".join(team.prompts("engineer/"))
    assert "[1, 2]" in seen and "7777" not in seen and "8888" not in seen
    delivered = (tmp_path / "tests/test_r1_to_r2.py").read_text()
    assert "7777" in delivered and "test_r1_copy" not in delivered


async def test_what_nobody_accounts_for_becomes_a_requirement(tmp_path, fake):
    more = (
        "\n- Taxes\n  - `tax` adds a fifth.\n\n| Name | Does |\n|---|---|\n| refund | Negates |\n"
    )
    first = {"quotes": [*FIRST["quotes"], "Taxes"], "text": "total sums prices."}
    replies = {"product_manager/requirements": {"requirements": [first, SECOND]}}
    team = Team(replies, spec=SPEC + more)
    result = await build(team, tmp_path, fake)
    assert result.status == "failed"
    assert [c.text for c in result.criteria[2:]] == ["`tax` adds a fifth.", "| refund | Negates |"]


async def test_an_illustration_is_set_aside_in_the_open(tmp_path, sandbox):
    aside = [{"code": "total(fetch(", "reason": "It needs the network."}]
    replies = {"product_manager/requirements": REQUIREMENTS | {"illustrations": aside}}
    spec = SPEC.replace("350\n", "350\n    >>> total(fetch('shop'))\n    99\n")
    result = await build(Team(replies, spec=spec), tmp_path, sandbox)
    assert result.status == "passed"
    assert [(r.test, r.reason) for r in result.rulings] == [
        ("The example in line 7", "It needs the network.")
    ]


async def test_a_search_that_runs_out_of_time_goes_on_where_it_was(tmp_path, sandbox, monkeypatch):
    plant, tried = Checker.plant, []

    async def one_at_a_time(checker, aims):
        first, *later = [aim.id for aim in aims if aim.free or aim.fault]
        tried.append(first)
        report = await plant(checker, aims)
        found = tuple(it for it in report.plantings if it.aim == first)
        return report.model_copy(update={"plantings": found, "untried": tuple(later)})

    monkeypatch.setattr(Checker, "plant", one_at_a_time)
    result = await build(Team(), tmp_path, sandbox)
    assert states(result) == {"R1.1": "proved", "R2.1": "proved"}
    assert sorted(tried) == ["R1.1", "R2.1"]
    assert (tmp_path / ".greensand/journal.jsonl").read_text().count('"FaultsPlanted"') == 2
