"""Whether the reported scores are a model's true held-out scores. A failure here is no leak."""

from dataclasses import replace

import numpy as np

from autograder.checks import OverLimit, Wrong
from autograder.leaks.experiment import Change, is_ours
from autograder.leaks.metrics import Formula, Metric, is_binary
from autograder.leaks.movement import covers, follows
from autograder.leaks.reading import Reading, matching, within
from autograder.leaks.wording import count
from autograder.tracing.records import Floats
from autograder.tracing.sketch import same


def assert_honest(base: Reading) -> None:
    experiment, scores, metric = base.experiment, base.run.scores, base.target.metric
    if not base.follows_our_folds:
        raise _other_folds(base)
    if not base.per_fold:
        raise Wrong(
            f"There should be one score for each fold, and we gave you "
            f"{count(len(experiment.folds), 'fold')}.",
            advice="Return every fold's score, in order, however many folds `cv` has.",
        )
    if not np.isfinite(scores).all():
        raise Wrong(
            "Some of your scores are missing (NaN).",
            advice='A fit or a prediction failed: pass `error_score="raise"` to see why.',
        )
    if _predicted_on_other_folds(base):
        raise _ignored()
    metrics = base.target.family
    try:
        assert_scores_respond(base)
        explained = next((each for each in metrics if _seen(base, each)), None)
        explained = explained or next((each for each in metrics if _fits(base, each)), None)
    except OverLimit:
        return
    if explained is metric:
        return
    if explained is not None:
        raise Wrong(
            f"Your scores are the {explained.name}, not the {metric.name}.",
            kind="wrong-metric",
            advice=f"Ask for the {metric.name} by name: the default score is another one.",
        )
    raise Wrong(
        f"Your scores are not the {metric.name} of a model's predictions for the held-out rows.",
        kind="untrue-scores",
        advice=f"Report each {metric.name} as it comes out, with no adjustment or change of sign.",
    )


def _other_folds(base: Reading) -> Wrong:
    if any(is_ours(split) and split.folds and not split.inner for split in base.run.trace.splits):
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


def _predicted_on_other_folds(base: Reading) -> bool:
    """Whether our folds only regroup what was predicted on the student's own."""
    side, trace = base.sides[0], base.run.trace
    if any(cover.sure for cover in covers(base, side)):
        return False
    for split in trace.splits:
        made = [p.output for p in trace.predictions if p.order > split.order and not p.inner]
        if is_ours(split) or split.rows != len(base.run.labels):
            continue
        pooled = np.full(split.rows, np.nan)
        for (_, test), output in zip(split.folds, made, strict=False):
            if len(test) == len(output) and within(test, split.rows):
                pooled[test] = output
        if any(follows(each.predicted, pooled[side.rows]) for each in base.winners(side.rows, 0)):
            return True
    return False


def assert_scores_respond(base: Reading) -> None:
    """Numbers that no labels can change are not scores, even if they are free of leaks."""
    if not (base.all_sources and base.sides) and base.responds is False:
        raise Wrong(
            "Your scores stay the same when the labels change, so they do not score a model.",
            kind="untrue-scores",
            advice="Fit a model, predict the held-out rows and compare with their labels.",
        )


def _seen(base: Reading, metric: Metric) -> bool:
    """Whether, in every fold, we saw predictions that have the reported score."""
    for (_, test), reported in zip(base.experiment.folds, base.run.scores, strict=True):
        labels, guesses = base.run.labels[test], base.guesses(test)
        scores = [base.target.score(labels, guess.predicted, metric) for guess in guesses]
        repeats = [score for score, guess in zip(scores, guesses, strict=True) if guess.call]
        scores += [float(np.mean(repeats))] if repeats else []  # such as over several seeds
        if not matching(reported, enumerate(scores), signed=True):
            return False
    return True


def _fits(base: Reading, metric: Metric) -> bool:
    """For predictions that we never saw: score the first fold under other labels.

    If the predictions ignore those labels, all the scores fit one set of predictions.
    """
    experiment, labels, formula = base.experiment, base.run.labels, metric.from_counts
    rows = experiment.folds[0][1]
    if formula is None or not is_binary(labels):
        # There is no such test here, so the doubt is the student's, unless we saw a model predict.
        unseen = not base.run.trace.predictions and not base.calls_on(rows)
        return metric is base.target.metric and unseen
    counts = [
        _counts(formula, labels[test], reported)
        for (_, test), reported in zip(experiment.folds, base.run.scores, strict=True)
    ]
    if not all(counts):
        return False
    experiment = replace(experiment, watch=False)
    inverted = experiment.attempt(Change(relabelled=rows))
    ones = experiment.attempt(Change(relabelled=rows[labels[rows] == 0]))
    control = experiment.attempt(nonce=1)
    if not (inverted and ones and control and same(control.scores, base.run.scores)):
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
