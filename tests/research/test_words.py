"""Quotes, negations and figures against a passage, and the cutting and search of passages."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from greensand.roles.research.figures import numerals
from greensand.roles.research.library import PASSAGE, Library, cut
from greensand.roles.research.quotes import dropped_negation, find_quote, quoted_in

QUICK = settings(max_examples=60, deadline=None, derandomize=True, database=None)
PASSAGE_TEXT = "It’s **unsafe**: the inter-\nnational ﬁgure did not rise, at −2.5% of 25 cafés."


@pytest.mark.parametrize(
    ("quote", "words"),
    [
        ("it's unsafe", "It’s **unsafe"),
        ("the international figure", "the inter-\nnational ﬁgure"),
        ("at -2.5 % of 25 cafe\u0301s", "at −2.5% of 25 cafés"),
        *((false, None) for false in ("safe", "did rise", "figure did ... rise", "at 2.5%")),
        *((false, None) for false in ("5 cafés", "at -25%", "at -2.5 of", "", "...")),
    ],
)
def test_a_quote_may_differ_in_typography_and_in_no_word(quote, words):
    span = find_quote(quote, PASSAGE_TEXT)
    assert (span and PASSAGE_TEXT[slice(*span)]) == words


def test_quotes_in_other_scripts_and_in_a_claims_own_text():
    assert find_quote("增长了5%", "销量增长了5%。") == (2, 7)
    assert not find_quote("销量增长", "销量没有增长")
    text = """The mayor's aides' "big win", „Erfolg“ and 'it's over'."""
    assert quoted_in(text) == ["big win", "Erfolg", "it's over"]


@pytest.mark.parametrize(
    ("claim", "passage", "is_dropped"),
    [
        ("The drug is safe.", "We found that the drug is not safe for all.", True),
        ("The tax raises prices.", "The tax doesn't raise prices.", True),
        ("Cats can swim.", "Cats cannot swim.", True),
        ("There is evidence of harm.", "There is no evidence of harm.", True),
        ("The drug isn't safe.", "The drug is not safe.", False),
        ("Oak is safe.", "Yew is not safe. Oak is safe.", False),
        ("The drug is cheap.", "The drug is not only cheap.", False),
    ],
)
def test_a_dropped_negation(claim, passage, is_dropped):
    assert bool(dropped_negation(claim, [passage])) == is_dropped


@pytest.mark.parametrize(
    ("claim", "passage", "stands"),
    [
        ("3.2 million", "3,200,000", True),
        ("3.2 million", "| In millions | 3.2 |", True),
        ("3 to 4 million", "3 million to 4 million", True),
        ("1,234.5", "1.234,5", True),
        ("12,000", "12\u202f000", True),
        ("fell by 5", "−5", True),
        ("25 or three", "twenty-five or 3", True),
        ("2010 to 2020", "2010-2020", True),
        ("one of the two CO2 series", "", True),
        ("version 3.11.2", "3.11.2", True),
        ("version 3.11.2", "3.11.3", False),
        ("3.2 million", "3.2 billion", False),
        ("3.2 million", "3.2", False),
        ("3.2", "3.2 million", False),
        ("1.234", "1,234", False),
        ("18", "118 or 1.8 or 18.5", False),
        ("-5", "5", False),
        ("five", "three", False),
        ("USD500", "400", False),
        ("增长5%", "增长6%", False),
        ("½", "a third", False),
    ],
)
def test_a_figure_in_a_passage(claim, passage, stands):
    assert all(numeral.stands_in(passage) for numeral in numerals(claim)) == stands


def test_a_computed_figure_may_be_rounded_and_no_more():
    said = numerals("1.2 million, 1,234,568, 1.3 million, 1,234,567, 1,200,000, -1.2 million")
    assert [numeral.rounds(1234567.8) for numeral in said] == [True, True, *[False] * 4]


PIECES = ["word ", "3.5", "1,000", ". ", "\n", "\n\n", "# H\n", "| a | b |\n", "字", "x" * 700, "-"]


@QUICK
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=5), max_size=40).map("".join))
def test_any_text_is_cut_with_nothing_lost_and_stands_in_itself(text):
    passages = cut(text, "S1", "a")
    assert all(len(passage.text) <= 2 * PASSAGE + 1 for passage in passages)
    kept = iter("".join(passage.text for passage in passages))
    assert all(letter in kept for letter in text if letter.isalnum())
    assert all(numeral.stands_in(text) for numeral in numerals(text))
    assert find_quote(f"{text} end", f"Start: {text} end.")


async def test_search_finds_stems_unspaced_words_and_rows_under_their_header():
    rows = "".join(f"| town{n} | {n} |\n" for n in range(300))
    text = f"# A\n\n## B\n\nFloods rose.\n\n# C\n\n东京的人口增长\n\n# D\n\n| name | size |\n{rows}"
    library = Library(passages={it.id: it for it in cut(text, "S1", "a.md")})
    (floods,), (tokyo,), (row,) = [await library.search(q, 5) for q in ("flood", "人口", "town299")]
    assert (floods.place, tokyo.heading) == ("a.md, A > B", "C")
    assert row.text.startswith("| name | size |\n") and "town0 " not in row.text
    assert await library.search('*" -', 5) == []
