import operator
import re

from versions.version import Version

SIGNS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def satisfies(version, range):
    alternatives = [text.split() for text in range.split("||")]
    if not all(alternatives):
        raise ValueError("an alternative is empty")
    parsed = Version.parse(version)
    held = [[_holds(parsed, condition) for condition in one] for one in alternatives]
    return any(map(all, held))


def best(versions, range):
    found = [Version.parse(text) for text in versions if satisfies(text, range)]
    return str(max(found, key=lambda version: (version.released, version))) if found else None


def _holds(version, condition):
    sign, text = re.fullmatch(r"([<>]=?|[=~^]?)(.*)", condition).groups()
    bound = Version.parse(text)
    if sign not in ("~", "^"):
        return SIGNS.get(sign, operator.eq)(version, bound)
    fixed = 2 if sign == "~" else 1 if bound.major else 2 if bound.minor else 3
    numbers = operator.attrgetter("major", "minor", "patch")
    return version >= bound and numbers(version)[:fixed] == numbers(bound)[:fixed]
