"""Small projects for the sandbox's tests."""

import asyncio
from textwrap import dedent

CALC = "def add(a, b):\n    return a + b\n"
TEST_CALC = "from calc import add\n\n\ndef test_add():\n    assert add(1, 2) == 3\n"
GREEN = {"calc.py": CALC, "tests/test_calc.py": TEST_CALC}
PYPROJECT = """
[build-system]
requires = ["setuptools>=68"]
build-backend = "setuptools.build_meta"

[project]
name = "calc"
version = "1.2"
"""


def project(files):
    return {path: dedent(text) for path, text in files.items()}


def by_name(report):
    """Results under the last part of their id."""
    return {test.id.rpartition("::")[2]: test for test in report.tests}


def outcomes(report):
    return {name: test.outcome for name, test in by_name(report).items()}


def write(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else dedent(content).encode())
    return folder


async def until(condition, seconds=60):
    async with asyncio.timeout(seconds):
        while not (value := condition()):
            await asyncio.sleep(0.05)
    return value
