"""A PDF holds only letters at places. This finds its paragraphs, headings, lists and tables."""

import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import pdfplumber

from greensand.roles.markdown import fenced

_MARGIN = 0.1  # of a page's height, where its header and footer are
_BULLET = re.compile(r"^(?:[•●○◦▪■·∙\uf0a7\uf0b7\uf0d8]|\(cid:\d+\)|[o*–-](?= ))\s*")
_ITEM = re.compile(r"- |\d+[.)] |>>> ")
_CONTENTS = re.compile(r"(?:\. ?){6,}\s*\w+$")
_FIXED_WIDTH = re.compile(r"mono|courier|consol|cmtt|sftt", re.IGNORECASE)


class PrintedLine(NamedTuple):
    text: str
    top: float
    bottom: float
    left: float = 0
    size: int = 0
    """Of its letters. 0 for a table."""
    pitch: float = 0
    """The width of a letter, if all are as wide, as in code."""
    in_margin: bool = False


def read_pages(data: bytes) -> tuple[str, list[int], list[int]]:
    """The Markdown, the pages that are only a picture, and the others that hold one."""
    pages, scanned, illustrated = [], list[int](), list[int]()
    with pdfplumber.open(io.BytesIO(data)) as document:
        for number, page in enumerate(document.pages, 1):
            pages.append(sorted(_lines(page), key=lambda line: line.top))
            if any(image["width"] > page.width / 4 for image in page.images):
                (illustrated if pages[-1] else scanned).append(number)
            page.close()
    margins = Counter(shape for p in pages for shape in {_shape(x) for x in p if x.in_margin})
    running = {shape for shape, times in margins.items() if times > max(1, len(pages) / 2)}
    lines = [x for p in pages for x in p if not (x.in_margin and _shape(x) in {*running, "0"})]
    return "\n\n".join(_blocks(lines)) + "\n", scanned, illustrated


def _shape(line: PrintedLine) -> str:
    return re.sub(r"\d+", "0", line.text)


def _as_read(printed: str) -> str:
    """Arabic and Hebrew come in the order in which they are seen, and in their joined forms."""
    directions = Counter(map(unicodedata.bidirectional, printed))
    if not directions["R"] + directions["AL"]:
        return printed
    line = printed[::-1].translate(str.maketrans("()[]", ")(]["))
    line = re.sub(r"(?i)[a-z\d](?:[ -~]*[a-z\d])?", lambda run: run[0][::-1], line)
    return unicodedata.normalize("NFKC", line)


def _lines(page: Any) -> Iterator[PrintedLine]:
    rest = page
    for table in page.find_tables():
        rows = [row for row in table.extract(x_tolerance_ratio=0.15) if any(row)]
        columns = [column for column in zip(*rows, strict=True) if any(column)]
        if len(rows) > 1 and len(columns) > 1:
            rest = rest.outside_bbox(table.bbox, strict=False)
            cells = [
                [" ".join(map(_as_read, (cell or "").split("\n"))) for cell in column]
                for column in columns
            ]
            head, *body = zip(*cells, strict=True)
            text = "\n".join(
                "| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |"
                for row in (head, ["---"] * len(head), *body)
            )
            yield PrintedLine(text, table.bbox[1], table.bbox[3])
    lines = rest.extract_text_lines(x_tolerance_ratio=0.15)
    for line in lines:
        letters, top, bottom = line["chars"], line["top"], line["bottom"]
        size = Counter(round(letter["size"]) for letter in letters).most_common(1)[0][0]
        is_code = all(_FIXED_WIDTH.search(letter["fontname"]) for letter in letters)
        in_margin = not _MARGIN * page.height < (top + bottom) / 2 < (1 - _MARGIN) * page.height
        in_margin |= line is lines[-1] and line["text"].isdigit()
        text = line["text"] if is_code else _BULLET.sub("- ", _as_read(line["text"]))
        if not _CONTENTS.search(text):
            pitch = letters[0]["width"] * is_code
            yield PrintedLine(text, top, bottom, line["x0"], max(size, 1), pitch, in_margin)


def _blocks(lines: Sequence[PrintedLine]) -> Iterator[str]:
    sizes = Counter[int]()
    for line in lines:
        sizes[line.size] += len(line.text) * bool(line.size)
    usual = max(sizes, key=sizes.__getitem__, default=0)
    is_typed = all(line.pitch for line in lines)  # Then its font marks no code.
    for is_code, run in groupby(lines, lambda line: bool(line.pitch) and not is_typed):
        group = list(run)
        if is_code:
            left = min(line.left for line in group)
            yield fenced("\n".join(" " * round((x.left - left) / x.pitch) + x.text for x in group))
            continue
        for paragraph in _paragraphs(group):
            texts = [line.text for line in paragraph]
            if paragraph[0].size > 1.1 * usual and len(texts) <= 2 and texts[-1][-1:] != ".":
                yield "## " + " ".join(texts)
            else:
                yield "\n".join(texts)


def _paragraphs(lines: Sequence[PrintedLine]) -> list[list[PrintedLine]]:
    paragraphs: list[list[PrintedLine]] = []
    for before, line in zip([None, *lines], lines, strict=False):
        if before and line.size == before.size > 0 and not _ITEM.match(line.text):
            is_near = 0 < line.top - before.top < 1.6 * line.size
            if is_near or (line.text[:1].islower() and before.text[-1:] not in ".:!?"):
                paragraphs[-1].append(line)
                continue
        paragraphs.append([line])
    return paragraphs
