"""Rewrite the author's code that we do not run ourselves: defined functions, and own modules."""

import ast
import linecache
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from autograder.sandbox import inside
from autograder.tracing.failures import written
from autograder.tracing.lineage import is_table
from autograder.tracing.rewrite import parse, rewrite


def instrument(functions: list[Any]) -> None:
    """Swap the code of these functions, and of all the notebook's own that they may call."""
    cells: dict[str, dict[CodeType, CodeType]] = {}
    for each in _reachable(functions):
        filename = each.__code__.co_filename
        with suppress(Exception):  # it then runs as it is, and we see less
            if filename not in cells:
                cells[filename] = _rewritten(filename)
            each.__code__ = cells[filename][each.__code__]


def preparation(function: Any) -> list[tuple[CodeType, set[str]]]:
    """The notebook's statements behind the tables that a function reads, and the names they set."""
    values, found = inside.namespace(), []
    codes = (code for each in _reachable([function]) for code in _codes(each.__code__))
    wanted = {name for code in codes for name in code.co_names if is_table(values.get(name))}
    for cell in reversed([name for name in linecache.cache if inside.cell_number(name)]):
        with suppress(SyntaxError):
            for statement in reversed(parse("".join(linecache.getlines(cell)), cell)):
                if (changed := written(statement)) & wanted:
                    names = [node for node in ast.walk(statement) if isinstance(node, ast.Name)]
                    if isinstance(statement, ast.Assign):
                        wanted -= {node.id for node in names}
                    read = {node.id for node in names if isinstance(node.ctx, ast.Load)}
                    wanted |= {n for n in read if not isinstance(values.get(n), ModuleType | type)}
                    found.append((compile(rewrite(statement, False), cell, "exec"), changed))
    return found[::-1]


class OwnModules:
    """An import hook for the modules in the audited file's folder. Their names are in `loaded`."""

    def __init__(self, folder: Path, loaded: set[str]) -> None:
        self._folder, self._loaded = folder, loaded
        sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: Any, _: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path)
        origin = Path(spec.origin).absolute() if spec and spec.origin else Path()
        if not (spec and origin.suffix == ".py" and origin.is_relative_to(self._folder)):
            return None
        self._loaded.add(name)
        spec.loader = _Rewriting(name, str(origin))
        return spec


class _Rewriting(SourceFileLoader):
    def get_code(self, name: str) -> CodeType:
        statements = ast.parse(self.get_source(name) or "", self.path).body
        body = [each for statement in statements for each in rewrite(statement, False).body]
        return compile(ast.Module(body, []), self.path, "exec", dont_inherit=True)


def _reachable(start: list[Any]) -> list[FunctionType]:
    todo, seen, found = list(start), set(map(id, start)), []
    for value in todo:  # which grows as we go
        more: list[Any] = []
        if isinstance(value, FunctionType):
            if inside.cell_number(value.__code__.co_filename) is not None:
                found.append(value)
                names = {name for code in _codes(value.__code__) for name in code.co_names}
                more = [value.__globals__.get(name) for name in names]
            more += [getattr(value, "__wrapped__", None)]
        elif isinstance(value, staticmethod | classmethod):
            more = [value.__func__]
        elif isinstance(value, type) and value.__module__ == "__main__":
            more = [*vars(value).values(), *value.__bases__]
        elif type(value).__module__ == "__main__":
            more = [type(value)]
        todo += [each for each in more if id(each) not in seen]
        seen.update(map(id, more))
    return found


def _rewritten(filename: str) -> dict[CodeType, CodeType]:
    """Each function's code in a cell, with the same code as it goes through our hooks."""
    source = "".join(linecache.getlines(filename))
    pairs: dict[CodeType, CodeType] = {}
    for plain, followed in zip(parse(source, filename), parse(source, filename), strict=True):
        if any(isinstance(node, ast.FunctionDef | ast.Lambda) for node in ast.walk(plain)):
            trees = ast.Module([plain], []), rewrite(followed, False)
            old, new = (
                _numbered(compile(tree, filename, "exec", dont_inherit=True)) for tree in trees
            )
            pairs |= {code: new[name] for name, code in old.items() if name in new}
    return pairs


def _numbered(module: CodeType) -> dict[tuple[str, int], CodeType]:
    counts: Counter[str] = Counter()
    found = {}
    for code in _codes(module):
        counts[code.co_qualname] += 1
        found[code.co_qualname, counts[code.co_qualname]] = code
    return found


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)
