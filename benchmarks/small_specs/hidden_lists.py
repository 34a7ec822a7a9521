from lists import spread, unique


def test_unique():
    assert unique([]) == []
    assert unique([9, 8, 9, 7, 8, 1]) == [9, 8, 7, 1]
    assert unique(["b", "a", "b"]) == ["b", "a"]


def test_spread():
    assert [spread(numbers) for numbers in ([], [5], [-2, 7, 3], [1.5, 1])] == [0, 0, 9, 0.5]
