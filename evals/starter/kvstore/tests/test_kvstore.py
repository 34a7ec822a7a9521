import pytest
from kvstore.protocol import execute
from kvstore.store import NoTransaction, Store


def test_expiry():
    now = [100]
    store = Store(clock=lambda: now[0])
    store.set("b", 1, ttl=5)
    store.set("a", 2, ttl=5)
    store.set("a", 3)
    assert store.keys() == ["a", "b"]
    now[0] = 105
    assert (store.get("a"), store.get("b"), store.keys()) == (3, None, ["a"])
    assert not store.delete("b")
    with pytest.raises(ValueError):
        store.set("c", 1, ttl=0)


def test_an_outer_rollback_undoes_an_inner_commit():
    now = [0]
    store = Store(clock=lambda: now[0])
    store.set("a", 1, ttl=10)
    store.begin()
    store.begin()
    assert store.delete("a")
    store.set("b", 2)
    store.commit()
    assert store.keys() == ["b"]
    now[0] = 9
    store.rollback()
    assert (store.get("a"), store.get("b")) == (1, None)
    now[0] = 10
    assert store.get("a") is None
    with pytest.raises(NoTransaction):
        store.commit()


def test_protocol():
    store = Store(clock=lambda: 0)
    for line, reply in [
        ('set Name "a b" ex 5', "OK"),
        ("SET e ''", "OK"),
        ("GET Name", "a b"),
        ("GET name", "(nil)"),
        ("GET e", ""),
        ("Begin", "OK"),
        ("DEL e", "1"),
        ("DEL e", "0"),
        ("ROLLBACK", "OK"),
        ("KEYS", "Name e"),
    ]:
        assert execute(store, line) == reply


@pytest.mark.parametrize(
    "line", ["", "FLY", "GET", "SET a 'b", "SET a b EX soon", "SET a b EX 0", "COMMIT", "KEYS x"]
)
def test_errors_change_nothing(line):
    store = Store()
    assert execute(store, line).startswith("ERR")
    assert store.keys() == []
