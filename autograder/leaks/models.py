"""The shape of function that returns a model."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from msgspec import structs

from autograder.checks import Draw, Function, Untested, Wrong
from autograder.leaks import layout, wording
from autograder.leaks.batches import lot
from autograder.leaks.exercise import one_result_each, unpacked
from autograder.leaks.metrics import Target
from autograder.leaks.origin import Origins
from autograder.model import Finding
from autograder.tracing import calls
from autograder.tracing.calls import Request
from autograder.tracing.distortion import PUSHES, changed_table
from autograder.tracing.lineage import ids_of
from autograder.tracing.records import GIVEN, Change, Floats, Intervention, Strength, Trace
from autograder.tracing.sketch import column_of, differs

Build = Callable[[Any, Any, Any], Any]  # of the student's function, X and y: a fitted model

_TRAINING_ROWS, _NEW_ROWS = 1000, 200
_ROUNDING = 1e-5  # in single precision, a prediction depends on how many rows are asked for
_CUTS = 8
_STRENGTHS = Strength.NO_NEW_CATEGORIES, Strength.WITHIN_RANGE


@dataclass(frozen=True, eq=False)
class ReturnedModel:
    student: Function
    X: pd.DataFrame
    y: pd.Series
    new: pd.DataFrame
    after_outcome: tuple[Hashable, ...]
    build: Build
    ordered: bool = False  # the new rows are in time order, and each may use those before it

    def assert_no_leak(self) -> None:
        """Fail with a leak if a prediction uses other new rows, or what follows the outcome."""
        changes, tables = zip(*self._changed_tables(), strict=True)
        plain, *outputs, control = self._predict([self.new, *tables, self.new])
        if plain is None:
            raise Wrong(
                "The result is not a model that gives one prediction for each row.",
                advice="Return the model itself, not its predictions or its score.",
            )
        if control is None or differs(plain, control, _ROUNDING).any():
            raise Untested("The model predicts differently each time that it is asked.")
        for change, table, output in zip(changes, tables, outputs, strict=True):
            # No row may follow an after-outcome column, and only a changed one may follow the rest.
            held = ~np.isin(ids_of(GIVEN, len(table)), change.features) | bool(change.only)
            if output is not None and differs(plain[: len(table)], output, _ROUNDING)[held].any():
                raise Wrong.of(self._finding(change, table), self.student.cell)
        if all(output is None for output in outputs):
            raise Untested("The model fails on every changed table that it is asked about.")

    def _changed_tables(self) -> Iterator[tuple[Change, pd.DataFrame]]:
        ids, changes = ids_of(GIVEN, len(self.new)), []
        if self.after_outcome:
            changes.append(Change(features=ids, only=tuple(map(str, self.after_outcome))))
        if not self.ordered:
            # Only a row that we leave alone shows how its gaps are filled.
            gaps = self.new.isna().to_numpy()
            first_gaps = (gaps & (gaps.cumsum(axis=0) <= 3)).any(axis=1)
            changes.append(Change(features=ids[(lot(ids) < 0.75) & ~first_gaps]))
        for change, push, strength in product(changes, PUSHES, _STRENGTHS):
            change = structs.replace(change, push=push, strength=strength)
            yield change, changed_table(self.new, GIVEN, change)
        if self.ordered:  # dates are never distorted, so later rows are left out instead
            for cut in (len(ids) * n // _CUTS for n in range(1, _CUTS)):
                yield Change(features=ids[cut:]), self.new.iloc[:cut].copy()

    def _predict(self, tables: list[pd.DataFrame]) -> list[Floats | None]:
        outputs = self.student.through(
            calls.fit_and_predict, self.build, self.X, self.y, calls.SOFT_FIRST, tables
        )
        return list(map(_one_a_row, one_result_each(outputs, tables), tables))

    def _finding(self, change: Change, table: pd.DataFrame) -> Finding:
        if self.ordered and not change.only:
            told = "We left out the later rows.", "The predictions for the earlier ones changed."
            return wording.leak(wording.LATER_NEW_ROWS, None, *told, wording.IN_TIME)
        before = self._watch(self.new)
        if change.only:
            names = wording.listed(change.only)
            site = before.fits[-1].site if before and before.fits else None
            sketch = wording.picture("The outcome is used as a feature", held_out="XXXX")
            told = f"We changed {names} in new rows.", "Their predictions changed."
            return wording.leak(wording.OUTCOME_AS_FEATURE, site, *told, sketch, target=names)
        site = None
        if before and (after := self._watch(table)):
            steps = Origins(before, after, change.features).spreading(-1, len(before.steps))
            site = steps[0].site if steps else None
        sketch = wording.picture("The changed rows reach other new rows", held_out="XXX!")
        told = "We changed some of the new rows.", "The predictions for the others changed."
        return wording.leak(wording.ACROSS_NEW_ROWS, site, *told, sketch)

    def _watch(self, table: pd.DataFrame) -> Trace | None:
        request = Request((table,), (ids_of(GIVEN, len(table)),), Intervention(watch=True))
        with suppress(Wrong, Untested):
            return unpacked(
                self.student.through(calls.watch_model, self.build, self.X, self.y, request)
            )[1]
        return None


def _one_a_row(output: Any, table: pd.DataFrame) -> Floats | None:
    with suppress(TypeError, ValueError):
        values = column_of(output)
        return values if len(values) == len(table) else None
    return None


def returned_model(
    student: Function,
    draw: Draw,
    X: pd.DataFrame,
    y: pd.Series,
    *,
    after_outcome: Sequence[Hashable] = (),
    later: pd.DataFrame | None = None,
    build: Build = calls.build_model,
) -> ReturnedModel:
    """For `f()`, which returns an unfitted model, or `f(X, y)`, which returns a fitted one.

    With `later`, the rows that follow `X` in time, it learns from all of `X` and is asked of those.
    """
    X, y = layout.checked(X, y, after_outcome)
    if later is not None:
        return ReturnedModel(student, X, y, later, tuple(after_outcome), build, ordered=True)
    target = Target(y)
    classes = target.encode(y) if target.discrete else None
    used = layout.sample(_TRAINING_ROWS + _NEW_ROWS, len(y), classes, None, draw.rng("leaks"))
    new, train = np.split(used, [min(_NEW_ROWS, len(used) // 4)])
    parts = (part.reset_index(drop=True) for part in (X.iloc[train], y.iloc[train], X.iloc[new]))
    X_train, y_train, X_new = parts
    return ReturnedModel(student, X_train, y_train, X_new, tuple(after_outcome), build)
