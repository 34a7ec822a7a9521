"""How an analyst's script is named and run."""


def script_path(name: str) -> str:
    return f"scripts/{name}.py"


def script_command(name: str) -> list[str]:
    """-P keeps a script called `statistics` from standing in for the library's module."""
    return ["python", "-P", script_path(name)]
