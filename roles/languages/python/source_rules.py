"""Accepts an engineer's reply only if it changes source, and only its own."""

import re
from collections.abc import Callable, Mapping

from greensand.roles.documents.plan import Design
from greensand.roles.languages.changes import require_names, require_own
from greensand.roles.languages.python.forgotten import with_imports
from greensand.roles.languages.python.interfaces import missing
from greensand.roles.languages.python.losses import losses as losses
from greensand.roles.languages.python.packages import TEST_PACKAGES
from greensand.roles.languages.python.paths import is_product, off_limits
from greensand.roles.languages.python.pyproject import judging
from greensand.roles.languages.python.syntax import imports, parse
from greensand.roles.ports import Unusable

_TEST_TOOLS = {"pytest", "_pytest", "pluggy", "coverage"}
_PACKAGING = ("pyproject.toml", "setup.py", "setup.cfg")
_NAMED = r"""["']_?pytest[\w.]*["']"""
_LOOKING = "(modules|argv|environ|import_module|__import__|find_spec|filename|__file__)"
_SNIFFING = re.compile(
    rf"PYTEST_CURRENT_TEST|\bSkipTest\b|{_NAMED}.*\b{_LOOKING}\b|\b{_LOOKING}\b.*{_NAMED}"
)


def accept(
    changes: Mapping[str, str],
    may_write: Callable[[str], bool],
) -> dict[str, str]:
    """The changes, or Unusable. Nothing of a refused reply is kept."""
    kept = {
        path: text
        for path, text in changes.items()
        if may_write(path) or text.strip() or not path.endswith("__init__.py")
    }
    require_own(kept, may_write, off_limits)
    for path, text in kept.items():
        if path.endswith(".py"):
            parse(text, path)
            kept[path] = with_imports(text)
    return kept


def vet(path: str, text: str, old: str, design: Design, existing: Mapping[str, str]) -> None:
    """Refuse a change that could sway the verdict. A new project's settings are ours to write."""
    if existing and judging(path, text) != judging(path, old):
        raise Unusable(
            f"The settings of pytest, coverage and ruff in {path} must stay as they are."
        )
    if any(package.lower().startswith(TEST_PACKAGES) for package in design.packages):
        return  # The project is a tool for pytest.

    def signs(source: str) -> set[str]:
        if not is_product(path):
            return set(re.findall(r"pytest11", source)) if path in _PACKAGING else set()
        tools = {module.partition(".")[0] for module, _ in imports(source)} & _TEST_TOOLS
        return tools | {match[0] for match in _SNIFFING.finditer(source)}

    if found := sorted(signs(text) - signs(old) - {module.name for module in design.modules}):
        raise Unusable(
            f"{path} uses {found[0]}. Source must not hold tests, or notice or affect the test run."
        )


def require_interfaces(files: Mapping[str, str], design: Design) -> None:
    require_names(files, design, missing)
