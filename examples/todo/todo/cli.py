"""The command line of the to-do list."""

import argparse
import os
import sys
from pathlib import Path

from todo.store import TodoError, add_item, finish_item, list_items, remove_item


def main(argv: list[str] | None = None) -> int:
    """Run one command and return its exit code."""
    args = _build_parser().parse_args(argv)
    path = Path(os.environ.get("TODO_FILE") or Path.home() / ".todo.json")
    try:
        output = _run(args, path)
    except TodoError as error:
        print(f"todo: {error}", file=sys.stderr)
        return 1
    print(output)
    return 0


def _build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="todo", description="A to-do list.")
    commands = parser.add_subparsers(dest="command", required=True)
    add = commands.add_parser("add", help="add an item")
    add.add_argument("text", metavar="TEXT")
    show = commands.add_parser("list", help="print the open items")
    show.add_argument("--all", action="store_true", help="include finished items")
    done = commands.add_parser("done", help="mark an item as finished")
    done.add_argument("id", metavar="ID")
    remove = commands.add_parser("remove", help="delete an item")
    remove.add_argument("id", metavar="ID")
    return parser


def _parse_id(value: str) -> int:
    try:
        return int(value)
    except ValueError:
        raise TodoError(f"Unknown id: {value}") from None


def _run(args: argparse.Namespace, path: Path) -> str:
    """Carry out the command and return the text to print."""
    if args.command == "add":
        item = add_item(path, args.text)
        return f"Added {item.id}: {item.text}"
    if args.command == "done":
        item = finish_item(path, _parse_id(args.id))
        return f"Done {item.id}: {item.text}"
    if args.command == "remove":
        item = remove_item(path, _parse_id(args.id))
        return f"Removed {item.id}: {item.text}"
    lines = [
        f"{item.id} [{'x' if item.done else ' '}] {item.text}"
        for item in list_items(path, include_done=args.all)
    ]
    return "\n".join(lines) or "Nothing to do"
