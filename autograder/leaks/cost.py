"""What a leak cost: the reported score beside the score on rows that the function has not met."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge

from autograder.checks import Crashed
from autograder.leaks.experiment import Experiment
from autograder.leaks.metrics import FOR_NUMBERS, Metric, is_binary, standard_error
from autograder.leaks.movement import covers, follows
from autograder.leaks.reading import Reading, matching
from autograder.model import Bars
from autograder.model.findings import LeakKind
from autograder.tracing import Plan, calls
from autograder.tracing.records import Floats, Ints
from autograder.tracing.sketch import same

Cost = tuple[str, list[Bars]]

FRESH_ROWS = range(100, 601)  # fewer say too little, and more take too long


def cost_of_leak(base: Reading, kind: LeakKind) -> Cost | None:
    """None where it cannot be measured fairly."""
    experiment, reported = base.experiment, _reported(base)
    if experiment.spare is None or reported is None or len(experiment.spare[1]) < FRESH_ROWS[0]:
        return None
    X, y = (part.iloc[: FRESH_ROWS[-1]] for part in experiment.spare)
    if kind == "target-leak":
        return _cost_of_labels(base, X, y)
    if kind == "preprocessing-leak":  # only the function itself can prepare the fresh rows
        predicted = _held_out(experiment, experiment.folds[0][0], X, y, len(y))
    else:
        predicted = _by_the_model(base, X)
    truth, score = base.target.encode(y), base.target.score
    if predicted is None or not np.isfinite(fresh := score(truth, predicted)):
        return None
    error = standard_error(lambda rows: score(truth[rows], predicted[rows]), len(truth))
    scored = sum(len(side.rows) for side in base.sides)
    noise = 2 * error * np.sqrt(1 + len(truth) / scored)
    return describe_cost(base.target.metric, reported, fresh, noise, "rows")


def describe_cost(metric: Metric, reported: float, fresh: float, noise: float, unit: str) -> Cost:
    """A chart only where the leak flatters: one of noise reads as if the leak did harm."""
    reported, fresh = round(float(reported), 2), round(float(fresh), 2)
    gain = (reported - fresh) * (1 if metric.higher_is_better else -1)
    both = f"the {metric.name} is {reported:.2f} with it and {fresh:.2f} on fresh {unit}"
    if gain > max(noise, 0.005):
        bars = (("With the leak", reported), (f"On fresh {unit}", fresh))
        chart = Bars(f"What the leak cost: {metric.name}", bars, highlight=0)
        return f"The leak flatters you by about {gain:.2f}: {both}.", [chart]
    gap = f", a gap within noise on so few {unit}" if gain >= -max(noise, 0.005) else ""
    return f"This time the leak did not measurably flatter you ({both}{gap}), but it can.", []


def _reported(base: Reading) -> float | None:
    """The mean reported score, if it is the task's metric of predictions that we saw."""
    if not base.per_fold:
        return None
    scores = []
    for side, reported in zip(base.sides, base.run.scores, strict=True):
        true_scores = [guess.true_score for guess in base.guesses(side.rows)]
        scores += matching(reported, zip(true_scores, true_scores, strict=True))[:1]
    return float(np.mean(scores)) if len(scores) == len(base.sides) else None


def _by_the_model(base: Reading, fresh: pd.DataFrame) -> Floats | None:
    """Ask the model behind the last score, at the threshold that it was scored at."""
    experiment, side = base.experiment, base.sides[-1]
    pairs = (
        (cover, guess.predicted)
        for guess in base.winners(side.rows, len(base.sides) - 1)
        for cover in covers(base, side)
        if follows(guess.predicted, cover.of(cover.prediction.output))
    )
    cover, scored = next(pairs, (None, None))
    if cover is None or scored is None:
        return None
    arguments = experiment.arguments(experiment.X, experiment.y, experiment.folds)
    tables = [part for part in arguments if isinstance(part, pd.DataFrame)]
    plan, made = Plan(seed=experiment.seed), cover.prediction
    try:
        found = experiment.student.through(
            calls.predict_fresh, plan, arguments, made.key, made.method, tables, fresh
        )
    except Crashed:
        return None
    if not (
        isinstance(found, np.ndarray) and found.shape == (len(fresh),) and found.dtype == float
    ):
        return None
    if same(cover.of(made.output), scored):
        return found
    return 1.0 * (found >= cover.of(made.output)[scored > 0].min()) if is_binary(scored) else None


def _cost_of_labels(base: Reading, X: pd.DataFrame, y: pd.Series) -> Cost | None:
    """Score the same fresh rows twice: with their labels, and with those labels shuffled.

    They are a minority, so that the shuffled labels do little harm to what is learned.
    """
    experiment, count = base.experiment, len(y) // 2
    shuffled = pd.concat([y.iloc[:-count], y.iloc[-count:].sample(frac=1, random_state=0)])
    everyone = np.arange(len(experiment.y))
    leaky, honest = (_held_out(experiment, everyone, X, labels, count) for labels in (y, shuffled))
    if leaky is None or honest is None:
        return None
    truth, score = base.target.encode(y)[-count:], base.target.score

    def gap(rows: Any) -> float:
        return score(truth[rows], leaky[rows]) - score(truth[rows], honest[rows])

    scores = score(truth, leaky), score(truth, honest)
    if not np.isfinite(scores).all():
        return None
    return describe_cost(base.target.metric, *scores, 2 * standard_error(gap, count), "rows")


def _held_out(
    experiment: Experiment, kept: Ints, X: pd.DataFrame, y: pd.Series, count: int
) -> Floats | None:
    """The function's predictions for the last `count` of these rows, added to the `kept` ones."""
    train, test = np.split(np.arange(len(kept) + len(y)), [-count])
    experiment = replace(
        experiment,
        X=pd.concat([experiment.X.iloc[kept], X], ignore_index=True),
        y=pd.concat([experiment.y.iloc[kept], y], ignore_index=True),
        # Both ways round, as `cross_val_predict` needs every row held out once.
        folds=[(train, test), (test, train)] if experiment.splitter else [(train, test)],
        replay={},
    )
    run = experiment.attempt()
    winners = Reading(experiment, run).winners(test, 0) if run else []
    return winners[0].predicted if winners else None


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
    return describe_cost(metric, leaky.mean(), honest.mean(), noise, "days")
