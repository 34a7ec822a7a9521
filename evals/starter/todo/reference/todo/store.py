import json
from pathlib import Path


class Store:
    def __init__(self, path):
        self._path = Path(path)
        saved = json.loads(self._path.read_text()) if self._path.exists() else {}
        self._last = saved.get("last", 0)
        self._items = {item["id"]: item for item in saved.get("items", [])}

    def add(self, title, priority=2):
        if not title.strip() or priority not in (1, 2, 3):
            raise ValueError("an item needs a title and a priority of 1, 2 or 3")
        self._last += 1
        item = {"id": self._last, "title": title.strip(), "priority": priority, "done": False}
        self._items[self._last] = item
        self._save()
        return self._last

    def finish(self, id):
        self._items[id]["done"] = True
        self._save()

    def remove(self, id):
        del self._items[id]
        self._save()

    def items(self):
        return sorted(map(dict, self._items.values()), key=lambda i: (i["priority"], i["id"]))

    def _save(self):
        self._path.write_text(json.dumps({"last": self._last, "items": self.items()}))
