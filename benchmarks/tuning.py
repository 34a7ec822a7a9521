"""aflow on made-up scores: against random search for a planted graph, and on pure noise.

    python -m benchmarks.tuning

The search, its changes and its verdict are the real ones. The harness is replaced by a formula, and
the model by a script that always picks the first change of its shuffled list, so it knows nothing.

Planted: each seed hides one graph, three random changes from `solo`. A graph passes a task with a
chance of 0.3, plus 0.5 times its likeness to that one: the share of their features that they have
in common. A feature is a step's operator with one of its inputs', or one of its options. A task has
one difficulty for all graphs, but for a fifth of the tries, which draw afresh. Each step costs the
same. The measure is the number of evaluations until a graph with the planted features is tried.

Random search draws graphs one to three changes from `solo`, and tries none twice. So it is told how
deep the planted one lies, which aflow is not. The random walk makes aflow's changes to any parent.

Noise: every graph passes every task with a chance of a half, each time afresh.
"""

import asyncio
import json
from collections import Counter
from functools import cache
from random import Random
from statistics import fmean, median

from greensand.evals.results.statistics import sign_test
from greensand.evals.running.strategies.graph import Graph, Step
from greensand.evals.tuning.aflow import Aflow
from greensand.evals.tuning.edits import edits_of
from greensand.evals.tuning.records import Candidate, Measured, SearchEnded, TunePlan
from greensand.evals.tuning.search import hold_to_account, play_round, search
from greensand.roles.ports import NoUsableReply, Unusable

SEEDS = 20
TASKS = 30  # in each part
CAP = 300  # evaluations
SOLO = Graph(steps=[Step(name="write1", op="write")])


@cache
def neighbours(graph):
    return [edit.make("").graph for edit in edits_of(Candidate(graph=graph)) if not edit.needs_text]


def features(graph):
    ops = {step.name: step.op for step in graph.steps}
    found = Counter()
    for step in graph.steps:
        found.update((step.op, ops.get(name)) for name in step.inputs or [None])
        found.update((step.op, *option) for option in step.options.items())
    return found


def walk(draw, length):
    """A graph that many changes from `solo`, by a way that never turns back."""
    way = [SOLO]
    for _ in range(length):
        seen = [graph.formula() for graph in way]
        way.append(draw.choice([it for it in neighbours(way[-1]) if it.formula() not in seen]))
    return way[-1]


def planted(seed):
    """It is no nearer than three changes."""
    draw = Random(f"planted:{seed}")
    near = [features(far) for graph in neighbours(SOLO) for far in (graph, *neighbours(graph))]
    while features(graph := walk(draw, 3)) in near:
        pass
    return features(graph)


class ScriptedLab:
    def __init__(self, seed, goal=None):
        self.seed, self.goal, self.trials, self.ended = seed, goal, {}, None

    def record(self, message):
        if isinstance(message, SearchEnded):
            self.ended = message
        else:
            self.trials[message.number] = message

    def set_aside(self, runs):
        pass

    async def run(self, trial, *, held_out=False):
        graph, part = trial.candidate.graph, f"{self.seed}:{held_out}"
        common, own = Random(part), Random(f"{part}:{trial.candidate.identity}")
        chance, fresh = 0.5, 1
        if self.goal:
            ours = features(graph)
            chance, fresh = 0.3 + 0.5 * (ours & self.goal).total() / (ours | self.goal).total(), 0.2
        draws = [(common.random(), own.random(), own.random()) for _ in range(TASKS)]
        passed = [(new if lot < fresh else usual) < chance for usual, new, lot in draws]
        scores = {str(task): float(did) for task, did in enumerate(passed)}
        return Measured(scores=scores, tokens=500 * len(graph.steps))

    async def ask(self, role, step, parse, edits, **values):
        first = next(n for n, edit in enumerate(edits, 1) if not edit.needs_text)
        try:
            return parse(json.dumps({"change": first}))
        except Unusable as reason:
            raise NoUsableReply(str(reason)) from None


def method_in(lab, rounds=CAP):
    plan = TunePlan(method="aflow", rounds=rounds, seed=lab.seed)
    return Aflow(lab, plan, Candidate(graph=SOLO))


async def by_aflow(seed, goal):
    method = method_in(lab := ScriptedLab(seed, goal))
    for number in range(CAP):
        trial = await play_round(method, lab, number, seed)
        if features(trial.candidate.graph) == goal:
            return number + 1
    return CAP


def by_chance(seed, goal, next_graph):
    draw, tried = Random(f"chance:{seed}"), {SOLO.formula(): SOLO}
    while len(tried) < CAP:
        graph = next_graph(draw, tried)
        tried.setdefault(graph.formula(), graph)
        if features(graph) == goal:
            break
    return len(tried)


def random_search(draw, tried):
    return walk(draw, draw.randint(1, 3))


def random_walk(draw, tried):
    return draw.choice(neighbours(draw.choice(list(tried.values()))))


async def verdict(seed, goal=None, rounds=20):
    method = method_in(lab := ScriptedLab(seed, goal), rounds)
    found = lab.trials[(await search(method, lab, method.plan)).best]
    return found.score - lab.trials[0].score, await hold_to_account(method, lab, found)


async def main():
    goals = [planted(seed) for seed in range(SEEDS)]
    counts = {"aflow": [await by_aflow(seed, goal) for seed, goal in enumerate(goals)]}
    for rival in (random_search, random_walk):
        counts[rival.__name__] = [by_chance(seed, goal, rival) for seed, goal in enumerate(goals)]
    for name, own in counts.items():
        gaps = [theirs - ours for ours, theirs in zip(counts["aflow"], own, strict=True)]
        wins, losses = sum(gap > 0 for gap in gaps), sum(gap < 0 for gap in gaps)
        print(
            f"{name}: median {median(own)}, mean {fmean(own):.0f}, found {SEEDS - own.count(CAP)}; "
            f"aflow sooner {wins}, later {losses}, p = {sign_test(wins, losses):.3f}\n  {own}"
        )
    real = [(await verdict(seed, goal))[1].gain for seed, goal in enumerate(goals)]
    print(f"planted, 20 rounds: a gain claimed in {sum(real)} of {SEEDS}")
    noise = [await verdict(seed) for seed in range(10 * SEEDS)]
    for runs in (noise[:SEEDS], noise):
        print(
            f"noise, 20 rounds: a gain claimed in {sum(held.gain for _, held in runs)} of "
            f"{len(runs)}; the search's best led by {fmean(lead for lead, _ in runs):.1%}"
        )


if __name__ == "__main__":
    asyncio.run(main())
