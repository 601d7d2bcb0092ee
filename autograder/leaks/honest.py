"""Whether the reported scores are a model's true held-out scores. A failure here is no leak."""

from dataclasses import replace

import numpy as np

from autograder.checks import OverLimit, Wrong
from autograder.leaks.experiment import Change, is_ours
from autograder.leaks.metrics import FOR_CLASSES, FOR_NUMBERS, Metric, is_binary
from autograder.leaks.reading import Reading, matching
from autograder.leaks.wording import count
from autograder.tracing.records import Ints
from autograder.tracing.sketch import same

NOT_FROM_A_MODEL = "Your scores stay the same when the labels change, so they do not score a model."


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
    algebra = _Algebra(base)
    family = FOR_CLASSES if base.target.discrete else FOR_NUMBERS
    others = [other for other in family.values() if other is not metric]
    explained = next((each for each in (metric, *others) if _seen(base, each)), None)
    try:
        if explained is None or (explained is metric and not algebra.responds()):
            explained = next((each for each in (metric, *others) if algebra.fits(each)), None)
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
    return Wrong(
        "Your scores do not come from the splitter that was passed in.",
        kind="ignored-splitter",
        advice="Pass `cv=cv` on, or loop over `cv.split(X, y)`.",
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


class _Algebra:
    """For predictions that we never saw: score the first fold under other labels.

    If the predictions ignore those labels, all the scores fit one set of predictions.
    """

    def __init__(self, base: Reading) -> None:
        self.base = base
        self.experiment = replace(base.experiment, watch=False)
        self.rows = base.experiment.folds[0][1]

    def responds(self) -> bool:
        if self.base.all_sources:
            return True
        run = self.experiment.attempt(Change(relabelled=self.rows))
        return run is None or not same(run.scores, self.base.run.scores)

    def fits(self, metric: Metric) -> bool:
        base, formula = self.base, metric.from_counts
        labels = base.run.labels
        if not self.responds():
            raise Wrong(NOT_FROM_A_MODEL, kind="untrue-scores")
        if formula is None or not is_binary(labels):
            # Nothing to test, so the doubt is the student's, unless we saw predictions made.
            return (
                metric is base.target.metric
                and not any(guess.call for guess in base.guesses(self.rows))
                and not base.run.trace.predictions
            )
        counts = [
            self._counts(metric, test, base.run.scores[n])
            for n, (_, test) in enumerate(self.experiment.folds)
        ]
        if not all(counts):
            return False
        positives = int(labels[self.rows].sum())
        negatives = len(self.rows) - positives
        inverted = self.experiment.attempt(Change(relabelled=self.rows))
        ones = self.experiment.attempt(Change(relabelled=self.rows[labels[self.rows] == 0]))
        control = self.experiment.attempt(nonce=1)
        if not (inverted and ones and control and same(control.scores, base.run.scores)):
            return True
        if not inverted.scores.shape == ones.scores.shape == control.scores.shape:
            return False
        return any(
            matching(inverted.scores[0], [(0, formula(fp, tp, negatives - fp, positives - tp))])
            and matching(ones.scores[0], [(0, formula(tp + fp, 0, len(self.rows) - tp - fp, 0))])
            for tp, fp in counts[0]
        )

    def _counts(self, metric: Metric, rows: Ints, reported: float) -> list[tuple[int, int]]:
        """The numbers of true and false positives that give this score on these rows."""
        assert metric.from_counts
        positives = int(self.base.run.labels[rows].sum())
        negatives = len(rows) - positives
        tp, fp = (grid.ravel() for grid in np.mgrid[: positives + 1, : negatives + 1])
        values = metric.from_counts(tp, fp, positives - tp, negatives - fp)
        near = np.flatnonzero(np.abs(values - reported) < 0.01)
        return matching(reported, [((tp[n], fp[n]), values[n]) for n in near], signed=True)
