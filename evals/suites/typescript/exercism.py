"""Exercism's TypeScript track. Its tests are written for Jest, and run as well under Vitest."""

import re
from collections.abc import Iterator
from pathlib import Path

from greensand.evals.suites.exercism import exercises
from greensand.evals.suites.tasks import EvalTask
from greensand.evals.suites.typescript.hidden import Vitest

_SETTINGS = {
    "package.json": '{"type": "module", "scripts": {"test": "vitest run"}}\n',
    "vitest.config.js": "export default { test: { globals: true, testTimeout: 0 } };\n",
}
_JEST = re.compile(r"(?m)^import \{[^}]*\} from '@jest/globals'")
# Learners switch these on one by one. `it.skip` marks a test as optional, and stays.
_SWITCHED_OFF = re.compile(r"\bx(?=(it|test|describe)\()")


def exercism(root: Path) -> Iterator[EvalTask]:
    for exercise in exercises(root, "typescript"):
        files, paths = exercise.files, exercise.brief.paths
        select = tuple(path for path in exercise.tests if path.endswith(".test.ts"))
        hidden = {p: text for p, text in files.items() if re.fullmatch(r"[\w/-]+\.(ts|txt)", p)}
        hidden = {path: text for path, text in hidden.items() if path not in paths}
        hidden |= {path: _SWITCHED_OFF.sub("", _JEST.sub("", files[path])) for path in select}
        yield EvalTask(
            exercise.brief,
            Vitest(hidden | _SETTINGS, select),
            exercise.reference,
            stub={path: files[path] for path in paths},
        )
