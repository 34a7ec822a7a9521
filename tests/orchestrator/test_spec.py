import ast
import io
import unicodedata
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from greensand.orchestrator.inputs.spec import parse_spec, read_spec
from greensand.orchestrator.runtime.errors import InvalidInput

CLEAN = """\
# Café menu

The user's price is in € for a "crème".

>>> price("thé vert", 'big')
'3 €'
"""
CURLY = (
    CLEAN.replace("user's", "user’s")
    .replace('"crème"', "“crème”")
    .replace('"thé vert"', "“thé vert”")
    .replace("'big'", "‘big’")
    .replace("'3 €'", "‘3 €’")
)
SAVED = {
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16-le": CLEAN.encode("utf-16-le"),
    "utf-16-be": CLEAN.encode("utf-16-be"),
    "utf-32": CLEAN.encode("utf-32"),
    "windows": CURLY.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r").encode(),
    "no-break spaces": CLEAN.replace(" ", "\u00a0").encode(),
    "decomposed": unicodedata.normalize("NFD", CLEAN).encode(),
    "trailing spaces": CLEAN.replace("\n", "  \n").encode(),
    "pasted from a terminal": f"\x1b[32m{CLEAN}\x1b[0m".encode(),
    "front matter": f"---\ntitle: Menu\ntags:\n  - food\n---\n\n{CLEAN}".encode(),
    "toml front matter": f'+++\ntitle = "Menu"\n+++\n{CLEAN}'.encode(),
}


def pairs(text):
    return [(example.source, example.want) for example in parse_spec(text).examples]


@pytest.mark.parametrize("form", SAVED)
def test_each_form_reads_like_the_clean_file(tmp_path, form):
    path = tmp_path / "mon cahier é.md"
    path.write_bytes(SAVED[form])
    spec = read_spec(path)
    assert spec.model_copy(update={"files": ()}) == parse_spec(CLEAN)
    assert (spec.text, spec.examples[0].line, spec.examples[0].want) == (CLEAN, 5, "'3 €'")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Напишите программу, которая считает слова в файле и печатает результат.\n", "cp1251"),
        ("ファイルの単語を数えて、結果を表示するプログラムを書いてください。\n", "cp932"),
        ("请编写一个程序，统计文件中的单词数量，并且打印结果。\n", "gb18030"),
        ("Program liczy słowa w pliku i wyświetla błąd, jeśli plik jest pusty.\n", "cp1250"),
        ("Größe der Wörter zählen, in m² und ½.\n", "cp1252"),
        ("A ticket costs £5.\n", "cp1252"),
        ("Write a function that greets José.\n", "cp1252"),
        ("파일의 단어를 세는 프로그램\n", "cp949"),
        pytest.param("Go on. " * 30_000 + "The café has a menu.\n", "cp1252", id="late"),
        ("عدّ الكلمات 😀\n", "utf-8"),
    ],
)
def test_other_scripts(tmp_path, text, encoding):
    (tmp_path / "spec").write_bytes(text.encode(encoding))
    assert read_spec(tmp_path / "spec").text == text


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"\xef\xbb\xbf \r\n", "empty"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\1\0", "binary"),
        (bytes(range(256)), "binary"),
        (b"%PDF-1.7 text", "PDF"),
        (b"PK\x03\x04word", "Word"),
        (b"word " * 300_000, "too large"),
    ],
    ids=lambda value: repr(value[:10]),
)
def test_what_is_not_a_spec_is_refused_with_the_cause(tmp_path, data, cause):
    (tmp_path / "spec").write_bytes(data)
    with pytest.raises(InvalidInput, match=cause):
        read_spec(tmp_path / "spec")


def test_a_missing_file_and_an_empty_folder(tmp_path):
    with pytest.raises(InvalidInput, match="does not exist"):
        read_spec(tmp_path / "nothing.md")
    with pytest.raises(InvalidInput, match="is empty"):
        read_spec(tmp_path)


@pytest.mark.parametrize("dash", ["-", Path("-")])
def test_stdin(monkeypatch, dash):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(SAVED["utf-16"])))
    assert read_spec(dash).text == CLEAN


@pytest.mark.parametrize(
    "text",
    [
        ">>> f(1)\n2\n\nMore prose.",
        "```python\n>>> f(1)\n2\n```\nMore prose.",
        'def f(x):\n    """Adds.\n    >>> f(1)\n    2\n    """\n    pass',
        "def f(x):\n    '''\n    >>> f(1)\n    2'''\n    pass",
        'def f(x):\n    """>>> f(1)\n    2\n    """',
        "- One:\n  >>> f(1)\n  2\n- Two",
        "1. >>> f(1)\n   2\n2. Next",
        "- `>>> f(1)`\n  `2`\n",
        "\t>>> f(1)\n\t2\nProse.",
        "> >>> f(1)\n> 2\n>\n> Prose.",
        ">>>f(1)\n2\n>>>",
        ">>> # a comment\n>>> f(1)\n2\n\n## Next heading",
    ],
)
def test_examples_are_found_wherever_they_stand(text):
    assert pairs(text) == [("f(1)", "2")]
    assert parse_spec(text).skipped == ()


def test_statements_continuations_and_tracebacks():
    error = "Traceback (most recent call last):\n  ...\nValueError: no"
    text = f">>> x = 1\n>>> for i in x:\n...     print(i)\n...\n1\n>>> f()\n{error}"
    assert pairs(text) == [("x = 1", ""), ("for i in x:\n    print(i)", "1"), ("f()", error)]


def test_a_bare_comparison_is_an_assertion():
    assert [want for _, want in pairs(">>> f(1) == 2\n>>> f(1) < 0\nFalse\n>>> f(1)")] == [
        "True",
        "False",
        "",
    ]


def test_an_example_that_is_not_python_is_reported_and_skipped():
    spec = parse_spec("Text\n>>> f(1) ➞ 2\n>>> g()\n3")
    assert [example.source for example in spec.examples] == ["g()"]
    assert spec.skipped[0].startswith("line 2: `f(1) ➞ 2` is not Python")


def test_prose_starts_a_new_group():
    spec = parse_spec(">>> a = 1\n\n>>> a\n1\n\nThen:\n```\n>>> b\n2\n\n# c\n>>> c\n3\n```")
    assert [example.group for example in spec.examples] == [0, 0, 1, 1]


def test_curly_quotes_inside_straight_ones_are_meant():
    assert pairs(""">>> smarten('"a"')\n'“a”'""") == [("""smarten('"a"')""", "'“a”'")]


def test_a_rule_at_the_top_is_not_front_matter():
    assert "Goal" in parse_spec("---\nGoal: count\nthe words in a file.\n---\nMore").text


def test_output_that_begins_like_a_quote_is_kept():
    assert pairs(">>> print(quote('a'))\n> a\n>") == [("print(quote('a'))", "> a\n>")]


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(st.lists(st.sampled_from([">>> ", "f(", ")", "\n", '"""', "```", "... ", "- ", "  ", "\0"])))
def test_every_example_of_any_text_is_python(pieces):
    for example in parse_spec("Spec\n" + "".join(pieces)).examples:
        assert ast.parse(example.source).body


def test_a_stray_control_character_is_spelt_out(tmp_path):
    text = "Cells are kept as they are. " * 5 + 'So is b"a{}z".\n'
    (tmp_path / "spec").write_text(text.format("\0"))
    assert read_spec(tmp_path / "spec").text == text.format(r"\x00")
