"""The plan: requirements, a design and tasks."""

from collections.abc import Iterable, Mapping
from itertools import count
from typing import Literal, Self

from greensand.roles.documents.questions import Question
from greensand.roles.documents.revision import Revision
from greensand.roles.languages.python.paths import module_name
from greensand.roles.message import Message, Record
from greensand.sandbox.services import Service

# `unchanged` is behaviour of an existing project that a change must keep.
Kind = Literal["behaviour", "declarative", "unchanged", "untestable"]


class Criterion(Record):
    id: str
    """Such as `R3.2`."""
    text: str

    @property
    def requirement(self) -> str:
        return self.id.partition(".")[0]


class Illustration(Record):
    """An example of the spec that cannot be run as it stands."""

    line: int
    code: str
    reason: str


class Requirement(Record):
    id: str
    quotes: tuple[str, ...]
    """The spec's own words that it rests on."""
    text: str
    criteria: tuple[str, ...] = ()
    kind: Kind = "behaviour"
    units: tuple[int, ...] = ()
    """The numbers of those words, where the product manager cited them."""
    numbers: tuple[int, ...] = ()
    """Of its criteria, once an update has left gaps."""

    @property
    def numbered(self) -> tuple[Criterion, ...]:
        """With no criteria listed, the requirement is its own."""
        texts = zip(self.numbers or count(1), self.criteria or (self.text,), strict=False)
        return tuple(Criterion(id=f"{self.id}.{number}", text=text) for number, text in texts)

    def with_criteria(self, texts: Mapping[str, str]) -> Self:
        numbers = tuple(int(id.partition(".")[2]) for id in texts)
        return self.model_copy(update={"criteria": tuple(texts.values()), "numbers": numbers})


def free_id(taken: Iterable[str], requirement: str = "") -> str:
    """For a new criterion of this requirement, or else for a new requirement."""
    prefix = f"{requirement}." if requirement else "R"
    used = (id.removeprefix(prefix).partition(".")[0] for id in taken if id.startswith(prefix))
    return f"{prefix}{1 + max(map(int, used), default=0)}"


class Requirements(Message):
    title: str
    requirements: tuple[Requirement, ...]
    assumptions: tuple[str, ...] = ()
    uncovered: tuple[str, ...] = ()
    """Parts of the spec that no requirement rests on."""
    background: tuple[str, ...] = ()
    """Those that the product manager declared to ask for nothing."""
    illustrations: tuple[Illustration, ...] = ()
    outside: tuple[str, ...] = ()
    """The spec's API files that describe a service which the project only calls."""
    questions: tuple[Question, ...] = ()
    """Until their answers are part of the spec."""
    revision: Revision | None = None
    """In an update, how these differ from the recorded ones."""
    retired: tuple[str, ...] = ()
    """The ids of removed criteria, which are never used again."""

    @property
    def taken(self) -> list[str]:
        return [*(criterion.id for criterion in self.criteria), *self.retired]

    @property
    def in_hand(self) -> tuple[Requirement, ...]:
        """Those that the run has to build."""
        changed = self.revision and self.revision.requirements
        return tuple(r for r in self.requirements if changed is None or r.id in changed)

    @property
    def criteria(self) -> tuple[Criterion, ...]:
        return tuple(criterion for r in self.requirements for criterion in r.numbered)

    @property
    def testable(self) -> tuple[Requirement, ...]:
        return tuple(r for r in self.requirements if r.kind != "untestable")


class Interface(Record):
    """A public function, class or constant."""

    signature: str
    doc: str = ""
    members: tuple[str, ...] = ()
    """A class's fields and method signatures."""


class Module(Record):
    path: str
    purpose: str = ""
    requirements: tuple[str, ...] = ()
    uses: tuple[str, ...] = ()
    """Paths of the design's other files that it imports or reads."""
    interfaces: tuple[Interface, ...] = ()

    @property
    def name(self) -> str:
        """The name under which it is imported. Users' own roles read this."""
        return module_name(self.path)


class Command(Record):
    name: str
    target: str
    """`package.module:function`"""


class Extra(Record):
    """A named set of optional dependencies."""

    name: str
    packages: tuple[str, ...]


class Design(Message):
    name: str
    summary: str = ""
    modules: tuple[Module, ...]
    """The files that must be there. Engineers may add others."""
    contract: tuple[str, ...] = ()
    """All that a test can observe beyond the interfaces."""
    packages: tuple[str, ...] = ()
    commands: tuple[Command, ...] = ()
    smoke: tuple[str, ...] = ()
    usage: tuple[str, ...] = ()
    extras: tuple[Extra, ...] = ()
    services: tuple[Service, ...] = ()
    version: str = ""
    """The oldest version of the language that the spec asks to be supported."""
    touched: tuple[str, ...] = ()
    """In an update, the files that must change."""

    @property
    def optional_packages(self) -> tuple[str, ...]:
        return tuple(package for extra in self.extras for package in extra.packages)

    @property
    def paths(self) -> tuple[str, ...]:
        return tuple(module.path for module in self.modules)


class Task(Record):
    id: str
    files: tuple[str, ...]
    requirements: tuple[str, ...] = ()
    after: tuple[str, ...] = ()
    """Tasks whose finished source this one must see. Interfaces alone need no waiting."""
    notes: str = ""


class TaskGraph(Message):
    tasks: tuple[Task, ...]

    def owner(self, path: str) -> Task | None:
        return next((task for task in self.tasks if path in task.files), None)
