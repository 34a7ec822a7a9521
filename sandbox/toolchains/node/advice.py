"""Names the option that helps, where the environment may be why a Node project's tests fail."""

import re
from collections.abc import Iterator

from greensand.sandbox.options import CheckOptions
from greensand.sandbox.results import CheckReport
from greensand.sandbox.toolchains import advice

_MODULE = re.compile(r"""(?:Cannot find (?:module|package)|resolve import) ['"]([^'"]+)""")
_BUILT = re.compile(r"(^|/)(dist|build|lib|out)(/|$)")
_PROGRAM = re.compile(r"spawn(?:Sync)? ([\w+-]+) ENOENT")
_VARIABLE = re.compile(r"process\.env\.([A-Z][A-Z\d_]+)")


def advise(report: CheckReport, options: CheckOptions) -> Iterator[str]:
    if module := _MODULE.search("\n".join(advice.accounts(report))):
        if _BUILT.search(module[1]) and not options.before:
            yield 'If the tests need a build, set `before = "npm run build"` for the sandbox.'
        elif module[1][0].isalpha() or module[1][0] == "@":
            yield f"`{module[1]}` is not installed. Declare the package that has it."
    yield from advice.advise(report, options, _PROGRAM, _VARIABLE)
