"""The evaluations in a trace: which rows were scored, by which model, trained on which rows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from msgspec import structs

from autograder.tracing.distortion import FEW_VALUES
from autograder.tracing.lineage import ids_of, positions_of, source_of
from autograder.tracing.records import (
    GIVEN,
    ROW_BITS,
    Comparison,
    Fit,
    Ints,
    Mask,
    Outcome,
    Prediction,
    Rows,
    Site,
    Source,
    Split,
    Trace,
    no_rows,
)
from autograder.tracing.sketch import follows, same

_NO_SOURCE = Source(kind="derived", site=None, rows=0, width=0)


@dataclass(eq=False)
class ScoredRows:
    """One model's predictions for some rows, however many metrics were taken of them."""

    trace: Trace
    prediction: Prediction | None  # None if we saw them only where they met the labels
    at: Ints  # the positions of the rows in the prediction
    rows: Rows  # with a layer for the labels, if those have a source of their own
    # Each comparison, with the positions of the rows in it.
    comparisons: list[tuple[Comparison, Ints]] = field(default_factory=list)

    @property
    def first(self) -> Comparison:
        return self.comparisons[0][0]

    @property
    def site(self) -> Site | None:
        return self.first.site

    @property
    def inner(self) -> bool:
        return self.first.inner

    @property
    def outcome(self) -> Outcome:
        return self.trace.outcomes.get(self.first.key) or Outcome({}, False)

    @cached_property
    def fits(self) -> list[Fit]:
        """Every fit that the model remembers; last, the one that the author asked for."""
        made = [self.prediction] if self.prediction else []
        numbers = [n for p in made for n in (*p.fits, p.fit)] if made else self.first.fits
        if not made and len(self.first.predictions) < len(self.at):  # else they are many models'
            numbers = [*numbers, *(n for p in self._others for n in p.fits)]
        fits = [self.trace.fits[n] for n in dict.fromkeys(numbers) if n is not None]
        return fits if made else _of_one_model(fits, known(self.rows.layers))

    @property
    def _others(self) -> list[Prediction]:
        made = (self.trace.predictions[n] for n in self.first.predictions)
        return [each for each in made if each.data.rows is None]

    @property
    def seen_into(self) -> bool:
        """Whether we saw what the model was given, and not only what it said."""
        return bool(self.prediction and self.prediction.inputs)

    @cached_property
    def is_blended(self) -> bool:
        """Whether other splits' models have a say in these rows, as in repeated cross-validation.

        Each may rightly learn from those of the rows that it is not asked about.
        """
        for made in (self.trace.predictions[n] for n in self.first.predictions):
            if self.prediction and made is not self.prediction and made.data.rows:
                other = ScoredRows(self.trace, made, self.at, made.data.rows, self.comparisons)
                shares = np.isin(self.rows.layers[0], made.data.rows.layers[0]).any()
                if shares and other.held_out and np.isin(self.ids, other.trained).any():
                    return True
        return False

    @property
    def fit_site(self) -> Site | None:
        return self.fits[-1].site if self.fits else self.site

    @cached_property
    def training(self) -> Rows | None:
        return self.fits[-1].data.rows if self.fits else None

    @cached_property
    def ids(self) -> Ints:
        """One id a scored row, from the layer that best tells rows apart."""
        layers = self.rows.layers
        dated = [layer for layer in layers if self._source(layer).times is not None]
        return max([*dated, *layers], key=lambda layer: len(np.unique(layer)))

    @cached_property
    def source(self) -> Source:
        return self._source(self.ids)

    @cached_property
    def trained(self) -> Ints:
        """The ids, in any layer, of the rows in every fit but those that only prepare it."""
        taught = [fit for fit in self.fits if len(fit.labels.sketch)]
        fits = (
            taught
            if taught and taught[-1] is self.fits[-1] and not taught[-1].settings
            else self.fits
        )
        features = [x for fit in fits if fit.data.rows for x in fit.data.rows.layers]
        # A window's label is the next window's last row, which is no overlap.
        own = {source_of(layer) for layer in features}
        labels = (x for fit in self.fits if fit.labels.rows for x in fit.labels.rows.layers)
        return known([*features, *(x for x in labels if source_of(x) not in own)])

    @cached_property
    def seen(self) -> Mask:
        """Which of the rows the model was fitted on. With no fit in sight, the split says."""
        sources = set(self.trained >> ROW_BITS)
        layers = [x for x in self.rows.layers if source_of(x) in sources] or self.rows.layers
        if len(self.trained):
            return np.asarray(np.logical_and.reduce([np.isin(x, self.trained) for x in layers]))
        most = 2 * len(self.ids) > self.source.rows and self.split is None
        return np.full(len(self.ids), most)

    @property
    def held_out(self) -> bool:
        return not self.seen.any()

    @cached_property
    def is_training_set(self) -> bool:
        if self.training is None:
            return bool(self.seen.all())
        theirs = known(self.training.layers[:1])
        return bool(np.isin(theirs, known(self.rows.layers)).all())

    @cached_property
    def split(self) -> Split | None:
        """The latest of scikit-learn's splits to hold out these rows, or else as many."""
        sizes = {len(self.ids), len(self.prediction.output) if self.prediction else 0}
        earlier = (s for s in self.trace.splits[::-1] if s.order < self.first.order)
        for split in (each for each in earlier if each.inner == self.inner):
            ids = split.rows.layers[0] if split.rows else no_rows()
            ours = [x for x in self.rows.layers if source_of(x) == source_of(ids)]
            for test in (test for _, test in split.folds if len(test) in sizes):
                if not ours or np.isin(ours[0], ids[test]).all():
                    return split
        return None

    @property
    def split_site(self) -> Site | None:
        made = self.rows.shuffled, self.training.shuffled if self.training else None, self.rows.cut
        return self.split.site if self.split else next(filter(None, made), self.site)

    @cached_property
    def own_training(self) -> Ints:
        """The training rows from the scored rows' own source."""
        return np.asarray(self.trained[self.trained >> ROW_BITS == source_of(self.ids)])

    @cached_property
    def own_scored(self) -> Mask:
        return np.asarray(self.ids >> ROW_BITS == source_of(self.ids))

    def times(self, ids: Ints) -> Ints:
        """When these rows of the source are: by their dates, or else by their position."""
        return (
            positions_of(ids) if self.source.times is None else self.source.times[positions_of(ids)]
        )

    @cached_property
    def ordered(self) -> bool:
        """Whether no training row comes after a scored one, where that may be on purpose."""
        if self.source.kind == "given" and not self.source.series:
            return False
        if not len(self.own_training):
            return self.over_time or self.source.times is not None
        return bool(
            self.times(self.own_training).max() <= self.times(self.ids[self.own_scored]).min()
        )

    @property
    def over_time(self) -> bool:
        return self.source.series or self.source.lagged

    def held_out_part(self) -> "ScoredRows":
        kept = np.flatnonzero(~self.seen)
        comparisons = [(comparison, at[kept]) for comparison, at in self.comparisons]
        rows = _take(self.rows, kept)
        return ScoredRows(self.trace, self.prediction, self.at[kept], rows, comparisons)

    def _source(self, layer: Ints) -> Source:
        return self.trace.sources.get(source_of(layer), _NO_SOURCE)


