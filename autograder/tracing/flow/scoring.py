"""Notice where predictions meet the truth, and where the best score is picked and shown."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from autograder.sandbox import inside
from autograder.tracing.flow.following import Operation, names
from autograder.tracing.flow.lineage import is_table
from autograder.tracing.flow.records import IN_A_TABLE, Choice, Comparison, Place, Report, Rows
from autograder.tracing.flow.tags import CONTAINERS, UNMARKED, Marks, Tag, Tags
from autograder.tracing.flow.weighing import basis, weighed
from autograder.tracing.records import Score
from autograder.tracing.sketch import column_of

_BY_HAND = names("""sub eq ne lt le gt ge and zip crosstab subtract equal not_equal logical_and
    corrcoef pearsonr spearmanr corr isclose""")
_PRODUCTS = names("mul multiply dot matmul")  # of two columns of 0 and 1, they count hits
_BEST_VALUE = names("max min amax amin nanmax nanmin")
_BEST_PLACE = names("argmax argmin nanargmax nanargmin idxmax idxmin")
_RANKINGS = names("sorted sort sort_values argsort nlargest nsmallest")
# A ranking stays one through these.
_KEEPS_ORDER = names("reset_index round set_index loc iloc index values getitem copy list tolist")
SHOWS = names("print pprint display format str repr write dump dumps info warning debug echo")


class Scoring:
    def __init__(self, report: Report, tags: Tags, now: Callable[[], tuple[int, Place]]) -> None:
        self._report, self._tags, self._now = report, tags, now
        self._branches: dict[object, Choice] = {}
        self._metrics: dict[int, Score] = {}  # by comparison

    def compared(
        self, name: str, key: str | None, truth: Any, predicted: Any, predictions: frozenset[int]
    ) -> Marks:
        order, place = self._now()
        if key:
            self._metrics[len(self._report.comparisons)] = self._report.trace.scores[-1]
        self._report.comparisons.append(
            Comparison(
                order=order,
                site=inside.where(),
                name=name,
                key=key,
                predictions=tuple(sorted(predictions)),
                rows=self._tags.rows(predicted),
                truth=self._tags.rows(truth),
                predicted=column_of(predicted),
                actual=column_of(truth),
                place=place,
            )
        )
        return Marks(scores=frozenset([len(self._report.comparisons) - 1]))

    def in_a_table(self, truth: Any, predicted: Any, rows: Rows, made: frozenset[int]) -> None:
        self._tags.put(predicted, Tag(rows))
        self.compared(IN_A_TABLE, None, truth, predicted, made)

    def indexed(self, column: Any, key: Any) -> None:
        """Labels picked by the rank or size of their predictions, as for recall at k."""
        made = (self._tags.get(key) or Tag()).marks.predictions
        if len(made) == 1 and getattr(column, "ndim", 0) == 1:
            output = self._report.trace.predictions[min(made)].output
            if len(output) == len(column) and not (self._tags.get(column) or Tag()).marks:
                self.compared(IN_A_TABLE, None, column, output, made)

    def marks(self, operation: Operation, made: Marks) -> Marks:
        """The marks of an operation's result. `made` are those of what happened within it."""
        # A search's marks are for its `best_score_`, and not for all that it is used for.
        given = (tag for value, tag in operation.operands if not isinstance(value, BaseEstimator))
        marks = Marks.of([made, *(tag.marks for tag in given)])
        name = operation.name
        if made.scores:  # a new score, whichever others set its threshold
            marks = replace(marks, scores=made.scores)
        counts = marks.predictions and name in _PRODUCTS and _are_binary(operation)
        if marks.predictions and (counts or name in _BY_HAND):
            marks = self._by_hand(operation) or marks
        elif marks.predictions and name == "truediv":  # a percentage error, or only a rate
            self._by_hand(operation, IN_A_TABLE)
        if not marks.scores:
            return marks
        if name in _RANKINGS | _BEST_PLACE | _BEST_VALUE:
            found = basis(operation, marks.scores, self._tags, self._report.comparisons)
            marks = replace(marks, basis=found)
        if name == "sub" and (_is_a_gap(operation) or self._seeks_a_point(operation, marks)):
            return UNMARKED
        if name in ("nlargest", "nsmallest") and operation.args[:1] == (1,):
            return self._choose("winner", marks)
        if name in _RANKINGS:
            return replace(marks, ranked=True)
        if marks.ranked and _takes_an_end(operation):
            return self._choose("winner", marks)
        if name in _BEST_PLACE or name in _BEST_VALUE:
            if self._picks_the_worst(operation, marks):
                return self._choose("worst", marks, "max" in name)
            records = any(isinstance(each, tuple) for each in _first_items(operation))
            plain = name in _BEST_VALUE and "key" not in operation.kwargs and not records
            return self._choose("value" if plain else "winner", marks, "max" in name)
        if name == "getitem" and _looks_up_one(operation):  # perhaps by the name of a winner
            every = enumerate(self._report.choices)
            won = {n for n, c in every if c.how == "winner" and marks.scores.issuperset(c.among)}
            return Marks(scores=marks.scores, choices=marks.choices | won)
        return marks if name in _KEEPS_ORDER else replace(marks, ranked=False, basis=None)

    def searched(self, scores: frozenset[int]) -> Marks:
        return self._choose("search", Marks(scores=scores))

    def weighed(self, values: Sequence[Any], keeps_best: bool) -> None:
        """One score was compared with another, to decide what the code does next."""
        sides = [Marks.of(tag.marks for _, tag in self._tags.within([v])) for v in values]
        if not all(side.scores for side in sides):
            return
        site, order = inside.where(), self._now()[0]
        if site not in self._branches:
            how: Any = "winner" if keeps_best else "branch"
            self._branches[site] = Choice(order=order, site=site, how=how, among=())
            self._report.choices.append(self._branches[site])
        choice = self._branches[site]
        among = Marks.of(sides).scores.union(choice.among)
        choice.among, choice.order = tuple(sorted(among)), order

    def shown(self, values: Sequence[Any]) -> None:
        if not self._report.choices:
            return
        for value in values:
            found = [(v, tag) for v, tag in self._tags.within([value]) if _holds_a_score(v, tag)]
            marks = Marks.of(tag.marks for _, tag in found)
            for number, choice in enumerate(self._report.choices):
                among = set(choice.among)
                # A winner's own score is looked up by its name, which carries no marks.
                alone = choice.how == "winner" and bool(marks.scores & among)
                if (number in marks.choices and marks.scores) or (
                    alone and not among <= marks.scores
                ):
                    choice.shown = choice.shown or inside.where()

    def _seeks_a_point(self, operation: Operation, marks: Marks) -> bool:
        """As in `abs(fpr - 0.05).argmin()`, which reads a curve at a point fixed beforehand."""
        point = operation.args[-1] if operation.args else None
        fixed = isinstance(point, float) and 0 < point < 1 and not self._tags.get(point)
        comparisons = self._report.comparisons
        return fixed and all(comparisons[n].name.endswith("_curve") for n in marks.scores)

    def _picks_the_worst(self, operation: Operation, marks: Marks) -> bool:
        """Which end is the best is known where the numbers are still a metric's, or their means."""
        numbers = np.array(weighed(operation) or [np.nan])
        with suppress(KeyError, TypeError, ValueError):
            by_metric = defaultdict(list)
            for score in (self._metrics[number] for number in (marks.basis or marks).scores):
                by_metric[score.name].append(score.value)
            for name, values in by_metric.items():
                if np.isclose(numbers.mean(), np.array(values, float).mean(), rtol=1e-3):
                    return is_loss(name) == ("max" in operation.name)
        return False

    def _choose(self, how: Any, marks: Marks, highest: bool = True) -> Marks:
        choices = self._report.choices
        among = (marks.basis or marks).scores
        choices.append(
            Choice(
                order=self._now()[0],
                site=inside.where(),
                how=how,
                among=tuple(sorted(among)),
                beside=tuple(sorted(marks.scores - among)),
                called_test=bool(marks.basis and marks.basis.called_test),
                highest=highest,
            )
        )
        return Marks(scores=marks.scores, choices=marks.choices | {len(choices) - 1})

    def _by_hand(self, operation: Operation, name: str = "by hand") -> Marks:
        """Predictions set against another column of the same rows, which may be the truth."""
        given = [operation.receiver, *operation.args]
        columns = [v for v in given if is_table(v) or isinstance(v, list | np.generic)]
        tags = [self._tags.get(column) for column in columns]
        marks = [tag.marks if tag else UNMARKED for tag in tags]
        if len(columns) != 2 or np.shape(columns[0])[:1] != np.shape(columns[1])[:1]:
            return UNMARKED
        ours = 0 if marks[0].predictions else 1
        if marks[1 - ours] or not marks[ours].predictions:
            return UNMARKED
        truth, predicted = (v if np.ndim(v) else [v] for v in (columns[1 - ours], columns[ours]))
        return self.compared(name, None, truth, predicted, marks[ours].predictions)


