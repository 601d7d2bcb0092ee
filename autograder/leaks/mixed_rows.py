"""Comparisons that take in the training rows and the held-out ones together.

`hits = model.predict(X) == y` is honest if `hits[test].mean()` is shown, and a leak if
`hits.mean()` is. To tell them apart, we falsify some of the predictions and watch the numbers.
"""

import numpy as np

from autograder.leaks.evaluations import ScoredRows
from autograder.leaks.subject import Subject
from autograder.tracing.records import Intervention, Ints, Site
from autograder.tracing.sketch import differs

Number = tuple[Site | None, int]  # a line that shows numbers, and a position among them


def is_mixed(each: ScoredRows) -> bool:
    return each.is_training_set and not each.seen.all()


def has_held_out_score(subject: Subject, folds: list[ScoredRows]) -> bool | None:
    """Whether a number is shown that follows the held-out rows alone. None if we cannot tell."""
    training = [np.flatnonzero(each.seen) for each in folds]
    # One row's own error is no score, so the number has to follow both halves of those rows.
    first, second = ([np.flatnonzero(~each.seen)[n::2] for each in folds] for n in (0, 1))
    # We can falsify what a scikit-learn model predicts, and other predictions as they are compared.
    for at_the_model in (True, False)[any(each.prediction is None for each in folds) :]:
        with_training = _moved(subject, folds, training, at_the_model)
        with_first = _moved(subject, folds, first, at_the_model)
        if with_training is None or with_first is None:
            continue
        if alone := with_first - with_training:
            return bool(alone & (_moved(subject, folds, second, at_the_model) or set()))
        if with_training:
            return False
    return None


def _moved(
    subject: Subject, folds: list[ScoredRows], rows: list[Ints], at_the_model: bool
) -> set[Number] | None:
    """The shown numbers that change when these rows of each fold are predicted wrongly."""
    positions: dict[str, Ints] = {}
    for each, chosen in zip(folds, rows, strict=True):
        if at_the_model and each.prediction:
            positions[each.prediction.key] = each.at[chosen]
        else:
            positions |= {comparison.key: at[chosen] for comparison, at in each.comparisons}
    after = subject.run(Intervention(demote=tuple(positions), rows=positions), "Following a score")
    if after is None:
        return None
    later = {line.site: np.array(line.values) for line in after.shown}
    moved: set[Number] = set()
    for line in subject.trace.shown:
        before, now = np.array(line.values), later.get(line.site, np.zeros(0))
        changed = differs(before, now) if before.shape == now.shape else np.ones(len(before), bool)
        moved |= {(line.site, int(position)) for position in np.flatnonzero(changed)}
    return moved
