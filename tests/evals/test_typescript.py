import json

import pytest

from greensand.evals.running.harness import evaluate
from greensand.evals.running.plan import EvalPlan
from greensand.evals.suites.catalog import load_suite
from greensand.orchestrator import Settings
from tests.evals.kit import results, write_files
from tests.support.model_server import ModelServer

TESTS = """import { it, expect, xit } from '@jest/globals'
import { exit } from './bob.ts'

it('greets', () => expect(exit('a')).toEqual('Bye, a'))
xit('greets nobody', () => expect(exit('')).toEqual('Bye'))
"""
STUB = "export function exit(name: string) {}"


@pytest.mark.usefixtures("typescript_parser", "quick_models")
async def test_an_exercise_is_graded_on_all_its_tests_whatever_the_solution_sets():
    listed = {"solution": ["bob.ts"], "test": ["bob.test.ts"], "example": [".meta/proof.ci.ts"]}
    files = {
        ".meta/config.json": f'{{"files": {json.dumps(listed)}\n"blurb": "A comma is lacking."}}',
        ".meta/proof.ci.ts": "export const exit = (n: string) => (n ? `Bye, ${n}` : 'Bye')",
        ".docs/instructions.md": "Say goodbye.",
        "bob.ts": STUB,
        "bob.test.ts": TESTS,
    }
    write_files("clone/exercises/practice/bob", files)
    suite = load_suite("exercism-ts", "clone")
    [task] = suite.tasks
    assert f"```typescript\n{STUB}" in task.brief.spec and task.empty == {"bob.ts": STUB}
    swaying = dict.fromkeys(("vitest.config.ts", "package.json", "a.test.ts", "lib/a.ts"), "")
    assert list(task.hidden.admitted(swaying, ())[0]) == ["lib/a.ts"]

    with ModelServer(
        lambda _: "```ts\nexport const exit = (n: string) => `Bye, ${n}`\n```"
    ) as server:
        await evaluate(suite, EvalPlan(strategy="solo"), "o", Settings(**server.settings()))
    [row] = results("o")
    assert row["outcome"] == "failed"
    assert row["detail"].startswith("1 of 2 tests, such as bob.test.ts > greets nobody")
