"""Options that several commands share. None means not given, so the settings decide."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

RunFolder = Annotated[Path, Argument(metavar="DIR", help="The folder that `build` wrote.")]
Out = Annotated[Path, Option("-o", "--out", metavar="DIR", help="A new folder for the project.")]
OutUnlessEstimated = Annotated[
    Path | None, Option("-o", "--out", metavar="DIR", help="A new folder for the project.")
]

Model = Annotated[
    str | None,
    Option("--model", metavar="NAME", help="A litellm name, such as ollama_chat/qwen3."),
]
ApiBase = Annotated[str | None, Option(metavar="URL", help="The model's endpoint.")]
SettingsFile = Annotated[
    Path | None,
    Option("--settings", metavar="FILE", help="Settings that outrank greensand.toml's."),
]
Tactics = Annotated[
    str | None, Option(metavar="KIND", help="How the model works: auto, tools, text or small.")
]

EstimateOnly = Annotated[
    bool, Option("--estimate", help="Only say what it may cost. It calls no model.")
]
Git = Annotated[bool, Option("--git", help="Commit a green run on a new branch. Never pushes.")]
Yes = Annotated[bool, Option("--yes", "-y", help="Take the default for each question.")]

Language = Annotated[
    str | None, Option(metavar="NAME", help="auto, python or typescript. auto reads the spec.")
]

MaxTokens = Annotated[str | None, Option(metavar="N", help="Tokens for the whole run, as in 500k.")]
MaxCost = Annotated[float | None, Option(metavar="USD", help="Dollars for the whole run.")]
MaxTime = Annotated[str | None, Option(metavar="TIME", help="Working time, as in 20m.")]
MaxRounds = Annotated[int | None, Option(metavar="N", help="Fix rounds.")]
MaxRetries = Annotated[int | None, Option(metavar="N", help="Repeats of one call, for any cause.")]

Services = Annotated[
    list[str] | None,
    Option("--service", metavar="NAME", help="Start postgres, redis or browser. Repeatable."),
]
Env = Annotated[
    list[str] | None,
    Option("--env", metavar="NAME=VALUE", help="Set a variable in the sandbox. Repeatable."),
]
Extras = Annotated[
    list[str] | None,
    Option("--extra", metavar="NAME", help="Install this extra or group too. Repeatable."),
]
SystemPackages = Annotated[
    list[str] | None,
    Option("--system-package", metavar="NAME", help="Install a Debian package. Repeatable."),
]
Python = Annotated[
    str | None, Option(metavar="VERSION", help="The sandbox's Python, such as 3.13.")
]

Junit = Annotated[
    Path | None, Option(metavar="FILE", dir_okay=False, help="Write the tests as JUnit XML.")
]
Cobertura = Annotated[
    Path | None, Option(metavar="FILE", dir_okay=False, help="Write the coverage as Cobertura XML.")
]

AllowPackage = Annotated[
    list[str] | None, Option(metavar="NAME", help="Allow a lesser-known package. Repeatable.")
]
RefusePackage = Annotated[
    list[str] | None, Option(metavar="NAME", help="Do without it, and do not ask. * is all.")
]


def sandbox(env: Env, extras: Extras, system: SystemPackages, python: Python) -> dict[str, Any]:
    """The `sandbox` settings that these options stand for."""
    variables = {}
    for entry in env or ():
        name, equals, variables[name] = entry.partition("=")
        if not equals:  # Docker would take the host's value, which may be a secret.
            raise BadParameter(f"give a value too, as in {name}=1", param_hint="--env")
    return {
        "env": variables or None,
        "extras": extras or None,
        "system_packages": system or None,
        "python": python,
    }


def answers(entries: list[str]) -> dict[int, str]:
    found = {}
    for entry in entries:
        number, equals, text = entry.partition("=")
        if not (equals and number.strip().isdecimal()):
            raise BadParameter('give its number too, as in 2="In UTC"', param_hint="--answer")
        found[int(number)] = text
    return found


def folder(out: Path | None, estimate: bool) -> Path:
    """An estimate writes nothing, and so needs none."""
    if out is None and not estimate:
        raise BadParameter("name a new folder for the run", param_hint="'-o' / '--out'")
    return out or Path()
