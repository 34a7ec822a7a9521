"""What a change of the spec means for the criteria."""

from typing import Literal

from greensand.roles.message import Record


class CriterionChange(Record):
    id: str
    kind: Literal["added", "changed", "removed"]
    text: str
    before: str = ""


class Removal(Record):
    """Something that must stop working."""

    feature: str
    criteria: tuple[str, ...]
    """Those whose tests showed that it worked."""


class Revision(Record):
    changes: tuple[CriterionChange, ...] = ()
    removals: tuple[Removal, ...] = ()
    edits: str = ""
    """The words that left the spec and those that came, as roles are shown them."""
    binds_design: bool = False
    """The spec's own plan or design has changed."""

    def ids(self, *kinds: str) -> set[str]:
        return {change.id for change in self.changes if change.kind in kinds}

    @property
    def requirements(self) -> set[str]:
        return {change.id.partition(".")[0] for change in self.changes}
