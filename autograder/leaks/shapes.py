"""The shapes of function that train a model and report its score."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypedDict, Unpack

import numpy as np
import pandas as pd

from autograder.checks import Draw, Function, OverLimit, Untested, Wrong, expect
from autograder.leaks import function_leaks, layout, true_scores
from autograder.leaks.exercise import FunctionRuns
from autograder.leaks.layout import Fold
from autograder.leaks.metrics import Metric, Target
from autograder.tracing.calls import FixedFolds
from autograder.tracing.records import Floats, Ints

ROWS = 240
MAX_SCORES = 500


class Options(TypedDict, total=False):
    """See docs/leaks.md."""

    metric: str | Metric
    groups: Any
    ordered: bool
    after_outcome: Sequence[Hashable]
    call: Callable[..., tuple[Any, ...]]
    scores: Callable[[Any], Any]
    rows: int
    examples: int


@dataclass(frozen=True, eq=False)
class Evaluation:
    """A function that reports held-out scores, with the data to try it on."""

    shape: Literal["cross_validation", "own_folds", "tune_then_test"]
    student: Function
    draw: Draw
    X: pd.DataFrame
    y: pd.Series
    options: Options

    def assert_no_leak(self, *, validation: bool = False) -> None:
        """Fail with a leak if held-out rows influence the model that is scored on them.

        With `validation`, that holds for the folds on which it makes a choice too.
        """
        try:
            function_leaks.assert_no_leak(self._runs, self.options.get("examples", 1), validation)
        except (Wrong, Untested) as failure:
            if isinstance(failure, OverLimit) or (
                isinstance(failure, Wrong) and failure.finding.is_leak
            ):
                raise
            # It may have failed because it takes a table from the notebook, and not from us.
            if finding := function_leaks.leak_in_notebook(self._on_few_rows(), validation):
                raise Wrong.of(finding, self.student.cell) from None
            raise

    def assert_honest(self) -> None:
        """Fail, but not with a leak, unless the scores are a model's true held-out scores."""
        if self.shape == "own_folds":
            raise TypeError("assert_honest needs to know the folds: compare with the reference")
        true_scores.assert_honest(self._runs)

    @cached_property
    def _runs(self) -> FunctionRuns:
        """The plain run: on a few rows or, if the function needs them, on all in five folds."""
        runs = self._on_few_rows()
        try:
            if np.isfinite(runs.start().scores).all():
                return runs
        except OverLimit:
            raise
        except Wrong:
            pass
        runs = self._on(len(self.y), layout.FIVE_FOLDS)
        runs.start()
        return runs

    def _on_few_rows(self) -> FunctionRuns:
        return self._on(self.options.get("rows", ROWS), layout.FEW_FOLDS)

    def _on(self, rows: int, shares: Sequence[float]) -> FunctionRuns:
        """The function on about this many rows, in folds that hold out these shares of them."""
        options = self.options
        if unknown := options.keys() - Options.__annotations__.keys():
            raise TypeError(f"unknown options: {', '.join(sorted(unknown))}")
        X, y = layout.checked(self.X, self.y, options.get("after_outcome", ()))
        target = Target(y, options.get("metric"))
        names = options.get("groups")
        column = names if isinstance(names, str) else None
        names = None if names is None else np.asarray(X[column] if column else names)
        groups = None if names is None else pd.factorize(names)[0]
        used, folds = self._lay_out(max(rows, layout.MIN_ROWS), shares, target, groups)
        spare = np.setdiff1d(np.arange(len(y)), used)
        extra = () if names is None or column else (pd.Series(names[used]),)
        # What a leak cost on hidden data is never shown.
        measured = not (options.get("ordered") or self.draw.hidden)
        return FunctionRuns(
            student=self.student,
            X=X.iloc[used].reset_index(drop=True),
            y=y.iloc[used].reset_index(drop=True),
            target=target,
            folds=folds,
            splitter=self.shape == "cross_validation",
            arguments=lambda X, y, folds: self._arguments(X, y, folds, extra),
            read=self._read,
            seed=self.draw.seed("leaks"),
            groups=None if groups is None else groups[used],
            ordered=options.get("ordered", False),
            group_column=column,
            after_outcome=tuple(map(str, options.get("after_outcome", ()))),
            spare=(X.iloc[spare], y.iloc[spare]) if measured else None,
        )

    def _lay_out(
        self, rows: int, shares: Sequence[float], target: Target, groups: Ints | None
    ) -> tuple[Ints, list[Fold]]:
        total = len(self.y)
        if self.options.get("ordered"):
            used = np.arange(total)[-rows:]
            folds = layout.forward(shares, len(used))
        else:
            classes = target.encode(self.y) if target.discrete else None
            used = layout.sample(rows, total, classes, groups, self.draw.rng("leaks"))
            strata = None if classes is None else classes[used]
            members = None if groups is None else groups[used]
            folds = layout.partition(shares, len(used), strata, members)
        if self.shape == "tune_then_test":
            train, test = folds[-1]
            sides = np.split(np.arange(len(train) + len(test)), [len(train)])
            return used[np.r_[train, test]], [(sides[0], sides[1])]
        return used, folds if self.shape == "cross_validation" else []

    def _arguments(
        self, X: pd.DataFrame, y: pd.Series, folds: list[Fold], groups: tuple[pd.Series, ...]
    ) -> tuple[Any, ...]:
        arguments: tuple[Any, ...] = (X, y, *groups)
        if self.shape == "cross_validation":
            arguments = X, y, FixedFolds(folds, len(y), self.options.get("ordered", False))
        elif self.shape == "tune_then_test":
            sides = (part.iloc[side] for side in folds[0] for part in (X, y))
            arguments = tuple(side.reset_index(drop=True) for side in sides)
        return self.options["call"](*arguments) if "call" in self.options else arguments

    def _read(self, result: Any) -> Floats:
        if "scores" in self.options:
            try:
                result = self.options["scores"](result)
            except (AttributeError, LookupError, TypeError, ValueError):
                raise Wrong("The result does not have the form that the task asks for.") from None
        scores = np.array(list(_numbers(result))[:MAX_SCORES], dtype=float)
        if not len(scores):
            expect(result, "the result").array()
            raise Wrong("The result holds no scores.")
        return scores


def _numbers(value: Any) -> Iterator[float]:
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, pd.DataFrame | pd.Series | np.ndarray):
        value = np.asarray(value).ravel()[:MAX_SCORES].tolist()
    if isinstance(value, list | tuple):
        for item in value:
            yield from _numbers(item)
    elif isinstance(value, int | float):
        yield value


def cross_validation(
    student: Function, draw: Draw, X: pd.DataFrame, y: pd.Series, **options: Unpack[Options]
) -> Evaluation:
    """For `f(X, y, cv)`, which returns a score for each fold."""
    return Evaluation("cross_validation", student, draw, X, y, options)


def own_folds(
    student: Function, draw: Draw, X: pd.DataFrame, y: pd.Series, **options: Unpack[Options]
) -> Evaluation:
    """For `f(X, y)`, which splits the rows itself and returns held-out scores or their means."""
    return Evaluation("own_folds", student, draw, X, y, options)


def tune_then_test(
    student: Function, draw: Draw, X: pd.DataFrame, y: pd.Series, **options: Unpack[Options]
) -> Evaluation:
    """For `f(X_train, y_train, X_test, y_test)`, whose last number is the test score."""
    return Evaluation("tune_then_test", student, draw, X, y, options)
