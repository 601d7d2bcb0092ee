"""Notice where predictions meet the truth, and where the best score is picked and shown."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from autograder.sandbox import inside
from autograder.tracing.flow.following import Operation, names
from autograder.tracing.flow.lineage import is_table
from autograder.tracing.flow.records import Choice, Comparison, Place, Report
from autograder.tracing.flow.tags import CONTAINERS, UNMARKED, Marks, Tags
from autograder.tracing.sketch import column_of

_BY_HAND = names("""sub eq ne and zip crosstab subtract equal not_equal logical_and corrcoef
    pearsonr spearmanr corr isclose""")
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

    def compared(
        self, name: str, key: str | None, truth: Any, predicted: Any, predictions: frozenset[int]
    ) -> Marks:
        order, place = self._now()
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

    def marks(self, operation: Operation, made: Marks) -> Marks:
        """The marks of an operation's result. `made` are those of what happened within it."""
        # A search's marks are for its `best_score_`, and not for all that it is used for.
        given = (tag for value, tag in operation.operands if not isinstance(value, BaseEstimator))
        marks = Marks.of([made, *(tag.marks for tag in given)])
        name = operation.name
        if marks.predictions and name in _BY_HAND and (scored := self._by_hand(operation)):
            return scored
        if not marks.scores:
            return marks
        if name in _RANKINGS:
            return replace(marks, ranked=True)
        if marks.ranked and _takes_an_end(operation):
            return self._choose("winner", marks)
        if name in _BEST_PLACE or name in _BEST_VALUE:
            records = any(isinstance(each, tuple) for each in _first_items(operation))
            plain = name in _BEST_VALUE and "key" not in operation.kwargs and not records
            return self._choose("value" if plain else "winner", marks, "max" in name)
        if name == "getitem" and _looks_up_one(operation):  # perhaps by the name of a winner
            found = enumerate(self._report.choices)
            won = {n for n, c in found if c.how == "winner" and marks.scores.issuperset(c.among)}
            return Marks(scores=marks.scores, choices=marks.choices | won)
        return replace(marks, ranked=False) if marks.ranked and name not in _KEEPS_ORDER else marks

    def searched(self, scores: frozenset[int]) -> Marks:
        return self._choose("search", Marks(scores=scores))

    def weighed(self, values: Sequence[Any], keeps_best: bool) -> None:
        """One score was compared with another, to decide what the code does next."""
        tags = [self._tags.get(value) for value in values]
        if not all(tag and tag.marks.scores for tag in tags):
            return
        site, order = inside.where(), self._now()[0]
        if site not in self._branches:
            how: Any = "winner" if keeps_best else "branch"
            self._branches[site] = Choice(order=order, site=site, how=how, among=())
            self._report.choices.append(self._branches[site])
        choice = self._branches[site]
        among = Marks.of(tag.marks for tag in tags if tag).scores.union(choice.among)
        choice.among, choice.order = tuple(sorted(among)), order

    def shown(self, values: Sequence[Any]) -> None:
        if not self._report.choices:
            return
        for value in values:
            found = [(v, tag) for v, tag in self._tags.within([value]) if _holds_a_score(v)]
            marks = Marks.of(tag.marks for _, tag in found)
            for number, choice in enumerate(self._report.choices):
                among = set(choice.among)
                # A winner's own score is looked up by its name, which carries no marks.
                alone = choice.how == "winner" and bool(marks.scores & among)
                if (number in marks.choices and marks.scores) or (
                    alone and not among <= marks.scores
                ):
                    choice.shown = choice.shown or inside.where()

    def _choose(self, how: Any, marks: Marks, highest: bool = True) -> Marks:
        choices = self._report.choices
        among = tuple(sorted(marks.scores))
        choices.append(
            Choice(order=self._now()[0], site=inside.where(), how=how, among=among, highest=highest)
        )
        return Marks(scores=marks.scores, choices=marks.choices | {len(choices) - 1})

    def _by_hand(self, operation: Operation) -> Marks:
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
        return self.compared("by hand", None, truth, predicted, marks[ours].predictions)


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


def _holds_a_score(value: Any) -> bool:
    """A number, or a record such as one row of a table of results."""
    if isinstance(value, pd.DataFrame):
        return len(value) == 1
    return isinstance(value, (float, np.floating, pd.Series, *CONTAINERS))
