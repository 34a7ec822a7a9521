"""Specs of several files: folders, links, attachments, limits, and the project's record."""

import io
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from greensand.orchestrator.inputs import spec_files
from greensand.orchestrator.inputs.spec import parse_spec, read_record, read_spec, read_specs
from greensand.orchestrator.inputs.user_files import as_spec
from greensand.orchestrator.runtime.errors import InvalidInput
from greensand.roles.spec_sections import as_record, continued
from greensand.roles.spec_units import units_of

CSV = "Name;Preis\r\nKühlschrank;3\r\nÖl;4".encode("cp1252")


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def kinds(spec):
    return {file.path: file.kind for file in spec.files}


def asked(spec):
    return [unit.text for unit in units_of(spec.text) if unit.asks]


def recorded(spec, folder, more=""):
    files = {f"docs/spec/{path}": data for path, data in spec.attachments.items()}
    return write(folder, files | {"docs/spec.md": as_record(spec.text) + more}) / "docs/spec.md"


def test_links_are_followed_once_and_in_circles(tmp_path):
    files = {
        "spec.md": "See [the rules](parts/my%20rules.md#top) and [prices](./a.csv).\n",
        "parts/my rules.md": "Round down. See [it](../spec.md), or [prices][p].\n\n[p]: ../a.csv",
        "a.csv": CSV,
        "unlinked.md": "Not a part of it.",
    }
    spec = read_spec(write(tmp_path, files) / "spec.md")
    assert kinds(spec) == {"spec.md": "prose", "parts/my rules.md": "prose", "a.csv": "data"}
    assert spec.attachments == {"a.csv": CSV}
    assert "[the rules](#file-partsmy-rulesmd-prose) and [prices](spec/a.csv)" in spec.text
    assert "Kühlschrank;3" in spec.text
    assert "`docs/spec/a.csv`" in spec.text
    homes = {unit.text: spec.file_at(unit.start) for unit in units_of(spec.text)}
    assert homes["Round down."] == "parts/my rules.md"
    assert not any("Kühlschrank" in text for text in asked(spec))


@pytest.mark.parametrize(
    "link",
    [
        "[x](<my data.csv>)",
        "[x](my data.csv)",
        '[x](my%20data.csv "Title")',
        "[x](.\\my%20data.csv)",
        "[x](/my%20data.csv)",
        "[`x`](my%20data.csv?raw=1)",
        '<a href="my data.csv">x</a>',
        "| a |\n|---|\n| [x](my%20data.csv) |",
        "- a\n    - b [x](my%20data.csv)",
        "#[[file:my data.csv]]",
    ],
)
def test_each_way_to_write_a_link(tmp_path, link):
    write(tmp_path, {"spec.md": f"Load this:\n\n{link}\n", "my data.csv": CSV})
    assert read_spec(tmp_path / "spec.md").attachments == {"my data.csv": CSV}


def test_missing_and_outside_links_are_all_named(tmp_path):
    text = "Use [a](api.yaml), [b](../secret.csv) and [c](way.csv)."
    write(tmp_path, {"s/spec.md": text, "secret.csv": CSV})
    (tmp_path / "s/way.csv").symlink_to(tmp_path / "secret.csv")
    faults = r"api.yaml, which does not exist.*secret.csv, which is outside.*way.csv, which is out"
    for source in ("s/spec.md", "s"):
        with pytest.raises(InvalidInput, match=faults):
            read_spec(tmp_path / source)


