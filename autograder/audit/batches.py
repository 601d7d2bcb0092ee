"""Which rows to change in a rerun, so that one rerun tests as many evaluations as it can."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from autograder.audit.evaluations import Evaluation, Mask, known
from autograder.tracing.flow.lineage import source_of
from autograder.tracing.flow.records import ROW_BITS
from autograder.tracing.flow.sources import MIN_ROWS, ids_of
from autograder.tracing.records import Ints

_MAX_SOURCE = 20_000_000


@dataclass
class Batch:
    evaluations: list[Evaluation]
    rows: Ints  # the ids that may be changed
    first: Ints | None = None  # in an ordered split, those at the earliest time among them
    past_only: bool = False  # the training rows are changed too, so only earlier ones must hold

    def changed(self, labels: bool, few: bool = False) -> Ints:
        """Labels change here and there, which tells a row's own label from an earlier row's."""
        share = 0.15 if few else 0.5 if labels and self.first is not None else 1
        some = self.rows[_lot(self.rows) < share]
        return some if self.first is None else np.union1d(self.first, some)

    def touches(self, each: Evaluation, labels: bool | None = None) -> Mask:
        """Which of an evaluation's rows may be changed, or are in the given kind of rerun."""
        rows = self.rows if labels is None else self.changed(labels)
        layers = (*each.scored.layers, *each.truth)
        return np.logical_or.reduce([np.isin(layer, rows) for layer in layers])  # type: ignore[no-any-return]


def batches(evaluations: list[Evaluation]) -> list[Batch]:
    """Each line that scores a model is tested on one of its folds."""
    lines = defaultdict(list)
    for each in evaluations:
        data_set = source_of(each.ids) if each.source.rows >= MIN_ROWS else None
        lines[each.site, each.fit.site, data_set, each.fit.name].append(each)
    found: list[Batch] = []
    for folds in lines.values():
        if not any(_join(batch, folds) for batch in found):
            # The last fold has what the others left behind; the first day has the most future.
            each = folds[0] if folds[0].ordered and folds[0].over_time else folds[-1]
            batch = _from(each, None) if each.ordered else _scattered(each)
            apart = (b for b in found if b.first is batch.first is None and _are_apart(b, batch))
            if other := next(apart, None):
                other.rows = np.union1d(other.rows, batch.rows)
                other.evaluations.append(each)
            elif len(batch.rows):
                found.append(batch)
    return found


def after_gaps(each: Evaluation) -> list[Batch]:
    """Where gaps were filled from later rows, the future must be changed from just there."""
    gaps = each.source.gaps
    if gaps is None or not len(gaps) or not each.ordered:
        return []
    times = each.times(gaps)
    last = int(times[np.flatnonzero(np.diff(np.r_[times, times[-1] + 2]) > 1)[0]])
    cuts = dict.fromkeys([int(times[0]), last + 1])
    return [Batch([each], b.rows, b.first, True) for b in (_from(each, cut) for cut in cuts)]


def _are_apart(first: Batch, second: Batch) -> bool:
    """Whether they are of different data sets, which one rerun can change together."""
    ours, theirs = (
        known([batch.rows, *(each.trained for each in batch.evaluations)]) >> ROW_BITS
        for batch in (first, second)
    )
    return not np.isin(ours, theirs).any()


def _lot(ids: Ints) -> np.ndarray:
    """A number from 0 to 1 for each row, the same for its position in any source."""
    return np.asarray(np.sin((ids & ((1 << ROW_BITS) - 1)) * 12.9898) * 43758.5453 % 1)


def _scattered(each: Evaluation) -> Batch:
    unseen = ~each.seen
    chosen = unseen & (_lot(each.ids) < 0.7)
    if each.source.rare_gaps is not None:  # only a row that we leave alone shows how it is filled
        chosen &= ~np.isin(each.ids & ((1 << ROW_BITS) - 1), each.source.rare_gaps)
    chosen = chosen if chosen.any() else unseen
    ids = known(layer[chosen] for layer in (*each.scored.layers, *each.truth))
    others = known(layer[~chosen] for layer in each.scored.layers)
    return Batch([each], np.setdiff1d(ids, np.r_[each.trained, others]))


def _from(each: Evaluation, cut: int | None) -> Batch:
    """All of the source from a time on; by default, a third of the way into the scored rows."""
    everything = ids_of(source_of(each.ids), min(each.source.rows, _MAX_SOURCE))
    scored = each.times(np.where(each.own_scored, each.ids, each.ids.max()))
    inside = cut is not None
    if cut is None:
        times = np.unique(scored[each.own_scored & ~each.seen] if not each.seen.all() else scored)
        cut = int(times[len(times) // 3])
    layers = (*each.scored.layers, *each.truth)
    others = [layer for layer in layers if source_of(layer) != source_of(each.ids)]
    times = each.times(everything)
    rows = known([everything[times >= cut], *(layer[scored >= cut] for layer in others)])
    first = known([everything[times == cut], *(layer[scored == cut] for layer in others)])
    return Batch([each], rows if inside else np.setdiff1d(rows, each.trained), first)


def _join(batch: Batch, folds: list[Evaluation]) -> bool:
    """Add the fold that holds out the batch's rows, or enough of them."""
    for each in reversed(folds[-200:]):
        if each.ordered != (batch.first is not None):
            continue
        kept = np.setdiff1d(batch.rows, each.trained, assume_unique=True)
        whole = len(kept) == len(batch.rows)
        ours = np.count_nonzero(batch.rows >> ROW_BITS == source_of(each.ids))
        left = np.count_nonzero(kept >> ROW_BITS == source_of(each.ids))
        if not whole and (batch.first is not None or left < max(40, ours / 2)):
            continue
        touched = Batch([], kept).touches(each)
        if touched.mean() >= 0.25 and (not touched.all() or len(touched) < 4):
            batch.rows = kept
            batch.evaluations.append(each)
            return True
    return False
