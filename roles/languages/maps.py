"""A compact map of an existing project, and excerpts from it."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from greensand.roles.documents.fixing import Assignment
from greensand.roles.documents.plan import Design, Interface
from greensand.roles.spec_parts import words


class Definition(NamedTuple):
    name: str
    """A member's is dotted."""
    signature: str
    lines: range
    is_class: bool

    @property
    def line(self) -> str:
        return " " * (1 + self.name.count(".")) + self.signature[:200]


class FileMap(NamedTuple):
    """What a map needs to know of one file."""

    imports: tuple[str, ...]
    definitions: tuple[Definition, ...]
    constants: Mapping[str, range]
    """Other names that can be looked up, with their lines."""


@dataclass(frozen=True)
class CodeMap:
    is_code: Callable[[str], bool]
    is_test: Callable[[str], bool]
    read: Callable[[str], FileMap]
    names_in: Callable[[Interface], list[str]]
    """An interface's members, or else its own name."""
    joint: str
    """What stands between a path and a name."""

    def project_map(self, files: Mapping[str, str], topic: str, room: int) -> str:
        """Files, imports and signatures in `room` characters, those nearest to the topic first."""
        code = [path for path in files if self.is_code(path) and not self.is_test(path)]
        parsed = {path: self.read(files[path]) for path in code}
        shown = self._nearest(
            files, parsed, words(topic), room * 3 // 4 if len(files) > 1 else room
        )
        lines = []
        for path in sorted(shown):
            lines.append(_title(path, files, parsed))
            lines += [each.line for each in parsed[path].definitions if each.name in shown[path]]
            if hidden := sum(each.name not in shown[path] for each in parsed[path].definitions):
                lines.append(f" ({hidden} more)")
        rest = [path for path in files.keys() - shown if not re.search(r"(^|/)\.|egg-info/", path)]
        others = sorted(rest, key=lambda path: (path not in parsed, path))
        return "\n".join([*lines, *_listing(others, room // 4)])

    def _nearest(
        self, files: Mapping[str, str], parsed: Mapping[str, FileMap], wanted: set[str], left: int
    ) -> dict[str, set[str]]:
        """By file, the names that fit in `left` characters."""
        symbols = [
            (path, symbol, said)
            for path, file in parsed.items()
            for symbol, said in zip(file.definitions, _words(self.read, files[path]), strict=True)
        ]
        seen = Counter(word for _, _, said in symbols for word in said & wanted)
        weight = {word: math.log(1 + len(symbols) / count) for word, count in seen.items()}

        def closeness(path: str, symbol: Definition, said: frozenset[str]) -> float:
            in_name = sum(weight.get(word, 0) for word in words(f"{path} {symbol.name}") & wanted)
            in_body = sum(weight[word] for word in said & wanted)
            return 3 * in_name + 4 * in_body / math.sqrt(len(said) + 10)

        shown: dict[str, set[str]] = {}
        sizes: Counter[tuple[str, str]] = Counter()
        for path, symbol, _ in symbols:
            sizes[path, symbol.name] += len(symbol.line) + 1
        for path, symbol, _ in sorted(symbols, key=lambda it: (-round(closeness(*it), 6), it[0])):
            names = {symbol.name, symbol.name.partition(".")[0]} - shown.get(path, set())
            cost = sum(sizes[path, name] for name in names)
            if path not in shown:
                more = len(parsed[path].definitions)
                cost += len(f"{_title(path, files, parsed)}\n ({more} more)\n")
            if cost > left:
                break
            shown.setdefault(path, set()).update(names)
            left -= cost
        return shown

    def excerpt(self, files: Mapping[str, str], place: str, room: int) -> tuple[str, str]:
        """The title and text of a path, of `path:10-60`, or of a name. Raises LookupError."""
        ending = rf"{self.joint}(.+?)(?:\(\))?|:(\d{{1,9}})(?:-(\d{{1,9}}))?"
        match = re.fullmatch(rf"(.+?)(?:{ending})?", place.strip(" `"))
        if not match or match[1] not in files:
            raise LookupError(f"There is no file {place}.")
        path, name, first, last = match.groups()
        lines = files[path].removesuffix("\n").split("\n")
        span = range(1, len(lines) + 1)
        if name:
            name, (_, defined, constants) = name.replace(self.joint, "."), self.read(files[path])
            found = [each.lines for each in defined if f".{each.name}".endswith(f".{name}")]
            if not found and name not in constants:
                raise LookupError(f"{path} defines no function, class or constant {name}.")
            span = found[-1] if found else constants[name]  # Overloads come before the real one.
        elif first:
            span = range(max(1, int(first)), min(int(last or int(first) + 60), len(lines)) + 1)
        text = "\n".join(lines[span.start - 1 : span.stop - 1])
        if len(text) > room:
            text = text[:room].rpartition("\n")[0]
        end = span.start + text.count("\n")
        cut = f"; cut short of line {span.stop - 1}" if end < span.stop - 1 else ""
        return f"{path}, lines {span.start}-{end} of {len(lines)}{cut}", text

    def excerpts(
        self, files: Mapping[str, str], places: Iterable[str], room: int
    ) -> list[tuple[str, str]]:
        """As many of the places as exist and fit."""
        found: list[tuple[str, str]] = []
        for place in dict.fromkeys(places):
            try:
                title, text = self.excerpt(files, place, min(room, max(8000, room // 2)))
            except LookupError:
                continue
            if text and not any(text in earlier for _, earlier in found):
                found.append((title, text))
                room -= len(text)
        return found

    def places(
        self, files: Mapping[str, str], assignment: Assignment, design: Design, room: int
    ) -> Iterator[str]:
        """Short files whole. Of long ones, the top and what the design or the failures name."""
        named = " ".join(f"{f.summary} {f.detail}" for f in assignment.failures)
        for path in (path for path in assignment.files if path in files):
            if len(files[path]) < room / max(3, len(assignment.files)):
                yield path
                continue
            topic = named
            for module in (m for m in design.modules if m.path == path):
                designed = (name for each in module.interfaces for name in self.names_in(each))
                topic = " ".join([module.purpose, *designed, named])
            yield f"{path}:1-30"
            found = [each.name for each in self.read(files[path]).definitions]
            leaves = [n for n in found if not any(other.startswith(f"{n}.") for other in found)]
            for exact in (True, False):
                mentioned = _mentions(topic, exact)
                yield from (f"{path}{self.joint}{n}" for n in leaves if mentioned(n, leaves))


@lru_cache(maxsize=20_000)
def _words(read: Callable[[str], FileMap], source: str) -> list[frozenset[str]]:
    """Of each definition's name and body. A class's methods speak for themselves."""
    lines, found = source.split("\n"), []
    for name, _, span, is_class in read(source).definitions:
        stop = span.start + 5 if is_class else span.stop - 1
        found.append(frozenset(words(" ".join([name, *lines[span.start - 1 : stop]]))))
    return found


def _title(path: str, files: Mapping[str, str], parsed: Mapping[str, FileMap]) -> str:
    imports = ", ".join([*dict.fromkeys(parsed[path].imports)][:8])
    return f"{path} ({files[path].count(chr(10))} lines{'; imports ' + imports if imports else ''})"


def _listing(paths: list[str], room: int) -> list[str]:
    names: list[str] = []
    room -= len(f"Other files: and {len(paths)} more")
    for path in paths:
        room -= len(path) + 2
        if room < 0:
            names.append(f"and {len(paths) - len(names)} more")
            break
        names.append(path)
    return [f"Other files: {', '.join(names)}"] if names else []


def _mentions(topic: str, exact: bool) -> Callable[[str, Sequence[str]], bool]:
    names = set(re.findall(r"\w+(?:\.\w+)?" if exact else r"\w+", topic))

    def mentioned(name: str, all_names: Sequence[str]) -> bool:
        owner, _, last = name.rpartition(".")
        if exact or last not in names:
            return name in names
        return owner in names or sum(other.endswith(f".{last}") for other in all_names) == 1

    return mentioned