def _of_one_model(fits: list[Fit], scored: Ints) -> list[Fit]:
    """Predictions that were gathered in a loop may each come from a model of its own."""
    trained = [known(fit.data.rows.layers) for fit in fits if fit.data.rows]
    seen = np.array([np.isin(scored, rows) for rows in trained])
    if len(trained) < 2 or not seen.any():
        return fits
    if not seen[0].any():  # it walks forward, and earlier scored rows join the training rows
        return fits[:1]
    folds = not seen.all(axis=0).any() and min(map(len, trained)) > 0.45 * len(known(trained))
    return [] if folds else fits


def known(layers: Iterable[Ints]) -> Ints:
    ids = np.unique(np.concatenate([np.zeros(0, np.int64), *layers]))
    return ids[ids >= 0]


def evaluations(trace: Trace) -> tuple[list[ScoredRows], list[Comparison]]:
    """The evaluations in a run, and the comparisons whose rows we lost."""
    found: dict[object, ScoredRows] = {}
    lost = []
    shown = {number for line in trace.shown for number in line.comparisons}
    for number, comparison in enumerate(trace.comparisons):
        if comparison.site is None or (comparison.how == "guess" and number not in shown):
            continue
        parts = list(_parts(trace, comparison))
        if not parts and comparison.how == "metric":
            lost.append(comparison)
        for each in parts:
            # A scikit-learn model that was given these rows without labels only found clusters.
            clusters = each.fits and all(f.settings and not len(f.labels.sketch) for f in each.fits)
            if not (clusters and each.seen.any()) and _is_truth(each):
                maker = each.prediction.key if each.prediction else comparison.key
                first = found.setdefault((maker, each.at.tobytes()), each)
                first.comparisons += [] if first is each else each.comparisons
    if any(each.held_out and each.prediction for each in found.values()):
        found = {key: each for key, each in found.items() if not _is_no_model(each)}
    # Predictions that merely sit beside the labels count if they are the only held-out ones.
    sure = {e for e in found.values() if any(c.how != "in a table" for c, _ in e.comparisons)}
    scored = any(each.held_out and not each.inner for each in sure)
    # Far into a long loop we follow less, and its first rounds stand for the rest.
    followed = {each.site for each in sure}
    lost = [comparison for comparison in lost if comparison.site not in followed]
    return [e for e in found.values() if e in sure or (e.held_out and not scored)], lost


