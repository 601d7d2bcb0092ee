"""Which predictions the scores that a function reports come from."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

import numpy as np

from autograder.leaks.exercise import Call, FunctionRuns, given_rows, is_ours
from autograder.leaks.metrics import Target
from autograder.tracing.records import Comparison, Floats, Ints

T = TypeVar("T")


def comparisons_on(call: Call, rows: Ints) -> Iterator[tuple[Comparison, Ints]]:
    """Those that were given these rows' labels, each with the order that sorts it like `rows`."""
    for comparison in call.trace.comparisons:
        theirs = given_rows(comparison.actual.rows)
        if theirs is not None and np.array_equal(np.sort(theirs), np.sort(rows)):
            yield comparison, np.argsort(theirs)[np.argsort(np.argsort(rows))]


def predictions_for(
    call: Call, target: Target, rows: Ints
) -> Iterator[tuple[Floats, Comparison | None]]:
    """What may be a model's predictions for these rows, with the comparison that was given them."""
    for comparison, order in comparisons_on(call, rows):
        truth, predicted = comparison.actual.sketch[order], comparison.predicted.sketch[order]
        if comparison.how == "metric":
            yield target.translate(predicted, truth, call.labels[rows]), comparison
        else:
            yield predicted, comparison
    for made in call.trace.predictions:
        output = made.output[rows] if len(made.output) == len(call.labels) else made.output
        if len(output) == len(rows):
            yield output, None


def behind_score(
    call: Call, target: Target, rows: Ints, position: int
) -> list[tuple[Floats, Comparison | None]]:
    """The predictions for these rows whose score is the one reported at this position."""
    found = predictions_for(call, target, rows)
    return matching(
        call.scores[position], ((each, target.score(call.labels[rows], each[0])) for each in found)
    )


def follows_our_folds(runs: FunctionRuns) -> bool:
    """Whether our folds were applied to our rows, in the order in which we gave them."""
    call, labels = runs.plain, runs.plain.labels
    if not runs.splitter:
        return bool(runs.folds)
    for split in (s for s in call.trace.splits if is_ours(s) and s.folds and s.size == len(labels)):
        rows = given_rows(split.rows)
        if split.labels is not None and not runs.target.are(split.labels, labels):
            continue
        if rows is None or (np.diff(rows) > 0).all():
            return True
    return False


def one_score_a_fold(runs: FunctionRuns) -> bool:
    return len(runs.plain.scores) == len(runs.folds) and follows_our_folds(runs)


def matching(
    reported: float, candidates: Iterable[tuple[T, float]], signed: bool = False
) -> list[T]:
    """Those whose value is the reported one or, failing that, rounds to it.

    Unless `signed`, a loss may be reported with a minus sign, as scikit-learn's scorers do.
    """
    pairs = [(item, value if signed else abs(value)) for item, value in candidates]
    reported = reported if signed else abs(reported)
    exact = [item for item, value in pairs if abs(value - reported) <= 1e-6 * max(1, abs(value))]
    digits = next((n for n in range(2, 7) if round(reported, n) == reported), None)
    if exact or digits is None:
        return exact
    return [item for item, value in pairs if abs(value - reported) <= 0.5001 * 10.0**-digits]
