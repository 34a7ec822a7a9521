from words import initials, word_count


def test_word_count():
    assert [word_count(text) for text in ("", "one", "a b c", "x, y z w!")] == [0, 1, 3, 4]


def test_initials():
    assert [initials(name) for name in ("plato", "Jo van Dyk", "a b")] == ["P", "JVD", "AB"]
