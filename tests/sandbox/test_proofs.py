"""Only a plausible wrong answer, caught by an aim's own test, proves it."""

import dataclasses
import datetime
import decimal

import pytest

from greensand.images.python.nudge import nudge
from greensand.sandbox import CheckOptions

SOURCE = """
import sys
LIMIT = 5
def name(): return "tea"
def find(key):
    if key in "ab":
        return key
def parse(text):
    if not text.isdigit():
        raise TypeError("digits")
    return int(text)
def first(items):
    if items:
        return items[0]
    return 0
def shared(): return 7
if __name__ == "__main__":
    print(first(sys.argv[1:]))
"""
TESTS = {
    "exact": ("assert name() == 'tea'", "caught"),
    "pattern": ("assert re.fullmatch('t+ea', name())", "caught"),
    "constant": ("assert LIMIT == 5", "caught"),
    "error": ("with pytest.raises(TypeError): parse('x')", "caught"),
    "child": ("assert run('a').stdout == b'a\\n'", "caught"),
    "none": ("assert find('a') is not None", "unnoticed"),
    "crash": ("first([])", "unnoticed"),
    "child_crash": ("assert run().returncode == 0", "unnoticed"),
}
HEAD = """import pytest, re, subprocess, sys
from lib import *
def run(*words): return subprocess.run([sys.executable, "lib.py", *words], capture_output=True)
"""


async def outcomes(sandbox, bodies, **fields):
    tests = "".join(f"def test_{name}():\n    {body}\n" for name, body in bodies.items())
    ids = {name: [f"test_it.py::test_{name}"] for name in bodies}
    aims = [{"id": name, "tests": ids[name], "free": ids[name], **fields} for name in bodies]
    files = {"lib.py": SOURCE, "test_it.py": HEAD + tests}
    report = await sandbox.check(files, CheckOptions(aims=aims, lint=False))
    return {planting.aim: planting.outcome for planting in report.plantings}


async def test_a_crash_or_a_none_proves_nothing(sandbox):
    found = await outcomes(sandbox, {name: body for name, (body, _) in TESTS.items()})
    assert found == {name: outcome for name, (_, outcome) in TESTS.items()}


async def test_a_fault_that_fails_most_aims_proves_none(sandbox):
    bodies = {f"n{n}": "assert shared() == 7" for n in range(5)}
    fault = {"path": "lib.py", "old": "return 7", "new": "return 8"}
    assert set((await outcomes(sandbox, bodies, fault=fault)).values()) == {"sweeping"}
    del bodies["n0"]
    assert set((await outcomes(sandbox, bodies)).values()) == {"caught"}


@dataclasses.dataclass(frozen=True)
class Point:
    x: int


VALUES = [True, 0, 1.5, "", "a9", "é", b"a", '{"a": 1}', [], [1], (1, "a"), {1}, {}, {"a": [1]}]


@pytest.mark.parametrize("value", [*VALUES, Point(1), decimal.Decimal(1), datetime.date.min])
def test_a_nudged_value_differs_and_keeps_its_type(value):
    assert nudge(value) != value and type(nudge(value)) is type(value)


async def test_a_hint_is_tried_first_and_proves_nothing_by_itself(sandbox):
    source = "def area(a):\n    side = a + 2\n    return side * 3\n"

    async def planted(check, hint):
        files = {"lib.py": source, "test_it.py": f"from lib import *\ndef test_it(): {check}\n"}
        tests = ["test_it.py::test_it"]
        aim = {"id": "a", "tests": tests, "free": tests, "hint": hint}
        [it] = (await sandbox.check(files, CheckOptions(aims=[aim], lint=False))).plantings
        return it.outcome, it.line

    assert await planted("assert area(1) == 9", "") == ("caught", 3)
    assert await planted("assert area(1) == 9", "    side = a - 2") == ("caught", 2)
    assert await planted("area(1)", "    side = a - 2") == ("unnoticed", 2)


@pytest.mark.parametrize(("failing", "outcome"), [(5, "caught"), (6, "sweeping")])
async def test_most_means_over_half_wherever_the_failures_stand(sandbox, failing, outcome):
    checks = ["assert shared() > 0"] * (10 - failing) + ["assert shared() == 7"] * failing
    fault = {"path": "lib.py", "old": "return 7", "new": "return 8"}
    found = await outcomes(
        sandbox, {f"n{n}": c for n, c in enumerate(checks)}, fault=fault, free=[]
    )
    assert found["n9"] == outcome


async def test_with_a_browser_the_search_ends_after_two_faults_that_fail_most(sandbox):
    source = "def f(n):\n    own = {3: 50}.get(n, 0)\n    a = 1 + 1\n    return sum([a, own])\n"
    tests = "from lib import f\n" + "".join(
        f"def test_{n}(): assert f({n}) == {52 if n == 3 else 2}\n" for n in range(3, 30, 3)
    )
    aims = [{"id": str(n), "tests": [f"test_it.py::test_{n}"]} for n in range(3, 30, 3)]
    aims[0]["free"] = aims[0]["tests"]

    async def planted(*services):
        options = CheckOptions(aims=aims, lint=False, services=services)
        report = await sandbox.check({"lib.py": source, "test_it.py": tests}, options)
        return [(it.outcome, it.line) for it in report.plantings]

    assert await planted() == [("caught", 2)]
    assert await planted("postgres", "redis", "browser") == []
