import re


def parse_amount(text):
    match = re.fullmatch(r"(-?)(\d+|\d{1,3}(?:,\d{3})+)(?:\.(\d\d?))?", text)
    if not match:
        raise ValueError(f"not an amount: {text!r}")
    cents = int(match[2].replace(",", "")) * 100 + int((match[3] or "").ljust(2, "0"))
    return -cents if match[1] else cents


def format_amount(cents):
    whole, part = divmod(abs(cents), 100)
    return f"{'-' if cents < 0 else ''}{whole:,}.{part:02}"


def allocate(cents, weights):
    total = sum(weights)
    shares = [cents * weight // total for weight in weights]
    order = sorted(range(len(weights)), key=lambda i: -(cents * weights[i] % total))
    for index in order[: cents - sum(shares)]:
        shares[index] += 1
    return shares
