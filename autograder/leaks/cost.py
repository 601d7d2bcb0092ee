"""What a leak cost: the reported score beside the score on rows that the function has not met."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from msgspec import structs
from sklearn.linear_model import Ridge

from autograder.checks import Untested, Wrong
from autograder.leaks.exercise import FunctionRuns
from autograder.leaks.metrics import FOR_NUMBERS, Metric, is_binary, standard_error
from autograder.leaks.reported_scores import behind_score, one_score_a_fold
from autograder.model import Bars, Finding
from autograder.tracing import calls
from autograder.tracing.records import Floats, Intervention, Ints
from autograder.tracing.sketch import follows, same

FRESH_ROWS = range(100, 601)  # fewer say too little, and more take too long


class Cost(NamedTuple):
    sentence: str
    charts: tuple[Bars, ...] = ()


def with_cost(finding: Finding, cost: Cost | None) -> Finding:
    return structs.replace(finding, cost=cost.sentence, evidence=cost.charts) if cost else finding


def cost_of_leak(runs: FunctionRuns, kind: str) -> Cost | None:
    """None where it cannot be measured fairly."""
    reported = _reported(runs)
    if runs.spare is None or reported is None or len(runs.spare[1]) < FRESH_ROWS[0]:
        return None
    X, y = (part.iloc[: FRESH_ROWS[-1]] for part in runs.spare)
    if kind == "target-leak":
        return _cost_of_labels(runs, X, y)
    if kind == "preprocessing-leak":  # only the function itself can prepare the fresh rows
        predicted = _held_out(runs, runs.folds[0][0], X, y, len(y))
    else:
        predicted = _by_the_model(runs, X)
    truth, score = runs.target.encode(y), runs.target.score
    if predicted is None or not np.isfinite(fresh := score(truth, predicted)):
        return None
    error = standard_error(lambda rows: score(truth[rows], predicted[rows]), len(truth))
    scored = sum(len(test) for _, test in runs.folds)
    noise = 2 * error * np.sqrt(1 + len(truth) / scored)
    return _describe(runs.target.metric, reported, fresh, noise, "rows")


def _describe(metric: Metric, reported: float, fresh: float, noise: float, unit: str) -> Cost:
    """Give figures only if the leak flattered the score by more than `noise`."""
    reported, fresh = round(float(reported), 2), round(float(fresh), 2)
    gain = (reported - fresh) * (1 if metric.higher_is_better else -1)
    if gain > max(noise, 0.005):
        bars = (("With the leak", reported), ("Without it", fresh))
        return Cost(
            f"In our own trial on other {unit}, the leak flattered the {metric.name} by about "
            f"{gain:.2f}.",
            (Bars(f"What the leak cost in our own trial: {metric.name}", bars, highlight=0),),
        )
    return Cost(
        f"On these {unit} the leak did not measurably flatter the {metric.name}, but on others it "
        "can."
    )


def _reported(runs: FunctionRuns) -> float | None:
    """The mean reported score, if it is the task's metric of predictions that we saw."""
    plain = runs.plain
    if not one_score_a_fold(runs) or (plain.scores < 0).any():
        return None
    found = (behind_score(plain, runs.target, test, n) for n, (_, test) in enumerate(runs.folds))
    return float(plain.scores.mean()) if all(found) else None


def _by_the_model(runs: FunctionRuns, fresh: pd.DataFrame) -> Floats | None:
    """Ask the model behind the last score, at the threshold that it was scored at."""
    pairs = (
        (runs.trace.predictions[number], scored)
        for scored, comparison in behind_score(runs.plain, runs.target, runs.folds[-1][1], -1)
        for number in (comparison.predictions if comparison else ())
    )
    for made, scored in pairs:
        if len(made.output) == len(scored) and follows(scored, made.output):
            break
    else:
        return None
    try:
        request = runs.request(Intervention(), None)[0]
        found = runs.student.through(calls.predict_fresh, request, made.key, fresh)
    except Wrong:
        return None
    if not (
        isinstance(found, np.ndarray) and found.shape == (len(fresh),) and found.dtype == float
    ):
        return None
    if same(made.output, scored):
        return found
    if is_binary(scored) and scored.any():
        return np.where(found >= made.output[scored > 0].min(), 1.0, 0.0)
    return None


def _cost_of_labels(runs: FunctionRuns, X: pd.DataFrame, y: pd.Series) -> Cost | None:
    """Score the same fresh rows twice: with their labels, and with those labels shuffled.

    They are a minority, so that the shuffled labels do little harm to what is learned.
    """
    count = len(y) // 2
    shuffled = pd.concat([y.iloc[:-count], y.iloc[-count:].sample(frac=1, random_state=0)])
    everyone = np.arange(len(runs.y))
    leaky, honest = (_held_out(runs, everyone, X, labels, count) for labels in (y, shuffled))
    if leaky is None or honest is None:
        return None
    truth, score = runs.target.encode(y)[-count:], runs.target.score

    def gap(rows: Any) -> float:
        return score(truth[rows], leaky[rows]) - score(truth[rows], honest[rows])

    scores = score(truth, leaky), score(truth, honest)
    if not np.isfinite(scores).all():
        return None
    return _describe(runs.target.metric, *scores, 2 * standard_error(gap, count), "rows")


def _held_out(
    runs: FunctionRuns, kept: Ints, X: pd.DataFrame, y: pd.Series, count: int
) -> Floats | None:
    """The function's predictions for the last `count` of these rows, added to the `kept` ones."""
    train, test = np.split(np.arange(len(kept) + len(y)), [-count])
    runs = replace(
        runs,
        X=pd.concat([runs.X.iloc[kept], X], ignore_index=True),
        y=pd.concat([runs.y.iloc[kept], y], ignore_index=True),
        # Both ways round, as `cross_val_predict` needs every row held out once.
        folds=[(train, test), (test, train)] if runs.splitter else [(train, test)],
        groups=None,
    )
    try:
        found = behind_score(runs.start(), runs.target, test, 0)
    except (Wrong, Untested):
        return None
    return found[0][0] if found else None


def cost_of_foresight(features: Floats, live: Floats, target: Floats) -> Cost | None:
    """Backtest a ridge regression on the last rows: as they were built, and as `live` has them."""
    tested = len(live)
    known = pd.DataFrame(np.where(np.isfinite(features), features, np.nan)[:-tested])
    centre, spread = known.mean().to_numpy(), known.std().to_numpy()

    def scaled(rows: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return np.asarray(np.nan_to_num((rows - centre) / spread, posinf=0, neginf=0))

    if not np.isfinite(target).all():
        return None
    model = Ridge().fit(scaled(features[:-tested]), target[:-tested])
    leaky, honest = (
        np.abs(model.predict(scaled(rows)) - target[-tested:])
        for rows in (features[-tested:], live)
    )
    noise = 2 * standard_error(lambda rows: (honest - leaky)[rows].mean(), tested)
    metric = replace(FOR_NUMBERS["mae"], name="MAE of a linear model on your features")
    return _describe(metric, leaky.mean(), honest.mean(), noise, "days")
