"""Hidden tests in TypeScript. The class's name and shown fields are part of a suite's digest."""

import re
from collections.abc import Container
from dataclasses import dataclass, field

from greensand.evals.suites.files import TextFiles

# Not the team's own rule for what engineers may write: scores must not move when that does.
_CODE = re.compile(r"(?!tests?/|.*(node_modules|\.(test|spec|config)\.))[\w/.-]+\.[cm]?[jt]sx?")


@dataclass(frozen=True)
class Vitest:
    """Hidden tests, with their settings, that run beside the solution."""

    files: TextFiles
    select: tuple[str, ...]
    expected: int = field(default=0, repr=False)

    def admitted(self, files: TextFiles, wanted: Container[str]) -> tuple[TextFiles, list[str]]:
        """A solution's code, with nothing that could sway the verdict, and no further packages."""
        return {p: text for p, text in files.items() if p in wanted or _CODE.fullmatch(p)}, []
