import re
from dataclasses import dataclass, field

NUMBER = "(0|[1-9][0-9]*)"
PATTERN = rf"{NUMBER}\.{NUMBER}\.{NUMBER}(?:-([A-Za-z0-9]+(?:\.[A-Za-z0-9]+)*))?"


@dataclass(frozen=True, order=True)
class Version:
    major: int
    minor: int
    patch: int
    released: bool
    identifiers: tuple
    text: str = field(compare=False)

    @classmethod
    def parse(cls, text):
        match = re.fullmatch(PATTERN, text)
        if not match:
            raise ValueError(f"not a version: {text!r}")
        names = match[4].split(".") if match[4] else []
        identifiers = tuple((0, int(name)) if name.isdigit() else (1, name) for name in names)
        return cls(int(match[1]), int(match[2]), int(match[3]), not names, identifiers, text)

    def __str__(self):
        return self.text
