"""The shape of function that returns a model."""

from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from autograder.checks import Credit, Draw, Function, Wrong
from autograder.leaks import layout, wording
from autograder.leaks.experiment import Care, Change, trace_through
from autograder.leaks.metrics import Target
from autograder.leaks.movement import Mask
from autograder.leaks.origin import origin
from autograder.tracing import calls
from autograder.tracing.distortion import PUSHES
from autograder.tracing.records import Floats, Site
from autograder.tracing.sketch import column_of, same

Build = Callable[[Any, Any, Any], Any]  # of the student's function, X and y: a fitted model

_TRAINING_ROWS, _NEW_ROWS = 1000, 200


@dataclass(frozen=True, eq=False)
class ReturnedModel:
    student: Function
    X: pd.DataFrame
    y: pd.Series
    new: pd.DataFrame
    after_outcome: tuple[Hashable, ...]
    build: Build

    def assert_no_leak(self) -> Credit | None:
        """Fail with a leak if a prediction uses other new rows, or what follows the outcome."""
        everyone = np.arange(len(self.new))
        neighbours = layout.victims(self.new, everyone)
        changes = [
            Change(rows, columns, push, care)
            for rows, columns in ((everyone, self.after_outcome), (neighbours, None))
            for push in PUSHES
            for care in (Care.NO_NEW_CATEGORIES, Care.WITHIN_RANGE)
            if columns != ()
        ]
        tables = [change.apply(self.new, self.y)[0] for change in changes]
        plain, *others, control = self._predict([self.new, *tables, self.new])
        if plain is None:
            raise Wrong("The result is not a model that gives one prediction for each row.")
        if not same(plain, control):
            return wording.NOT_ALL_TESTED
        for change, table, output in zip(changes, tables, others, strict=True):
            kept = ~np.isin(everyone, change.rows) | bool(change.columns)
            if output is not None and not same(plain[kept], output[kept]):
                raise self._finding(change, table, kept)
        return wording.NOT_ALL_TESTED if all(output is None for output in others) else None

    def _predict(self, tables: list[pd.DataFrame]) -> list[Floats | None]:
        outputs = self.student.through(
            calls.fit_and_predict, self.build, self.X, self.y, calls.SOFT_FIRST, tables
        )
        found: list[Floats | None] = [None] * len(tables)
        for number, output in enumerate(outputs[: len(tables)] if type(outputs) is list else ()):
            with suppress(TypeError, ValueError):
                values = column_of(output)
                found[number] = values if len(values) == len(self.new) else None
        return found

    def _finding(self, change: Change, table: pd.DataFrame, kept: Mask) -> Wrong:
        cell = self.student.cell
        if change.columns:
            message = (
                f"We changed {wording.columns(change.columns)} in new rows, and their predictions "
                "changed. That is known only after the outcome."
            )
            picture = wording.folds_picture("The outcome is used as a feature", 1, 0, held_out="X")
            trace = trace_through(self.student, calls.watch_building, self.build, self.X, self.y)
            site = trace.fits[-1].site if trace and trace.fits else None
            return wording.leak(
                "target-leak", message, site, cell, [picture], wording.OUTCOME_ADVICE
            )
        message = (
            f"We changed {len(change.rows)} of the rows that your model was asked about, and its "
            "predictions for the others changed: it learns from the rows that it predicts."
        )
        picture = wording.folds_picture("The changed rows reach other new rows", 1, 0)
        return wording.leak("preprocessing-leak", message, self._site(table, kept), cell, [picture])

    def _site(self, table: pd.DataFrame, kept: Mask) -> Site | None:
        before, after = (
            trace_through(self.student, calls.watch_prediction, self.build, self.X, self.y, rows)
            for rows in (self.new, table)
        )
        return origin(before, after, -1, None, [kept]) if before and after else None


def returned_model(
    student: Function,
    draw: Draw,
    X: pd.DataFrame,
    y: pd.Series,
    *,
    after_outcome: Sequence[Hashable] = (),
    build: Build = calls.build_model,
) -> ReturnedModel:
    """For `f()`, which returns an unfitted model, or `f(X, y)`, which returns a fitted one."""
    X, y = layout.checked(X, y, after_outcome)
    target = Target(y)
    classes = target.encode(y) if target.discrete else None
    used = layout.sample(_TRAINING_ROWS + _NEW_ROWS, len(y), classes, None, draw.rng("leaks"))
    new, train = np.split(used, [min(_NEW_ROWS, len(used) // 4)])
    parts = (part.reset_index(drop=True) for part in (X.iloc[train], y.iloc[train], X.iloc[new]))
    X_train, y_train, X_new = parts
    return ReturnedModel(student, X_train, y_train, X_new, tuple(after_outcome), build)
