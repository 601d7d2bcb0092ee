"""Leaks that show in where a reported score comes from: the best of several, or copied rows."""

import numpy as np

from autograder.leaks.experiment import Change, Run
from autograder.leaks.reading import Reading, Side, matching, within
from autograder.tracing.records import Score, Split
from autograder.tracing.sketch import same


def picked_as_best(base: Reading) -> Score | None:
    """A rival that the reported score was chosen over, by its score on the same rows.

    We turn the order of merit round: a function that then reports another model's score picks.
    """
    sources = base.all_sources
    contest = _on_same_rows(base, list(sources.values()))
    rivals = [score for score in contest if not _among(score, sources)]
    if not rivals:
        return None
    run = base.experiment.attempt(Change(reverse=tuple(score.key for score in contest)))
    if run is None or run.scores.shape != base.run.scores.shape:
        return None
    turned = Reading(base.experiment, run)
    for position in range(len(run.scores)):
        groups = base.sources(position)
        kept = any(all(_among(score, turned.all_sources) for score in group) for group in groups)
        if groups and turned.sources(position) and not kept:
            control = base.experiment.attempt(nonce=1)
            if control is not None and same(control.scores, base.run.scores):
                return rivals[0]
    return None


def moves_the_choice(base: Reading, side: Side) -> Change | None:
    """A change of test labels that moves the returned setting, however that was searched for."""
    choice, labels = base.run.choice, base.run.labels[side.rows]
    if choice is None or not np.isfinite(choice):
        return None
    alike = _metrics_like_the_choice(base, side)
    # Nearly all high, and nearly all low: no threshold is the best for both.
    for rows in (side.rows, side.rows[labels == labels.max()][1:]):
        run = base.experiment.attempt(change := Change(relabelled=rows))
        if run and run.choice not in (None, choice) and not same(run.scores, base.run.scores):
            # A pair may also be two test scores, or have its parts the wrong way round. A setting
            # can equal a score by chance, but hardly under both sets of labels.
            if alike and alike & _metrics_like_the_choice(Reading(base.experiment, run), side):
                continue
            control = base.experiment.attempt(nonce=1)
            steady = control and control.choice == choice and same(control.scores, base.run.scores)
            return change if steady else None
    return None


def _metrics_like_the_choice(reading: Reading, side: Side) -> set[tuple[str, bytes]]:
    """Each metric, with the predictions, whose score on this side equals the setting."""
    labels, calls = reading.run.labels[side.rows], reading.calls_on(side.rows)
    scores = [((s.name, given.tobytes()), s.value) for s, given in calls if s.value is not None]
    scores += [
        ((metric.name, given.tobytes()), reading.target.score(labels, given, metric))
        for given in (guess.predicted for guess in reading.guesses(side.rows))
        for metric in reading.target.family
    ]
    choice = reading.run.choice
    return set(matching(choice, scores)) if choice is not None else set()


def scores_that_saw(base: Reading, side: Side, relabelled: Run) -> list[Score]:
    """The metric calls that this side's labels reach, if any of them is not itself reported."""
    now = {score.key: score.truth for score in relabelled.trace.scores}
    sides = [side] if base.experiment.ordered else base.sides
    own = {score.key for each in sides for score, _ in base.calls_on(each.rows)}
    saw = [
        score
        for score in base.run.trace.scores
        if score.value is not None
        and (score.key in own or not same(score.truth, now.get(score.key, score.truth)))
    ]
    others = [score for score in saw if score.key not in base.all_sources]
    return others and [*others, *(score for score in saw if score.key in base.all_sources)]


def split_with_copies(base: Reading) -> Split | None:
    """The split of an oversampled table, if that is what the reported scores come from."""
    run = base.run
    for split in run.trace.splits:
        if split.inner or "Group" in split.name or not _has_copies(split, base):
            continue
        sizes = {len(test) for _, test in split.folds}
        sources = [
            score.order > split.order and len(score.truth) in sizes
            for score in base.all_sources.values()
        ]
        alone = len(run.trace.splits) == 1 and len(run.scores) == len(split.folds)
        # A larger table that is none of ours, such as the notebook's own, is no leak.
        if not base.per_fold and (all(sources) if sources else alone) and base.responds:
            return split
    return None


def _has_copies(split: Split, base: Reading) -> bool:
    labels, index = base.run.labels, split.index
    if split.rows > base.experiment.rows_given:
        return True
    return (
        index is not None
        and split.labels is not None
        and within(index, len(labels))
        and base.target.are(split.labels, labels[index])
        and any(
            within(train, len(index))
            and within(test, len(index))
            and np.isin(index[test], index[train]).any()
            for train, test in split.folds
        )
    )


def _on_same_rows(base: Reading, scores: list[Score]) -> list[Score]:
    wanted = {(score.name, score.truth.tobytes()) for score in scores}
    return [
        score
        for score in base.run.trace.scores
        if score.value is not None and (score.name, score.truth.tobytes()) in wanted
    ]


def _among(score: Score, others: dict[str, Score]) -> bool:
    return score.key in others or any(
        same(score.truth, other.truth) and same(score.predicted, other.predicted)
        for other in others.values()
    )
