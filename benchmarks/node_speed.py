"""Sets a check of a new TypeScript project beside the same tools in a running container.

python benchmarks/node_speed.py [--rounds N]

The job is Vitest with coverage, tsc and oxlint, on 3 modules and 21 tests. The sides take turns.
"""

import argparse
import asyncio
import json
import statistics
import tempfile
from pathlib import Path

from node_plain import OXLINT, passed, plain_container, timed

from greensand.sandbox import CheckOptions, Sandbox, SandboxSettings
from greensand.sandbox.engine import connect
from greensand.sandbox.toolchains.node.packages import TOOLS

TYPES = {"strict": True, "module": "preserve", "types": ["node"], "skipLibCheck": True}
FUNCTION = """export function stepN(n: number): number {
  if (n < 0) throw new RangeError("negative");
  return n + N;
}
"""
TEST = """test("stepN", () => {
  expect(it.stepN(1)).toBe(N + 1);
  expect(() => it.stepN(-1)).toThrow("negative");
});
"""


def project(packages):
    manifest = {"type": "module", "scripts": {"test": "vitest run"}, "devDependencies": packages}
    files = {"package.json": json.dumps(manifest)}
    files["tsconfig.json"] = json.dumps({"compilerOptions": TYPES})
    for name in "abc":
        head = f'import {{ expect, test }} from "vitest";\nimport * as it from "../src/{name}";\n'
        files[f"src/{name}.ts"] = "".join(FUNCTION.replace("N", str(n)) for n in range(7))
        files[f"tests/{name}.test.ts"] = head + "".join(TEST.replace("N", str(n)) for n in range(7))
    return files


async def main(rounds):
    engine, ours, theirs = connect(SandboxSettings()), [], []
    with tempfile.TemporaryDirectory() as folder:
        for path, text in project(TOOLS | {"@vitest/coverage-v8": TOOLS["vitest"]}).items():
            Path(folder, path).parent.mkdir(exist_ok=True)
            Path(folder, path).write_text(text)
        with plain_container(engine, Path(folder)) as plain:
            async with Sandbox() as sandbox:
                for _ in range(1 + rounds):
                    report = await sandbox.check(project(TOOLS), CheckOptions())
                    await asyncio.sleep(1.5)  # Spare containers finish starting.
                    line = f"vitest run --coverage && tsc --noEmit && {OXLINT}"
                    seconds, status, said = timed(plain, line)
                    assert report.counts.passed == passed(said) == 21, said
                    assert not (status or report.lint) and report.coverage.percent == 100
                    ours.append(report.seconds)
                    theirs.append(seconds)
    ratios = sorted(one / other for one, other in zip(ours[1:], theirs[1:], strict=True))
    print(f"check: {statistics.median(ours[1:]):.2f} s")
    print(f"the plain container: {statistics.median(theirs[1:]):.2f} s")
    print(f"ratio: {statistics.median(ratios):.2f} ({ratios[0]:.2f} to {ratios[-1]:.2f})")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--rounds", type=int, default=9)
    asyncio.run(main(parser.parse_args().rounds))
