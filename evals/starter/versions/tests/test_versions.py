from itertools import pairwise

import pytest
from versions.ranges import best, satisfies
from versions.version import Version


def test_parse():
    version = Version.parse("1.20.3-rc.1")
    assert (version.major, version.minor, version.patch, str(version)) == (1, 20, 3, "1.20.3-rc.1")
    assert len({version, Version.parse("1.20.3-rc.1")}) == 1


@pytest.mark.parametrize("text", ["1.2", "01.2.3", "1.2.3-", "1.2.3-a..b", "v1.2.3"])
def test_bad_versions(text):
    with pytest.raises(ValueError):
        Version.parse(text)


def test_order():
    texts = ["1.0.0-2", "1.0.0-11", "1.0.0-a", "1.0.0-a.1", "1.0.0-b", "1.0.0", "1.9.0", "1.10.0"]
    for low, high in pairwise(map(Version.parse, texts)):
        assert low < high and high >= low and low != high


@pytest.mark.parametrize(
    ("text", "inside", "outside"),
    [
        ("1.2.3", "1.2.3", "1.2.4"),
        (">=1.0.0 <2.0.0", "1.0.0", "2.0.0"),
        ("~1.2.3", "1.2.9", "1.3.0"),
        ("^1.2.3", "1.9.0", "2.0.0-rc"),
        ("^1.2.3", "1.2.3", "1.2.2"),
        ("^0.0.3", "0.0.3", "0.0.4"),
        ("<=1.0.0 || >3.0.0", "3.0.1", "3.0.0"),
    ],
)
def test_ranges(text, inside, outside):
    assert satisfies(inside, text)
    assert not satisfies(outside, text)


@pytest.mark.parametrize("text", ["", "1.0.0 ||", "1.0.0 || >x"])
def test_bad_ranges(text):
    with pytest.raises(ValueError):
        satisfies("1.0.0", text)


def test_best():
    known = ["1.2.0", "1.10.0", "1.11.0-rc", "2.0.0"]
    assert [best(known, r) for r in ("^1.0.0", "^1.10.1", ">2.0.0")] == [
        "1.10.0",
        "1.11.0-rc",
        None,
    ]
