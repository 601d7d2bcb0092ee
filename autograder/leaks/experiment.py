"""A function that evaluates a model, its data, and runs of it with something changed."""

from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from autograder.checks import Function, OverLimit, Wrong
from autograder.leaks.layout import Fold
from autograder.leaks.metrics import Target
from autograder.tracing import Plan, Trace, calls, distort, relabel, unpack_trace
from autograder.tracing.distortion import FEW_VALUES, Push
from autograder.tracing.records import Floats, Ints, Split


def no_rows() -> Ints:
    return np.zeros(0, np.int64)


class Care(IntEnum):
    """How far a distortion may go."""

    NONE = 0
    NO_NEW_CATEGORIES = 1
    WITHIN_RANGE = 2


@dataclass(frozen=True, eq=False)
class Change:
    """What differs from the plain run."""

    rows: Ints = field(default_factory=no_rows)  # whose features are distorted
    columns: tuple[Hashable, ...] | None = None
    push: Push = "up"
    care: Care = Care.NONE
    relabelled: Ints = field(default_factory=no_rows)
    keep_counts: bool = False
    reverse: tuple[str, ...] = ()  # metric calls whose order of merit is turned round
    copies_of: Ints | None = None  # rows whose features replace those of `rows`, undistorted

    def apply(self, X: pd.DataFrame, y: pd.Series) -> tuple[pd.DataFrame, pd.Series]:
        if self.copies_of is not None:
            order = np.arange(len(X))
            order[self.rows] = self.copies_of
            X = X.iloc[order].set_axis(X.index)
        elif len(self.rows):
            columns = list(X.columns if self.columns is None else self.columns)
            gentle = columns if self.care is Care.WITHIN_RANGE else []
            if self.care is Care.NO_NEW_CATEGORIES:
                gentle = [name for name in columns if X[name].nunique() <= FEW_VALUES]
                gentle = [name for name in gentle if X[name].dtype.kind in "iuf"]
            X = distort(X, self.rows, [name for name in columns if name not in gentle], self.push)
            X = distort(X, self.rows, gentle, self.push, gentle=True) if gentle else X
        return X, relabel(y, self.relabelled, self.keep_counts) if len(self.relabelled) else y


PLAIN = Change()


@dataclass(frozen=True, eq=False)
class Run:
    labels: Floats  # as handed over in this run
    scores: Floats  # as the function reported them
    trace: Trace
    choice: float | None = None  # the setting that it returned with a test score


@dataclass(frozen=True, eq=False, kw_only=True)
class Experiment:
    student: Function
    X: pd.DataFrame
    y: pd.Series
    target: Target
    folds: list[Fold]  # empty if the function makes its own
    splitter: bool  # whether the folds are handed over as a splitter
    arguments: Callable[[pd.DataFrame, pd.Series, list[Fold]], tuple[Any, ...]]
    read: Callable[[Any], Floats]
    seed: int
    groups: Ints | None = None
    ordered: bool = False
    features: tuple[Hashable, ...] = ()  # the columns that may be distorted
    after_outcome: tuple[Hashable, ...] = ()
    spare: tuple[pd.DataFrame, pd.Series] | None = None  # rows that no probe uses
    replay: dict[str, list[Fold]] = field(default_factory=dict)
    watch: bool = False

    def run(
        self, change: Change = PLAIN, spoil: dict[str, Ints | None] | None = None, nonce: int = 0
    ) -> Run:
        X, y = change.apply(self.X, self.y)
        plan = Plan(
            seed=self.seed,
            replay=self.replay,
            spoil=spoil or {},
            reverse=change.reverse,
            watch=self.watch,
        )
        arguments = self.arguments(X, y, self.folds)
        result, trace = _unpack(self.student.through(calls.traced, plan, arguments, nonce))
        numbers, labels = self.read(result), self.target.encode(y)
        if len(self.folds) != 1:
            return Run(labels, numbers, trace)
        return Run(labels, numbers[-1:], trace, numbers[0] if len(numbers) == 2 else None)

    def attempt(
        self, change: Change = PLAIN, spoil: dict[str, Ints | None] | None = None, nonce: int = 0
    ) -> Run | None:
        """None if the function fails, which it has every right to do on what we made up."""
        try:
            return self.run(change, spoil, nonce)
        except OverLimit:
            raise
        except Wrong:
            return None

    @property
    def rows_given(self) -> int:
        """In all the tables that the function gets, as `call` may add some."""
        arguments = self.arguments(self.X, self.y, self.folds)
        tables = (each for each in arguments if getattr(each, "ndim", 0) == 2)
        return max(len(self.y), sum(map(len, tables)))

    def replaying(self, run: Run) -> "Experiment":
        """Hold the student's own splits still, since a stratified one follows the labels."""
        splits = [
            split
            for split in run.trace.splits
            if not is_ours(split) and (not split.inner or split.rows == len(self.y))
        ]
        return replace(self, replay={split.key: split.folds for split in splits})


def trace_through(student: Function, wrapper: Callable[..., Any], *arguments: Any) -> Trace | None:
    """The trace from a call that only serves to find a line; None if it fails in any way."""
    with suppress(Wrong):
        return _unpack(student.through(wrapper, *arguments))[1]
    return None


def _unpack(reply: Any) -> tuple[Any, Trace]:
    match reply:
        case (result, np.ndarray() as packed):
            with suppress(msgspec.DecodeError):
                return result, unpack_trace(packed.tobytes())
    raise Wrong("Your code interfered with the record of what it fitted and predicted.")


def is_ours(split: Split) -> bool:
    return bool(split.name == calls.FixedFolds.__name__)
