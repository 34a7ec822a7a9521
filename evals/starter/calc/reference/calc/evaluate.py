from collections import deque
from fractions import Fraction

from calc.errors import CalcError
from calc.tokens import tokenize


def evaluate(text, variables=None):
    tokens = deque(tokenize(text))

    def take(*wanted):
        return tokens.popleft() if tokens and tokens[0] in wanted else None

    def total():
        value = product()
        while sign := take("+", "-"):
            value = value + product() if sign == "+" else value - product()
        return value

    def product():
        value = unary()
        while sign := take("*", "/"):
            value = value * unary() if sign == "*" else value / unary()
        return value

    def unary():
        if take("-"):
            return -unary()
        base = atom()
        if not take("^"):
            return base
        exponent = unary()
        if exponent.denominator != 1:
            raise CalcError("an exponent must be whole")
        return base ** int(exponent)

    def atom():
        if take("("):
            value = total()
            if not take(")"):
                raise CalcError("missing )")
            return value
        token = tokens.popleft() if tokens else "the end"
        if token[0].isdigit():
            return Fraction(token)
        if token not in (variables or {}):
            raise CalcError(f"expected a number or a known name, not {token}")
        return Fraction(variables[token])

    try:
        result = total()
    except ZeroDivisionError:
        raise CalcError("division by zero") from None
    if tokens:
        raise CalcError(f"unexpected {tokens[0]}")
    return result
