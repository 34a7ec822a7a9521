import argparse
import os
import sys

from todo.store import Store


def main(argv):
    parser = argparse.ArgumentParser(prog="todo")
    commands = parser.add_subparsers(dest="command", required=True)
    add = commands.add_parser("add")
    add.add_argument("title")
    add.add_argument("--priority", type=int, default=2)
    commands.add_parser("done").add_argument("id", type=int)
    commands.add_parser("remove").add_argument("id", type=int)
    commands.add_parser("list").add_argument("--all", action="store_true")
    try:
        print(_run(Store(os.environ["TODO_FILE"]), parser.parse_args(argv)))
    except (KeyError, ValueError) as error:
        print(f"todo: {error!r}", file=sys.stderr)
        return 1
    return 0


def _run(store, args):
    if args.command == "add":
        return f"Added {store.add(args.title, args.priority)}"
    if args.command == "done":
        store.finish(args.id)
        return f"Finished {args.id}"
    if args.command == "remove":
        store.remove(args.id)
        return f"Removed {args.id}"
    shown = [item for item in store.items() if args.all or not item["done"]]
    lines = [f"{i['id']} [{'x' if i['done'] else ' '}] {i['title']}" for i in shown]
    return "\n".join(lines) or "Nothing to do"
