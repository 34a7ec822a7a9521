import re

from calc.errors import CalcError


def tokenize(text):
    tokens = []
    for token, other in re.findall(r"(\d+(?:\.\d+)?|[A-Za-z_]\w*|[-+*/^()])|(\S)", text):
        if other:
            raise CalcError(f"unexpected {other!r}")
        tokens.append(token)
    return tokens
