"""What a cell's text defines and uses. Nothing is run, and broken code gets a best guess."""

import ast
import re
import warnings
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

MAX_PARSED = 50_000  # characters; longer cells are only scanned

_MAGIC = re.compile(r"^([ \t]*)(?:%time +|[%!](?![= ]).*)", re.MULTILINE)
_DEFINITION = re.compile(r"^(?:def|class|async def) +(\w+)", re.MULTILINE)
_ASSIGNMENT = re.compile(r"^(\w+) *=(?!=)", re.MULTILINE)
_WILDCARD = re.compile(r"^(?:from \S+ import \*|%run )", re.MULTILINE)
_WORD = re.compile(r"\w+")
_SCOPES = (ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


class Statement(NamedTuple):
    lines: range  # from 0
    binds: frozenset[str]
    is_import: bool = False


def tidy(source: str) -> str:
    """The text without the white space that editors add and remove."""
    return "\n".join(filter(None, map(str.rstrip, source.split("\n"))))


def words(source: str) -> frozenset[str]:
    return frozenset(_WORD.findall(source))


def likeness(one: frozenset[str], other: frozenset[str]) -> float:
    """The share of words that two texts have in common."""
    shared = len(one & other)
    return shared / (len(one) + len(other) - shared) if one or other else 1.0


def defines(source: str) -> frozenset[str]:
    """The functions and classes at the top level."""
    return frozenset(_DEFINITION.findall(source))


def binds(source: str) -> frozenset[str]:
    """Every global name that the code sets."""
    return frozenset(name for statement in statements(source) for name in statement.binds)


def uses(source: str) -> frozenset[str]:
    """The names that the code reads and sets nowhere itself."""
    nodes = list(ast.walk(tree)) if (tree := parse(source)) else []
    names = [node for node in nodes if isinstance(node, ast.Name)]
    local = {node.id for node in names if not isinstance(node.ctx, ast.Load)}
    local.update(node.arg for node in nodes if isinstance(node, ast.arg))
    return frozenset(node.id for node in names) - local - binds(source)


def binds_unknown(source: str) -> bool:
    return bool(_WILDCARD.search(source))


def keep_lines(source: str, kept: Iterable[int]) -> str:
    """Blank the other lines, so that line numbers stay as the student sees them."""
    numbers = set(kept)
    lines = (line if n in numbers else "" for n, line in enumerate(source.split("\n")))
    return "\n".join(lines).rstrip()


def parse(source: str) -> ast.Module | None:
    """The syntax tree of the code without its IPython magics, if it has one."""
    if len(source) > MAX_PARSED:
        return None
    plain = _MAGIC.sub(lambda m: m[1] if m[0].endswith(" ") else f"{m[1]}pass", source)
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(plain)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


@lru_cache(maxsize=256)
def statements(source: str) -> tuple[Statement, ...]:
    tree = parse(source)
    if tree is None:
        names = defines(source).union(_ASSIGNMENT.findall(source))
        return (Statement(range(source.count("\n") + 1), names),)
    found = []
    for node in tree.body:
        first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
        lines = range(first - 1, node.end_lineno or first)
        is_import = isinstance(node, ast.Import | ast.ImportFrom)
        found.append(Statement(lines, frozenset(_bound(node)), is_import))
    return tuple(found)


def _bound(statement: ast.AST) -> Iterator[str]:
    pending = [statement]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.alias):
            yield node.asname or node.name.partition(".")[0]
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id
        elif not isinstance(node, _SCOPES):
            pending.extend(ast.iter_child_nodes(node))