def test_a_file_from_outside_can_be_named(tmp_path):
    write(tmp_path, {"s/spec.md": "Use [a](../data/a.csv).", "data/a.csv": CSV})
    spec = read_specs([tmp_path / "s/spec.md", tmp_path / "data/a.csv"])
    assert (spec.attachments, spec.unread) == ({"a.csv": CSV}, ())


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("```md\n[a](gone.md)\n```", ""),
        ("    [a](gone.md)", ""),
        ("`[a](gone.md)` is a link.", ""),
        ("<!-- [a](gone.md) -->", ""),
        (">>> render('[a](gone.md)')\n'<a href=\"gone.md\">a</a>'", ""),
        ("Call handlers[name](event), [up](#top) or [mail](mailto:a@example.com).", ""),
        ("[a](/api/items) and [b](out/{id}.json)", ""),
        ("It serves [its schema](/openapi.json).", "/openapi.json"),
        ("[RFC](https://example.com/rfc.txt)", "on the web: https://example.com/rfc.txt"),
        ("[Licence](LICENSE), [help](CONTRIBUTING.md)", "LICENSE, CONTRIBUTING.md"),
        ("[main](src/main.py)", "src/main.py"),
        ("[tool](tool.py)", "being code: tool.py"),
        ("[git](.git/config)", "secrets: .git/config"),
        ("[keys](secrets.json)", "secrets: secrets.json"),
        ("[guide](docs/guide.md)\n\n```\ndocs\n└── guide.md\n```", "docs/guide.md"),
    ],
)
def test_what_is_no_link_to_follow(tmp_path, text, said):
    text = f"A tool.\n\n{text}\n"
    write(tmp_path, {"spec.md": text, "tool.py": "x = 1", "secrets.json": "{}", ".git/config": ""})
    spec = read_spec(tmp_path / "spec.md")
    assert (spec.text, kinds(spec)) == (text, {"spec.md": "prose"})
    assert said in " ".join(spec.unread) if said else spec.unread == ()


def test_a_folder(tmp_path):
    files = {
        **{f"{n}-part.md": f"Part {n}." for n in (10, 2)},
        "spec.md": "First.\n\n```\nleft open",
        "rules.txt": "Every price is rounded down to a whole cent.",
        "words.txt": "apple\npear\n",
        "samples/page.md": ">>> 1 + 1\n3",
        **dict.fromkeys([".DS_Store", "~$spec.docx", "spec.md~", ".git/x.md", "a.py"], "Junk."),
        **{"out/.greensand/journal.jsonl": "", "out/README.md": "Built."},
    }
    spec = read_spec(write(tmp_path, files))
    assert list(kinds(spec).items()) == [
        *((name, "prose") for name in ("spec.md", "2-part.md", "10-part.md", "rules.txt")),
        *((name, "data") for name in ("samples/page.md", "words.txt")),
    ]
    assert "Part 2." in asked(spec)
    assert (spec.examples, spec.unread) == ((), ("Not read, being code: a.py.",))


def test_files_of_one_name_stdin_and_the_api(tmp_path, monkeypatch):
    write(tmp_path, {"a/spec.md": "One.", "b/spec.md": "Two."})
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"Three, as in [it](x.csv).")))
    both = [tmp_path / "a", str(tmp_path / "b/spec.md")]
    spec = read_specs([*both, "-", tmp_path / "a/spec.md"])
    assert list(kinds(spec)) == ["spec.md", "b/spec.md", "-"]
    assert "x.csv" in spec.unread[0]
    assert asked(as_spec(both)) == ["One.", "Two."]
    assert asked(as_spec(str(tmp_path / "a"))) == ["One."]


def test_a_long_file_is_shown_in_part(tmp_path):
    rows = "".join(f"{n},Café\n" for n in range(100_000)).encode()
    spec = read_spec(write(tmp_path, {"spec.md": "Sum them.", "rows.csv": rows}))
    assert spec.attachments["rows.csv"] == rows
    assert "It begins:\n\n```\n0,Café\n" in spec.text
    assert len(spec.text) < 2000


@pytest.mark.parametrize(
    ("limit", "value", "cause"),
    [
        ("MAX_FILES", 2, "over 2 files"),
        ("MAX_FILE", 30, "a.csv is too"),
        ("MAX_TOTAL", 50, "b.csv"),
    ],
)
def test_limits(tmp_path, monkeypatch, limit, value, cause):
    monkeypatch.setattr(spec_files, limit, value)
    with pytest.raises(InvalidInput, match=cause):
        read_spec(write(tmp_path, {"spec.md": "Sum.", "a.csv": CSV, "b.csv": CSV}))


