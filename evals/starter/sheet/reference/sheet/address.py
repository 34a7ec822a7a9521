import re


def parse(address):
    match = re.fullmatch(r"([A-Z]+)([1-9][0-9]*)", address.upper())
    if not match:
        raise ValueError(f"not an address: {address!r}")
    column = 0
    for letter in match[1]:
        column = column * 26 + ord(letter) - ord("A") + 1
    return column - 1, int(match[2]) - 1


def name(column, row):
    letters = ""
    while column >= 0:
        letters = chr(ord("A") + column % 26) + letters
        column = column // 26 - 1
    return f"{letters}{row + 1}"


def expand(cells):
    first, last = map(parse, cells.split(":"))
    columns, rows = (range(min(ends), max(ends) + 1) for ends in zip(first, last, strict=True))
    return [name(column, row) for row in rows for column in columns]
