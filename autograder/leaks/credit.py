"""Score models and forecasts on hidden data, with credit that allows for sampling noise."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from autograder.checks import Credit, Function, Wrong, expect
from autograder.checks.outcomes import FULL_MARKS, LOW_SCORE
from autograder.leaks.metrics import Metric, Target, standard_error
from autograder.leaks.models import Build
from autograder.leaks.predictions import Predictions, collect, name_tables
from autograder.leaks.weak_model import one_column_tree
from autograder.model import Bars, Finding
from autograder.tracing import calls
from autograder.tracing.records import Floats

Data: TypeAlias = pd.DataFrame | tuple[Any, Any]

_ERRORS = 3  # standard errors by which a model may trail the reference for full marks
# For the luck of the training rows, a model may also lack this share of the reference's lead over
# the baseline. In a regression that lead can be huge, so a share of the reference's error caps it.
_OF_LEAD, _OF_ERROR = 0.15, 0.25
_MOST_MARGIN = 0.5  # of the lead, so that a small test set does not give the baseline full marks
_ALIKE = 0.75  # how unlike the reference a model may be for that, if the baseline is 1
_ADVICE = (
    "Score the baseline and your model on the same folds. Then try one change at a time: use "
    "more of the columns, scale or encode them, or tune how flexible the model is."
)
_FORECAST_ADVICE = (
    "Backtest your forecast beside the last season repeated, and plot its errors. A pattern in "
    "them shows what it lacks, such as a trend, a season or a column that is known in advance."
)


def sliding_credit(
    truth: Any,
    *,
    student: Any,
    reference: Any,
    baseline: Any,
    metric: str | Metric | None = None,
    margin: float | None = None,
    advice: str = _ADVICE,
) -> Credit:
    """Credit for predictions: none at the baseline's score, and full near the reference's.

    `margin` fixes how near, as a share of the reference's lead. Otherwise it follows the noise.
    """
    return _credit(Target(truth, metric), truth, student, reference, baseline, margin, advice)


def _credit(
    target: Target,
    truth: Any,
    student: Any,
    reference: Any,
    baseline: Any,
    margin: float | None,
    advice: str,
) -> Credit:
    if margin is not None and not 0 <= margin < 1:
        raise ValueError("the margin is a share of the reference's lead, from 0 to below 1")
    labels, metric = target.encode(truth), target.metric
    theirs = _predictions(student, target, len(labels))
    ours = _numbers(reference, target, len(labels))
    trivial = _numbers(np.resize(np.asarray(baseline), len(labels)), target, len(labels))
    floor, score, goal = (metric(labels, each) for each in (trivial, theirs, ours))
    if not np.isfinite([floor, goal]).all():
        raise ValueError(f"the {metric.name} of the reference or the baseline is not defined")
    if not np.isfinite(score):
        raise Wrong(
            f"The {metric.name} of your predictions cannot be worked out.",
            advice="Print a few predictions, and check that they are in the range of the target.",
        )
    collect(Predictions(metric, labels, theirs, ours, trivial))

    def noise(other: Floats) -> float:
        """By how much these predictions may trail the reference's through luck."""
        return _ERRORS * standard_error(
            lambda rows: metric(labels[rows], other[rows]) - metric(labels[rows], ours[rows]),
            len(labels),
        )

    sign = 1 if metric.higher_is_better else -1
    lead, behind = sign * (goal - floor), sign * (goal - score)
    if margin is not None and lead > 0:
        slack = margin * lead
    else:
        slack = luck = noise(theirs) if behind > 0 else 0.0
        if lead > 0:
            error = np.inf if target.discrete else abs(metric(labels, labels) - goal)
            least = float(np.fmin(_OF_LEAD * lead, _OF_ERROR * error))
            slack = min(luck + least, _MOST_MARGIN * lead)
        # The lead may be small by luck. That must not cost a model that acts like the reference.
        if slack < luck <= _ALIKE * noise(trivial):
            slack = luck
    share = 1.0 if behind <= slack else (lead - behind) / (lead - slack) if lead > behind else 0.0
    needed = _shown(goal - sign * slack)
    note = (
        f"Your {metric.name} is {_shown(score):,g}, against {_shown(floor):,g} for the baseline "
        f"and {_shown(goal):,g} for the reference. Full marks start at about {needed:,g}."
    )
    message = (
        "Your predictions beat the baseline, but not yet by enough for full marks."
        if share
        else "Your predictions are clearly worse than the baseline, which points to a mistake."
        if behind - lead > max(lead, noise(theirs))
        else "Your predictions are no better than the baseline."
    )
    bars = (
        ("Baseline", _shown(floor)),
        ("Yours", _shown(score)),
        (FULL_MARKS, needed),
        ("Reference", _shown(goal)),
    )
    better = "higher" if metric.higher_is_better else "lower"
    chart = Bars(f"The {metric.name} on unseen rows ({better} is better)", bars, 1)
    return Credit(share, note, (chart,), Finding(kind=LOW_SCORE, message=message, advice=advice))


