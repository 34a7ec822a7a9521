"""Item operations and their storage in the JSON file."""

import json
import os
import shutil
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TypeGuard


class TodoError(Exception):
    """Blank text, an unknown id, or a file that cannot be read or written."""


@dataclass
class Item:
    """One to-do item."""

    id: int
    text: str
    done: bool = False


def add_item(path: Path, text: str) -> Item:
    """Save and return a new open item under the next unused id."""
    if not text.strip():
        raise TodoError("The text must not be blank")
    next_id, items = _load(path)
    item = Item(next_id, text)
    _save(path, next_id + 1, [*items, item])
    return item


def list_items(path: Path, include_done: bool = False) -> list[Item]:
    """Return the open items, or all items if include_done, in id order."""
    _, items = _load(path)
    return [item for item in items if include_done or not item.done]


def finish_item(path: Path, item_id: int) -> Item:
    """Mark the item as finished, save and return it."""
    next_id, items = _load(path)
    item = _find(items, item_id)
    item.done = True
    _save(path, next_id, items)
    return item


def remove_item(path: Path, item_id: int) -> Item:
    """Delete the item, save and return it."""
    next_id, items = _load(path)
    item = _find(items, item_id)
    items.remove(item)
    _save(path, next_id, items)
    return item


def _find(items: list[Item], item_id: int) -> Item:
    for item in items:
        if item.id == item_id:
            return item
    raise TodoError(f"Unknown id: {item_id}")


def _is_positive_int(value: object) -> TypeGuard[int]:
    return isinstance(value, int) and not isinstance(value, bool) and value > 0


def _parse_item(entry: object, next_id: int) -> Item:
    if not isinstance(entry, dict):
        raise TypeError("each item must be an object")
    item_id, text, done = entry.get("id"), entry.get("text"), entry.get("done")
    if not _is_positive_int(item_id) or item_id >= next_id:
        raise ValueError("each id must be a positive integer below next_id")
    if not isinstance(text, str) or not isinstance(done, bool):
        raise TypeError("each item must have a string text and a boolean done")
    return Item(item_id, text, done)


def _parse(data: object) -> tuple[int, list[Item]]:
    if not isinstance(data, dict):
        raise TypeError("expected a JSON object")
    next_id, entries = data.get("next_id"), data.get("items")
    if not _is_positive_int(next_id):
        raise ValueError("next_id must be a positive integer")
    if not isinstance(entries, list):
        raise TypeError("items must be a list")
    items = [_parse_item(entry, next_id) for entry in entries]
    if len({item.id for item in items}) != len(items):
        raise ValueError("ids must be unique")
    return next_id, sorted(items, key=lambda item: item.id)


def _load(path: Path) -> tuple[int, list[Item]]:
    """Return the next id and the items in id order."""
    try:
        return _parse(json.loads(path.read_text(encoding="utf-8")))
    except FileNotFoundError:
        return 1, []
    except (OSError, TypeError, ValueError, RecursionError) as error:
        raise TodoError(f"Cannot read {path} as a to-do list: {error}") from error


def _save(path: Path, next_id: int, items: list[Item]) -> None:
    """Replace the file in one step, so that a failed write loses nothing."""
    data = {"next_id": next_id, "items": [asdict(item) for item in items]}
    try:
        target = path.resolve()
        exists = target.exists()
        if exists and not os.access(target, os.W_OK):
            raise TodoError(f"Cannot write {path}: permission denied")
        with tempfile.TemporaryDirectory(dir=target.parent) as folder:
            draft = Path(folder) / target.name
            draft.write_text(json.dumps(data, indent=2) + "\n", encoding="utf-8")
            if exists:
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise TodoError(f"Cannot write {path}: {error}") from error
