"""What the product manager asks the user, and what they answer."""

from greensand.roles.message import Message, Record


class Question(Record):
    id: int
    text: str
    default: str
    """The answer under which the requirements were written."""
    requirement: str = ""
    """The one that it bears on."""
    answer: str | None = None
    """None while it waits."""

    @property
    def differs(self) -> bool:
        return self.answer not in (None, self.default)


class Answered(Message):
    question: int
    text: str
