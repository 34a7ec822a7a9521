"""What the files of a Node project are, by their names, and how its tests are named."""

import re

MANIFEST = "package.json"
LOCKS = ("pnpm-lock.yaml", "yarn.lock", "npm-shrinkwrap.json", "package-lock.json")
KINDS = ("peerDependencies", "optionalDependencies", "dependencies", "devDependencies")
JOIN = " > "

_CODE = re.compile(r".*\.([cm]?[jt]s|[jt]sx)", re.DOTALL)
_TEST = re.compile(
    r"(^|/)(tests?|__tests__|__mocks__|test-d|spec|e2e)/|(^|[/._-])(test|spec|tst)(-d)?\.\w+$"
)
_DECLARATIONS = re.compile(r"\.d\.[cm]?ts$")
_NOT_PRODUCT = re.compile(
    r"(^|/)\.|\.(config|setup|bench|stories|min)\.\w+$"
    r"|^(docs?|examples?|demo|bench|benchmarks?|scripts|build|dist|coverage)/"
)


def is_code(path: str) -> bool:
    return bool(_CODE.fullmatch(path))


def can_run(path: str) -> bool:
    return is_code(path) and not _DECLARATIONS.search(path)


def is_typescript(path: str) -> bool:
    return can_run(path) and "t" in path.rpartition(".")[2]


def is_test(path: str) -> bool:
    return bool(_TEST.search(path))


def is_product(path: str) -> bool:
    return can_run(path) and not is_test(path) and not _NOT_PRODUCT.search(path)


def file_of(test: str) -> str:
    return test.partition(JOIN)[0]


def function_of(test: str) -> str:
    """The id without its parameters, which begin at a square bracket."""
    path, join, name = test.partition(JOIN)
    return path + join + name.partition("[")[0].rstrip()


def enclosing(test: str) -> set[str]:
    """An id, and those of its function, its groups and its file."""
    parts = test.split(JOIN)
    return {function_of(test), *(JOIN.join(parts[: end + 1]) for end in range(len(parts)))}
