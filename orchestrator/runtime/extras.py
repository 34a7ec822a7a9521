"""The parts of greensand that are installed on request."""

from collections.abc import Iterator
from contextlib import contextmanager

from greensand.orchestrator.runtime.errors import InvalidInput


@contextmanager
def from_extra(extra: str, purpose: str) -> Iterator[None]:
    """Wraps the import of what needs it."""
    try:
        yield
    except ImportError as error:
        raise InvalidInput(
            f"{purpose} needs another package ({error}). Install greensand[{extra}]: "
            f"in its folder, pip install '.[{extra}]'."
        ) from None
