import math
import time


class NoTransaction(Exception):
    pass


class Store:
    def __init__(self, clock=time.monotonic):
        self._clock = clock
        self._data = {}
        self._saved = []

    def set(self, key, value, ttl=None):
        if ttl is not None and not ttl > 0:
            raise ValueError("ttl must be positive")
        self._data[key] = (value, math.inf if ttl is None else self._clock() + ttl)

    def get(self, key):
        return self._data[key][0] if self._live(key) else None

    def delete(self, key):
        live = self._live(key)
        self._data.pop(key, None)
        return live

    def keys(self):
        return sorted(filter(self._live, self._data))

    def begin(self):
        self._saved.append(dict(self._data))

    def commit(self):
        self._close()

    def rollback(self):
        self._data = self._close()

    def _close(self):
        if not self._saved:
            raise NoTransaction("no transaction is open")
        return self._saved.pop()

    def _live(self, key):
        return key in self._data and self._clock() < self._data[key][1]
