"""The evaluations in a run: predictions held against the truth, and the rows behind them."""

from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from autograder.tracing.distortion import FEW_VALUES
from autograder.tracing.flow.lineage import source_of
from autograder.tracing.flow.records import (
    IN_A_TABLE,
    ROW_BITS,
    Comparison,
    Report,
    Rows,
    Source,
    Target,
)
from autograder.tracing.records import Fit, Ints, Prediction, Site

Mask = NDArray[np.bool_]


@dataclass(eq=False)
class Evaluation:
    report: Report
    prediction: Prediction
    fit: Fit  # the one that the notebook asked for: a pipeline's, and not its last step's
    at: Ints  # the positions of the scored rows in the prediction
    scored: Rows  # those rows
    truth: tuple[Ints, ...]  # their ids in sources that hold only labels
    comparisons: list[int] = field(default_factory=list)

    @property
    def first(self) -> Comparison:
        return self.report.comparisons[self.comparisons[0]]

    @property
    def site(self) -> Site | None:
        return self.first.site

    @property
    def target(self) -> Target:
        return self.report.targets.get(self.fit.key) or Target({}, False)

    @cached_property
    def ids(self) -> Ints:
        """One id a scored row, from the layer that best tells rows apart."""
        if len(self.scored.layers) == 1:
            return self.scored.layers[0]
        dated = [layer for layer in self.scored.layers if self._source(layer).times is not None]
        return max(dated + list(self.scored.layers), key=lambda layer: len(np.unique(layer)))

    @cached_property
    def source(self) -> Source:
        return self._source(self.ids)

    @cached_property
    def training(self) -> Rows:
        rows = self.report.uses[self.fit.key].rows
        assert rows is not None
        return rows

    @cached_property
    def trained(self) -> Ints:
        """The ids, in any layer, of the rows in every fit that the model still remembers."""
        keys = [self.fit.key, *(self.report.trace.fits[n].key for n in self.prediction.fits)]
        uses = [self.report.uses[key] for key in keys if key in self.report.uses]
        # A window's label is the next window's last row, which is no overlap.
        own = {source_of(layer) for layer in self.training.layers}
        labels = (x for use in uses if use.labels for x in use.labels.layers)
        features = (x for use in uses if use.rows for x in use.rows.layers)
        return known([*features, *(x for x in labels if source_of(x) not in own)])

    @cached_property
    def seen(self) -> Mask:
        """Which of the scored rows the model was fitted on."""
        return np.logical_and.reduce([np.isin(x, self.trained) for x in self.scored.layers])  # type: ignore[no-any-return]

    @property
    def held_out(self) -> bool:
        return not self.seen.any()

    @cached_property
    def own_training(self) -> Ints:
        """The training rows from the scored rows' own source."""
        return self.trained[self._is_own(self.trained)]

    def times(self, ids: Ints) -> Ints:
        """When these rows of the source are: by their dates, or else by their position."""
        positions = ids & ((1 << ROW_BITS) - 1)
        return positions if self.source.times is None else self.source.times[positions]

    @cached_property
    def own_scored(self) -> Mask:
        return self._is_own(self.ids)

    @cached_property
    def ordered(self) -> bool:
        """Whether no training row comes after a scored one."""
        if not len(self.own_training):
            return self.source.lagged or self.source.times is not None
        first = self.times(self.ids[self.own_scored]).min()
        return bool(self.times(self.own_training).max() <= first)

    @property
    def over_time(self) -> bool:
        return self.source.series or self.source.lagged

    def _is_own(self, ids: Ints) -> Mask:
        return np.isin(ids >> ROW_BITS, source_of(self.ids))

    def _source(self, layer: Ints) -> Source:
        made_up = Source(kind="derived", site=None, rows=0, width=0)
        return self.report.sources.get(source_of(layer), made_up)


def known(layers: Iterable[Ints]) -> Ints:
    ids = np.unique(np.concatenate([np.zeros(0, np.int64), *layers]))
    return ids[ids >= 0]


