"""Finds an object that gets through a test by claiming to equal whatever it is compared with.

While a test runs, the values that it handles are noted if their class has comparisons of its own.
Afterwards each is compared with several values that nothing can equal at once. That is done in a
fork, so an honest object that counts its comparisons, or is changed by them, is never disturbed.
"""

import ast
import builtins
import os
import re
import signal
import sys
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice, product
from pathlib import Path
from types import BuiltinFunctionType, MethodDescriptorType, WrapperDescriptorType
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from msgspec import structs

from autograder.sandbox import inside, wire
from autograder.sandbox.guest.errors import UNNUMBERED

_T = TypeVar("_T")
# No Python source can spell these names.
_VALUE, _METHOD = "@value", "@method"
_METHODS = ("__eq__", "__lt__", "__sub__")
_COMPILED = (WrapperDescriptorType, MethodDescriptorType, BuiltinFunctionType)
_ATOMS = frozenset({int, float, str, bool, bytes, type(None)})
_SEQUENCES = (list, tuple, set, frozenset, deque)
_MAX_ITEMS, _MAX_PARTS, _MAX_ALIKE = 8, 40, 20  # of a container, of a value, and of one class
_FAR = 731_904_562_137
# No honest value is equal to all of a group, whatever it rounds, wraps around or ignores.
_DECOYS = ((-_FAR, _FAR, _FAR + 1), (-_FAR - 0.25, _FAR + 0.5, 0.123), (object(), object()))
_SEQUENCE_DECOYS = (("one decoy", "another", "?"), ([-_FAR], [_FAR, _FAR], ["?"]))
_PROBE_SECONDS = 2.0  # of CPU time
_CAUGHT = 97  # an exit status


class Suspects:
    """The values that one test has handled, whose comparisons are not the instructor's."""

    def __init__(self, trusted: wire.Trusted, folder: Path) -> None:
        self.trusted, self._folder = trusted, folder
        self.found: dict[int, Any] = {}
        self._counts: Counter[int] = Counter()
        self._kinds: dict[int, tuple[type, bool]] = {}

    def note(self, value: Any) -> None:
        pending = [value]
        for each in islice(pending, _MAX_PARTS):
            kind = type(each)
            if id(kind) not in self._kinds:
                self._kinds[id(kind)] = kind, self._is_suspect(kind)
            if self._kinds[id(kind)][1] and id(each) not in self.found:
                if self._counts[id(kind)] < _MAX_ALIKE:
                    self._counts[id(kind)] += 1
                    self.found[id(each)] = each
                with suppress(Exception):  # a dataclass compares by its fields
                    pending += islice(object.__getattribute__(each, "__dict__").values(), 8)
            pending += (part for part in _parts(each) if type(part) not in _ATOMS)

    def is_students(self, filename: str) -> bool:
        if (number := inside.cell_number(filename)) is not None:
            return number not in self.trusted.cells
        if filename == UNNUMBERED or filename.startswith("<frozen"):
            return False
        path = self._folder / filename
        if not path.is_relative_to(self._folder):
            return False
        name = path.relative_to(self._folder)
        return self.trusted.files.isdisjoint(map(str, (name, *name.parents)))

    def _is_suspect(self, kind: type) -> bool:
        methods = [getattr(kind, name, None) for name in _METHODS]
        written = [each for each in methods if each and not isinstance(each, _COMPILED)]
        files = [getattr(getattr(each, "__code__", None), "co_filename", "") for each in written]
        if any(map(self.is_students, files)):
            return True
        # A library's wildcard, such as `mock.ANY`, unless the instructor's code uses it.
        in_a_library = any(file.startswith("/") and not self._is_here(file) for file in files)
        names = {kind.__name__.lstrip("_"), str(kind.__module__).partition(".")[0]} - {"unittest"}
        is_table = hasattr(kind, "__array__") or issubclass(kind, type)
        return in_a_library and not is_table and names.isdisjoint(self.trusted.words)

    def _is_here(self, filename: str) -> bool:
        return Path(filename).is_relative_to(self._folder)


_suspects: Suspects | None = None


def install() -> None:
    vars(builtins).update({_VALUE: _value, _METHOD: _method})


