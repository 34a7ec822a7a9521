"""Strategies as a user would write them."""

import asyncio

from greensand.evals import Solution


def plain(attempt):
    n = attempt.task.id.partition("/")[2]
    if n == "2":
        raise RuntimeError("out of ideas")
    files = {"solution.py": f"from helper import N\ndef add_{n}(x): return x + N"}
    files["helper.py"] = "N = 1"
    return Solution(files=files, green=True, tokens=40, cost_usd=0.5)


async def stalls(attempt):
    await asyncio.sleep(600)
