"""Leaks that show in which rows are on which side: overlap, and training on the future."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from autograder.audit.evaluations import Evaluation, may_lack_its_test
from autograder.audit.findings import Teller, days_picture, overlap_picture
from autograder.leaks.wording import GROUP_ADVICE, count
from autograder.model import Finding
from autograder.tracing.flow.records import ROW_BITS
from autograder.tracing.records import Floats, Ints, Site, Split

_MIN_GROUPS = 15
_MAX_GROUP = 60  # rows; more make a category, such as a shop, and not an individual
_POSITION = (1 << ROW_BITS) - 1


def row_leak(each: Evaluation, everything: list[Evaluation], tell: Teller) -> Finding | None:
    if each.held_out:
        return _made_up(each, tell) or future(each, tell) or _groups(each, tell)
    if _is_training_score(each, everything):
        return None
    seen, total = int(each.seen.sum()), len(each.seen)
    picture = overlap_picture(seen / total)
    repeated = each.training.repeated
    if repeated and repeated == each.scored.repeated and not _scores_all_training(each):
        _, copies = np.unique(
            np.r_[each.training.layers[0], each.scored.layers[0]], return_counts=True
        )
        # Where every row is repeated, that is the data, and the split must keep them together.
        throughout = (copies > 1).mean() > 0.95
        return tell.leak(
            "overlap-leak",
            f"Rows are repeated before the split: {seen} of the {total} rows scored {{scored}} "
            "are copies of rows that the model was trained on.",
            split_site(each) if throughout else repeated,
            each,
            picture,
            GROUP_ADVICE if throughout else None,
        )
    if seen < 0.02 * total or (seen <= 1 and each.ordered):  # both ends of a `loc` slice
        return None
    if _scores_all_training(each):
        site = each.site
    else:  # rows that were set aside and then trained on, or never kept apart
        site = each.fit.site if seen == total or split_of(each) else each.scored.cut
    return tell.leak(
        "overlap-leak",
        f"The model was trained on {'all' if seen == total else f'{seen} of'} the "
        f"{count(total, 'row')} scored {{scored}}.",
        site or each.site,
        each,
        picture,
    )


def split_of(each: Evaluation) -> Split | None:
    """The latest of scikit-learn's splits to hold out as many rows as are scored."""
    sizes = {len(each.ids), len(each.prediction.output)}
    for split in reversed(each.report.trace.splits):
        before = split.order < each.prediction.order and split.inner == each.prediction.inner
        if before and any(len(test) in sizes for _, test in split.folds):
            return split
    return None


def split_site(each: Evaluation) -> Site | None:
    split = split_of(each)
    made = each.scored.shuffled, each.training.shuffled, each.scored.cut
    return split.site if split else next(filter(None, made), each.site)


def _scores_all_training(each: Evaluation) -> bool:
    ours, theirs = each.scored.layers[0], each.training.layers[0]
    return len(ours) >= len(theirs[theirs >= 0]) and bool(np.isin(theirs[theirs >= 0], ours).all())


def _is_training_score(each: Evaluation, everything: list[Evaluation]) -> bool:
    """Whether it is a score on training rows that stands beside a held-out one."""
    honest = [
        other
        for other in everything
        if other is not each and not other.prediction.inner and not other.seen.all()
    ]
    whole = _scores_all_training(each)
    if each.seen.all() or whole:
        if any(other.fit is each.fit and not _scores_all_training(other) for other in honest):
            return True
    else:
        return False
    if not whole and split_of(each):
        return False  # rows that were set aside, and then trained on after all
    searched = any(choice.how == "search" and choice.shown for choice in each.report.choices)
    return (
        each.report.out_of_bag
        or searched
        or may_lack_its_test(each.report)
        or any(
            not _scores_all_training(other) and np.isin(other.trained, each.trained).any()
            for other in honest
        )
    )


def _made_up(each: Evaluation, tell: Teller) -> Finding | None:
    for resampling in each.report.resamplings:
        scored = each.ids >> ROW_BITS == resampling.source
        trained = each.trained >> ROW_BITS == resampling.source
        if (scored.any() and np.isin(each.trained, resampling.given).any()) or (
            trained.any() and np.isin(each.ids, resampling.given).any()
        ):
            return tell.leak(
                "overlap-leak",
                "New rows are made from the old ones before the split, so the model scored "
                "{scored} was trained on blends of its held-out rows.",
                resampling.site,
                each,
                overlap_picture(float(scored.mean())),
            )
    return None


def future(each: Evaluation, tell: Teller) -> Finding | None:
    if not each.source.series or each.ordered or not len(each.own_training):
        return None
    split = split_of(each)
    if split and "Group" in split.name:  # other shops or years, on purpose
        return None
    first = each.times(each.ids[each.own_scored]).min()
    later = int((each.times(each.own_training) > first).sum())
    return tell.leak(
        "temporal-leak",
        f"The rows are a time series, but the model scored {{scored}} was trained on "
        f"{count(later, 'row')} from after the first that it predicts.",
        split_site(each),
        each,
        days_picture(each),
        "Train on earlier rows and score on later ones: split at a date, or use `TimeSeriesSplit`.",
    )


def _groups(each: Evaluation, tell: Teller) -> Finding | None:
    labels = each.fit.labels
    if labels is None or (each.ordered and (each.over_time or each.source.times is not None)):
        return None
    for trained, scored, needed in _groupings(each):
        sure = needed is None
        shared, groups = np.isin(scored, trained), len(np.unique(trained))
        if len(trained) != len(labels) or shared.mean() < 0.2 or groups < _MIN_GROUPS:
            continue
        if needed is None or (
            len(trained) / groups <= _MAX_GROUP and _share(trained, labels) > needed
        ):
            return tell.leak(
                "overlap-leak",
                f"{int(shared.sum())} of the {len(scored)} rows scored {{scored}} "
                + ("are in the data more than once, and" if sure else "belong to someone who")
                + (" also" if sure else " also has rows")
                + " among the training rows.",
                split_site(each),
                each,
                overlap_picture(float(shared.mean())),
                "Drop the duplicates before you split." if sure else GROUP_ADVICE,
            )
    return None


def _groupings(each: Evaluation) -> Iterator[tuple[Ints, Ints, float | None]]:
    """Each way to group the two sides' rows, and how much of the labels it must explain to count.

    Copies always count. Unless we know that groups are people, they may be mere categories.
    """
    for trained, scored in zip(each.training.layers, each.scored.layers, strict=False):
        numbers = np.unique(np.r_[trained, scored] >> ROW_BITS)
        source = each.report.sources.get(int(numbers[0]))
        if len(numbers) > 1 or source is None:
            continue
        if source.copies is not None:
            yield source.copies[trained & _POSITION], source.copies[scored & _POSITION], None
        if source.groups is not None:
            needed = 0.25 if source.people else 0.7
            yield source.groups[trained & _POSITION], source.groups[scored & _POSITION], needed
        yield trained, scored, 0.7


def _share(groups: Ints, labels: Floats) -> float:
    """How much knowing a row's group says of its label: the intraclass correlation."""
    means = pd.Series(labels).groupby(groups).transform("mean")
    spare = len(labels) - len(np.unique(groups))
    if spare < 10 or not labels.var():
        return 0
    return float(1 - ((labels - means) ** 2).sum() / spare / labels.var())
