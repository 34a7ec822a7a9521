"""Reads which language a spec asks to be written in, and not which ones it merely mentions."""

import re
from collections.abc import Iterator, Mapping

PYTHON, TYPESCRIPT, _JAVASCRIPT = "Python", "TypeScript", "JavaScript"
_OTHERS = (
    r"Go|Golang|Rust|Java|Kotlin|Scala|C\+\+|C#|F#|C|Swift|Ruby|PHP|Perl|Haskell|OCaml|Elixir"
    r"|Erlang|Clojure|Dart|Zig|Lua|Julia|Nim|Fortran|JavaScript|Javascript"
)
_NAME = (
    rf"(?P<name>(?i:python|typescript|node\.?js|golang)|Node|{_OTHERS})"
    r"(?: ?v?\d[\d.]*\+?(?<!\.))?(?:/\w+(?:\.js)?)?(?![\w+#/-]|\.\w)"
)
_THING = (
    r"(?i:package|library|crate|module|gem|cli|command|tool|utility|program|binary|app|application"
    r"|service|microservice|server|api|back[ -]?end|project|script|function|class|implementation"
    r"|port|sdk|daemon|website|site)"
)
_KIND = r"(?:(?i:web|http|rest|json|command[ -]line|console|terminal|client|npm|esm|single-page) )*"
_MAKE = r"(?i:write|implement|build|create|develop|code|make)"
_IN = rf"(?:\w+ )??{_NAME}(?! [a-z]+s\b)"
_CLAIMS = (
    r"^(?i:(?:programming |target |implementation )?language(?:/version)?"
    rf"|(?:tech )?stack)\W+{_NAME}",
    rf"^(?i:use) {_NAME}(?=\W*$|,| and | with | for )",
    rf"^(?i:written |implemented )?(?i:in) {_NAME}(?=\W*$|, {_MAKE})",
    rf"^(?i:rewrite|port|reimplement) .*?\b(?:in|to) {_IN}",
    rf"^(?:(?i:please) )?{_MAKE} (?P<lead>.*?)(?:\bwith .*?)?\b(?:in|using) {_IN}",
    rf"^(?:.*, |(?P<lead>.*?))\b(?i:written|implemented|built|developed) (?:in|with) "
    rf"(?:\w+ and |\w+ )??{_NAME}",
    rf"^(?P<lead>.*?\b{_THING},? )(?:in|for(?= Node)) {_IN}",
    rf"^(?P<lead>.*?)(?<![\w.]){_NAME} {_KIND}(?:{_THING} )*{_THING}\b(?P<after>.*)",
)
# "A Go module proxy" is no Go module. A wrong refusal costs more, so others must end more plainly.
_ENDS_PLAINLY = r"\W*$|[,:;]| [-(]| (that|which|for|to|with|called|named|and|of|using|where)\b"
_ENDS = r"(?! (files?|paths?|names?|\w{3,}[eo]r)\b)"
# After such words, a language is that of something else: an input, a peer, a model to follow.
_SOMETHING_ELSE = re.compile(
    r"(?i)\b(of|from|like|than|to(?!-)|for|with|by|on|at|into|as|unlike|not|no|never|that|which"
    r"|when|if|given|existing|old|legacy|original|our|their|its|each|every|any|other|another|also"
    r"|e\.g|example|input|output|page|browser|front[ -]?end|files?|sources?|programs|projects"
    r"|scripts|code|snippets?|(?:read|pars|lint|analy[sz]|check|scan|generat|emit|run|call|wrap"
    r"|replac|format|compil|produc|print|accept|tak|convert|mirror|serv(?!ices?|ers?))e?s?)\b"
)
_WISH = re.compile(r"(?i)\b(?:(?:like|want|need|needs|has|have|is|are) to|the code)\b")
_NODE_SIGNS = (
    r"```(ts|typescript|tsx)\b",
    r"\bnpm (install|ci|test|run|package)\b|\bnpx \w",
    r"\b(Vitest|Vite)\b",
    r"\bsrc/[\w/.-]+\.tsx?\b",
    r"\btsconfig\.json\b",
    r"\bTypeScript\b",
)
_PYTHON_SIGNS = (
    r"```(py|python|pycon)\b|(?m:^\s*>>> )|\bpip3? install\b|\bpython3? [-\w]|\bpyproject\b"
    r"|\b(Flask|FastAPI|Django|Python 3)\b"
)
_BUILD_SIGNS = {
    "Go": (r"\bgo\.mod\b", r"\bgo (test|build|run)\b", r"\bmain\.go\b"),
    "Rust": (r"\bCargo\.toml\b", r"\bcargo (test|build|run)\b", r"\bsrc/(main|lib)\.rs\b"),
    "Java": (r"\b(pom\.xml|build\.gradle)\b", r"\b(mvn|gradlew?) \w", r"\bsrc/main/java\b"),
}


def wished_for(spec: str) -> tuple[str, str]:
    """The language, and the words that ask for it. Both are empty if none do."""
    claims = list(_claims(spec))
    if ours := [claim for claim in claims if claim[0] in (PYTHON, TYPESCRIPT)]:
        return ours[0]
    is_pythonic = bool(re.search(_PYTHON_SIGNS, spec))
    for name, words in claims:
        if not (is_pythonic and name == _JAVASCRIPT):
            return name, words
    for name, signs in {TYPESCRIPT: _NODE_SIGNS, **_BUILD_SIGNS}.items():
        found = [match[0] for sign in signs if (match := re.search(sign, spec))]
        if len(found) >= (2 if name == TYPESCRIPT else 3) and not is_pythonic:
            return name, ", ".join(found)
    return "", ""


def _claims(spec: str) -> Iterator[tuple[str, str]]:
    prose = re.sub(r"(?ms)^ *(```|~~~).*?^ *\1", "\n", spec)
    prose = re.sub(r"[*_`]", "", re.sub(r"(?m)^[ >]*(?:#+|[-*+|]|\d+[.)]) +(.*)", r"\n\1\n", prose))
    for sentence in re.split(r"(?<=[.!?;])\s+|\n\s*\n|\n(?=[A-Z][\w ]*:)", prose):
        sentence = " ".join(sentence.split())[:400]
        for claim in _CLAIMS if re.search(_NAME, sentence) else ():
            found = re.search(claim, sentence)
            if found and _is_about_the_project(found.groupdict("")):
                yield _usual(found["name"]), sentence
                break


def _is_about_the_project(words: Mapping[str, str]) -> bool:
    lead = _WISH.sub("", words.get("lead", "").rpartition(": ")[2])
    is_ours = _usual(words["name"]) in (PYTHON, TYPESCRIPT) and words["name"] != "Node"
    ends = re.match(_ENDS if is_ours else _ENDS_PLAINLY, words.get("after", ""))
    return bool(ends) and not _SOMETHING_ELSE.search(lead)


def _usual(name: str) -> str:
    if name.lower().startswith(("node", "typescript")):
        return TYPESCRIPT
    return {"python": PYTHON, "golang": "Go", "javascript": _JAVASCRIPT}.get(name.lower(), name)
