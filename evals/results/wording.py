"""The figures in words, for the terminal and the page alike."""

from greensand.evals.results.comparison import Comparison
from greensand.evals.results.statistics import Statistic
from greensand.evals.results.summary import Cost, Summary


def percent(estimate: Statistic) -> str:
    return f"{estimate.value:.1%} (95% interval {estimate.low:.1%} to {estimate.high:.1%})"


def dollars(amount: float | None) -> str:
    if amount is None:
        return "cost unknown"
    if 0 < amount < 0.0001:
        return "under $0.0001"
    return f"${amount:,.2f}" if amount >= 1 else f"${amount:.4f}"


def spend(cost: Cost) -> str:
    return f"{cost.tokens:,.0f} tokens, {dollars(cost.cost_usd)}, {cost.seconds:,.1f} s"


def figures(summary: Summary) -> dict[str, str]:
    """A label and a value for each figure that this evaluation has."""
    counts = (f"{count} {name.replace('_', ' ')}" for name, count in summary.outcomes.items())
    lines = {"Passed": f"{summary.passed} of {summary.samples}", "Outcomes": ", ".join(counts)}
    lines |= {f"pass@{k}": percent(estimate) for k, estimate in summary.pass_at_k.items()}
    if summary.tests:
        lines["Hidden tests"] = f"{summary.tests_passed:,} of {summary.tests:,} passed"
    if rate := summary.false_green_rate:
        lines["False greens"] = f"{summary.false_greens} of {summary.greens}: {percent(rate)}"
    if summary.spent.tokens or summary.spent.cost_usd:
        lines["Spent"] = spend(summary.spent)
        if weighted := summary.spent.weighted_tokens:
            lines["Cached"] = f"{summary.spent.cached_share:.1%} of prompt tokens"
            lines["Weighted"] = f"{weighted:,.0f} tokens (cache reads at a tenth, output times 5)"
        if summary.per_solved:
            lines["Per solved"] = spend(summary.per_solved)
        lines["Fix rounds"] = f"{summary.mean_rounds:.2f} a sample"
    return lines


def points(gap: Statistic, p_value: float) -> str:
    p = "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"
    return (
        f"{gap.value * 100:+.1f} points (95% interval {gap.low * 100:+.1f} to "
        f"{gap.high * 100:+.1f}; {p})"
    )


def difference(comparison: Comparison) -> str:
    gap = points(comparison.difference, comparison.p_value)
    return f"{gap} over {comparison.tasks} shared tasks"


def label(summary: Summary) -> str:
    return ", ".join(filter(None, (summary.strategy, summary.model))) + f" on {summary.suite}"
