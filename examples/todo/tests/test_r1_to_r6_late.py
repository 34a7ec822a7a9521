import json

import pytest

from todo.cli import main
from todo.store import Item, add_item, finish_item, list_items


@pytest.fixture
def path(tmp_path, monkeypatch):
    file = tmp_path / "todo.json"
    monkeypatch.setenv("TODO_FILE", str(file))
    return file


def assert_file_error(args, path, capsys):
    before = path.read_bytes()
    assert main(args) == 1
    out, err = capsys.readouterr()
    assert out == ""
    assert err.strip()
    assert "Traceback" not in err
    assert path.read_bytes() == before


def test_r3_list_items_defaults_to_open_items(path):
    add_item(path, "A")
    add_item(path, "B")
    finish_item(path, 1)
    assert list_items(path) == [Item(2, "B", False)]
    assert list_items(path, include_done=True) == [
        Item(1, "A", True),
        Item(2, "B", False),
    ]


@pytest.mark.parametrize("items", [{}, "", None, 3])
def test_r6_items_that_are_not_a_list_are_a_file_error(path, capsys, items):
    path.write_text(json.dumps({"next_id": 2, "items": items}), encoding="utf-8")
    for args in (["add", "A"], ["list"], ["done", "1"], ["remove", "1"]):
        assert_file_error(args, path, capsys)


@pytest.mark.parametrize("args", [["add", "B"], ["done", "1"], ["remove", "1"]])
def test_r6_failure_to_write_is_a_file_error(path, capsys, args):
    add_item(path, "A")
    # Lock the folder too, so that neither overwriting nor replacing can succeed.
    path.chmod(0o444)
    path.parent.chmod(0o555)
    try:
        assert_file_error(args, path, capsys)
    finally:
        path.parent.chmod(0o700)
        path.chmod(0o600)