def test_data_alone_is_no_spec_and_holds_no_key(tmp_path, monkeypatch):
    write(tmp_path, {"a.csv": "key\nsk-abcdef0123456789"})
    with pytest.raises(InvalidInput, match="empty"):
        read_spec(tmp_path)
    monkeypatch.setenv("SOME_API_KEY", "sk-abcdef0123456789")
    with pytest.raises(InvalidInput, match="secret variable"):
        read_spec(tmp_path)


@pytest.mark.parametrize("text", ["Add\0 two numbers.", "Zähle\0 Wörter.", "数を\0数える。" * 3])
def test_a_stray_nul_does_not_make_text_binary(tmp_path, text):
    spec = read_spec(write(tmp_path, {"spec.md": text}) / "spec.md")
    assert spec.text == text.replace("\0", "") + "\n"


def test_later_words_are_prose_and_a_record_follows_only_its_own_links(tmp_path):
    spec = read_spec(write(tmp_path / "in", {"spec.md": "One.", "a.csv": CSV}))
    assert units_of(continued(spec.text, "Two."))[-1].asks
    record = recorded(spec, tmp_path / "out", "\nTwo, as [designed](design.md).\n")
    write(tmp_path / "out", {"docs/design.md": "The architect's."})
    assert asked(read_spec(record)) == ["One.", "Two, as [designed](design.md)."]
    (tmp_path / "out/docs/spec/a.csv").unlink()
    with pytest.raises(InvalidInput, match=r"spec/a\.csv, which does not exist"):
        read_record(record)
    dead = parse_spec("See [this](gone.md).")
    assert read_record(recorded(dead, tmp_path / "text")).text == dead.text


def test_a_users_own_docs_spec_is_no_record_and_a_record_takes_a_new_link(tmp_path):
    files = {"spec.md": "See [it](design.md), [a](a.csv).", "design.md": "Red.", "a.csv": CSV}
    docs = write(tmp_path / "docs", files | {"greensand.json": "{}"})
    assert list(kinds(read_spec(docs / "spec.md"))) == ["spec.md", "design.md", "a.csv"]
    write(docs, {"requirements.md": "# Requirements: Prices\n"})
    assert list(kinds(read_spec(docs / "spec.md"))) == ["spec.md", "a.csv"]


NAMES = ["b.md", "sub/c d.md", "a.csv", "sub/ü (1).json", "spec/a.csv", "i.png", "samples/s.md"]
LINKS = [f"[x](<{'../' * up}{name}>)" for name in NAMES for up in (0, 1)]
WORDS = [
    *("One. ", "Two two", "\n", "\n\n", "\r\n", "- ", "    ", "```", "`", "# ", "---\n", "a: b\n"),
    *("“", "”", '"', "‘c’", "\u00a0", "<!--", ">>> f(1)\n", "| a |\n|---|\n", "[l](README.md)"),
    *("# File `x` (design)\n", "[w](https://example.com)"),
]


@settings(max_examples=80, deadline=None, derandomize=True, database=None)
@given(
    st.fixed_dictionaries(
        {
            name: st.lists(st.sampled_from(WORDS + LINKS), max_size=12)
            for name in ["spec.md", *NAMES]
        }
    ),
    st.sampled_from(["", "spec.md"]),
)
def test_the_record_reads_as_the_spec_did(pieces, source):
    def of(name, words):
        wrong = LINKS[::2] if "/" in name else LINKS[1::2]
        wrong += WORDS[-2:-1] if name == source else []  # That would make it a record.
        return "".join(word for word in words if word not in wrong) + "\n\nEnd."

    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder, "in"), {name: of(name, words) for name, words in pieces.items()})
        spec = read_spec(Path(folder, "in", source))
        again = read_record(recorded(spec, Path(folder, "out")))
    assert again.attachments == spec.attachments
    assert (again.text, again.examples) == (spec.text, spec.examples)
    assert folder not in spec.text
