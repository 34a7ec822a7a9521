"""Times a check with 50 mutants beside one run of the same tests on the bare host."""

import asyncio
import tempfile
from collections import defaultdict
from pathlib import Path

from sandbox_project import PYTEST, on_the_host, project, summarise, write

from greensand.sandbox import CheckOptions, Sandbox

ROUNDS = 5


async def main():
    times = defaultdict(list)
    async with Sandbox() as sandbox:
        for _ in range(ROUNDS):
            await asyncio.sleep(1.5)  # The next container finishes starting.
            with tempfile.TemporaryDirectory() as folder:
                bare = on_the_host(f"python {PYTEST}", write(project(), Path(folder)))
            times["pytest on the bare host"].append(bare)
            report = await sandbox.check(project(), CheckOptions(mutants=50))
            assert len(report.mutants) == 50, report
            times["a whole check with 50 mutants"].append(report.seconds)
    bare, probe = summarise(times).values()
    killed = sum(mutant.killed for mutant in report.mutants)
    print(f"ratio {probe / bare:.1f}; {killed} of 50 killed")


if __name__ == "__main__":
    asyncio.run(main())
