"""Estimates, and the runs that they rest on."""

from pathlib import Path

import pytest

from greensand.orchestrator import Settings, estimate
from greensand.orchestrator.reports.past_runs import BUILDS, VERIFYING
from greensand.orchestrator.runtime.calls import usage_of
from greensand.orchestrator.runtime.journal import read_journal
from greensand.orchestrator.workflows.estimating import ABOVE, BELOW
from tests.evals.kit import write_files
from tests.support.team import SPEC, Team

ROOT = Path(__file__).parents[2]
OWN = {"model": "openai/own", "context_window": 100_000}


def priced(price=None, **settings):
    prices = {"openai/own": price or {"input": 1, "output": 1}}
    return Settings(**OWN | {"prices": prices} | settings)


@pytest.mark.parametrize(("name", "tactics"), [("even", "tools"), ("todo", "text")])
def test_the_figures_are_those_of_the_recorded_runs(name, tactics):
    entries, past = (
        read_journal(ROOT / f"examples/{name}/.greensand/journal.jsonl"),
        BUILDS[tactics],
    )
    usage, spec = usage_of(entries), ROOT / f"examples/{name}.md"
    assert (name, len(spec.read_text("utf-8")), usage.tokens) in past.runs
    for role, tokens in past.roles.items():
        spent = usage.by_role[role]
        assert tokens == (spent.prompt_tokens, spent.cached_tokens, spent.completion_tokens)
    found = estimate(spec, Settings(tactics=tactics))
    assert found.tokens.low < usage.tokens < found.tokens.high
    assert past.seconds_a_token * usage.tokens == pytest.approx(entries[-1].elapsed, abs=1)


def test_the_other_figures_are_the_manuals():
    manual = (ROOT / "docs/benchmarks.md").read_text("utf-8")
    for run in (run for past in (*BUILDS.values(), VERIFYING) for run in past.runs):
        means = {"humaneval": 41, "starter": 10}.get(run.name, 1)
        totals = (f"{run.tokens * means + rest:,}" for rest in range(means))
        assert run.name in ("even", "todo") or any(total in manual for total in totals)


def test_each_build_lies_in_the_range_that_the_others_give():
    past = BUILDS["tools"]
    for run in past.runs:
        others = past._replace(runs=[other for other in past.runs if other != run])
        assert 1 / BELOW < run.tokens / others.likely_tokens(run.characters) < ABOVE


def test_cost_follows_each_roles_price_and_is_never_zero_for_an_unknown_one():
    flat = estimate(SPEC, priced(tactics="tools"))
    assert flat.cost_usd.likely == pytest.approx(flat.tokens.likely / 1e6)
    cached = estimate(SPEC, priced({"input": 1, "output": 1, "cached_input": 0}, tactics="tools"))
    assert cached.cost_usd.likely == pytest.approx(0.4 * flat.cost_usd.likely, rel=0.1)
    assert cached.cost_usd.high == flat.cost_usd.high
    partly = estimate(SPEC, priced(models={"qa": "openai/other"}))
    assert partly.cost_usd is None
    assert any("No price is known for openai/other" in line for line in partly.basis)


def test_the_tactics_are_those_that_the_run_would_get():
    kinds = [{}, {"context_window": 8192}, {"model": "anthropic/claude-sonnet-5-5"}]
    assert [estimate(SPEC, priced(**more)).tactics for more in kinds] == ["text", "small", "tools"]


def test_a_ceiling_inside_the_range_is_named():
    assert estimate(SPEC, priced(max_cost=1)).notes == ()
    (note,) = estimate(SPEC, priced(max_cost=0.02)).notes
    assert "--max-cost of $0.02" in note


def test_fixing_may_add_a_whole_build_to_verify(tmp_path):
    write_files(tmp_path, {"a.py": "X = 1\n"})
    build, verify, fix = (
        estimate(SPEC, priced(), workflow=workflow, project=tmp_path).tokens
        for workflow in ("build", "verify", "verify_and_fix")
    )
    assert fix.low == verify.low
    assert fix.high == pytest.approx(verify.high + build.high, rel=0.05)


async def test_a_review_has_an_estimate_of_what_is_left(tmp_path, fake):
    team = Team()
    left = (await team.build(tmp_path, fake, review=True)).estimate
    whole = estimate(SPEC, priced())
    assert left.tokens.likely == pytest.approx(0.74 * whole.tokens.likely, rel=0.08)
    assert (await team.resume(tmp_path, fake, approve=True)).estimate is None
