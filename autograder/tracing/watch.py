"""Follow the student's variables statement by statement, to find the line where a leak starts."""

import ast
import contextlib
import functools
import linecache
import sys
from collections import ChainMap, Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from types import FrameType, FunctionType
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator

from autograder.sandbox import inside
from autograder.tracing.pinning import is_students
from autograder.tracing.records import Floats, Site, Step
from autograder.tracing.sketch import numbers, rows_of, same

MAX_VISITS = 40  # recorded for one statement; a training loop adds nothing after that
_MAX_ITEMS = 400
_DEPTH = 4
_NUMBERS = (int, float, np.number, np.bool_, str)


@dataclass(frozen=True)
class _Statement:
    line: int
    reads: tuple[str, ...]
    names: tuple[str, ...]  # all that it mentions, as a method call may change any of them
    assigns: tuple[str, ...]


@dataclass
class _Frame:
    statement: _Statement | None = None
    site: Site | None = None
    values: dict[str, Floats] = field(default_factory=dict)


class Watcher:
    def __init__(
        self,
        steps: list[Step],
        order: Callable[[], int],
        sketch: Callable[[Any], Floats] | None = None,
    ) -> None:
        self._steps, self._order, self._sketch = steps, order, sketch or sketch_of
        self._visits: Counter[Site] = Counter()
        self._frames: dict[FrameType, _Frame] = {}

    def start(self) -> None:
        self._previous = sys.gettrace()
        sys.settrace(self._enter)

    def stop(self) -> None:
        sys.settrace(self._previous)

    def _enter(self, frame: FrameType, event: str, value: Any) -> Any:
        # This runs for every call that a library makes, so the quickest test comes first.
        if frame.f_code.co_filename[:1] != "<" or not is_students(frame):
            return None
        name = frame.f_code.co_name
        if name == "<lambda>" and (site := inside.where(frame)):
            self._record(_Frame(), site, (), {f"<{n}>": v for n, v in frame.f_locals.items()}, ())
        # Lambdas and comprehensions belong to the statement that holds them.
        if name.startswith("<") and name != "<module>":
            return None
        self._frames[frame] = state = _Frame()
        caller = self._frames.get(frame.f_back) if frame.f_back else None
        if caller and caller.statement and caller.site and name != "<module>":
            self._record(state, caller.site, caller.statement.reads, dict(frame.f_locals), ())
        return self._step

    def _step(self, frame: FrameType, event: str, value: Any) -> Any:
        state = self._frames[frame]
        following = _statements(frame.f_code.co_filename).get(frame.f_lineno)
        if event == "return" or (event == "line" and following is not state.statement):
            if state.statement and state.site and self._visits[state.site] < MAX_VISITS:
                scope, done = ChainMap(frame.f_locals, frame.f_globals), state.statement
                values = {name: scope[name] for name in done.names if name in scope}
                if event == "return":
                    values[frame.f_code.co_name] = value
                self._record(state, state.site, done.reads, values, done.assigns)
            site = inside.where(frame)
            state.statement = following
            state.site = (site[0], following.line) if site and following else None
        if event == "return":
            del self._frames[frame]
        return self._step

    def _record(
        self,
        state: _Frame,
        site: Site,
        reads: tuple[str, ...],
        values: dict[str, Any],
        assigns: tuple[str, ...],
    ) -> None:
        if self._visits[site] >= MAX_VISITS:
            return
        writes = {}
        for name, value in values.items():
            sketch = np.zeros(0)
            with contextlib.suppress(Exception), np.errstate(all="ignore"):
                sketch = self._sketch(value)
            if name in assigns or not same(state.values.get(name), sketch):
                writes[name] = state.values[name] = sketch
        self._visits[site] += 1
        key = f"{site} {self._visits[site]}"
        self._steps.append(Step(key, self._order(), site, reads, writes))


def sketch_of(value: Any, depth: int = _DEPTH) -> Floats:
    """Numbers that change when the value does; one a row for a table, and a column as it is."""
    if isinstance(value, pd.DataFrame | pd.Series | pd.Index | np.ndarray) or sparse.issparse(
        value
    ):
        return rows_of(value).sketch if value.ndim > 1 else numbers(value).ravel()
    if isinstance(value, _NUMBERS):
        return numbers([value])
    if isinstance(value, BaseEstimator) or type(value).__module__ == "__main__":
        value = vars(value)
    elif isinstance(value, FunctionType) and value.__module__ == "__main__" and depth < _DEPTH:
        # A function that a transformer holds carries what it has closed over into the model.
        value = [cell.cell_contents for cell in value.__closure__ or ()]
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple) and depth:
        if all(isinstance(item, _NUMBERS) for item in value):
            return numbers(value)
        return np.concatenate([sketch_of(item, depth - 1) for item in value[:_MAX_ITEMS]])
    return np.zeros(0)


@functools.cache
def _statements(filename: str) -> dict[int, _Statement]:
    """The statement on each line of a cell; of a loop or the like, only its header."""
    try:
        tree = ast.parse("".join(linecache.getlines(filename)))
    except (SyntaxError, ValueError):
        return {}
    found: dict[int, _Statement] = {}
    for node in ast.walk(tree):  # outer statements come first, so inner ones overwrite them
        if not isinstance(node, ast.stmt):
            continue
        header = [part for part in ast.iter_child_nodes(node) if not isinstance(part, ast.stmt)]
        names = [n for part in header for n in ast.walk(part) if isinstance(n, ast.Name)]
        stored = [n.id for n in names if isinstance(n.ctx, ast.Store)]
        reads = [n.id for n in names if isinstance(n.ctx, ast.Load)]
        if isinstance(node, ast.AugAssign):
            reads += stored
        statement = _Statement(node.lineno, tuple(reads), (*reads, *stored), tuple(stored))
        found |= dict.fromkeys(range(node.lineno, (node.end_lineno or node.lineno) + 1), statement)
    return found
