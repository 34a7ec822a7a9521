"""A scripted build of the prices library by criteria, and two changes of its spec."""

from tests.support.team import SPEC, block, qa_reply

HALF = SPEC.replace("0 to 100", "0 to 50")
PLAN = {
    "title": "Prices",
    "requirements": [
        {"units": ["1-2"], "text": "total sums prices."},
        {"units": ["3-4"], "text": "discount.", "criteria": ["refuses over 100", "lowers"]},
    ],
}
TESTS = """import pytest

from prices import discount, total


def test_r1c1_sums():
    assert total([1, 2, 3]) == 6


def test_r2c1_refuses():
    assert discount(100, 100) == 0
    with pytest.raises(ValueError):
        discount(100, 101)


def test_r2c2_lowers():
    assert discount(200, 10) == 180
"""
LIMIT = """import pytest

from prices import discount


def test_r2c1_half():
    assert discount(100, 50) == 50
    with pytest.raises(ValueError):
        discount(100, 51)
"""
BUILD = {"product_manager/requirements": PLAN, "qa/r1_to_r2$": qa_reply(TESTS)}
LOWER = {"id": "R2", "units": ["4"], "criteria": [{"id": "R2.1", "text": "refuses over 50"}]}


def change(old, new):
    return block(f"<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE") + "DONE"


TO_HALF = {
    "product_manager/revision": {"requirements": [LOWER | {"kept": ["R2.2"]}]},
    "architect/redesign": {"modules": [{"path": "prices.py"}]},
    "qa/": "NONE",
    "qa/r1_to_r2$": qa_reply(LIMIT),
    "engineer/write": change("    if not 0 <= percent <= 100:", "    if not 0 <= percent <= 50:"),
}
NO_DISCOUNT = {
    "product_manager/revision": {"removed": [{"criteria": ["R2"], "feature": "discount"}]},
    "architect/redesign": {"modules": [{"path": "prices.py", "dropped": ["discount"]}]},
}
