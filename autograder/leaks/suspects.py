"""Leaks that the rows themselves suggest: overlap, and training on the future.

Which rows were on which side only proposes a leak. A rerun then has to show it.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from autograder.leaks import wording
from autograder.leaks.batches import lot
from autograder.leaks.evaluations import ScoredRows, known, may_lack_its_test
from autograder.leaks.movement import Moved, movement
from autograder.leaks.subject import Subject, end_of
from autograder.leaks.wording import Mistake
from autograder.model import Finding
from autograder.tracing.distortion import PUSHES
from autograder.tracing.lineage import positions_of, source_of
from autograder.tracing.records import ROW_BITS, Change, Intervention, Ints, Site, Strength
from autograder.tracing.structure import MAX_GROUP, MIN_GROUPS, likeness


@dataclass(frozen=True, eq=False)
class Suspect:
    scored: ScoredRows
    mistake: Mistake
    site: Site | None
    rows: Ints  # the ids that must not reach the model
    shared: int = 0  # how many of the scored rows are affected

    def confirm(self, subject: Subject) -> Finding | bool:
        """The finding, or else whether the experiment could be made."""
        each, targets, made = self.scored, self.scored.outcome.columns, False
        rows = self.rows[lot(self.rows) < 0.6] if len(self.rows) > 20 else self.rows
        changes = [Change(labels=rows, targets=targets, push=push) for push in PUSHES if targets]
        strengths = (Strength.NO_NEW_CATEGORIES, Strength.ONLY_DECIMALS)
        seen_into = any(len(fit.data.sketch) for fit in each.fits)
        features = [
            Change(features=rows, targets=targets, strength=s) for s in strengths if seen_into
        ]
        everyone = np.ones(len(each.at), bool)
        # New labels would have a sampler make other rows.
        for change in features + changes if self.mistake is wording.BLENDS else changes + features:
            after = subject.run(
                Intervention(change=change, until=end_of([each])), "Changing shared rows"
            )
            if (moved := movement(each, after)) is None:
                continue
            labels, made = bool(len(change.labels)), True
            # Where we see the model's labels, only they show that it was trained on these rows.
            visible = any(len(fit.labels.sketch) for fit in each.fits)
            wanted = Moved.TRAINING if not labels else Moved.LABELS if visible else Moved.OUTPUT
            if moved.of(everyone) & wanted:
                control = movement(each, subject.control)
                if control is None or control.of(everyone) & wanted:
                    return False
                return wording.shared_rows(
                    subject,
                    each,
                    self.mistake,
                    self.site,
                    shared=self.shared,
                    labels=labels,
                    flag=wanted,
                )
        return made


def suspect(each: ScoredRows, everything: list[ScoredRows]) -> Suspect | None:
    if each.held_out:
        return _blends(each) or _future(each) or _groups(each)
    if each.training is None or is_training_score(each, everything):
        return None
    seen, total = int(each.seen.sum()), len(each.seen)
    rows = known(layer[each.seen] for layer in each.rows.layers)
    repeated = each.training.repeated
    if repeated and repeated == each.rows.repeated and not each.is_training_set:
        _, copies = np.unique(
            np.r_[each.training.layers[0], each.rows.layers[0]], return_counts=True
        )
        # Where every row is repeated, that is the data, and the split must keep them together.
        if (copies > 1).mean() > 0.95 and each.source.kind != "given":
            return Suspect(each, wording.GROUPS, each.split_site, rows, seen)
        return Suspect(each, wording.COPIES, repeated, rows, seen)
    if each.source.kind != "given" and (seen < 0.02 * total or (seen <= 1 and each.ordered)):
        return None  # both ends of a `loc` slice
    if each.is_training_set:
        return Suspect(each, wording.TRAINING_SCORE, each.site, rows, seen)
    if seen == total or each.split:  # rows that were set aside, and then trained on
        return Suspect(each, wording.TRAINED_ON, each.fit_site, rows, seen)
    return Suspect(each, wording.NOT_APART, each.rows.cut or each.site, rows, seen)


def is_training_score(each: ScoredRows, everything: list[ScoredRows]) -> bool:
    """Whether it is a score on training rows that claims to be no more than that."""
    if not (each.seen.all() or each.is_training_set):
        return False
    if each.split and not each.is_training_set and each.first.how == "metric":
        return False  # rows that were set aside, and then trained on after all
    scores = any(c.how == "metric" or c.name == "eq" for c, _ in each.comparisons)
    steps_by_hand = not each.seen_into or any(fit.name == "backward" for fit in each.fits)
    if steps_by_hand and not scores and (each.is_training_set or not each.split):
        return True  # a step of the training itself
    others = (other for other in everything if other is not each and not other.inner)
    honest = [other for other in others if not (other.seen.all() or other.is_training_set)]
    if any(other.fits and each.fits and other.fits[-1] is each.fits[-1] for other in honest):
        return True
    set_aside = each.split or any(np.array_equal(np.sort(e.ids), np.sort(each.ids)) for e in honest)
    if not each.is_training_set and set_aside:
        return False
    trace = each.trace
    # An earlier model's honest score on these very rows excuses no training on them.
    honest = [other for other in honest if not (other.fits and np.isin(each.ids, other.ids).all())]
    beside = any(np.isin(other.trained, each.trained).any() or not other.fits for other in honest)
    return beside or trace.out_of_bag or trace.search_read or may_lack_its_test(trace)


def may_be_pooled(each: ScoredRows, everything: list[ScoredRows]) -> bool:
    """Whether a score on all rows, by a model that we did not see, may pool held-out folds."""
    scores = each.first.how == "metric" or each.first.name == "eq"
    if each.fits or not scores or len(each.ids) < each.source.rows or each.source.kind == "given":
        return False
    splits = (
        split for split in each.trace.splits if split.size == len(each.ids) and len(split.folds) > 1
    )
    return any(all(other.split is not split for other in everything) for split in splits)


def _blends(each: ScoredRows) -> Suspect | None:
    for resampling in each.trace.resamplings:
        scored = each.ids >> ROW_BITS == resampling.source
        trained = each.trained >> ROW_BITS == resampling.source
        originals = np.intersect1d(each.ids, resampling.given)
        blended = scored.any() and np.isin(each.trained, resampling.given).any()
        if len(originals) and (trained.any() or blended):
            return Suspect(each, wording.BLENDS, resampling.site, originals, int(scored.sum()))
    return None


def _future(each: ScoredRows) -> Suspect | None:
    if not each.source.series or each.ordered or not len(each.own_training):
        return None
    if each.split and each.split.grouped:  # other shops or years, on purpose
        return None
    first = each.times(each.ids[each.own_scored]).min()
    later = each.own_training[each.times(each.own_training) > first]
    return Suspect(each, wording.SHUFFLED, each.split_site, _with_labels(each, later), len(later))


def _groups(each: ScoredRows) -> Suspect | None:
    declared, training = each.source.declared_groups, each.training
    if not declared and each.ordered and (each.over_time or each.source.times is not None):
        return None
    if training is None:  # then any other row may have been trained on
        if not declared or each.source.groups is None:
            return None
        others = np.setdiff1d(np.arange(each.source.rows), positions_of(each.ids))
        layers = [(others + (source_of(each.ids) << ROW_BITS), each.ids)]
    else:
        layers = list(zip(training.layers, each.rows.layers, strict=False))
    for ids, scored in layers:
        for mistake, trained, theirs in _groupings(each, ids, scored):
            shared = np.isin(theirs, trained)
            if shared.mean() >= 0.2 or (declared and shared.any() and mistake is wording.GROUPS):
                rows = _with_labels(each, ids[np.isin(trained, theirs)])
                return Suspect(each, mistake, each.split_site, rows, int(shared.sum()))
    return None


def _groupings(
    each: ScoredRows, trained: Ints, scored: Ints
) -> Iterator[tuple[Mistake, Ints, Ints]]:
    """Each way to group the two sides' rows."""
    numbers = np.unique(np.r_[trained, scored] >> ROW_BITS)
    source = each.trace.sources.get(int(numbers[0]))
    if len(numbers) > 1 or source is None:
        return
    for mistake, groups in ((wording.DUPLICATES, source.copies), (wording.GROUPS, source.groups)):
        if groups is not None:
            yield mistake, groups[positions_of(trained)], groups[positions_of(scored)]
    # A table of customers that was joined to their orders, unless it is one of mere categories.
    labels = each.fits[-1].labels.sketch if each.fits else np.zeros(0)
    many = len(np.unique(trained)) >= max(MIN_GROUPS, len(trained) / MAX_GROUP)
    if many and len(labels) == len(trained) and likeness(trained, labels) > 0.7:
        yield wording.GROUPS, trained, scored


def _with_labels(each: ScoredRows, ids: Ints) -> Ints:
    """These training rows, in every source that they or their labels come from."""
    if each.training is None:
        return ids
    at = np.logical_or.reduce([np.isin(layer, ids) for layer in each.training.layers])
    tables = (rows for rows in (each.training, each.fits[-1].labels.rows) if rows)
    return known(layer[at] for rows in tables for layer in rows.layers if len(layer) == len(at))