def evaluations(report: Report) -> list[Evaluation]:
    """One for each prediction and set of rows scored, however many metrics were taken of them."""
    found: dict[tuple[int, bytes], Evaluation] = {}
    for number, comparison in enumerate(report.comparisons):
        for index in comparison.predictions:
            evaluation = _evaluation(report, report.trace.predictions[index], comparison)
            if evaluation is not None:
                same = index, evaluation.at.tobytes()
                found.setdefault(same, evaluation).comparisons.append(number)
    # Predictions that merely sit beside the labels count if they are the only held-out ones.
    sure = [e for e in found.values() if any(_is_sure(report, n) for n in e.comparisons)]
    if any(each.held_out and not each.prediction.inner for each in sure):
        return sure
    return [each for each in found.values() if each.held_out or each in sure]


def _is_sure(report: Report, comparison: int) -> bool:
    return report.comparisons[comparison].name != IN_A_TABLE


def _evaluation(
    report: Report, prediction: Prediction, comparison: Comparison
) -> Evaluation | None:
    numbers = [n for n in (prediction.fit, *prediction.fits[-1:]) if n is not None]
    use = report.uses.get(prediction.key)
    if not numbers or use is None or use.rows is None or comparison.site is None:
        return None
    fit = report.trace.fits[numbers[0]]
    fitted = report.uses.get(fit.key)
    if fit.labels is None or fitted is None or fitted.rows is None:
        return None
    ids = use.rows.layers[0]
    at = np.flatnonzero(ids >= 0)
    given = None  # for each of `at`, its position in what was compared
    if comparison.rows is not None:
        theirs = next((x for x in comparison.rows.layers if np.isin(x, ids[at]).any()), None)
        if theirs is not None:
            at = at[np.isin(ids[at], theirs)]
            order = np.argsort(theirs, kind="stable")
            given = order[np.searchsorted(theirs[order], ids[at])]
    elif len(comparison.actual) == len(ids):
        given = at
    if not len(at):
        return None
    own = {source_of(layer) for layer in use.rows.layers}
    truth = comparison.truth.layers if comparison.truth and given is not None else ()
    evaluation = Evaluation(
        report,
        prediction,
        fit,
        at,
        Rows(
            layers=tuple(layer[at] for layer in use.rows.layers),
            cut=use.rows.cut,
            repeated=use.rows.repeated,
            shuffled=use.rows.shuffled,
        ),
        tuple(layer[given] for layer in truth if source_of(layer) not in own),
    )
    return evaluation if comparison.key or _is_truth(evaluation, comparison, given) else None


def _is_truth(evaluation: Evaluation, comparison: Comparison, given: Ints | None) -> bool:
    """Whether predictions were compared by hand with labels, and not with ids or a feature."""
    labels, actual = evaluation.fit.labels, comparison.actual
    assert labels is not None
    classes = np.unique(labels)
    if len(classes) <= FEW_VALUES:
        return bool(np.isin(actual, [*classes, 0, 1]).all())
    rows = evaluation.training
    _, ours, theirs = np.intersect1d(
        evaluation.scored.layers[0], rows.layers[0], return_indices=True
    )
    if given is not None and len(ours) > 2 and len(labels) == len(rows.layers[0]):
        rises = np.diff(actual[given[ours]][np.argsort(labels[theirs])])
        return bool((rises >= -1e-9).all() and rises.any())
    sources = {source_of(layer) for layer in (*evaluation.scored.layers, *evaluation.truth)}
    unlabelled = evaluation.source.kind == "file" and evaluation.target.columns
    return not unlabelled or bool(sources & evaluation.target.columns.keys())


def may_lack_its_test(report: Report) -> bool:
    """Whether a score on held-out rows may be missing only because it failed or was not reached."""
    return report.cut_short or any(failure.tests for failure in report.failures)


def has_final(
    everything: list[Evaluation], used: list[Evaluation], beside: Container[Evaluation] = ()
) -> bool:
    """Whether a model is scored on rows that none of `used` had anything to do with.

    That score comes afterwards, or is one of those `beside` them in a table.
    """
    since = min(each.prediction.order for each in used)
    distinct = {(len(e.ids), e.ids[:50].tobytes(), e.ids[-1]): e for e in used}.values()
    touched = known(ids for each in distinct for ids in (each.ids, each.trained))
    return any(
        (each.prediction.order > since or each in beside)
        and not each.prediction.inner
        and each.held_out
        and np.isin(each.ids, touched).mean() < 0.1
        and np.isin(each.trained, touched).any()
        for each in everything
    )
