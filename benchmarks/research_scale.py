"""How time and prompts grow with the size of a research run's sources, against a scripted model.

python -m benchmarks.research_scale
"""

import asyncio
import itertools
import random
import resource
import string
import tempfile
import time
from pathlib import Path

from greensand.sandbox import Sandbox
from tests.support.research_team import SCRIPT, ResearchTeam, write_sources

FILE = 100_000  # bytes
# The team's queries are among the common words, so that each search has much to rank.
COMMON = ["the", "of", "cost", "air", "scheme", "injuries", "pollution"]


def fill(folder: Path, megabytes: int) -> None:
    """Made-up words with Zipf's frequencies. Every tenth file is a table."""
    chance = random.Random(0)
    rare = ("".join(chance.choices(string.ascii_lowercase, k=6)) for _ in range(50_000))
    words = [*COMMON, *rare]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))
    folder.mkdir()
    for number in range(megabytes * 1_000_000 // FILE):
        is_table = number % 10 == 0
        lines, size = ["item,year,amount" if is_table else "# Notes\n"], 0
        while size < FILE:
            drawn = chance.choices(words, cum_weights=weights, k=1 if is_table else 90)
            ending = f",{chance.randint(1990, 2025)},{chance.random() * 999:.2f}"
            lines.append(" ".join(drawn) + (ending if is_table else ".\n"))
            size += len(lines[-1]) + 1
        (folder / f"{number:04}.{'csv' if is_table else 'md'}").write_text("\n".join(lines))


async def measure(megabytes: int, sandbox: Sandbox) -> tuple[float, float, int, int]:
    with tempfile.TemporaryDirectory() as name:
        folder, team = Path(name), ResearchTeam(script=SCRIPT)
        fill(folder / "more", megabytes)
        sources = [write_sources(folder / "papers"), folder / "more"]
        wall, cpu = time.perf_counter(), time.process_time()
        result = await team.research(folder, sandbox, sources)
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    assert result.status == "passed" and not result.unread, result.reason
    sizes = [len(request.prompt) for request in team.requests]
    return wall, cpu, max(sizes), sum(sizes)


async def main() -> None:
    async with Sandbox() as sandbox:
        await measure(0, sandbox)  # Pays for the imports.
        small, large = await measure(10, sandbox), await measure(100, sandbox)
    line = "{}: {:.1f} s, {:.1f} s of CPU; prompts of at most {:,} characters, {:,} in all"
    print(line.format("10 MB", *small), line.format("100 MB", *large), sep="\n")
    print("ratios:", ", ".join(f"{b / a:.2f}" for a, b in zip(small, large, strict=True)))
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB")


if __name__ == "__main__":
    asyncio.run(main())
