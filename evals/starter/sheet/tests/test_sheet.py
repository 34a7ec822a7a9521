import pytest
from sheet.address import expand, name, parse
from sheet.grid import CycleError, Sheet


def test_addresses():
    assert [parse(text) for text in ("A1", "z3", "BA2")] == [(0, 0), (25, 2), (52, 1)]
    assert [name(column, 0) for column in (25, 26, 701, 702)] == ["Z1", "AA1", "ZZ1", "AAA1"]
    assert expand("B1:A2") == ["A1", "B1", "A2", "B2"]


@pytest.mark.parametrize("text", ["A0", "1A", "A", "", "A1B"])
def test_bad_addresses(text):
    with pytest.raises(ValueError):
        parse(text)


def test_values_follow_changes():
    sheet = Sheet()
    sheet.set("C1", "= sum(a1:B2) - a1 + 10")
    assert sheet.get("C1") == 10
    sheet.set("a1", 5)
    sheet.set("B2", "=A1+A1")
    assert sheet.get("c1") == 20
    sheet.set("A1", -1)
    assert sheet.get("C1") == 8


@pytest.mark.parametrize(
    ("content", "error"),
    [
        ("=A1", CycleError),
        ("=SUM(B1:B3)", CycleError),
        ("=1+", ValueError),
        ("=2*3", ValueError),
        ("=SUM(B1)", ValueError),
    ],
)
def test_a_refused_change_leaves_the_sheet(content, error):
    sheet = Sheet()
    sheet.set("A1", 4)
    sheet.set("B2", "=A1+1")
    with pytest.raises(error):
        sheet.set("A1", content)
    assert (sheet.get("A1"), sheet.get("B2")) == (4, 5)


def test_shared_inputs_are_not_worked_out_again():
    sheet = Sheet()
    sheet.set("A1", 1)
    for row in range(2, 61):
        sheet.set(f"A{row}", f"=A{row - 1}+A{row - 1}")
    assert sheet.get("A60") == 2**59
