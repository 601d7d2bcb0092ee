"""Which predictions the scores that a function reports come from."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from statistics import fmean
from typing import TypeVar

import numpy as np
from msgspec import structs

from autograder.checks import Untested
from autograder.leaks.evaluations import ScoredRows
from autograder.leaks.exercise import Call, FunctionRuns, given_rows, is_ours
from autograder.leaks.metrics import Target
from autograder.tracing.records import Comparison, Floats, Ints, Mask, Site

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


def without_training_rows(runs: FunctionRuns, everything: list[ScoredRows]) -> list[ScoredRows]:
    """The evaluations, less any training rows that were compared but take no part in the score.

    `hits = model.predict(X) == y` is honest if `hits[test].mean()` is reported, and a leak if
    `hits.mean()` is. Only the reported numbers tell the two apart.
    """
    mixed: dict[Site | None, list[ScoredRows]] = defaultdict(list)
    for each in everything:
        if each.first.how != "metric" and each.is_training_set and not each.seen.all():
            mixed[each.site].append(each)
    narrowed: dict[ScoredRows, ScoredRows] = {}
    for folds in mixed.values():
        held_out = [_part(each, ~each.seen) for each in folds]
        training = [_part(each, each.seen) for each in folds]
        if _is_reported(runs, held_out):
            narrowed.update(zip(folds, held_out, strict=True))
        elif runs.reports(folds) and not any(_is_reported(runs, f) for f in (folds, training)):
            raise Untested(
                "The answer compares predictions with the labels of training and held-out rows "
                "together, and we cannot tell which of them its score is taken from."
            )
    return [narrowed.get(each, each) for each in everything]


def _part(each: ScoredRows, kept: Mask) -> ScoredRows:
    rows = structs.replace(each.rows, layers=tuple(layer[kept] for layer in each.rows.layers))
    comparisons = [(comparison, given[kept]) for comparison, given in each.comparisons]
    return ScoredRows(each.trace, each.prediction, each.at[kept], rows, comparisons)


def _is_reported(runs: FunctionRuns, folds: list[ScoredRows]) -> bool:
    """Whether the result holds the score of each of these, or their mean, by some metric."""
    pairs = []
    for each in folds:
        if (rows := given_rows(each.rows)) is None:
            return False
        comparison, given = each.comparisons[0]
        pairs.append((runs.plain.labels[rows], comparison.predicted.sketch[given]))

    def is_in_result(score: float) -> bool:
        return any(matching(reported, [(None, score)]) for reported in runs.plain.scores)

    by_metric = ([runs.target.score(*pair, m) for pair in pairs] for m in runs.target.family)
    return any(all(map(is_in_result, s)) or is_in_result(fmean(s)) for s in by_metric)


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
