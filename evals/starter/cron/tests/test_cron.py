from datetime import datetime

import pytest
from cron.fields import parse_field
from cron.schedule import Schedule


def test_fields():
    assert parse_field("*/5", 1, 12) == {1, 6, 11}
    assert parse_field("0,3-5", 0, 7) == {0, 3, 4, 5}


@pytest.mark.parametrize("text", ["60", "5-1", "*/0", "a", "", "1,,2", "5/2"])
def test_bad_fields(text):
    with pytest.raises(ValueError):
        parse_field(text, 0, 59)


@pytest.mark.parametrize("text", ["* * * *", "* 24 * * *", "* * 0 * *", "@never"])
def test_bad_expressions(text):
    with pytest.raises(ValueError):
        Schedule(text)


def test_day_fields():
    either = Schedule("0 0 13 * 5")
    assert [d for d in range(1, 16) if either.matches(datetime(2024, 5, d))] == [3, 10, 13]
    assert Schedule("0 0 * * 7").matches(datetime(2024, 5, 5, 0, 0, 30))
    assert not Schedule("0 0 * * 0").matches(datetime(2024, 5, 6))


@pytest.mark.parametrize(
    ("text", "start", "found"),
    [
        ("*/15 * * * *", "2024-05-01 10:15:00", "2024-05-01 10:30"),
        ("* * * * *", "2024-05-01 10:15:59", "2024-05-01 10:16"),
        ("@daily", "2024-12-31 08:00", "2025-01-01 00:00"),
        ("@hourly", "2024-05-01 23:01", "2024-05-02 00:00"),
        ("30 6 29 2 *", "2024-03-01 00:00", "2028-02-29 06:30"),
    ],
)
def test_next(text, start, found):
    assert Schedule(text).next_after(datetime.fromisoformat(start)) == datetime.fromisoformat(found)


def test_never():
    schedule = Schedule("0 0 30 2 *")
    with pytest.raises(ValueError):
        schedule.next_after(datetime(2024, 1, 1))
