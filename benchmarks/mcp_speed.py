"""Times a warm check through `greensand mcp` beside the library's. The sides take turns.

python benchmarks/mcp_speed.py [-n ROUNDS]
"""

import argparse
import asyncio
import os
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from mcp import Client, StdioServerParameters
from sandbox_project import project, summarise, write
from sandbox_speed import SETTLE_SECONDS

from greensand.orchestrator import Settings, check
from greensand.sandbox import Sandbox


async def main(folder, rounds):
    args = ["-m", "greensand.cli", "mcp", "--root", str(folder)]
    server = StdioServerParameters(command=sys.executable, args=args, env=dict(os.environ))
    settings, times = Settings(), defaultdict(list)
    async with Sandbox() as sandbox, Client(server) as client:

        async def library():
            assert (await check(folder, settings, sandbox=sandbox)).tests.passed == 20

        async def mcp():
            result = await client.call_tool("check")
            assert result.structured_content["measures"]["tests"] == "20 passed", result

        sides = [library, mcp]
        for number in range(rounds + 1):
            for side in sides:
                await asyncio.sleep(SETTLE_SECONDS)
                started = time.perf_counter()
                await side()
                times[side.__name__] += [time.perf_counter() - started] if number else []
            sides.reverse()
    medians = summarise(times)
    added = medians["mcp"] - medians["library"]
    print(f"MCP adds {added:.3f} s, at a load of {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-n", type=int, default=20, help="rounds, after one that warms up")
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(write(project(), Path(scratch)), parser.parse_args().n))
