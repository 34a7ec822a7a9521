"""How often a model builds small specs to green, and whether tests that it never saw agree.

    GREENSAND_MODEL=ollama_chat/smollm2 python benchmarks/small_model.py OUT [--runs 10] [SPEC ...]

Runs that OUT already holds are counted, not repeated.
"""

import argparse
import asyncio
from pathlib import Path

from greensand.orchestrator import Result, build, resume
from greensand.sandbox import CheckOptions, Sandbox
from greensand.sandbox.project import read_project

HERE = Path(__file__).parent / "small_specs"
SPECS = {
    "demo": HERE.parent.parent / "examples/demo.md",
    "words": HERE / "words.md",
    "lists": HERE / "lists.md",
}


async def finished(name: str, out: Path, sandbox: Sandbox) -> Result:
    stored = out / ".greensand/result.json"
    if stored.exists():
        result = Result.model_validate_json(stored.read_bytes())
        if result.status in ("passed", "failed"):
            return result
    if out.exists():
        return await resume(out, sandbox=sandbox)
    return await build(SPECS[name], out, sandbox=sandbox)


async def trial(name: str, out: Path, sandbox: Sandbox, slots: asyncio.Semaphore) -> list[int]:
    async with slots:
        result = await finished(name, out, sandbox)
    files = read_project(out) | {"tests/test_hidden.py": (HERE / f"hidden_{name}.py").read_bytes()}
    report = await sandbox.check(files, CheckOptions(select=("tests/test_hidden.py",)))
    right = bool(report.tests) and report.counts.passed == len(report.tests)
    green = result.status == "passed"
    usage = result.usage
    print(
        f"{out.name}: {result.status}, hidden tests {'pass' if right else 'fail'}, "
        f"{result.rounds} rounds, {usage.calls} calls, {usage.tokens} tokens. {result.reason}",
        flush=True,
    )
    return [green and right, green and not right, right and not green, usage.tokens]


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("specs", nargs="*", default=list(SPECS))
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--at-once", type=int, default=1)
    args = parser.parse_intermixed_args()
    slots = asyncio.Semaphore(args.at_once)
    async with Sandbox() as sandbox:
        for name in args.specs:
            folders = [args.out / f"{name}-{n}" for n in range(1, args.runs + 1)]
            rows = await asyncio.gather(*(trial(name, out, sandbox, slots) for out in folders))
            good, false_green, false_red, tokens = map(sum, zip(*rows, strict=True))
            print(
                f"== {name}: {good} of {args.runs} green and right, {false_green} green and wrong, "
                f"{false_red} red and right, {tokens // args.runs} tokens a run",
                flush=True,
            )


if __name__ == "__main__":
    asyncio.run(main())
