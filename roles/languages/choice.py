"""The one place where a language is chosen."""

from collections.abc import Collection
from typing import Literal

from greensand.roles.languages.base import Language
from greensand.roles.languages.python.language import Python
from greensand.roles.languages.typescript.language import TypeScript
from greensand.roles.languages.wishes import wished_for
from greensand.sandbox import toolchains
from greensand.sandbox.errors import ProjectError

LanguageName = Literal["auto", "python", "typescript"]
_LANGUAGES: dict[LanguageName, Language] = {"python": Python(), "typescript": TypeScript()}


def choose_language(name: LanguageName = "auto") -> Language:
    """With nothing to go by, it is Python."""
    return _LANGUAGES["python" if name == "auto" else name]


def name_of(language: Language) -> LanguageName:
    return next(name for name, each in _LANGUAGES.items() if each.name == language.name)


def language_of_project(name: LanguageName, paths: Collection[str]) -> Language:
    """Unless the user named one, it is the one that `check` takes the project for."""
    toolchain = toolchains.choose(paths).name
    return _LANGUAGES.get(name) or next(
        it for it in _LANGUAGES.values() if it.toolchain == toolchain
    )


def language_of_spec(name: LanguageName, spec: str) -> Language:
    """Unless the user named one, it is the one that the spec asks for."""
    wish, words = wished_for(spec) if name == "auto" else (_LANGUAGES[name].name, "")
    for language in _LANGUAGES.values():
        if wish in (language.name, ""):
            return language
    raise ProjectError(
        f'The spec asks for {wish} ("{words[:120]}"), and greensand writes Python and TypeScript. '
        "To have one of those, give --language python or --language typescript."
    )


def language_of_name(name: str) -> Language:
    """Of a path or of a test's id, for views that have nothing else."""

    def distance(language: Language) -> tuple[int, bool]:
        path = language.test_files.file_of(name)
        return len(path), not language.syntax.is_code(path)

    return min(_LANGUAGES.values(), key=distance)
