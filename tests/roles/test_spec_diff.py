import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from greensand.roles.languages.python.test_files import retired
from greensand.roles.spec_diff import SpecDiff

WORDS = st.lists(st.sampled_from(["a", "slot", "ends", "`f(x)`", "soon,", "größer"]), min_size=1)
SENTENCES = st.lists(
    WORDS.map(lambda words: f"The {' '.join(words)} holds."), min_size=2, max_size=6
)


@given(SENTENCES, st.integers(10, 80), st.sampled_from(["", "- ", "1. ", "> "]))
def test_wrapping_is_no_difference(sentences, width, lead):
    indent = lead if lead == "> " else " " * len(lead)
    text = " ".join(sentences)
    wrapped = textwrap.fill(
        text, width, initial_indent=lead, subsequent_indent=indent, break_long_words=False
    )
    assert SpecDiff.between(f"# A\n\n{lead}{text}\n", f"# A\n{wrapped}\n").edits == ()


@given(SENTENCES, st.data())
def test_a_new_sentence_is_the_only_difference(sentences, data):
    place = data.draw(st.integers(0, len(sentences)))
    longer = [*sentences[:place], "This is new.", *sentences[place:]]
    diff = SpecDiff.between(" ".join(sentences), " ".join(longer))
    assert place + 1 in diff.added
    assert all(sentences[old - 1] == longer[new - 1] for old, new in diff.kept.items())
    assert len(diff.kept) + len(diff.added) == len(longer)


@pytest.mark.parametrize(
    ("old", "new", "differs"),
    [
        ("| a | b |\n|---|---|\n| 1 | 2 |", "| a   | b |\n|:----|--|\n|1    |2|", False),
        ("* One.\n* Two.", "1. One.\n2. Two.", False),
        ("| min | b |\n|---|---|\n| 1 | 2 |", "| max | b |\n|---|---|\n| 1 | 2 |", True),
        ("## GET /a\nIt lists.", "## GET /b\nIt lists.", True),
        ("It lists.\n## GET /a", "It lists.\n## GET /b", True),
        ("## Exit code 1.\nOn errors.", "## Exit code -1.\nOn errors.", True),
        ("1. Trim.\n2. Pad.", "1. Pad.\n2. Trim.", True),
        ("At most 8.", "At most -8.", True),
        ("```\na  b\n```", "```\na b\n```", True),
        ("It prints `a  b`.", "It prints `a b`.", True),
        ("It prints `a|b`.", "It prints `a | b`.", True),
        ("- One.\n- Two.", "- One.\n  - Two.", False),
    ],
)
def test_what_counts_as_a_difference(old, new, differs):
    assert bool(SpecDiff.between(old, new).edits) == differs


def test_retired_tests_take_along_what_only_they_used():
    files = {
        "tests/conftest.py": "import pytest\nfrom shop import cancel, book\n\n\n"
        "@pytest.fixture\ndef undone():\n    return cancel(book())\n\n\n"
        "@pytest.fixture\ndef spare():\n    return book()\n",
        "tests/helpers.py": "from shop import cancel\nDAY = 1\n\n\ndef undo():\n    cancel(DAY)\n",
        "tests/test_a.py": "from .helpers import DAY, undo\n\n\n"
        "def test_r1():\n    assert DAY\n\n\ndef test_r2(undone):\n    assert undo()\n",
        "tests/test_b.py": "from shop import cancel\ndef test_r2():\n    assert cancel()\n",
    }
    assert retired(files, ["tests/test_a.py::test_r2", "tests/test_b.py::test_r2"]) == {
        "tests/conftest.py": "import pytest\nfrom shop import book\n\n\n"
        "@pytest.fixture\ndef spare():\n    return book()\n",
        "tests/helpers.py": "DAY = 1\n",
        "tests/test_a.py": "from .helpers import DAY\n\n\ndef test_r1():\n    assert DAY\n",
    }
