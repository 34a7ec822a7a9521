"""The state of a research run: a fold over its messages."""

from dataclasses import dataclass, field

from greensand.roles.documents.spec import Memo, Spec
from greensand.roles.message import Message
from greensand.roles.research import documents as said
from greensand.roles.research.library import Library
from greensand.roles.state import digest


def key_of(calculation: said.Calculation) -> str:
    return digest(calculation.model_dump(mode="json"))


def data_path(passage: str) -> str:
    return f"passages/{passage}.txt"


@dataclass
class Dossier:
    library: Library
    question: str = ""
    memos: list[str] = field(default_factory=list)
    parts: tuple[said.Subquestion, ...] = ()
    retrieved: dict[str, said.Excerpt] = field(default_factory=dict)
    notes: list[said.Noted] = field(default_factory=list)
    remarks: dict[str, str] = field(default_factory=dict)
    """By conversation."""
    calculations: dict[str, said.Calculation] = field(default_factory=dict)
    recalculated: dict[str, said.Recalculated] = field(default_factory=dict)
    drafts: list[said.Drafted] = field(default_factory=list)
    weighed: dict[str, said.Weighed] = field(default_factory=dict)
    audits: list[said.Audited] = field(default_factory=list)

    def apply(self, message: Message) -> None:
        match message:
            case Spec():
                self.question = message.text.strip()
            case Memo():
                lead = f"Note {len(self.memos) + 1} from the person who asks the question"
                self.memos.append(f"{lead}. It is advice, and no source:\n{message.text}")
            case said.QuestionSplit():
                self.parts = message.parts
            case said.Retrieved():
                self.retrieved |= {passage.id: passage for passage in message.passages}
            case said.Noted():
                self.notes.append(message)
            case said.Remarked():
                self.remarks[message.thread] = message.remark
            case said.Calculated():
                self.calculations[message.calculation.name] = message.calculation
            case said.Recalculated():
                self.recalculated[message.key] = message
            case said.Drafted():
                self.drafts.append(message)
            case said.Weighed():
                self.weighed[message.key] = message
            case said.Audited():
                self.audits.append(message)

    def passage(self, id: str) -> said.Excerpt | None:
        return self.library.passages.get(id) or self.retrieved.get(id)

    def data(self, path: str) -> str | None:
        """A file that scripts may read: a table, or a passage."""
        passage = self.passage(path.removeprefix("passages/").removesuffix(".txt"))
        if passage and data_path(passage.id) == path:
            return passage.text
        return self.library.tables.get(path)

    def head(self, path: str) -> str:
        """What such a file is, and how it begins."""
        table = next((it for it in self.library.holdings if it.table == path), None)
        return f"{table.name}: {table.about}" if table else self.data(path) or ""

    def notes_on(self, part: str) -> list[said.Noted]:
        return [note for note in self.notes if note.part == part]

    @property
    def outputs(self) -> dict[str, tuple[said.Calculation, said.Output]]:
        """Each figure and chart, by its id."""
        return {
            f"{name}.{number}": (calculation, output)
            for name, calculation in self.calculations.items()
            for number, output in enumerate(calculation.outputs, 1)
        }
