import json
import os
import subprocess
import sys

import pytest

from todo.cli import main

MODULE = ["-m", "todo"]
SCRIPT = ["-c", "import sys; from todo.cli import main; sys.exit(main())"]


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    folder = tmp_path / "home"
    folder.mkdir()
    monkeypatch.setenv("HOME", str(folder))
    return folder


@pytest.fixture(autouse=True)
def path(tmp_path, monkeypatch):
    file = tmp_path / "items.json"
    monkeypatch.setenv("TODO_FILE", str(file))
    return file


@pytest.fixture
def ok(capsys):
    """Run a command that must succeed, and return its stdout."""

    def run(*args):
        code = main(list(args))
        out, err = capsys.readouterr()
        assert (code, err) == (0, "")
        return out

    return run


@pytest.fixture
def rejected(capsys, path):
    """Run a command that must fail and leave the file as it was."""

    def snapshot():
        return path.read_bytes() if path.exists() else None

    def run(*args):
        before = snapshot()
        code = main(list(args))
        out, err = capsys.readouterr()
        assert (code, out) == (1, "")
        assert err.strip()
        assert "Traceback" not in err
        assert snapshot() == before

    return run


def spawn(entry, file, *args):
    result = subprocess.run(
        [sys.executable, *entry, *args],
        env={**os.environ, "TODO_FILE": str(file)},
        capture_output=True,
        text=True,
        timeout=30,
    )
    return result.returncode, result.stdout, result.stderr


def item(item_id, text="A", done=False):
    return {"id": item_id, "text": text, "done": done}


def document(next_id, *items):
    return json.dumps({"next_id": next_id, "items": list(items)}).encode()


@pytest.mark.parametrize("entry", [MODULE, SCRIPT], ids=["module", "script"])
def test_r1_r6_commands_work_across_processes(entry, path):
    assert spawn(entry, path, "add", "A") == (0, "Added 1: A\n", "")
    assert spawn(entry, path, "list") == (0, "1 [ ] A\n", "")
    assert spawn(entry, path, "done", "1") == (0, "Done 1: A\n", "")
    assert spawn(entry, path, "list", "--all") == (0, "1 [x] A\n", "")
    assert spawn(entry, path, "remove", "1") == (0, "Removed 1: A\n", "")
    assert spawn(entry, path, "list", "--all") == (0, "Nothing to do\n", "")


@pytest.mark.parametrize(
    "args, code",
    [
        (["add", " "], 1),
        (["done", "7"], 1),
        (["remove", "x"], 1),
        ([], 2),
        (["add"], 2),
    ],
)
def test_r1_both_entries_fail_alike(args, code, path):
    result = spawn(MODULE, path, *args)
    assert result[:2] == (code, "")
    assert result[2].strip()
    assert spawn(SCRIPT, path, *args) == result


@pytest.mark.parametrize("text", ["Buy milk", "  padded  ", 'Café "☕"'])
def test_r2_adds_text_as_given(ok, text):
    assert ok("add", text) == f"Added 1: {text}\n"
    assert ok("list") == f"1 [ ] {text}\n"


@pytest.mark.parametrize("removed", [[], ["2"], ["1", "2"]])
def test_r2_ids_count_up_and_are_never_reused(ok, removed):
    assert ok("add", "A") == "Added 1: A\n"
    assert ok("add", "B") == "Added 2: B\n"
    for item_id in removed:
        ok("remove", item_id)
    assert ok("add", "C") == "Added 3: C\n"


@pytest.mark.parametrize("text", ["", "   ", "\t\n"])
def test_r2_blank_text_uses_no_id(ok, rejected, text):
    rejected("add", text)
    assert ok("add", "A") == "Added 1: A\n"
    rejected("add", text)
    assert ok("add", "B") == "Added 2: B\n"


def test_r3_lists_open_or_all_in_id_order(ok, path):
    path.write_bytes(document(11, item(10, "C"), item(1, "A"), item(2, "B", True)))
    assert ok("list") == "1 [ ] A\n10 [ ] C\n"
    assert ok("list", "--all") == "1 [ ] A\n2 [x] B\n10 [ ] C\n"


def test_r3_r6_missing_file_is_empty(ok, path):
    assert ok("list") == "Nothing to do\n"
    assert ok("list", "--all") == "Nothing to do\n"
    assert not path.exists()


def test_r3_only_finished_items(ok, path):
    path.write_bytes(document(2, item(1, "A", True)))
    assert ok("list") == "Nothing to do\n"
    assert ok("list", "--all") == "1 [x] A\n"


def test_r4_finishes_only_that_item(ok):
    ok("add", "A")
    ok("add", "B")
    assert ok("done", "2") == "Done 2: B\n"
    assert ok("list") == "1 [ ] A\n"
    assert ok("list", "--all") == "1 [ ] A\n2 [x] B\n"


def test_r4_done_twice(ok):
    ok("add", "A")
    assert ok("done", "1") == "Done 1: A\n"
    assert ok("done", "1") == "Done 1: A\n"
    assert ok("list", "--all") == "1 [x] A\n"


@pytest.mark.parametrize("command", ["done", "remove"])
@pytest.mark.parametrize("item_id", ["0", "99", "abc", "1.5"])
def test_r4_r5_unknown_id(ok, rejected, command, item_id):
    rejected(command, item_id)
    ok("add", "A")
    rejected(command, item_id)


@pytest.mark.parametrize("done", [False, True])
def test_r5_removes_only_that_item(ok, path, done):
    path.write_bytes(document(4, item(1, "A", done), item(2, "B", True), item(3, "C")))
    assert ok("remove", "1") == "Removed 1: A\n"
    assert ok("list", "--all") == "2 [x] B\n3 [ ] C\n"


def test_r4_r5_removed_id_is_unknown(ok, rejected):
    ok("add", "A")
    ok("add", "B")
    assert ok("remove", "2") == "Removed 2: B\n"
    rejected("remove", "2")
    rejected("done", "2")


def test_r6_writes_to_todo_file(ok, path, home):
    ok("add", "A")
    assert json.loads(path.read_bytes()) == {"next_id": 2, "items": [item(1)]}
    assert not (home / ".todo.json").exists()


@pytest.mark.parametrize("empty", [False, True])
def test_r6_defaults_to_home(ok, home, monkeypatch, empty):
    if empty:
        monkeypatch.setenv("TODO_FILE", "")
    else:
        monkeypatch.delenv("TODO_FILE")
    ok("add", "B")
    assert json.loads((home / ".todo.json").read_bytes())["items"] == [item(1, "B")]
    assert ok("list") == "1 [ ] B\n"


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"{broken",
        b"\xff\xfe\xfa",
        b"42",
        b"[]",
        b"{}",
        document(0),
        document(True),
        document(2, "A"),
        document(1, item(1)),
        document(2, item(1), item(1)),
        document(2, item(1, text=5)),
        document(2, item(1, done="no")),
    ],
)
def test_r6_bad_file_is_reported_and_kept(rejected, path, content):
    path.write_bytes(content)
    rejected("add", "A")
    rejected("list")
    rejected("done", "1")
    rejected("remove", "1")


def test_r6_extra_keys_are_ignored(ok, path):
    path.write_text(json.dumps({"next_id": 2, "items": [{**item(1), "x": 1}], "y": 2}))
    assert ok("list") == "1 [ ] A\n"


def test_r6_missing_parent_is_a_file_error(rejected, tmp_path, monkeypatch):
    folder = tmp_path / "missing"
    monkeypatch.setenv("TODO_FILE", str(folder / "items.json"))
    rejected("add", "A")
    assert not folder.exists()
