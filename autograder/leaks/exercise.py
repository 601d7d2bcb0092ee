"""The engine's front end for an exercise: a function that scores a model, and calls of it."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sized
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any

import msgspec
import numpy as np
import pandas as pd
from msgspec import structs

from autograder.checks import Function, OverLimit, Untested, Wrong
from autograder.leaks.evaluations import ScoredRows
from autograder.leaks.layout import Fold
from autograder.leaks.metrics import Target
from autograder.leaks.subject import OutOfBudget, Subject, lines_moved
from autograder.tracing import calls
from autograder.tracing.calls import Request
from autograder.tracing.distortion import changed_table, rare_gaps
from autograder.tracing.lineage import ids_of, positions_of
from autograder.tracing.records import (
    GIVEN,
    ROW_BITS,
    Change,
    Comparison,
    Event,
    Floats,
    Input,
    Intervention,
    Ints,
    Outcome,
    Replay,
    Rows,
    Shown,
    Source,
    Split,
    Strength,
    Trace,
    unpack,
)

_LAST = 2**31  # an `order` that is after every event
_RECOGNISABLE = 10  # fewer labels than this can agree with another set's by chance


@dataclass(frozen=True, eq=False)
class Call:
    """One traced call of the function."""

    labels: Floats  # as handed over
    scores: Floats  # as the function reported them
    trace: Trace
    choice: float | None = None  # the setting that it returned with a test score


@dataclass(eq=False, kw_only=True)
class FunctionRuns(Subject):
    """A student's function with the rows and folds that we call it on. Call `start` first."""

    student: Function
    X: pd.DataFrame
    y: pd.Series
    target: Target
    folds: list[Fold]  # empty if the function makes its own
    splitter: bool  # whether the folds are handed over as a splitter
    arguments: Callable[[pd.DataFrame, pd.Series, list[Fold]], tuple[Any, ...]]
    read: Callable[[Any], Floats]  # takes the numbers out of its result
    seed: int
    groups: Ints | None = None
    group_column: str | None = None
    ordered: bool = False
    after_outcome: tuple[str, ...] = ()
    spare: tuple[pd.DataFrame, pd.Series] | None = None  # rows that no probe uses
    in_notebook: bool = False  # the notebook's own tables are made again from our rows
    plain: Call = field(init=False)  # the call with nothing changed

    strength, only_reported = Strength.ANY_VALUE, True

    def start(self) -> Call:
        """Make the plain call. A failure in it is the student's."""
        try:
            self.plain = self._call(Intervention(), None)
        except OverLimit:  # tracing slows code down, so only an untraced call can be blamed
            self.student.forgive()
            self.student.through(calls.pinned, *self.arguments(self.X, self.y, self.folds))
            raise Untested("The answer keeps to its limits, but not while we trace it.") from None
        self.trace = self.plain.trace
        return self.plain

    def run(self, intervention: Intervention, purpose: str) -> Trace | None:
        call = self.attempt(intervention)
        return call.trace if call and call.scores.shape == self.plain.scores.shape else None

    def attempt(self, intervention: Intervention) -> Call | None:
        """None if the function fails, which it has every right to do on what we made up."""
        change, splits = intervention.change, self.trace.splits
        # A stratified split follows the labels. Row filters are held still only as a last resort.
        last_resort = change and change.strength >= Strength.WITHIN_RANGE
        replay = Replay(
            splits={s.key: s.folds for s in splits if not s.inner or s.size == len(self.y)},
            row_filters=self.trace.replay.row_filters if last_resort else {},
        )
        try:
            return self._call(intervention, replay)
        except OverLimit:
            self.student.forgive()
            raise OutOfBudget from None
        except Wrong:
            return None

    def reports(self, scored: list[ScoredRows]) -> bool:
        """We falsify the scores: one that is only printed changes nothing in the result."""
        compared = {comparison.key for each in scored for comparison, _ in each.comparisons}
        by_hand = [each for each in scored if each.first.how != "metric"]
        # Falsifying predictions for other rows too could move an honest score beside this one.
        predicted = {
            each.prediction.key
            for each in by_hand
            if each.prediction and (each.held_out or len(each.at) == len(each.prediction.output))
        }
        failed = False
        # A loop that counts hits one row at a time cannot be falsified, but its model can.
        for keys in filter(None, (compared, predicted)):
            after = self.run(Intervention(demote=tuple(sorted(keys))), "Following a score")
            if after and lines_moved(self.trace, after):
                return True
            failed = after is None
        sites = {each.site for each in by_hand}
        if not predicted and sites == {each.site for each in self.trace.comparisons}:
            return True  # with no model in sight, a score counts if it is the only one
        if failed:
            raise Untested(
                "The answer fails when we make one of its scores worse, so we cannot tell whether "
                "it returns that score."
            )
        return False

    def relabelled(self, rows: Ints) -> Call | None:
        change = Change(labels=ids_of(GIVEN, len(self.y))[rows], targets=self._outcome.columns)
        return self.attempt(Intervention(change=change))

    def is_steady(self) -> bool:
        again = self.attempt(Intervention(watch=True))
        return (
            again is not None
            and np.array_equal(again.scores, self.plain.scores)
            and again.choice == self.plain.choice
        )

    def own_names(self, names: Iterable[str]) -> Collection[str]:
        ours = set(map(str, self._table.columns))
        return [name for name in names if name in ours]

    def request(self, intervention: Intervention, replay: Replay | None) -> tuple[Request, Floats]:
        """What to send to the sandbox for one call, and the labels that are in it."""
        X, y, table, ids = self.X, self.y, self._table, ids_of(GIVEN, len(self.y))
        if intervention.change:
            kept = [self.group_column] if self.group_column else []
            table = changed_table(table, GIVEN, intervention.change, kept)
            X, y = table.iloc[:, :-1].set_axis(X.columns, axis=1), table.iloc[:, -1].rename(y.name)
        sides = self.folds[0] if self.folds and not self.splitter else ()
        rows = (ids, *(ids[side] for side in sides))
        data = table if self.in_notebook else None
        request = Request(
            self.arguments(X, y, self.folds), rows, intervention, replay, self.seed, data
        )
        return request, self.target.encode(y)

    @cached_property
    def _table(self) -> pd.DataFrame:
        return pd.concat([self.X, self.y.rename(self.y.name or "y")], axis=1)

    @cached_property
    def _rare_gaps(self) -> Ints | None:
        return rare_gaps(self.X)

    @property
    def _outcome(self) -> Outcome:
        later = np.flatnonzero(self.X.columns.isin(self.after_outcome)).tolist()
        return Outcome({GIVEN: (self.X.shape[1], *later)}, same_row=True)

    def _call(self, intervention: Intervention, replay: Replay | None) -> Call:
        request, labels = self.request(intervention, replay)
        result, trace = unpacked(self.student.through(calls.traced, request))
        cut_short = intervention.enough and trace.cut_short
        numbers = self.plain.scores if cut_short else self.read(result)
        scores = numbers[-1:] if len(self.folds) == 1 else numbers
        self._complete(trace, labels, scores)
        has_choice = len(self.folds) == 1 and len(numbers) == 2
        return Call(labels, scores, trace, numbers[0] if has_choice else None)

    def _complete(self, trace: Trace, labels: Floats, scores: Floats) -> None:
        """Add what a file's trace would hold, but only we know of a function's data and result."""
        # The result stands for a last line that prints it, and any score may have gone into it.
        trace.shown = [Shown(_LAST, None, scores.tolist(), set(range(len(trace.comparisons))))]
        trace.sources[GIVEN] = Source(
            kind="given",
            site=None,
            rows=len(labels),
            width=self.X.shape[1] + 1,
            columns=tuple(map(str, self._table.columns)),
            series=self.ordered,
            groups=self.groups,
            group_column=self.group_column,
            declared_groups=self.groups is not None,
            rare_gaps=self._rare_gaps,
        )
        if self.folds and not self.splitter:  # the split that we made for it
            ours = Split(size=len(labels), rows=None, labels=None, grouped=False, folds=self.folds)
            trace.splits.insert(0, ours)
        try:
            sides = list(self._sides(trace))
            found = (self._located(each, sides, labels) for each in trace.comparisons)
            trace.comparisons = [each for each in found if each]
            trace.comparisons += list(self._unscored(trace, labels))
        except (LookupError, ValueError):
            raise _interfered() from None
        trace.outcomes = dict.fromkeys((each.key for each in trace.comparisons), self._outcome)

    def _sides(self, trace: Trace) -> Iterator[Ints]:
        """Both sides of every split, by position in our table."""
        everything = np.arange(len(self.y))
        yield from (side for fold in self.folds for side in fold[::-1])
        for split in trace.splits:
            rows = given_rows(split.rows)
            rows = everything if rows is None and split.size == len(self.y) else rows
            if rows is not None:
                yield from (rows[side] for fold in split.folds for side in fold[::-1])
        yield everything

    def _located(
        self, comparison: Comparison, sides: list[Ints], labels: Floats
    ) -> Comparison | None:
        """The comparison with the rows whose labels it was given, or None if it is no score.

        We know the labels, so we can tell whose they are even where the tracer lost the rows.
        """
        pair = comparison.actual, comparison.predicted
        if len(pair[0].sketch) != len(pair[1].sketch):
            return None
        # F1 and others come out the same with their arguments swapped, so either may be the labels.
        orders = pair, pair[::-1]
        followed = [(a, p, own) for a, p in orders if (own := given_rows(a.rows)) is not None]
        telling = [rows for rows in sides if len(rows) >= _RECOGNISABLE and np.ptp(labels[rows])]
        guessed = ((structs.replace(a, rows=None), p, rows) for a, p in orders for rows in telling)
        for actual, predicted, rows in chain(followed, guessed):
            if not self.target.are(actual.sketch, labels[rows]):
                continue
            if comparison.how == "guess" and self.target.are(predicted.sketch, labels[rows]):
                return None  # the labels twice over
            ids = (GIVEN << ROW_BITS) + rows
            if not (predicted.rows and np.array_equal(predicted.rows.layers[0], ids)):
                predicted = structs.replace(predicted, rows=None)
            actual = structs.replace(actual, rows=actual.rows or Rows(layers=(ids,)))
            return structs.replace(comparison, actual=actual, predicted=predicted)
        if comparison.how != "metric":
            return None
        # Its rows were made up by a sampler, or are none of ours.
        if given_rows(pair[0].rows) is None or pair[1].rows:
            return comparison
        return structs.replace(comparison, actual=structs.replace(pair[0], rows=None))

    def _unscored(self, trace: Trace, labels: Floats) -> Iterator[Comparison]:
        """Predictions for a fold whose comparison with the labels we did not see."""
        scored = (given_rows(each.actual.rows) for each in trace.comparisons)
        wanted = {test.tobytes() for _, test in self.folds}
        wanted -= {rows.tobytes() for rows in scored if rows is not None}
        for number, made in enumerate(trace.predictions):
            rows = given_rows(made.data.rows)
            if rows is not None and rows.tobytes() in wanted and not made.inner:
                yield Comparison(
                    **{name: getattr(made, name) for name in Event.__struct_fields__},
                    how="by hand",
                    predicted=Input(sketch=made.output, rows=made.data.rows),
                    actual=Input(sketch=labels[rows], rows=made.data.rows),
                    predictions=(number,),
                )


def given_rows(rows: Rows | None) -> Ints | None:
    """Their positions in the table that we handed over, if that is where they are all from."""
    layer = next(
        (x for x in (rows.layers if rows else ()) if len(x) and (x >> ROW_BITS == GIVEN).all()),
        None,
    )
    return None if layer is None else positions_of(layer)


def is_ours(split: Split) -> bool:
    """Whether the splitter that we handed over made it."""
    return bool(split.name == calls.FixedFolds.__name__)


def unpacked(reply: Any) -> tuple[Any, Trace]:
    match reply:
        case (result, np.ndarray() as packed):
            with suppress(msgspec.DecodeError):
                return result, unpack(packed.tobytes())
    raise _interfered()


def one_result_each(reply: Any, asked: Sized) -> list[Any]:
    """A reply that should hold a result for each call, with None where the call failed."""
    return reply if type(reply) is list and len(reply) == len(asked) else [None] * len(asked)


def _interfered() -> Untested:
    return Untested("The record of what the answer fitted and predicted was tampered with.")