def score_model(
    student: Function,
    reference: Function,
    train: Any,
    test: Any = None,
    *rest: Any,
    target: Hashable | None = None,
    metric: str | Metric | None = None,
    margin: float | None = None,
    advice: str = _ADVICE,
    build: Build = calls.build_model,
) -> Credit:
    """Fit both models in their sandboxes and score them here, where the labels stay.

    The data is `train, test`, or else `X_train, y_train, X_test, y_test`, spread out or in a tuple.
    A list of training sets shares out the test rows, which evens out the luck of any one of them.
    """
    given = train if test is None and isinstance(train, tuple) else (train, test, *rest)
    if len(given) not in (2, 4) or any(each is None for each in given):
        raise ValueError("give the data as `train, test` or as `X_train, y_train, X_test, y_test`")
    train, test = given if len(given) == 2 else (given[:2], given[2:])
    sets = [_pair(each, target) for each in (train if isinstance(train, list) else [train])]
    X_test, y_test = _pair(test, target)
    task = Target(y_test, metric)
    if task.discrete:  # a model may rightly predict a rare class that the test rows lack
        task = Target(np.concatenate([y_test, *(y for _, y in sets)]), metric)
    methods = calls.SOFT_FIRST[:2] if task.metric.probabilities else ("predict",)
    shares = np.array_split(np.arange(len(y_test)), len(sets))
    rounds = [(*pair, _take(X_test, rows)) for pair, rows in zip(sets, shares, strict=True)]

    def predict(function: Function, X: Any, y: Any, X_new: Any) -> Floats:
        outputs = function.through(calls.fit_and_predict, build, X, y, methods, [X_new])
        [output] = expect(outputs, "the predictions").items(1)
        if output is None:
            raise Wrong(
                f"The result is not a model with a `{methods[0]}` method.",
                advice="Return the model itself, such as a `Pipeline`.",
            )
        read = _numbers if function is reference else _predictions
        return read(output, task, np.shape(X_new)[0])

    theirs, ours = (
        np.concatenate([predict(function, *each) for each in rounds])
        for function in (student, reference)
    )
    baseline = _best_constant(task, np.concatenate([y for _, y in sets]))

    def credit(predictions: Floats) -> Credit:
        return _credit(task, y_test, predictions, ours, baseline, margin, advice)

    earned = credit(theirs)
    name_tables((X_test, y_test), sets)
    # Only `verify` reads this, and it hands in the solution, so nobody else pays for the tree.
    if np.array_equal(theirs, ours):
        weak = [one_column_tree(task, *each) for each in rounds]
        if all(map(len, weak)) and credit(np.concatenate(weak)).share == 1:
            return replace(earned, too_easy="a small tree on one column")
    return earned


