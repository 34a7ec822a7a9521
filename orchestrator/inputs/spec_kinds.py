"""What a file is to a spec, going by its name: words, an attachment, or none of its business."""

import re
from pathlib import PurePosixPath

from greensand.roles.languages.choice import language_of_name

_PROSE = {".md", ".markdown", ".mdx", ".rst", ".adoc", ".feature", ".docx", ".pdf", ".doc", ".rtf"}
_ATTACHED = {
    *(".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".yaml", ".yml", ".xml", ".toml", ".ini"),
    *(".xlsx", ".xls", ".ods", ".parquet", ".sqlite", ".db", ".log", ".dat", ".ics", ".eml"),
    *(".sql", ".proto", ".graphql", ".gql", ".xsd", ".ebnf", ".abnf", ".mmd", ".puml", ".zip"),
    *(".png", ".jpg", ".jpeg", ".gif", ".webp", ".svg"),
}
_CODE = re.compile(r".*\.([cm]?jsx?|tsx|go|rs|java|kt|swift|rb|php|cs|c|h|cpp|sh|ps1|vue|lock)")
_OF_A_PROJECT = re.compile(
    r"(readme|licen[cs]e|copying|notice|authors|change(s|log)|history|contributing|security"
    r"|code.of.conduct|agents|claude)([._-]\w{2,6})*"
    r"|requirements.*\.txt|(pyproject|greensand)\.toml|(package.*|tsconfig)\.json"
    r"|(docker-)?compose\.ya?ml",
    re.IGNORECASE,
)
_SAMPLES = re.compile(r"(^|/)(samples?|fixtures?|(test|sample)?[_-]?data|inputs?|expected)/", re.I)
_SAMPLE = re.compile(r"(?<![a-z])(sample|example|input|output|expected)", re.IGNORECASE)


def suffix(path: str) -> str:
    return PurePosixPath(path).suffix.lower()


def is_code(path: str) -> bool:
    """QA must not see source, and source among the attachments could change how tests run."""
    return language_of_name(path).syntax.is_code(path) or bool(_CODE.fullmatch(path.lower()))


def is_of_a_project(path: str) -> bool:
    """Whether any project may have such a file."""
    return bool(_OF_A_PROJECT.fullmatch(PurePosixPath(path).name))


def is_spec_like(path: str) -> bool:
    """Whether a link to it promises something to read, unlike a route or a page of the product."""
    return suffix(path) in {*_PROSE, *_ATTACHED, ".txt"} and not is_of_a_project(path)


def is_prose(path: str, data: bytes, *, named: bool) -> bool:
    """`named` files were given one by one, and not found in a folder or behind a link."""
    if named:
        return suffix(path) not in _ATTACHED
    if _SAMPLES.search(path):
        return False
    if suffix(path) == ".txt":
        return not _SAMPLE.search(path) and _is_in_sentences(data[:5000].replace(b"\0", b""))
    return suffix(path) in _PROSE


def _is_in_sentences(data: bytes) -> bool:
    words = re.findall(
        rb"(?:[A-Za-z\x80-\xff]+[,.]? +){2,}[A-Za-z\x80-\xff]+|[\x80-\xff]{18,}", data
    )
    return sum(map(len, words)) > len(data) / 2