def is_chance(comparison: Comparison) -> bool:
    """One value for all rows, or the labels shuffled, shows what chance scores."""
    predicted, actual = comparison.predicted.sketch, comparison.actual.sketch
    if not np.ptp(predicted):
        return True
    shuffled = same(np.sort(predicted), np.sort(actual))
    return shuffled and bool(np.corrcoef(predicted, actual)[0, 1] < 3 / np.sqrt(len(actual)))


def _is_no_model(each: ScoredRows) -> bool:
    unfitted = not (each.prediction or each.first.predictions or each.first.fits)
    return unfitted and each.source.kind != "given" and is_chance(each.first)


def _parts(trace: Trace, comparison: Comparison) -> Iterator[ScoredRows]:
    """One for each model behind a comparison, which may pool several folds or blend models."""
    made = (trace.predictions[number] for number in comparison.predictions)
    parts = [each for p in made if (each := _part(trace, comparison, p))]
    if len(comparison.predictions) == 1 and parts:
        yield parts[0]
        return
    if not parts and (parts := _in_turn(trace, comparison)):
        yield from parts
        return
    # Not every prediction that went into a table was taken out of it again.
    left = np.ones(len(comparison.actual.sketch), bool)
    for unseen, agreeing in ((True, True), (False, True), (True, False)):
        wanted = left.copy()
        for each in parts:
            given, output = each.comparisons[0][1], each.prediction.output[each.at]  # type: ignore[union-attr]
            kept = np.flatnonzero(wanted[given] & (each.seen != unseen))
            given, predicted = given[kept], comparison.predicted.sketch
            if len(kept) and (not agreeing or follows(predicted[given], output[kept])):
                left[given], own = False, _take(each.rows, kept)
                yield ScoredRows(trace, each.prediction, each.at[kept], own, [(comparison, given)])
    rows = comparison.predicted.rows or comparison.actual.rows
    if left.all() and rows and (at := np.flatnonzero(rows.layers[0] >= 0)).size:
        layers = (*rows.layers, *_other_layers(rows, comparison.actual.rows))
        if comparison.predicted.rows is None:  # the features may be in any table of this length
            layers += _siblings(trace, layers)
        rows = _take(structs.replace(rows, layers=layers), at)
        yield ScoredRows(trace, None, at, rows, [(comparison, at)])


def _in_turn(trace: Trace, comparison: Comparison) -> list[ScoredRows]:
    """Predictions that a loop gathered end to end say whose rows the labels beside them are."""
    made = [trace.predictions[number] for number in comparison.predictions]
    placed = [(p, rows) for p in made if (rows := p.data.rows) and p.fit is not None]
    outputs = np.concatenate([np.zeros(0), *(p.output for p, _ in placed)])
    if not np.array_equal(outputs, comparison.predicted.sketch):
        return []
    parts, start = [], 0
    for prediction, rows in placed:
        at = np.arange(len(prediction.output))
        rows = structs.replace(rows, layers=rows.layers + _siblings(trace, rows.layers))
        parts.append(ScoredRows(trace, prediction, at, rows, [(comparison, start + at)]))
        start += len(at)
    return parts


