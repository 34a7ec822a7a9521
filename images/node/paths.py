"""Where Node's things are in the container."""

from ..supervisor.paths import STATE

NODE = "/opt/greensand/node"
RUNNER = "/opt/greensand/lib/greensand_runner/node"
SCRIPTS = f"{RUNNER}/js"
TOOLS = "/opt/greensand/tools"
LAYER = "/opt/greensand/packages/project"
"""The project's manifests, and what they installed."""
MANAGER = "/opt/greensand/packages/manager"
"""pnpm or Yarn, if the project uses one."""
RECEIPT = "/opt/greensand/packages/receipt.json"
RELAY_PORT = 4873
RELAY = f"http://127.0.0.1:{RELAY_PORT}"

# The scripts in js/ spell these too.
PLAN = f"{STATE}/plan.json"
MARKS = f"{STATE}/marks"
"""A line as each test, or the import of a test file, begins and ends."""
NEXT_TRIAL = f"{STATE}/trial.json"
HITS = f"{STATE}/hits"
CRASHED = f"{STATE}/crashed"
"""Made by any Node that an uncaught exception ends, while faults are planted."""