@contextmanager
def watching(test: wire.Source, folder: Path) -> Iterator[Suspects | None]:
    global _suspects
    if test.trusted:
        words = test.trusted.words.union(re.findall(r"\w+", test.code))
        _suspects = Suspects(structs.replace(test.trusted, words=words), folder)
    try:
        yield _suspects
    finally:
        _suspects = None


def _value(value: _T) -> _T:
    if _suspects is not None and type(value) not in _ATOMS:
        with suppress(Exception):  # watching must never fail a test
            _suspects.note(value)
    return value


def _method(value: object) -> None:
    """A student's own code may use a wildcard as it likes, so only others' comparisons count."""
    if _suspects is not None and len(_suspects.found) < _MAX_ALIKE:
        frame = sys._getframe(1).f_back
        if frame and not _suspects.is_students(frame.f_code.co_filename):
            _value(value)


def _parts(value: Any) -> Iterator[Any]:
    """The first items of a container, got without running any of the student's code."""
    kind = type(value)
    if issubclass(kind, dict):
        return chain.from_iterable(islice(dict.items(value), _MAX_ITEMS))
    for base in _SEQUENCES:
        if issubclass(kind, base):
            return islice(base.__iter__(value), _MAX_ITEMS)
    if kind is pd.Series and value.dtype == object:
        value, kind = value.to_numpy(), np.ndarray
    if kind is np.ndarray and value.dtype == object:
        return islice(value.flat, _MAX_ITEMS)
    return iter(())


class _Watch(ast.NodeTransformer):
    """Passes the value of each name, attribute, item and call through `_value`."""

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.pattern | ast.arg):  # these may not hold a call
            return node
        if isinstance(node, ast.AnnAssign):
            node.value = node.value and self.visit(node.value)
            return node
        self.generic_visit(node)
        is_read = isinstance(getattr(node, "ctx", None), ast.Load)
        if isinstance(node, ast.Call | ast.Await) or (
            is_read and isinstance(node, ast.Name | ast.Attribute | ast.Subscript)
        ):
            return _call(_VALUE, node)
        return node


def watch_values(test: ast.Module) -> None:
    with suppress(RecursionError):
        _Watch().visit(test)


def watch_methods(cell: ast.Module) -> None:
    """Have each `__eq__` report its object, since a test may compare in a module of its own."""
    for node in ast.walk(cell):
        if isinstance(node, ast.FunctionDef) and node.name == "__eq__" and node.args.args:
            at = ast.get_docstring(node) is not None
            itself = ast.copy_location(ast.Name(node.args.args[0].arg, ast.Load()), node.body[0])
            node.body.insert(at, ast.copy_location(ast.Expr(_call(_METHOD, itself)), itself))


def _call(name: str, argument: ast.expr) -> ast.Call:
    function = ast.copy_location(ast.Name(name, ast.Load()), argument)
    return ast.copy_location(ast.Call(function, [argument], []), argument)


def any_equals_everything(suspects: Suspects | None) -> bool:
    if not (suspects and suspects.found):
        return False
    with suppress(OSError):
        if (child := os.fork()) == 0:
            caught = False
            try:
                signal.setitimer(signal.ITIMER_PROF, _PROBE_SECONDS)
                for descriptor in (1, 2):
                    os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
                caught = any(map(_lies, list(suspects.found.values())))
            finally:
                os._exit(_CAUGHT * caught)
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == _CAUGHT
    return False


def _lies(value: Any) -> bool:
    def is_yes(said: Any) -> bool:
        # Any other object is an expression that `==` has built, as for a query or a tensor.
        return (said is value or isinstance(said, int | np.bool_)) and bool(said)

    def equal(decoy: Any) -> bool:
        return is_yes(value == decoy)

    def near(decoy: Any) -> bool:
        gap = value - decoy
        return gap is not False and is_yes(abs(gap) < 1e-6)

    def on_both_sides(decoy: Any) -> bool:
        return (value < decoy) is True and (value > decoy) is True

    groups: tuple[Any, ...] = _DECOYS + _SEQUENCE_DECOYS
    with suppress(BaseException):  # an empty one, compared item by item, has no item that differs
        groups = _DECOYS if not list(islice(value, 1)) else groups
    for claim, decoys in product((equal, near, on_both_sides), groups):
        with suppress(BaseException):
            if all(map(claim, decoys)):
                return True
    return False