def is_loss(metric: str) -> bool:
    return metric.endswith(("error", "loss", "deviance"))


def _are_binary(operation: Operation) -> bool:
    return all(np.isin(value, (0, 1)).all() for value, _ in operation.operands)


def _is_a_gap(operation: Operation) -> bool:
    """Whether one score is taken from another, as for a feature's importance."""
    scores = {tag.marks.scores for value, tag in operation.operands if isinstance(value, float)}
    return len(scores - {frozenset()}) == 2


def _first_items(operation: Operation) -> list[Any]:
    first = operation.args[0] if operation.args else None
    return [first, *(first[:1] if isinstance(first, list) else ())]


def _looks_up_one(operation: Operation) -> bool:
    key = operation.args[0]
    key = key[0] if isinstance(key, tuple) and key else key
    return isinstance(key, Hashable) and not isinstance(operation.receiver, pd.DataFrame)


def _takes_an_end(operation: Operation) -> bool:
    if operation.name == "head":
        return tuple(operation.args) == (1,)
    key = operation.args[0] if operation.name == "getitem" else None
    key = key[0] if isinstance(key, tuple) and key else key
    return isinstance(key, int) and key in (0, -1)


def _holds_a_score(value: Any, tag: Tag) -> bool:
    """A number, or a record such as one row of a table of results."""
    if isinstance(value, np.integer):
        return not tag.marks.choices  # a count of hits, and not the winner's position
    if isinstance(value, pd.DataFrame):
        return len(value) == 1
    return isinstance(value, (float, np.floating, pd.Series, *CONTAINERS))
