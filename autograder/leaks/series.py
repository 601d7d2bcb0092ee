"""The shape of function that builds features from a time series."""

from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from autograder.checks import Crashed, Draw, Function, OverLimit, Untested, Wrong, expect
from autograder.leaks import wording
from autograder.leaks.cost import Cost, cost_of_foresight, with_cost
from autograder.leaks.exercise import one_result_each, unpacked
from autograder.leaks.metrics import is_binary
from autograder.leaks.origin import Origins
from autograder.tracing import calls
from autograder.tracing.calls import Request
from autograder.tracing.distortion import FEW_VALUES, PUSHES, changed_table, is_discrete
from autograder.tracing.lineage import ids_of
from autograder.tracing.records import GIVEN, Change, Floats, Intervention, Mask, Push, Site, Trace
from autograder.tracing.sketch import differs, numbers, same

Name = tuple[str, int]  # of a column, and how many before it have that name too
Features = dict[Name, Floats]
Cut = tuple[int, Push]  # the target is changed from this row on

MIN_ROWS = 30
_ROUNDING = 1e-5
_BACKTEST = 21  # rows on which the cost of a leak is measured


@dataclass(frozen=True, eq=False)
class TimeFeatures:
    student: Function
    draw: Draw
    series: pd.DataFrame
    target: Hashable
    horizon: int
    call: Callable[[pd.DataFrame], tuple[Any, ...]]

    def assert_no_leak(self) -> None:
        """Fail with a leak if a row's features use the target of that row or a later one."""
        self._plain  # noqa: B018 (a failure on the plain series is the student's)
        try:
            suspects = [cut for cut, features in self._sweep.items() if self._early(cut, features)]
            # Two more, in case what the function kept from an earlier call hid a leak in the sweep.
            anywhere = int(self.draw.rng("leaks", "cut").integers(len(self.series)))
            spares: list[Cut] = [(0, "up"), (anywhere, "down")]
            for cut in suspects + spares:
                self._confirm(cut)
        except OverLimit:
            raise Untested("The answer ran out of time or memory on a changed series.") from None
        if sum(features is None for features in self._sweep.values()) > len(self._sweep) / 2:
            raise Untested("The answer fails on most series in which the target is changed.")

    def assert_uses_past(self) -> None:
        """Fail, but not with a leak, unless some feature uses earlier values of the target."""
        plain = self._plain
        with suppress(OverLimit):
            everything = [self._sweep[0, "up"], self._sweep[0, "down"]]
            if all(f and f.keys() == plain.keys() and not _moved(plain, f) for f in everything):
                raise Wrong(
                    f"No feature uses past values of `{self.target}`.",
                    kind="no-history",
                    advice=f"Add a lag of `{self.target}` with `shift`, or a rolling mean of one.",
                )

    @cached_property
    def _plain(self) -> Features:
        return self._read(self.student.through(calls.pinned, *self.call(self.series)))

    @cached_property
    def _sweep(self) -> dict[Cut, Features | None]:
        """The features under many cuts, from one process. They say where a leak may be.

        The cuts are at both ends, on each day of one week, and around holidays and the like.
        """
        rows = len(self.series)
        start = int(self.draw.rng("leaks").integers(rows // 2, rows - 8))
        special = []
        for _, column in self.series.drop(columns=self.target).items():
            rare = column.dt.is_month_end if column.dtype.kind == "M" else None
            if column.nunique() == 2:
                rare = column == column.value_counts().idxmin()
            if rare is not None and rare.iloc[:-1].any():
                day = int(np.flatnonzero(rare.iloc[:-1])[-1])
                special += [day, day + 1]
        days = dict.fromkeys([*range(start, start + 7), 1, 4, rows - 1, *special[:10]])
        cuts = [(day, PUSHES[n % 2]) for n, day in enumerate(days)] + [(0, push) for push in PUSHES]
        return dict(zip(cuts, self._each([self._changed(cut) for cut in cuts]), strict=True))

    def _confirm(self, cut: Cut) -> None:
        """Confirm in fresh processes, where nothing is carried over from an earlier call."""
        [features] = self._each([self._changed(cut)])
        early = self._early(cut, features)
        if not early or features is None:
            return
        controls = self._each([self.series, self.series])
        for control in controls:
            unsteady = early.keys() if control is None else _moved(self._plain, control).keys()
            early = {name: row for name, row in early.items() if name not in unsteady}
        if early:
            name = min(early, key=lambda name: early[name])
            raise self._finding(cut, name, early[name], features)

    def _early(self, cut: Cut, features: Features | None) -> dict[Name, int]:
        """The features that moved too soon, each with the first row in which it did."""
        end = cut[0] + self.horizon
        early = {
            name: row for name, row in _moved(self._plain, features or {}).items() if row < end
        }
        if features is None:
            return early
        # Numbered columns shift along when a category comes or goes.
        reshaped = features.keys() != self._plain.keys()
        now = [np.zeros(end), *(values[:end] for values in features.values())]

        def is_renumbered(name: Name) -> bool:
            before = self._plain[name]
            shifted = (same(before[:end], values) for values in now)
            return _category_came_or_went(before, features[name], end) or (
                (reshaped or is_binary(before)) and any(shifted)
            )

        return {name: row for name, row in early.items() if not is_renumbered(name)}

    def _finding(self, cut: Cut, name: Name, row: int, features: Features) -> Wrong:
        target, number = wording.listed([self.target]), list(self._plain).index(name) + 1
        copied = np.array_equal(self._plain[name], numbers(self.series[self.target]))
        site = cost = None
        with suppress(Wrong, Untested):
            site = self._site(cut, row, features[name], copied)
            cost = self._cost()
        finding = wording.leak(
            wording.TARGET_AS_FEATURE if copied else wording.LOOKS_AHEAD,
            site,
            f"We changed {target} from row {cut[0]} on.",
            f"Column {number} of your features changed in row {row}, although that row may use "
            f"{target} only up to row {row - self.horizon}.",
            wording.IN_TIME,
            target=target,
        )
        return Wrong.of(with_cost(finding, cost), self.student.cell)

    def _site(self, cut: Cut, row: int, feature: Floats, copied: bool) -> Site | None:
        """The first operation behind the feature in whose result that row has moved."""
        ids = ids_of(GIVEN, len(self.series))
        before, after = self._watch(self.series), self._watch(self._changed(cut))
        origins = Origins(before, after, ids[cut[0] :])
        if copied:
            step = origins.own_label(before.result_step)
            written = (after.steps[n].values for n in step.parents[1:]) if step else ()
            if not step or (
                step.role == "store" and not any(_holds(v, feature, row) for v in written)
            ):  # no line wrote the target into the features, so the whole series was copied
                step = next((each for each in before.steps if each.parents), None)
        elif row < cut[0]:
            steps = origins.spreading(before.result_step, len(before.steps))
            step = next((each for each in steps if each.parents), None)
        else:  # the change spread to no earlier row, so look for the feature's values
            step = next((each for each in after.steps if _holds(each.values, feature, row)), None)
        if step is None and 0 <= before.result_step < len(before.steps):
            step = before.steps[before.result_step]
        return step.site if step else None

    def _watch(self, table: pd.DataFrame) -> Trace:
        request = Request(self.call(table), (ids_of(GIVEN, len(table)),), Intervention(watch=True))
        return unpacked(self.student.through(calls.traced, request))[1]

    def _cost(self) -> Cost | None:
        """Compare with the features as they could have been built on the day itself."""
        days = range(len(self.series) - _BACKTEST, len(self.series))
        tables = []
        for day in days:
            table, known = self.series.copy(), day - self.horizon
            place = table.columns.get_loc(self.target)
            table.iloc[known + 1 :, place] = table.iloc[known, place]
            tables.append(table)
        live = self._each(tables)
        if not all(features and features.keys() == self._plain.keys() for features in live):
            return None
        rows = [
            [f[name][day] for name in self._plain] for f, day in zip(live, days, strict=True) if f
        ]
        features = np.column_stack(list(self._plain.values()))
        return cost_of_foresight(features, np.array(rows), numbers(self.series[self.target]))

    def _changed(self, cut: Cut) -> pd.DataFrame:
        rows = ids_of(GIVEN, len(self.series))[cut[0] :]
        change = Change(features=rows, only=(str(self.target),), push=cut[1])
        if is_discrete(self.series[self.target]):
            change = Change(
                labels=rows, targets={GIVEN: (self.series.columns.get_loc(self.target),)}
            )
        return changed_table(self.series, GIVEN, change)

    def _each(self, tables: list[pd.DataFrame]) -> list[Features | None]:
        """None for each table on which the function fails, as it has every right to."""
        found: list[Features | None] = [None] * len(tables)
        with suppress(Crashed):
            results = self.student.through(calls.each_call, list(map(self.call, tables)))
            for number, result in enumerate(one_result_each(results, tables)):
                with suppress(Wrong):
                    found[number] = self._read(result)
        return found

    def _read(self, result: Any) -> Features:
        if isinstance(result, pd.Series | np.ndarray) and result.ndim in (1, 2):
            result = pd.DataFrame(result)
        names = list(result.columns) if isinstance(result, pd.DataFrame) else []
        if names:  # two columns of one name are no concern of ours
            result = result.set_axis(range(len(names)), axis="columns")
        frame = expect(result, "the features").frame(rows=len(self.series))
        index = self.series.index
        if index.is_unique and frame.index.is_unique and frame.index.isin(index).all():
            frame = frame.loc[index]
        features: Features = {}
        for label, (_, column) in zip(names, frame.items(), strict=True):
            values = numbers(column)
            features[str(label), sum(name == str(label) for name, _ in features)] = values
            given = numbers(self.series[label]) if label in self.series else values
            telling = label != self.target and len(np.unique(given)) > FEW_VALUES
            shuffled = telling and differs(given, values).any()
            if shuffled and not differs(np.sort(given), np.sort(values)).any():
                raise Wrong("The rows of the features are not in the order of the series.")
        if not features:
            raise Wrong("The features have no columns.")
        return features


def _moved(before: Features, after: Features) -> dict[Name, int]:
    """The first row in which each feature differs. A column may come or go with a category."""
    changes = {name: _differs(before[name], after[name]) for name in before if name in after}
    return {name: int(rows.argmax()) for name, rows in changes.items() if rows.any()}


def _differs(before: Floats, after: Floats) -> Mask:
    """Where they differ by more than rounding, which is coarse in single precision.

    A running total minus today's value is no leak, although today's value changes how it rounds.
    """
    sizes = np.abs(before[np.isfinite(before)])
    least = _ROUNDING * np.median(sizes) if len(sizes) else 0.0
    far = ~np.isclose(before, after, rtol=_ROUNDING, atol=least, equal_nan=True)
    return far & differs(before, after)


def _holds(values: Floats, feature: Floats, row: int) -> bool:
    """Whether these values are the feature, which may still have gaps in other rows than `row`."""
    if values.shape != feature.shape:
        return False
    known = np.isfinite(values) | (np.arange(len(values)) == row)
    return np.allclose(values[known], feature[known], rtol=1e-6, equal_nan=True)


def _category_came_or_went(before: Floats, after: Floats, end: int) -> bool:
    """Whether two columns of codes group the rows alike up to `end`, but not after it."""
    lists = np.unique(before), np.unique(after)
    old, new = pd.factorize(before)[0], pd.factorize(after)[0]
    return (
        all(np.isin(codes, np.arange(-1, FEW_VALUES)).all() for codes in lists)
        and all(np.ptp(codes) == len(codes) - 1 > 0 for codes in lists)
        and np.array_equal(old[:end], new[:end])
        and not np.array_equal(old, new)
    )


def time_features(
    student: Function,
    draw: Draw,
    series: pd.DataFrame,
    *,
    target: Hashable,
    horizon: int = 1,
    call: Callable[[pd.DataFrame], tuple[Any, ...]] = lambda series: (series,),
) -> TimeFeatures:
    """For `f(series)`, which returns a row of features for each row, in time order."""
    if target not in series or len(series) < MIN_ROWS or not 0 < horizon < len(series) - _BACKTEST:
        raise ValueError(
            f"the series needs the column {target!r}, at least {MIN_ROWS} rows, "
            f"and {_BACKTEST} rows more than a horizon of 1 or more"
        )
    return TimeFeatures(student, draw, series, target, horizon, call)
