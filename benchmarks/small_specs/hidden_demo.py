import pytest
from scores import average, clamp


def test_clamp():
    for value in (-7, -1, 0, 2.5, 3, 8, 9, 400):
        assert clamp(value, -1, 8) == sorted([-1, value, 8])[1]


def test_average():
    assert average([7]) == 7
    assert average([1, 2]) == 1.5
    assert average([-3, 0.5, 10, 0.5]) == 2


def test_average_of_nothing():
    with pytest.raises(ValueError):
        average([])
