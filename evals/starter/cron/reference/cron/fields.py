import re


def parse_field(text, low, high):
    values = set()
    for part in text.split(","):
        match = re.fullmatch(r"(\d+)|(?:\*|(\d+)-(\d+))(?:/(\d+))?", part)
        if not match:
            raise ValueError(f"bad part: {part!r}")
        single, first, last, step = match.groups()
        start, stop = int(single or first or low), int(single or last or high)
        if not low <= start <= stop <= high:
            raise ValueError(f"out of range: {part!r}")
        values.update(range(start, stop + 1, int(step or 1)))
    return values
