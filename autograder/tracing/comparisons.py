"""Notice where predictions meet the truth, and what becomes of the scores.

This is also where a candidate is made to look better or worse than it is.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from sklearn import metrics

from autograder.sandbox import inside
from autograder.tracing import estimators
from autograder.tracing.lineage import array_of, is_table, length, positions_of, size, source_of
from autograder.tracing.operations import names
from autograder.tracing.records import Comparison, Input, Intervention, Ranking, Shown, Trace
from autograder.tracing.sketch import column_of, follows
from autograder.tracing.tags import CONTAINERS, UNMARKED, Marks, Tag, Tags

_BY_HAND = names("""sub eq ne and zip crosstab subtract equal not_equal logical_and corrcoef
    pearsonr spearmanr corr isclose xor""")
_OF_FLAGS = names("mul multiply dot matmul add or")  # of two columns of 0 and 1, they count hits
_MAYBE = names("truediv getitem lt le gt ge groupby")  # a percentage error, or only a rate
MEETINGS = _BY_HAND | _OF_FLAGS | _MAYBE
RANKINGS = names("""max min amax amin nanmax nanmin argmax argmin nanargmax nanargmin idxmax idxmin
    sorted sort sort_values argsort nlargest nsmallest maximum minimum rank lt le gt ge""")
SHOWS = names("print pprint display format str repr write dump dumps info warning debug echo")
# The point of a curve that is never the best: its array, its position, and a best and worst value.
_CURVES = {
    metrics.roc_curve.__name__: ((0, -1, 0.0), (1, -1, 0.0)),
    metrics.precision_recall_curve.__name__: ((0, 0, 1.0), (0, 0, 0.0)),
}
_MAX_VISITS = 60  # by hand on one line and set of rows; after that, a training loop is sampled
_MAX_SHOWN = 2000
_RECENT = 12  # predictions among which we look for one whose marks were lost

Call = Callable[..., Any]


class Comparisons:
    """With `eager`, whoever reads the trace knows the labels, so every guess is worth recording."""

    def __init__(
        self, trace: Trace, tags: Tags, intervention: Intervention, event: Call, eager: bool
    ) -> None:
        self._trace, self._tags, self._event, self._eager = trace, tags, event, eager
        self._promote, self._demote = set(intervention.promote), set(intervention.demote)
        self._rows = intervention.rows
        self._visits: Counter[object] = Counter()
        self._higher: dict[str, bool] = {}
        self._shown: dict[object, Shown] = {}

    def column(self, values: Any) -> Input:
        tag = self._tags.get(values) or Tag()
        step = max((each.step for _, each in self._tags.within([values], 1)), default=-1)
        return Input(sketch=column_of(values), rows=tag.rows, step=step)

    def metric(self, name: str, call: Call, args: Any, kwargs: Any, quietly: Call) -> Any:
        """Call one of scikit-learn's metrics."""
        first = call.__code__.co_varnames[:2]
        pair = [*args, *(kwargs[each] for each in first[len(args) :] if each in kwargs)][:2]
        rest, options = args[2:], {k: v for k, v in kwargs.items() if k not in first}
        result = quietly(call, *args, **kwargs)
        with suppress(Exception), np.errstate(all="ignore"):
            marks = [self._marks(each) for each in pair]
            ours = 0 if _rank(marks[0]) > max(1, _rank(marks[1])) else 1  # people swap the two
            value = float(result) if isinstance(result, float | int | np.number) else None
            if name not in self._higher:  # a loss is zero for perfect predictions
                self._higher[name] = True
                with suppress(Exception):
                    self._higher[name] = bool(quietly(call, pair[0], pair[0], **options) > 1e-9)
            higher = self._higher[name]
            details = {"value": value, "higher_is_better": higher, "sweeps": name in _CURVES}
            if _rank(marks[1 - ours]) == 2 and marks[0].predictions and marks[1].predictions:
                return result  # how far two models agree
            key = self.record(name, "metric", pair[1 - ours], pair[ours], marks[ours], **details)
            if key in self._promote or key in self._demote:
                better, rows = key in self._promote, self._rows.get(key)
                if value is not None and rows is None:
                    result = type(result)(estimators.rescored(value, higher, better))
                elif name in _CURVES and rows is None:
                    array, point, new = _CURVES[name][not better]
                    result[array][point] = new
                else:
                    pair[ours] = _stand_in(pair[ours], pair[1 - ours], better, rows)
                    result = quietly(call, *pair, *rest, **options)
        return result

    def meet(self, name: str, values: list[Any], any_name: bool = False) -> Marks:
        """Record an operation on two `values` if it compares them. May swap the predictions."""
        values, given = [self._upright(value) for value in values], values
        tags = [self._tags.get(value) or Tag() for value in values]
        pair = [
            v if tag.column is None else tag.column for v, tag in zip(values, tags, strict=True)
        ]
        single = not any(is_table(value) or isinstance(value, list) for value in values)
        if single and any(self._is_one_prediction(tag.marks) for tag in tags):
            pair = [[value] for value in values]
        elif (
            not all(_is_column(each, name) for each in pair)
            or length(pair[0]) != length(pair[1])
            or (not single and any(tag.column is not None for tag in tags))
        ):
            return UNMARKED
        marks = [Marks.of([tag.marks, self._marks(v)]) for tag, v in zip(tags, pair, strict=True)]
        ranks = [_rank(m) or self._is_fresh(v) for m, v in zip(marks, pair, strict=True)]
        ours = int(ranks[1] >= ranks[0])
        predicted, truth, sure = pair[ours], pair[1 - ours], ranks[ours] == 2
        scored = any(each.compared for each in marks)
        if scored or ranks[1 - ours] == 2 or _width(truth) > 1 + 99 * any_name:
            return UNMARKED
        if not sure and not self._may_guess(name, truth, predicted, ranks[0] == ranks[1]):
            return UNMARKED
        if name in _OF_FLAGS and not all(np.isin(array_of(v), (0, 1, 2)).all() for v in pair):
            return UNMARKED
        sweeps = _width(predicted) > 2 and array_of(predicted).dtype == bool
        if _width(predicted) > 1 and not (sweeps or any_name):
            return UNMARKED
        visit = inside.where(), name, self._tags.dataset, length(truth), single and id(predicted)
        self._visits[visit] += 1
        visits = self._visits[visit]
        if (single and visits > 1 and length(truth) > 1) or (visits > _MAX_VISITS and visits % 97):
            return UNMARKED
        how = "guess" if not sure else "in a table" if name in _MAYBE else "by hand"
        key = self.record(name, how, truth, predicted, marks[ours], sweeps=sweeps)
        if not single and (key in self._promote or key in self._demote):
            if sweeps:
                worst = (predicted != array_of(truth).reshape(-1, 1)).sum(axis=0).argmax()
                predicted[:, worst] = (array_of(truth).ravel() > 0) == (key in self._promote)
            else:
                given[ours] = _stand_in(predicted, truth, key in self._promote, self._rows.get(key))
        if how == "guess" and self._eager:
            return Marks(compared=name not in _MAYBE)
        scores = Marks(
            scores=frozenset([len(self._trace.comparisons) - 1]), compared=name not in _MAYBE
        )
        return Marks.of([scores, *marks]) if name in _MAYBE else scores

    def record(
        self, name: str, how: Any, truth: Any, predicted: Any, marks: Marks, **rest: Any
    ) -> str:
        actual, given = self.column(truth), self.column(predicted)
        if self._is_fresh(predicted):
            given = Input(sketch=given.sketch, step=given.step)
        made = marks.predictions or ([] if marks.fits else self._recent(given, actual))
        comparison = Comparison(
            **self._event("compare", name, len(actual.sketch)),
            how="by hand" if made and how == "guess" and name in _BY_HAND else how,
            predicted=given,
            actual=actual,
            predictions=tuple(sorted(made)),
            fits=tuple(sorted(marks.fits)),
            **rest,
        )
        self._trace.comparisons.append(comparison)
        return comparison.key

    def ranked(self, order: int, marks: Marks) -> None:
        rankings, site = self._trace.rankings, inside.where()
        if len(self._trace.comparisons) and not (
            rankings and rankings[-1] == Ranking(order, site, bool(marks.scores))
        ):
            rankings.append(Ranking(order, site, bool(marks.scores)))

    def shown(self, order: int, values: Sequence[Any]) -> None:
        if not self._trace.comparisons:
            return
        site = inside.where()
        if site not in self._shown:
            self._shown[site] = Shown(order, site, [], set())
            self._trace.shown.append(self._shown[site])
        line = self._shown[site]
        line.order = order
        if len(line.values) < _MAX_SHOWN:
            line.values += _decimals(values)
            for value, tag in self._tags.within(values):
                if not tag.rows and np.prod(np.shape(value)) == 1:
                    line.comparisons |= tag.marks.scores

    def _upright(self, value: Any) -> Any:
        """A column that lies on its side, as in code that has a column for each example."""
        if type(value) is not np.ndarray or value.ndim != 2 or len(value) != 1:
            return value
        column, tag = value[0], self._tags.get(value) or Tag()
        self._tags.put(column, Tag(tag.across, tag.marks, tag.step))
        return column

    def _marks(self, value: Any) -> Marks:
        return Marks.of(tag.marks for _, tag in self._tags.within([value]))

    def _is_one_prediction(self, marks: Marks) -> bool:
        made = [self._trace.predictions[n] for n in marks.predictions]
        return len(made) == 1 and len(made[0].output) == 1

    def _is_fresh(self, column: Any) -> bool:
        """Whether a column was put together out of our sight, as predictions in a loop are."""
        rows = self._tags.rows(column)
        source = self._trace.sources.get(source_of(rows.layers[0])) if rows else None
        if rows is None or source is None or len(rows.layers) > 1:
            return rows is None
        return source.kind in ("generated", "derived") and (source.width, source.rows) == (
            1,
            size(rows),
        )

    def _may_guess(self, name: str, truth: Any, predicted: Any, alike: bool) -> bool:
        rows = self._tags.rows(truth)
        if self._eager:
            return bool(rows or self._tags.rows(predicted))
        source = self._trace.sources.get(source_of(rows.layers[0])) if rows else None
        return bool(
            rows and source and size(rows) < source.rows and not alike and name not in _MAYBE
        )

    def _recent(self, predicted: Input, actual: Input) -> list[int]:
        """The prediction that a scorer, or a list comprehension, has reshaped out of our sight."""
        numbers = range(len(self._trace.predictions))[: -_RECENT - 1 : -1]
        outputs = ((n, self._trace.predictions[n]) for n in numbers)
        alike = [(n, made) for n, made in outputs if len(made.output) == len(predicted.sketch)]
        found = [n for n, made in alike if np.array_equal(predicted.sketch, made.output)]
        if not found and predicted.rows is None:
            found = [n for n, made in alike if follows(predicted.sketch, made.output)]
            if not found and actual.rows and alike and (rows := alike[0][1].data.rows):
                ours, theirs = (positions_of(each.layers[0]) for each in (rows, actual.rows))
                found = [alike[0][0]] if np.array_equal(ours, theirs) else []
        return found[:1]