def _take(table: Any, rows: Any) -> Any:
    if len(rows) == np.shape(table)[0]:
        return table
    return table.iloc[rows] if hasattr(table, "iloc") else np.asarray(table)[rows]


def score_forecast(
    student: Function,
    reference: Function,
    series: pd.DataFrame | Sequence[pd.DataFrame],
    *,
    target: Hashable,
    horizon: int = 28,
    season: int = 7,
    windows: int = 6,
    metric: str | Metric = "mae",
    margin: float | None = None,
    advice: str = _FORECAST_ADVICE,
) -> Credit:
    """Score `f(history, future)` on the last `windows` stretches of `horizon` rows of each series.

    Each forecast is made in a process of its own, which never gets the target of its stretch.
    """
    scored, past, theirs, ours, naive = [], [], [], [], []
    for table in [series] if isinstance(series, pd.DataFrame) else series:
        first = len(table) - windows * horizon
        if min(horizon, season, windows) < 1 or first < season or target not in table:
            raise ValueError(
                f"the series needs the column {target!r}, and a season before the windows"
            )
        scored.append(table.iloc[first:])
        past.append(table.iloc[:first])
        for start in range(first, len(table), horizon):
            # Copies, as a pickled slice could otherwise carry the rows beyond it.
            history = table.iloc[:start].copy()
            future = table.iloc[start : start + horizon].drop(columns=target).copy()
            theirs.append(expect(student(history, future), "the forecast").array(shape=(horizon,)))
            ours.append(np.asarray(reference(history, future), dtype=float).ravel())
            naive.append(np.resize(history[target].to_numpy()[-season:], horizon))
    rows = pd.concat(scored, ignore_index=True)
    credit = sliding_credit(
        rows[target],
        student=np.concatenate(theirs),
        reference=np.concatenate(ours),
        baseline=np.concatenate(naive),
        metric=metric,
        margin=margin,
        advice=advice,
    )
    name_tables(rows, past)
    return credit


def _pair(data: Data, target: Hashable | None) -> tuple[Any, Any]:
    if isinstance(data, tuple):
        return data
    if target not in data:
        raise ValueError("give (X, y) pairs, or name the `target` column of the DataFrames")
    return data.drop(columns=target), data[target]


def _best_constant(task: Target, y: Any) -> Any:
    labels = task.encode(y)
    if task.metric.probabilities:
        return np.mean(labels == task.classes[-1])
    constants = task.classes if task.discrete else [labels.mean(), np.median(labels)]
    sign = 1 if task.metric.higher_is_better else -1
    return max(constants, key=lambda c: sign * task.metric(labels, np.full(len(labels), c)))


def _numbers(predictions: Any, target: Target, rows: int) -> Floats:
    array = np.asarray(predictions)
    if target.metric.probabilities and array.shape == (rows, 2):
        array = array[:, 1]
    if array.shape not in ((rows,), (rows, 1)):
        raise ValueError(f"there should be one prediction for each of the {rows} rows")
    return (
        array.ravel().astype(float) if target.metric.probabilities else target.encode(array.ravel())
    )


def _predictions(given: Any, target: Target, rows: int) -> Floats:
    try:
        values = _numbers(given, target, rows)
    except (TypeError, ValueError):
        raise Wrong(
            "The model does not give one prediction for each row.",
            advice="Keep every row that you are asked about. Fill gaps, and do not drop them.",
        ) from None
    if not np.isfinite(values).all():
        raise Wrong(
            "Some of the predictions are missing or infinite.",
            advice="Look for gaps in the input, a division by 0, or the logarithm of 0.",
        )
    labels = target.discrete and not target.metric.probabilities
    if labels and not np.isin(values, target.classes).all():
        raise Wrong(
            "Some of the predictions are not among the classes.",
            advice="Predict class labels, not probabilities.",
        )
    return values


def _shown(score: float) -> float:
    """Three digits: more would only carry what a student's code wants to pass on."""
    return float(f"{score:.3g}")