def _part(trace: Trace, comparison: Comparison, prediction: Prediction) -> ScoredRows | None:
    ours, truth, total = prediction.data.rows, comparison.actual.rows, len(comparison.actual.sketch)
    theirs = comparison.predicted.rows
    # In an exercise we know the labels' rows, and trust those over a table that was put together.
    handed_over = truth is not None and bool((truth.layers[0] >> ROW_BITS == GIVEN).all())
    if ours is None or (handed_over and source_of(ours.layers[0]) != GIVEN):
        ours, theirs = truth if len(prediction.output) == total else None, None
    if ours is None or len(ours.layers[0]) != len(prediction.output):
        return None
    ids = ours.layers[0]
    at = given = np.flatnonzero(ids >= 0)
    if theirs is not None or len(ids) != total or len(comparison.predictions) > 1:
        tables = [rows.layers for rows in (theirs, truth) if rows]
        layers = [x for own in tables for x in (*own, *_siblings(trace, own))]
        layer = next((x for x in layers if source_of(x) == source_of(ids)), None)
        if layer is not None and not np.array_equal(layer, ids):
            at, order = at[np.isin(ids[at], layer)], np.argsort(layer, kind="stable")
            given = order[np.searchsorted(layer[order], ids[at])]
        elif len(ids) != total:
            return None
    if not len(at):
        return None
    rows = _take(ours, at)
    labels = tuple(layer[given] for layer in _other_layers(ours, truth))
    rows = structs.replace(rows, layers=rows.layers + labels)
    return ScoredRows(trace, prediction, at, rows, [(comparison, given)])


def _take(rows: Rows, at: Ints) -> Rows:
    return structs.replace(rows, layers=tuple(layer[at] for layer in rows.layers))


def _other_layers(ours: Rows, theirs: Rows | None) -> list[Ints]:
    own = {source_of(layer) for layer in ours.layers}
    return [layer for layer in (theirs.layers if theirs else ()) if source_of(layer) not in own]


def _siblings(trace: Trace, layers: tuple[Ints, ...]) -> tuple[Ints, ...]:
    """The same positions in the other sources of the same length, as of `X` beside `y`."""
    own = {source_of(layer) for layer in layers}
    rows = trace.sources.get(source_of(layers[0]), _NO_SOURCE).rows
    others = [n for n, source in trace.sources.items() if source.rows == rows and n not in own]
    at = np.minimum(positions_of(layers[0]), rows - 1)
    return tuple(ids_of(number, rows)[at] for number in others[:20])


def _is_truth(each: ScoredRows) -> bool:
    """Whether predictions were compared by hand with labels, and not with ids or a feature."""
    comparison, given = each.comparisons[0]
    labels = next((fit.labels.sketch for fit in each.fits if len(fit.labels.sketch)), None)
    if comparison.how == "metric" or labels is None or each.source.kind == "given":
        return True
    actual, classes = comparison.actual.sketch, np.unique(labels)
    if len(classes) <= FEW_VALUES:
        renumbered = len(np.unique(actual)) == len(classes)
        return renumbered or bool(np.isin(actual, [*classes, 0, 1]).all())
    training = each.training.layers[0] if each.training else each.ids[:0]
    _, ours, theirs = np.intersect1d(each.rows.layers[0], training, return_indices=True)
    if len(ours) > 2 and len(labels) == len(training):
        return follows(actual[given[ours]], labels[theirs]) and bool(np.ptp(actual))
    # Rows from a file without the outcome have no labels, if another file is known to have it.
    kinds = {each.trace.sources.get(n, _NO_SOURCE).kind for n in each.outcome.columns}
    unlabelled = each.source.kind == "file" and "file" in kinds
    return not unlabelled or any(source_of(x) in each.outcome.columns for x in each.rows.layers)


def has_final(everything: list[ScoredRows], used: list[ScoredRows]) -> bool:
    """Whether a model is scored on rows that none of `used` had anything to do with.

    That score comes afterwards, or else each candidate has one.
    """
    since = min(each.first.order for each in used)
    distinct = {(len(e.ids), e.ids[:50].tobytes(), e.ids[-1]): e for e in used}.values()
    touched = known(ids for each in distinct for ids in (*each.rows.layers, each.trained))
    outer = (each for each in everything if each.held_out and not each.inner)
    fresh = (each for each in outer if np.isin(each.ids, touched).mean() < 0.1)
    finals = [each for each in fresh if not each.fits or np.isin(each.trained, touched).any()]
    later = any(each.comparisons[-1][0].order > since for each in finals)
    return later or (len(used) > 1 and len(finals) > 1)


def may_lack_its_test(trace: Trace) -> bool:
    """Whether a score on held-out rows may be missing only because it failed or was not reached."""
    return trace.cut_short or bool(trace.unfollowed) or any(f.evaluates for f in trace.failures)
