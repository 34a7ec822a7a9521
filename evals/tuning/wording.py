"""A search in words, for the terminal and the page alike."""

from greensand.evals.results import wording
from greensand.evals.tuning.records import SearchRound, Tuning
from greensand.orchestrator.runtime.phrases import count

SCORES = {"aflow": "Pass rate", "spo": "Judgements won against its parent"}


def trial_line(trial: SearchRound) -> str:
    origin = "" if trial.parent is None else f", from {trial.parent}"
    return f"Round {trial.number}{origin}: {trial.change.rstrip('.')}. {standing(trial)}".strip()


def standing(trial: SearchRound) -> str:
    if not trial.measured:
        return "The budget ended it." if trial.candidate else ""
    return f"Score {trial.score:.1%}, {trial.measured.tokens:,.0f} tokens a sample."


def title(tuning: Tuning) -> str:
    return f"{tuning.method}, {tuning.model} on {tuning.suite}"


def figures(tuning: Tuning) -> dict[str, str]:
    held, searched = tuning.held_out, count(len(tuning.search_tasks), "task")
    rounds = count(sum(bool(trial.measured) for trial in tuning.trials[1:]), "change")
    lines = {
        "Search": f"{rounds} tried on {searched}"
        + ", until the budget ended it" * tuning.cut_short,
        "Held out": count(len(tuning.held_out_tasks), "task"),
    }
    for name, rate, tokens in (
        ("The start", held.start, held.start_tokens),
        (f"Round {tuning.found}", held.found, held.found_tokens),
    ):
        if tokens is not None:
            passes = f"passes {wording.percent(rate)}, " if rate else ""
            lines[name] = f"{passes}{tokens:,.0f} tokens a sample"
    if held.difference and held.p_value is not None:
        name = "Won less lost" if tuning.method == "spo" else "Difference"
        lines[name] = wording.points(held.difference, held.p_value)
    return lines | {"Spent": f"{tuning.tokens:,} tokens, {wording.dollars(tuning.cost_usd)}"}
