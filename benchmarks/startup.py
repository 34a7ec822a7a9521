"""Times `greensand --help` against importing typer and rich, in turns within one run. Then
counts the CPU of a whole three-module build against an instant scripted model.

python -m benchmarks.startup [RUNS]
"""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.support.large import large_team
from tests.support.model_server import ModelServer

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
    subprocess.run(command, check=True, capture_output=True)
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


def machine_seconds() -> float:
    """CPU that this whole Linux machine has used, the engine and its containers included."""
    user, nice, system, _, _, *interrupts = map(int, Path("/proc/stat").read_text().split()[1:8])
    return (user + nice + system + sum(interrupts)) / os.sysconf("SC_CLK_TCK")


def whole_run() -> None:
    team = large_team(3)
    with ModelServer(team) as server, tempfile.TemporaryDirectory() as folder:
        Path(folder, "spec.md").write_text(team.spec)
        command = [COMMANDS["greensand --help"][0], "build", f"{folder}/spec.md"]
        command += [
            f"--{name.replace('_', '-')}={value}" for name, value in server.settings().items()
        ]
        runs = []
        for number in range(3):
            before = machine_seconds()
            wall, cpu = timed([*command, "-o", f"{folder}/{number}"])
            runs.append((wall, cpu, machine_seconds() - before))
    wall, cpu, machine = map(statistics.median, zip(*runs, strict=True))
    print(f"a whole build: {wall:.1f} s; CPU {cpu:.1f} s, or {machine:.1f} s with the sandbox")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 15)
    whole_run()
