import string

DIGITS = string.digits + string.ascii_lowercase + string.ascii_uppercase


def encode(number):
    if number < 0:
        raise ValueError("negative")
    rest, digit = divmod(number, 62)
    return (encode(rest) if rest else "") + DIGITS[digit]


def decode(code):
    if not code:
        raise ValueError("empty")
    return sum(DIGITS.index(digit) * 62**place for place, digit in enumerate(reversed(code)))
