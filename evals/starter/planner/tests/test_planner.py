import pytest
from planner.graph import order, shortest_time
from planner.parse import PlanError, parse
from planner.schedule import schedule

PLAN = "# a build\nship 1: test docs\n\ndocs 2\ntest 4: code  # slow\ncode 3\nlint 3\n"


def test_parse():
    jobs = parse(PLAN)
    assert (jobs["ship"].duration, jobs["ship"].needs) == (1, ("test", "docs"))
    assert jobs["docs"].needs == ()


@pytest.mark.parametrize(
    ("text", "line"), [("a", 1), ("\na 0", 2), ("a 1\n#\na 2", 3), ("a 1\nb 1: c\nd 1", 2)]
)
def test_errors_name_the_line(text, line):
    with pytest.raises(PlanError) as caught:
        parse(text)
    assert caught.value.line == line


def test_order_and_time():
    assert order(parse(PLAN)) == ["code", "docs", "lint", "test", "ship"]
    assert order(parse("b 1\nc 1\na 1: b")) == ["b", "a", "c"]
    assert [shortest_time(parse(PLAN)), shortest_time({})] == [8, 0]


def test_schedule():
    assert schedule(parse(PLAN), 2) == {"code": 0, "lint": 0, "test": 3, "docs": 3, "ship": 7}
    assert schedule(parse(PLAN), 1) == {"code": 0, "test": 3, "lint": 7, "docs": 10, "ship": 12}
    with pytest.raises(ValueError):
        schedule(parse(PLAN), 0)


@pytest.mark.parametrize("function", [order, shortest_time, lambda jobs: schedule(jobs, 2)])
def test_cycles(function):
    jobs = parse("a 1: b\nb 1: a\nc 1")
    with pytest.raises(PlanError):
        function(jobs)
