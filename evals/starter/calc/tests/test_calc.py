from fractions import Fraction

import pytest
from calc.errors import CalcError
from calc.evaluate import evaluate
from calc.tokens import tokenize


def test_tokens():
    assert tokenize(" _a2^ 10.25\t-b ") == ["_a2", "^", "10.25", "-", "b"]
    assert tokenize("") == []
    with pytest.raises(CalcError):
        tokenize("1 $ 2")


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1 + 2 * 3", 7),
        ("(1 + 2) * 3", 9),
        ("10 - 3 - 2", 5),
        ("24 / 4 / 3", 2),
        ("2 ^ 3 ^ 2", 512),
        ("-3 ^ 2", -9),
        ("2 ^ -2", Fraction(1, 4)),
        ("3 * -2", -6),
        ("2 ^ (4 / 2)", 4),
        ("1 / 3 + 0.5", Fraction(5, 6)),
    ],
)
def test_values(text, value):
    assert evaluate(text) == value
    assert isinstance(evaluate(text), Fraction)


def test_variables_stay_exact():
    assert evaluate("a / b", {"a": 1, "b": 3}) == Fraction(1, 3)


@pytest.mark.parametrize("text", ["", "(1", "1)", "1 +", "1 2", "y", "1/0", "0^-1", "4^0.5", "()"])
def test_errors(text):
    with pytest.raises(CalcError):
        evaluate(text)
