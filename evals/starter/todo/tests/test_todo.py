import pytest
from todo.cli import main
from todo.store import Store


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("TODO_FILE", str(tmp_path / "todo.json"))
    return lambda *argv: (main(list(argv)), *capsys.readouterr())


def test_ids_are_never_reused(tmp_path):
    path = tmp_path / "items.json"
    store = Store(path)
    assert [store.add(" a "), store.add("b")] == [1, 2]
    store.remove(2)
    assert Store(path).add("c", 1) == 3
    assert Store(path).items() == [
        {"id": 3, "title": "c", "priority": 1, "done": False},
        {"id": 1, "title": "a", "priority": 2, "done": False},
    ]


def test_store_errors(tmp_path):
    store = Store(tmp_path / "items.json")
    with pytest.raises(ValueError):
        store.add("a", 4)
    with pytest.raises(KeyError):
        store.finish(1)
    assert store.items() == []


def test_a_session(run):
    assert run("list")[:2] == (0, "Nothing to do\n")
    assert run("add", "buy milk")[:2] == (0, "Added 1\n")
    assert run("add", "call Zoë", "--priority", "1")[:2] == (0, "Added 2\n")
    assert run("done", "1")[:2] == (0, "Finished 1\n")
    assert run("list")[1] == "2 [ ] call Zoë\n"
    assert run("list", "--all")[1] == "2 [ ] call Zoë\n1 [x] buy milk\n"
    assert run("remove", "2")[:2] == (0, "Removed 2\n")
    assert run("list")[1] == "Nothing to do\n"


@pytest.mark.parametrize("argv", [("done", "9"), ("remove", "9"), ("add", "  ")])
def test_command_errors(run, argv):
    code, out, err = run(*argv)
    assert (code, out) == (1, "")
    assert err
