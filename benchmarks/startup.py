"""Times `greensand --help` against importing typer and rich, in turns within one run.

python benchmarks/startup.py [RUNS]
"""

import resource
import statistics
import subprocess
import sys
import time
from pathlib import Path

BASELINE = "import typer, rich"
COMMANDS = {
    BASELINE: [sys.executable, "-c", BASELINE],
    "greensand --help": [str(Path(sys.executable).with_name("greensand")), "--help"],
    "greensand build --help": [str(Path(sys.executable).with_name("greensand")), "build", "--help"],
}


def timed(command: list[str]) -> tuple[float, float]:
    """Seconds on the clock, and of CPU."""

    def clocks() -> tuple[float, float]:
        used = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.perf_counter(), used.ru_utime + used.ru_stime

    wall, cpu = clocks()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    wall_after, cpu_after = clocks()
    return wall_after - wall, cpu_after - cpu


def main(runs: int) -> None:
    # The first turn only fills the caches.
    turns = [{name: timed(command) for name, command in COMMANDS.items()} for _ in range(runs + 1)]
    medians = {
        name: [statistics.median(turn[name][clock] for turn in turns[1:]) for clock in (0, 1)]
        for name in COMMANDS
    }
    base_wall, base_cpu = medians[BASELINE]
    print(f"{f'median of {runs}':<24}{'wall':>9}{'ratio':>7}{'CPU':>9}{'ratio':>7}")
    for name, (wall, cpu) in medians.items():
        print(f"{name:<24}{wall:8.3f}s{wall / base_wall:7.2f}{cpu:8.3f}s{cpu / base_cpu:7.2f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 15)
