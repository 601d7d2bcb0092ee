"""Which rows to change in a rerun, so that one rerun tests as many evaluations as it can."""

from dataclasses import dataclass

import numpy as np

from autograder.leaks.evaluations import ScoredRows, known
from autograder.tracing.lineage import ids_of, positions_of, source_of
from autograder.tracing.records import ROW_BITS, Floats, Ints, Mask

_MAX_SOURCE = 20_000_000


@dataclass
class Batch:
    scored: list[ScoredRows]
    rows: Ints  # the ids that may be changed. The other scored rows show the effect
    first: Ints | None = None  # in an ordered split, those at the earliest time among them
    past_only: bool = False  # the training rows are changed too, so only earlier ones must hold

    @property
    def some_labels(self) -> Ints:
        """Labels change here and there, which tells a row's own label from an earlier row's."""
        return (
            self.rows
            if self.first is None
            else np.union1d(self.first, self.rows[lot(self.rows) < 0.5])
        )

    def few(self, ids: Ints) -> Ints:
        return ids[(lot(ids) < 0.15) | np.isin(ids, [] if self.first is None else self.first)]

    @property
    def all_labels(self) -> Ints:
        """No scored row's label may reach any prediction, unless the row is an earlier one."""
        if self.first is not None:
            return self.rows
        held_out = known(layer[~each.seen] for each in self.scored for layer in each.rows.layers)
        held_out = np.setdiff1d(held_out, known(each.trained for each in self.scored))
        for each in self.scored:
            if not each.fits:  # any other row may have been trained on
                held_out = np.intersect1d(held_out, known(each.rows.layers))
        return np.union1d(held_out, self.rows)

    @property
    def features(self) -> Ints:
        return self.rows if self.first is None else np.setdiff1d(self.rows, self.first)


def touched(each: ScoredRows, ids: Ints) -> Mask:
    return np.asarray(np.logical_or.reduce([np.isin(layer, ids) for layer in each.rows.layers]))


def batches(choices: list[list[ScoredRows]]) -> list[Batch]:
    """Enough batches to test one of each list of folds."""
    found: list[Batch] = []
    for folds in choices:
        if not any(_join(batch, folds) for batch in found):
            # The last fold has what the others left behind; the first day has the most future.
            each = folds[0] if folds[0].ordered and folds[0].over_time else folds[-1]
            batch = _from(each, None) if each.ordered else _scattered(each)
            apart = (b for b in found if b.first is batch.first is None and _are_apart(b, batch))
            if other := next(apart, None):
                other.rows = np.union1d(other.rows, batch.rows)
                other.scored.append(each)
            else:
                found.append(batch)
    return found


def from_the_start(found: list[Batch]) -> list[Batch]:
    """A forecast put together by hand may start from the first scored value, which we spared."""
    by_hand = (
        each
        for batch in found
        for each in batch.scored
        if each.ordered and each.over_time and not each.seen_into and each.source.kind != "given"
    )
    starts: dict[object, Batch] = {}
    for each in by_hand:
        cut = int(each.times(each.ids[each.own_scored]).min())
        batch = starts.setdefault((source_of(each.ids), cut), _from(each, cut))
        batch.scored += [] if each in batch.scored else [each]
    return list(starts.values())


def after_gaps(each: ScoredRows) -> list[Batch]:
    """Where gaps were filled from later rows, the future must be changed from just there."""
    gaps = each.source.gaps
    if gaps is None or not len(gaps) or not each.ordered or each.training is None:
        return []
    times = each.times(gaps)
    last = int(times[np.flatnonzero(np.diff(np.r_[times, times[-1] + 2]) > 1)[0]])
    cuts = dict.fromkeys([int(times[0]), last + 1])
    return [Batch([each], b.rows, b.first, True) for b in (_from(each, cut) for cut in cuts)]


def lot(ids: Ints) -> Floats:
    """A number from 0 to 1 for each row, the same for its position in any source."""
    return np.asarray(np.sin(positions_of(ids) * 12.9898) * 43758.5453 % 1)


def _are_apart(first: Batch, second: Batch) -> bool:
    """Whether they are of different data sets, which one rerun can change together."""
    ours, theirs = (
        known([batch.rows, *(each.trained for each in batch.scored)]) >> ROW_BITS
        for batch in (first, second)
    )
    return not np.isin(ours, theirs).any()


def _scattered(each: ScoredRows) -> Batch:
    unseen, units, groups = ~each.seen, each.ids, each.source.groups
    if groups is not None and each.source.kind != "given" and each.own_scored.all():
        units = groups[positions_of(units)]  # one patient's rows may be prepared together
    chosen = unseen & (lot(units) < 0.7)
    if each.source.rare_gaps is not None:  # only a row that we leave alone shows how it is filled
        chosen &= ~np.isin(positions_of(each.ids), each.source.rare_gaps)
    chosen = chosen if chosen.any() else unseen
    ids = known(layer[chosen] for layer in each.rows.layers)
    others = known(layer[~chosen] for layer in each.rows.layers)
    return Batch([each], np.setdiff1d(ids, np.r_[each.trained, others]))


def _from(each: ScoredRows, cut: int | None) -> Batch:
    """All of the source from a time on; by default, a third of the way into the scored rows."""
    everything = ids_of(source_of(each.ids), min(each.source.rows, _MAX_SOURCE))
    scored = each.times(np.where(each.own_scored, each.ids, each.ids.max()))
    inside = cut is not None
    if cut is None:
        times = np.unique(scored[each.own_scored & ~each.seen] if not each.seen.all() else scored)
        cut = int(times[len(times) // 3])
    others = [layer for layer in each.rows.layers if source_of(layer) != source_of(each.ids)]
    times = each.times(everything)
    rows = known([everything[times >= cut], *(layer[scored >= cut] for layer in others)])
    first = known([everything[times == cut], *(layer[scored == cut] for layer in others)])
    return Batch([each], rows if inside else np.setdiff1d(rows, each.trained), first)


def _join(batch: Batch, folds: list[ScoredRows]) -> bool:
    """Add the fold that holds out the batch's rows, or enough of them."""
    for each in reversed(folds[-200:]):
        # One model's outcome may be another's feature.
        own, theirs = each.outcome.columns, (other.outcome.columns for other in batch.scored)
        clash = any(own.get(n, columns) != columns for t in theirs for n, columns in t.items())
        if clash or each.ordered != (batch.first is not None):
            continue
        kept = np.setdiff1d(batch.rows, each.trained, assume_unique=True)
        if not each.fits and batch.first is None:  # any other row may have been trained on
            kept = np.intersect1d(kept, known(each.rows.layers))
        whole = len(kept) == len(batch.rows)
        ours = np.count_nonzero(batch.rows >> ROW_BITS == source_of(each.ids))
        left = np.count_nonzero(kept >> ROW_BITS == source_of(each.ids))
        if not whole and (batch.first is not None or left < max(40, ours / 2)):
            continue
        reached = touched(each, kept)
        layers = np.isin([source_of(x) for x in each.rows.layers], kept >> ROW_BITS).all()
        if layers and reached.mean() >= 0.25 and (not reached.all() or len(reached) < 4):
            batch.rows = kept
            batch.scored.append(each)
            return True
    return False