def _rank(marks: Marks) -> int:
    """How much a column looks like predictions."""
    return 2 if marks.predictions or marks.fits else int(marks.learned)


def _is_column(value: Any, name: str) -> bool:
    if isinstance(value, list):
        return len(value) > 1 and np.ndim(value[0]) == 0 and name != "add"
    return is_table(value) and len(value.shape) <= 2 and length(value) > 1


def _width(value: Any) -> int:
    return int(value.shape[1]) if len(getattr(value, "shape", ())) == 2 else 1


def _stand_in(predicted: Any, truth: Any, better: bool, rows: Any) -> Any:
    """Predictions in the same form as these, which are perfect, or else worse in `rows` or all."""
    old, actual = array_of(predicted), array_of(truth)
    if better and old.size == actual.size:
        new = actual.reshape(old.shape).astype(old.dtype)
    elif better:  # a column for each class
        new = (np.arange(old.shape[1]) == actual.reshape(-1, 1)).astype(old.dtype)
    else:
        new = estimators.falsified(old, actual, rows)
    if isinstance(predicted, pd.Series):
        return pd.Series(new, predicted.index, name=predicted.name)
    if hasattr(predicted, "new_tensor"):  # keeps its place in PyTorch's graph
        return predicted.new_tensor(new) + (0 * predicted if predicted.requires_grad else False)
    return new.tolist() if isinstance(predicted, list) else new


def _decimals(values: Any, depth: int = 4) -> Iterator[float]:
    if isinstance(values, float | np.floating):
        yield float(values)
    elif hasattr(values, "shape") and np.prod(values.shape) <= _MAX_SHOWN:
        yield from _decimals(array_of(values).ravel().tolist(), depth)
    elif depth and isinstance(values, CONTAINERS) and len(values) <= _MAX_SHOWN:
        for item in values.values() if isinstance(values, dict) else values:
            yield from _decimals(item, depth - 1)
