import shlex

from kvstore.store import NoTransaction


def execute(store, line):
    try:
        command, *words = shlex.split(line)
        return _run(store, command.lower(), words)
    except (ValueError, NoTransaction) as error:
        return f"ERR {error}"


def _run(store, command, words):
    match command, words:
        case "set", [key, value]:
            store.set(key, value)
        case "set", [key, value, option, seconds] if option.lower() == "ex":
            store.set(key, value, float(seconds))
        case "get", [key]:
            value = store.get(key)
            return "(nil)" if value is None else str(value)
        case "del", [key]:
            return str(int(store.delete(key)))
        case "keys", []:
            return " ".join(store.keys())
        case "begin" | "commit" | "rollback", []:
            getattr(store, command)()
        case _:
            raise ValueError("unknown command or wrong arguments")
    return "OK"
