"""Sets `check` beside each Node project's own test command, which runs in a plain container.

python benchmarks/node_projects.py CLONES [NAME...]

CLONES holds a folder for each project. None gets any option.
"""

import argparse
import asyncio
import json
from pathlib import Path

from node_plain import OXLINT, manager, passed, plain_container, timed

from greensand.sandbox import CheckOptions, ProjectError, Sandbox, SandboxError, SandboxSettings
from greensand.sandbox.engine import connect

LINT = f"{OXLINT}; [ ! -e tsconfig.json ] || node_modules/.bin/tsc --noEmit"


async def compare(sandbox, engine, folder, rounds):
    options = CheckOptions(timeout=900)
    report = await sandbox.check(folder, options)
    failing = [test for test in report.tests if test.failed]
    defects = [finding for finding in report.lint if finding.defect]
    green = bool(report.counts.passed) and not (failing or report.incomplete or defects)
    steps = [test for test in report.tests if test.id.startswith("package.json")]
    ours = report.counts.passed - sum(step.outcome == "passed" for step in steps)
    with plain_container(engine, folder) as plain:
        test = f"timeout 900 {manager(folder)[0]} run test"
        status, output = plain.sh(test)
        row = {"same": green == (status == 0), "green": green, "passed": [ours, passed(output)]}
        row |= {"coverage": round(report.coverage.percent), "warnings": report.warnings}
        if not green or status:
            row["ours"] = [report.incomplete, *(f"{t.id}: {t.message[:400]}" for t in failing[:3])]
            row["ours"] += [f"{f.path}:{f.line} {f.message[:200]}" for f in defects[:3]]
            row["theirs"] = output[-600:]
        for _ in range(rounds):
            seconds = (await sandbox.check(folder, options)).seconds
            row.setdefault("time", []).append(
                round(seconds / timed(plain, f"{test}; {LINT}")[0], 2)
            )
    return row


async def main(arguments):
    names = arguments.names or sorted(p.name for p in arguments.clones.iterdir() if p.is_dir())
    engine, rows = connect(SandboxSettings()), []
    async with Sandbox(SandboxSettings(ahead=0)) as sandbox:
        for name in names:
            try:
                rows.append(
                    await compare(sandbox, engine, arguments.clones / name, arguments.rounds)
                )
            except (ProjectError, SandboxError) as error:
                rows.append({"same": False, "error": str(error)})
            print(name, json.dumps(rows[-1]), flush=True)
    print(f"The same verdict: {sum(row['same'] for row in rows)} of {len(rows)}")
    counts = [row["passed"] for row in rows if "passed" in row]
    print(f"The same number of passes: {sum(a == b for a, b in counts)} of {len(rows)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("clones", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--rounds", type=int, default=0, help="of timing")
    asyncio.run(main(parser.parse_args()))
