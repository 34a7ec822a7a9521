from datetime import date

import pytest
from ledger.book import Book, Unbalanced
from ledger.money import allocate, format_amount, parse_amount
from ledger.report import trial_balance

MAY, JUNE = date(2024, 5, 1), date(2024, 6, 1)


def test_amounts():
    texts = ["7", "0.29", "-0.5", "1,000,000.01", "1234"]
    assert [parse_amount(text) for text in texts] == [700, 29, -50, 100000001, 123400]
    assert [format_amount(cents) for cents in (0, -5, 123456)] == ["0.00", "-0.05", "1,234.56"]


@pytest.mark.parametrize("text", ["", "1.234", "12,34", "1.", "ten", "--1"])
def test_bad_amounts(text):
    with pytest.raises(ValueError):
        parse_amount(text)


def test_allocation():
    assert allocate(10, [1, 2]) == [3, 7]
    assert allocate(2, [1, 1, 1]) == [1, 1, 0]
    assert allocate(0, [4, 5]) == [0, 0]


@pytest.mark.parametrize("entries", [{"a": 1, "b": -2}, {"a": 0}, {}])
def test_unbalanced_records_nothing(entries):
    book = Book()
    with pytest.raises(Unbalanced):
        book.post(MAY, entries)
    assert book.accounts() == []


def test_balances():
    book = Book()
    book.post(JUNE, {"assets:bank": 500, "income": -500})
    entries = {"assets:cash": 70, "assetsx": -70}
    book.post(MAY, entries)
    entries["assets:cash"] = 0
    assert book.balance("assets") == 570
    assert book.balance("assets", on=MAY) == 70
    assert book.balance("asset") == 0
    assert book.accounts() == ["assets:bank", "assets:cash", "assetsx", "income"]


def test_trial_balance():
    book = Book()
    book.post(MAY, {"income:pay": -250000, "assets:bank": 250000})
    book.post(MAY, {"loans:a": 5, "loans:b": -5})
    assert trial_balance(book) == ["assets 2,500.00", "income -2,500.00"]
