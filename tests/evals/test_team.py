import pytest

from greensand.evals.results.store import read_manifest
from greensand.evals.running.harness import evaluate
from greensand.evals.running.plan import EvalPlan, switched_off
from greensand.evals.suites.catalog import load_suite
from greensand.orchestrator.inputs.settings import Safeguards
from tests.evals.kit import HIDDEN, results, write_files
from tests.support.changes import BUILD, LOWER, PLAN, TO_HALF
from tests.support.model_server import Fault, ModelServer
from tests.support.team import BUGGY, GOOD, SPEC, Team, block

pytestmark = pytest.mark.usefixtures("engine", "quick_models")


async def test_the_team_goes_on_after_an_outage_and_its_false_green_is_counted(tmp_path):
    hidden = f"from prices import total\ndef test_it(): assert total(['{HIDDEN}']) == {HIDDEN}"
    suite = load_suite(str(write_files("prices", {"spec.md": SPEC, "tests/test_it.py": hidden})))
    team = Team({"engineer/write": block(BUGGY), "engineer/fix": [Fault(400), block(GOOD)]})
    with ModelServer(team) as server:
        settings = team.settings(server, switched_off(["held-back"], "team"))
        first = await evaluate(suite, EvalPlan(strategy="team"), "o", settings)
        second = await evaluate(suite, EvalPlan(strategy="team"), "o", settings)
    assert (first.status, second.status) == ("provider_error", "complete")
    [row] = results("o")
    assert (row["outcome"], row["green"], row["rounds"]) == ("failed", True, 1)
    assert "TypeError" in row["detail"]
    assert (second.false_greens, second.spent.tokens) == (1, server.billed_tokens)
    assert len(team.prompts("architect/design")) == 1
    assert not any(HIDDEN in prompt for prompt in team.prompts(""))
    assert read_manifest(tmp_path / "o").terms["safeguards.held_back"] is False


def test_every_safeguard_can_be_switched_off():
    assert not any(Safeguards(**switched_off(["all"], "team")).model_dump().values())


async def test_a_later_checkpoint_updates_the_teams_own_project(tmp_path):
    hidden = {
        "tests/test_checkpoint_1.py": "from prices import *\ndef test_a(): assert total([1]) == 1",
        "tests/test_checkpoint_2.py": "import pytest\nfrom prices import *\n"
        "def test_b(): pytest.raises(ValueError, discount, 9, 60)",
        "tests/conftest.py": "def pytest_addoption(parser):\n"
        "    parser.addoption('--entrypoint'); parser.addoption('--checkpoint')",
        "config.yaml": "entry_file: prices\n"
        "checkpoints: {checkpoint_1: {order: 1}, checkpoint_2: {order: 2}}",
        "checkpoint_1.md": SPEC,
        "checkpoint_2.md": "No more than half may be taken off.",
    }
    write_files("data/shop", hidden)
    suite = load_suite("slopcodebench", tmp_path / "data")
    revision = {"requirements": [LOWER | {"units": ["7"], "kept": ["R2.2"]}]}
    replies = (
        TO_HALF
        | BUILD
        | {
            "product_manager/requirements": PLAN | {"background": ["5-6"]},
            "product_manager/revision": [Fault(400), revision],
            "qa/r1_to_r2$": [BUILD["qa/r1_to_r2$"], TO_HALF["qa/r1_to_r2$"]],
            "engineer/write": [block(GOOD), TO_HALF["engineer/write"]],
        }
    )
    team = Team(replies)
    with ModelServer(team) as server:
        run = suite, EvalPlan(strategy="team"), "o", team.settings(server, {"proofs": True})
        first = await evaluate(*run, tasks=suite.select(["shop/2"]))
        await evaluate(*run, tasks=suite.select(["shop/2"]))
    assert first.status == "provider_error"
    rows = [(row["task_id"], row["outcome"], row["green"]) for row in results("o")]
    assert rows == [("shop/1", "passed", True), ("shop/2", "passed", True)]
    assert len(team.prompts("product_manager/requirements")) == 1
