"""Work out from a run which rows each reported score is about, and which predictions gave it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import TypeVar

import numpy as np

from autograder.leaks.experiment import Change, Experiment, Run, is_ours
from autograder.leaks.metrics import is_binary
from autograder.tracing.records import Floats, Ints, Score, Site
from autograder.tracing.sketch import same

T = TypeVar("T")

_RECOGNISABLE = 10  # fewer labels than this can agree with another set's by chance


@dataclass(frozen=True, eq=False)
class Side:
    """Rows on which the function scores a model."""

    rows: Ints
    position: int | None  # of their score in the result; None if it is not known
    held_out: bool  # they are the test side of a split
    given: bool = False  # and that split is ours


@dataclass(frozen=True, eq=False)
class Guess:
    """What may be a model's predictions for one side, wherever we saw it."""

    predicted: Floats
    true_score: float  # by the task's metric
    order: int
    site: Site | None
    call: Score | None = None  # the metric call that was given it


class Reading:
    def __init__(self, experiment: Experiment, run: Run) -> None:
        self.experiment, self.run, self.target = experiment, run, experiment.target
        self._guesses: dict[bytes, list[Guess]] = {}
        self._calls: dict[bytes, list[tuple[Score, Floats]]] = {}

    def calls_on(self, rows: Ints) -> list[tuple[Score, Floats]]:
        """The metric calls that were given these rows' labels, each with its predictions."""
        if rows.tobytes() in self._calls:
            return self._calls[rows.tobytes()]
        labels, found = self.run.labels[rows], self._calls.setdefault(rows.tobytes(), [])
        for score in self.run.trace.scores:
            if len(score.truth) == len(score.predicted) == len(rows):
                # F1 and others come out the same with their arguments swapped.
                for truth, other in (
                    (score.truth, score.predicted),
                    (score.predicted, score.truth),
                ):
                    if self.target.are(truth, labels):
                        found.append((score, self.target.translate(other, truth, labels)))
                        break
        return found

    def guesses(self, rows: Ints) -> list[Guess]:
        if rows.tobytes() not in self._guesses:
            labels = self.run.labels[rows]
            self._guesses[rows.tobytes()] = [
                Guess(predicted, self.target.score(labels, predicted), order, site, call)
                for predicted, order, site, call in self._candidates(rows)
            ]
        return self._guesses[rows.tobytes()]

    def _candidates(self, rows: Ints) -> Iterator[tuple[Floats, int, Site | None, Score | None]]:
        trace, total = self.run.trace, len(self.run.labels)
        for score, predicted in self.calls_on(rows):
            yield predicted, score.order, score.site, score
        seen = [(p.output, p.order, p.site) for p in trace.predictions]
        seen += [(v, s.order - 1, s.site) for s in trace.steps for v in s.writes.values()]
        known = set()
        for values, order, site in seen:
            values = values[rows] if len(values) == total else values
            if len(values) == len(rows) and values.tobytes() not in known:
                known.add(values.tobytes())
                yield values, order, site, None

    def winners(self, rows: Ints, position: int) -> list[Guess]:
        """The predictions for these rows whose score is the one reported at this position."""
        found = self._seen_winners(rows, position)
        if any(guess.call for guess in found) or not self._cuts_explain_all:
            return found
        return found + self._cuts(rows, position)

    def _seen_winners(self, rows: Ints, position: int) -> list[Guess]:
        pairs = [(guess, guess.true_score) for guess in self.guesses(rows)]
        pairs += [
            (guess, guess.call.value)
            for guess in self.guesses(rows)
            if guess.call and guess.call.value is not None
        ]
        return list(dict.fromkeys(matching(self.run.scores[position], pairs)))

    def _cuts(self, rows: Ints, position: int) -> list[Guess]:
        """Probabilities cut at a threshold: a point on a curve, never made into predictions."""
        labels, reported = self.run.labels[rows], self.run.scores[position]
        formula, found = self.target.metric.from_counts, []
        outputs = {prediction.order for prediction in self.run.trace.predictions}
        for guess in self.guesses(rows) if formula and is_binary(labels) else ():
            values = guess.predicted
            soft = guess.call or guess.order in outputs or ((values >= 0) & (values <= 1)).all()
            if formula and soft and not is_binary(values):
                cuts = 1.0 * (values >= np.r_[np.unique(values), np.inf][:, None])
                tp, fp = cuts @ labels, cuts @ (1 - labels)
                scores = formula(tp, fp, labels.sum() - tp, (1 - labels).sum() - fp)
                hits = cuts[np.abs(scores - reported) < 1e-7]
                found += [Guess(cut, reported, guess.order, guess.site) for cut in hits]
        return found

    @cached_property
    def _cuts_explain_all(self) -> bool:
        """Some threshold has almost any one score, but hardly those of every fold."""
        tests = [test for _, test in self.experiment.folds]
        return (
            bool(self.run.trace.steps)
            and self.per_fold
            and all(self._seen_winners(t, n) or self._cuts(t, n) for n, t in enumerate(tests))
        )

    def sources(self, position: int) -> list[tuple[Score, ...]]:
        """The metric calls, alone or averaged, that the number at this position may come from."""
        if self.per_fold and (own := self.winners(self.experiment.folds[position][1], position)):
            return [(guess.call,) for guess in own if guess.call]
        return matching(self.run.scores[position], self._averages)

    @cached_property
    def all_sources(self) -> dict[str, Score]:
        positions = range(len(self.run.scores))
        found = [score for n in positions for group in self.sources(n) for score in group]
        return {score.key: score for score in sorted(found, key=lambda score: score.order)}

    @cached_property
    def _averages(self) -> list[tuple[tuple[Score, ...], float]]:
        trace = self.run.trace
        starts = [split.order for split in trace.splits]
        groups: dict[object, list[Score]] = defaultdict(list)
        for score in trace.scores:
            if score.value is None:
                continue
            fits = () if score.prediction is None else trace.predictions[score.prediction].fits
            large = 2 * len(score.truth) > len(self.run.labels)  # as training scores are
            place = (score.site, score.inner, score.name, large)
            model = tuple(trace.fits[n].settings for n in fits)
            split = int(np.searchsorted(starts, score.order))
            # A search may well come across any one value by chance.
            alone = [] if score.inner and self.experiment.folds else [score.key]
            places = (place, place[:-1])  # folds of about half the rows may fall on either side
            parts = ((), (model,), (split,), (model, split))
            for key in (*alone, *product(places, parts)):
                groups[key].append(score)
        distinct = {tuple(score.key for score in group): group for group in groups.values()}
        return [
            (tuple(group), float(np.mean([score.value or 0.0 for score in group])))
            for group in distinct.values()
        ]

    @cached_property
    def follows_our_folds(self) -> bool:
        """Whether our folds were applied to our rows, in the order in which we gave them."""
        experiment, trace, labels = self.experiment, self.run.trace, self.run.labels
        if not experiment.splitter:
            return bool(experiment.folds)
        if not any(
            is_ours(split)
            and split.folds
            and split.rows == len(labels)
            and (
                split.index is None or (np.diff(split.index) > 0).all()
                if split.labels is None
                else self.target.are(split.labels, labels)
            )
            for split in trace.splits
        ):
            return False
        if any(self.calls_on(test) for _, test in experiment.folds):
            return True
        # A fold's own rows may come in another order, but with the same labels.
        held_out = {len(test): np.sort(labels[test]) for _, test in experiment.folds}
        reordered = (
            values
            for step in trace.steps
            for values in step.writes.values()
            if len(values) == len(labels) and not self.target.are(values, labels)
        )
        return not (
            any(
                not self.target.are(np.sort(score.truth), held_out[len(score.truth)])
                for score in trace.scores
                if len(score.truth) in held_out and not score.inner
            )
            or any(np.array_equal(np.sort(values), np.sort(labels)) for values in reordered)
        )

    @cached_property
    def responds(self) -> bool | None:
        """Whether the scores depend on our labels at all; None if the function will not say."""
        # A count or a cost can come out the same by chance, but not under four changes.
        for step in (2, 3, 5, 1):
            rows = np.arange(0, len(self.run.labels), step)
            if (run := self.experiment.attempt(Change(relabelled=rows))) is None:
                return None
            if not same(run.scores, self.run.scores):
                return True
        return False

    @property
    def per_fold(self) -> bool:
        """Whether there is one number for each of our folds."""
        return len(self.run.scores) == len(self.experiment.folds) and self.follows_our_folds

    @cached_property
    def sides(self) -> list[Side]:
        if self.per_fold:
            return [self._side_at(position) for position in range(len(self.run.scores))]
        scores = list(self.all_sources.values()) or [
            score for score in self.run.trace.scores if not score.inner
        ]
        found = {s.rows.tobytes(): s for score in scores if (s := self.side_of(score))}
        if not found and self.follows_our_folds:
            return [Side(test, None, True, True) for _, test in self.experiment.folds]
        return list(found.values())

    def _side_at(self, position: int) -> Side:
        for group in self.sources(position):
            if len(group) == 1 and (side := self.side_of(group[0], position)):
                return side
        return Side(self.experiment.folds[position][1], position, True, True)

    def side_of(self, score: Score, position: int | None = None) -> Side | None:
        labels = self.run.labels
        known = [*self._known_rows, (np.arange(len(labels)), False, False)]
        if score.index is not None and within(score.index, len(labels)):
            known.append((score.index, False, False))
        for rows, held_out, given in known:
            if len(rows) == len(score.truth) >= _RECOGNISABLE and len(set(rows)) == len(rows):
                theirs = labels[rows]
                if np.ptp(theirs) and any(
                    self.target.are(values, theirs) for values in (score.truth, score.predicted)
                ):
                    return Side(rows, position, held_out, given)
        return None

    @cached_property
    def _known_rows(self) -> list[tuple[Ints, bool, bool]]:
        """Both sides of every split, whether each is the held-out one, and whether it is ours."""
        total = len(self.run.labels)
        known = [(test, True, True) for _, test in self.experiment.folds]
        known += [(train, False, False) for train, _ in self.experiment.folds]
        for split in self.run.trace.splits:
            names = [np.arange(total)] if split.rows == total else []
            if split.index is not None and within(split.index, total):
                names.append(split.index)
            known += [
                (name[side], side is test, False)
                for name in names
                for train, test in split.folds
                for side in (test, train)
                if within(side, len(name))
            ]
        return known


def within(positions: Ints, length: int) -> bool:
    return bool(len(positions) and positions.min() >= 0 and positions.max() < length)


def matching(
    reported: float, candidates: Iterable[tuple[T, float]], signed: bool = False
) -> list[T]:
    """Those whose value is the reported one or, failing that, rounds to it.

    Unless `signed`, a loss may be reported with a minus sign, as scikit-learn's scorers do.
    """
    pairs = [(item, value if signed else abs(value)) for item, value in candidates]
    reported = reported if signed else abs(reported)
    exact = [item for item, value in pairs if abs(value - reported) <= 1e-7 * max(1, abs(value))]
    digits = next((n for n in range(2, 7) if round(reported, n) == reported), None)
    if exact or digits is None:
        return exact
    return [item for item, value in pairs if abs(value - reported) <= 0.5001 * 10.0**-digits]
