"""Lists the small faults that can be planted in a source file."""

import ast
import itertools
import re
import warnings
from bisect import bisect_right
from collections.abc import Iterator
from typing import Any

from ..supervisor.planting import Fault

_SWAPS: dict[type[ast.AST], tuple[bytes, bytes]] = {
    ast.Add: (rb"\+", b"-"),
    ast.Sub: (rb"-", b"+"),
    ast.Mult: (rb"\*", b"/"),
    ast.Div: (rb"/", b"*"),
    ast.FloorDiv: (rb"//", b"*"),
    ast.Mod: (rb"%", b"//"),
    ast.Pow: (rb"\*\*", b"*"),
    ast.BitAnd: (rb"&", b"|"),
    ast.LShift: (rb"<<", b">>"),
    ast.RShift: (rb">>", b"<<"),
    ast.And: (rb"\band\b", b"or"),
    ast.Or: (rb"\bor\b", b"and"),
    ast.Eq: (rb"==", b"!="),
    ast.NotEq: (rb"!=", b"=="),
    ast.Lt: (rb"<", b"<="),
    ast.LtE: (rb"<=", b"<"),
    ast.Gt: (rb">", b">="),
    ast.GtE: (rb">=", b">"),
    ast.Is: (rb"\bis\b", b"is not"),
    ast.IsNot: (rb"\bis\s+not\b", b"is"),
    ast.In: (rb"\bin\b", b"not in"),
    ast.NotIn: (rb"\bnot\s+in\b", b"in"),
}
# No fair test can see a change to these.
_UNOBSERVED = ("annotation", "returns", "decorator_list", "type_params")
_LOGGING = re.compile(rb"(self\.)?_?(log|logger|logging|warnings)\.", re.IGNORECASE)
_NUDGE = f'__import__("{__package__}.nudge", fromlist="_").nudge'.encode()
_Edit = tuple[int, int, bytes]


def parse(source: bytes) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source.decode())
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def find(path: str, source: bytes) -> list[Fault]:
    tree = parse(source)
    return list(_Finder(path, source).visit(tree)) if tree else []


def find_plausible(path: str, source: bytes) -> list[Fault]:
    """Faults that tend to give a wrong answer of the right type."""
    tree = parse(source)
    return list(_PlausibleFinder(path, source).visit(tree)) if tree else []


def compiles(source: bytes) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            return bool(compile(source, "", "exec", dont_inherit=True))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False


def shown(line: bytes) -> bytes:
    return line.replace(_NUDGE, b"a_wrong_value_for")


class _Finder:
    def __init__(self, path: str, source: bytes) -> None:
        self._path, self._source = path, source
        self._starts = [0, *itertools.accumulate(map(len, source.splitlines(keepends=True)))]

    def visit(self, tree: ast.AST) -> Iterator[Fault]:
        lines = self._source.splitlines()
        stack: list[tuple[Any, range, bytes]] = [(tree, range(0), b"")]
        while stack:
            node, statement, head = stack.pop()
            if isinstance(node, ast.JoinedStr | ast.Assert) or self._is_noise(node):
                continue
            if isinstance(node, ast.stmt):
                body = getattr(node, "body", None)
                last = body[0].lineno - 1 if body else node.end_lineno or 0
                statement = range(node.lineno, max(last, node.lineno) + 1)
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
                head = b" ".join(lines[node.lineno - 1 - len(node.decorator_list) : node.lineno])
            for start, end, text in self._edits(node):
                line = bisect_right(self._starts, start)
                yield Fault(self._path, line, statement, start, end, text, head + lines[line - 1])
            for field, value in ast.iter_fields(node):
                children = value if isinstance(value, list) else [value]
                if field not in _UNOBSERVED:
                    stack += [
                        (child, statement, head) for child in children if isinstance(child, ast.AST)
                    ]

    def _is_noise(self, node: ast.AST) -> bool:
        match node:
            case ast.Compare(left=ast.Name(id="__name__")):
                return True
            case ast.Expr(value=ast.Call()):
                return bool(_LOGGING.match(self._source, self._span(node)[0]))
        return False

    def _edits(self, node: ast.AST) -> Iterator[_Edit]:
        match node:
            case ast.BinOp(left, op, right) | ast.AugAssign(left, op, right):
                yield from self._swap(op, left, right)
            case ast.BoolOp(op, [left, right, *_]):
                yield from self._swap(op, left, right)
            case ast.Compare(left, ops, others):
                for each, pair in zip(ops, itertools.pairwise([left, *others]), strict=True):
                    yield from self._swap(each, *pair)
            case ast.UnaryOp(ast.Not()):
                start = self._span(node)[0]
                yield start, start + 3 + self._source.startswith(b" ", start + 3), b""
            case ast.Constant(bool(value)):
                yield *self._span(node), str(not value).encode()
            case ast.Constant(int(value) | float(value)) if abs(value) < 1e15:
                yield *self._span(node), repr(value + 1).encode()
            case ast.If(ast.Name() | ast.Call() | ast.Attribute() as test):
                if not ast.unparse(test).endswith("TYPE_CHECKING"):
                    yield self._span(test)[0], self._span(test)[0], b"not "
            case ast.Return(ast.expr() as value) if not isinstance(value, ast.Constant):
                yield *self._span(node), b"return None"
            case ast.Return(ast.Constant(str())):
                yield *self._span(node), b"return None"
            case ast.Raise() | ast.Expr(ast.Call()) | ast.Delete():
                yield *self._span(node), b"pass"
            case ast.Break():
                yield *self._span(node), b"continue"
            case ast.Continue():
                yield *self._span(node), b"break"

    def _swap(self, op: ast.AST, left: ast.AST, right: ast.AST) -> Iterator[_Edit]:
        if type(op) in _SWAPS:
            pattern, replacement = _SWAPS[type(op)]
            start, end = self._span(left)[1], self._span(right)[0]
            gap = re.sub(rb"#.*", lambda comment: b" " * len(comment[0]), self._source[start:end])
            if match := re.search(pattern, gap):
                yield start + match.start(), start + match.end(), replacement

    def _span(self, node: Any) -> tuple[int, int]:
        return (
            self._starts[node.lineno - 1] + node.col_offset,
            self._starts[node.end_lineno - 1] + node.end_col_offset,
        )


class _PlausibleFinder(_Finder):
    def _edits(self, node: ast.AST) -> Iterator[_Edit]:
        for start, end, text in super()._edits(node):
            is_arithmetic = isinstance(node, ast.BinOp | ast.AugAssign)
            if text != b"return None" and not (is_arithmetic and text in (b"/", b"*")):
                yield start, end, text  # Those left out change the type.
        match node:
            case ast.Return(ast.Constant(None)):
                yield *self._span(node), b"return 0"
            case ast.Raise(error):
                yield *self._span(node), b"return"
                yield from self._nudged(*getattr(error, "args", ())[:1])
            case ast.Expr(ast.Call(args=arguments)):
                yield from self._nudged(*arguments[-1:])
            case ast.Return() | ast.Yield() | ast.Assign() | ast.AnnAssign() if node.value:
                yield from self._nudged(node.value)

    def _nudged(self, *values: ast.expr) -> Iterator[_Edit]:
        for value in values:
            start, end = self._span(value)
            yield start, end, b"%s((%s))" % (_NUDGE, self._source[start:end])
