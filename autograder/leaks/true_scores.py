"""Whether the reported scores are a model's true held-out scores. A failure here is no leak."""

import numpy as np

from autograder.checks import Untested, Wrong
from autograder.leaks.exercise import FunctionRuns, is_ours
from autograder.leaks.metrics import Formula, Metric, is_binary
from autograder.leaks.reported_scores import (
    comparisons_on,
    follows_our_folds,
    matching,
    predictions_for,
)
from autograder.leaks.subject import OutOfBudget
from autograder.leaks.wording import count
from autograder.tracing.records import Floats
from autograder.tracing.sketch import same


def assert_honest(runs: FunctionRuns) -> None:
    scores, metric = runs.plain.scores, runs.target.metric
    if not follows_our_folds(runs):
        raise _other_folds(runs)
    if len(scores) != len(runs.folds):
        raise Wrong(
            f"There should be one score for each fold, and we gave you "
            f"{count(len(runs.folds), 'fold')}.",
            advice="Return every fold's score, in order, however many folds `cv` has.",
        )
    if not np.isfinite(scores).all():
        raise Wrong(
            "Some of your scores are missing (NaN).",
            advice='A fit or a prediction failed: pass `error_score="raise"` to see why.',
        )
    if _predicted_on_other_folds(runs):
        raise _ignored()
    try:
        used = _metric_used(runs)
    except OutOfBudget:
        raise Untested("The answer ran out of time or memory on changed labels.") from None
    if used is metric:
        return
    if used is not None:
        raise Wrong(
            f"Your scores are the {used.name}, not the {metric.name}.",
            kind="wrong-metric",
            advice=f"Ask for the {metric.name} by name: the default score is another one.",
        )
    raise Wrong(
        f"Your scores are not the {metric.name} of a model's predictions for the held-out rows.",
        kind="untrue-scores",
        advice=f"Report each {metric.name} as it comes out, with no adjustment or change of sign.",
    )


def _metric_used(runs: FunctionRuns) -> Metric | None:
    for metric in runs.target.family:
        if _matches_seen_predictions(runs, metric):
            return metric
    assert_scores_respond(runs)
    return next((m for m in runs.target.family if _matches_some_predictions(runs, m)), None)


def _other_folds(runs: FunctionRuns) -> Wrong:
    if any(is_ours(split) and split.folds and not split.inner for split in runs.trace.splits):
        return Wrong(
            "The folds of `cv` were not applied to the rows as they were given.",
            kind="ignored-splitter",
            advice="Keep every row, in its order, and score the folds of `cv.split(X, y)`.",
        )
    return _ignored()


def _ignored() -> Wrong:
    return Wrong(
        "Your scores do not come from the splitter that was passed in.",
        kind="ignored-splitter",
        advice="Pass `cv=cv` on, or loop over `cv.split(X, y)`.",
    )


def _predicted_on_other_folds(runs: FunctionRuns) -> bool:
    """Whether our folds only regroup what was predicted on the student's own."""
    trace, rows = runs.trace, runs.folds[0][1]
    if not any(not (is_ours(s) or s.inner) and s.size == len(runs.y) for s in trace.splits):
        return False
    makers = [
        [trace.predictions[n] for n in c.predictions] for c, _ in comparisons_on(runs.plain, rows)
    ]
    sizes = {len(rows), len(runs.y), 1}
    return bool(makers) and all(
        made and not sizes & {len(p.output) for p in made} for made in makers
    )


def assert_scores_respond(runs: FunctionRuns) -> None:
    """Numbers that no labels can change are not scores, even if they are free of leaks."""
    # A count or a cost can come out the same by chance, but not under four changes.
    for step in (2, 3, 5, 1):
        call = runs.relabelled(np.arange(0, len(runs.y), step))
        if call is None or not same(call.scores, runs.plain.scores):
            return
    raise Wrong(
        "Your scores stay the same when the labels change, so they do not score a model.",
        kind="untrue-scores",
        advice="Fit a model on the rows that your function is given, predict the held-out ones "
        "and compare with their labels.",
    )


def _matches_seen_predictions(runs: FunctionRuns, metric: Metric) -> bool:
    """Whether, in every fold, we saw predictions that have the reported score."""
    call, target = runs.plain, runs.target
    for (_, test), reported in zip(runs.folds, call.scores, strict=True):
        found = list(predictions_for(call, target, test))
        scores = [target.score(call.labels[test], predicted, metric) for predicted, _ in found]
        repeats = [s for s, (_, c) in zip(scores, found, strict=True) if c and c.how == "metric"]
        scores += [float(np.mean(repeats))] if repeats else []  # such as over several seeds
        if not matching(reported, enumerate(scores), signed=True):
            return False
    return True


def _matches_some_predictions(runs: FunctionRuns, metric: Metric) -> bool:
    """For predictions that we never saw: score the first fold under other labels.

    If the predictions ignore those labels, all the scores fit one set of predictions.
    """
    labels, formula = runs.plain.labels, metric.from_counts
    rows = runs.folds[0][1]
    if formula is None or not is_binary(labels):
        # We have no such test, so she gets the benefit of the doubt, unless we saw a model predict.
        unseen = not runs.trace.predictions and all(
            c.how != "metric" for c, _ in comparisons_on(runs.plain, rows)
        )
        return metric is runs.target.metric and unseen
    counts = [
        _counts(formula, labels[test], reported)
        for (_, test), reported in zip(runs.folds, runs.plain.scores, strict=True)
    ]
    if not all(counts):
        return False
    inverted, ones = runs.relabelled(rows), runs.relabelled(rows[labels[rows] == 0])
    if not (inverted and ones and runs.is_steady()):
        return True
    positives, negatives = labels[rows].sum(), (1 - labels[rows]).sum()
    return any(
        matching(inverted.scores[0], [(0, formula(fp, tp, negatives - fp, positives - tp))])
        and matching(ones.scores[0], [(0, formula(tp + fp, 0, len(rows) - tp - fp, 0))])
        for tp, fp in counts[0]
    )


def _counts(formula: Formula, labels: Floats, reported: float) -> list[tuple[int, int]]:
    """The numbers of true and false positives that give this score with these labels."""
    positives, negatives = int(labels.sum()), int((1 - labels).sum())
    tp, fp = (grid.ravel() for grid in np.mgrid[: positives + 1, : negatives + 1])
    values = formula(tp, fp, positives - tp, negatives - fp)
    near = np.flatnonzero(np.abs(values - reported) < 0.01)
    return matching(reported, [((tp[n], fp[n]), values[n]) for n in near], signed=True)
