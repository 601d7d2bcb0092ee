"""What a leak cost: the reported score beside the score on rows that the function has not met."""

from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge

from autograder.checks import Crashed
from autograder.leaks.metrics import FOR_NUMBERS, Metric, standard_error
from autograder.leaks.movement import Cover
from autograder.leaks.reading import Reading, matching
from autograder.model import Bars
from autograder.model.findings import LeakKind
from autograder.tracing import Plan, calls
from autograder.tracing.records import Floats

Cost = tuple[str, Bars]

FRESH_ROWS = range(100, 601)  # fewer say too little, and more take too long


def cost_of_leak(base: Reading, kind: LeakKind, cover: Cover | None) -> Cost | None:
    experiment = base.experiment
    reported = _reported(base)
    if experiment.spare is None or reported is None:
        return None
    X, y = (part.iloc[: FRESH_ROWS[-1]] for part in experiment.spare)
    if len(y) not in FRESH_ROWS:
        return None
    predicted = _by_the_model(base, cover, X) if cover else None
    # A model that is fitted on the fresh rows too would only learn the labels that we made up.
    if predicted is None and kind != "overlap-leak" and base.per_fold:
        predicted = _with_labels_withheld(base, X, y)
    if predicted is None:
        return None
    truth, score = base.target.encode(y), base.target.score
    fresh = score(truth, predicted)
    if not np.isfinite(fresh):
        return None
    error = standard_error(lambda rows: score(truth[rows], predicted[rows]), len(truth))
    scored = sum(len(side.rows) for side in base.sides)
    noise = 2 * error * np.sqrt(1 + len(truth) / scored)
    return describe_cost(base.target.metric, reported, fresh, noise, "rows")


def describe_cost(metric: Metric, reported: float, fresh: float, noise: float, unit: str) -> Cost:
    gain = (reported - fresh) * (1 if metric.higher_is_better else -1)
    sentence = f"The {metric.name} is {reported:.2f} with the leak and {fresh:.2f} on fresh {unit}"
    if gain > noise:
        sentence += f": the leak flatters it by about {gain:.2f}."
    elif gain >= -noise:
        sentence += ". That gap is within noise here, but on other data it need not be."
    else:
        sentence += ", so the leak did not flatter it this time."
    bars = (("With the leak", round(reported, 2)), (f"On fresh {unit}", round(fresh, 2)))
    return sentence, Bars(f"What the leak cost: {metric.name}", bars, highlight=0)


def _reported(base: Reading) -> float | None:
    """The mean reported score, if it is the task's metric of predictions that we saw."""
    if not base.per_fold:
        return None
    scores = []
    for side, reported in zip(base.sides, base.run.scores, strict=True):
        true_scores = [guess.true_score for guess in base.guesses(side.rows)]
        scores += matching(reported, zip(true_scores, true_scores, strict=True))[:1]
    return float(np.mean(scores)) if len(scores) == len(base.sides) else None


def _by_the_model(base: Reading, cover: Cover, fresh: pd.DataFrame) -> Floats | None:
    experiment = base.experiment
    if cover.prediction.method != "predict" or base.target.metric.probabilities:
        return None
    arguments = experiment.arguments(experiment.X, experiment.y, experiment.folds)
    tables = [part for part in arguments if isinstance(part, pd.DataFrame)]
    plan, key = Plan(seed=experiment.seed), cover.prediction.key
    try:
        found = experiment.student.through(calls.predict_fresh, plan, arguments, key, tables, fresh)
    except Crashed:
        return None
    usable = isinstance(found, np.ndarray) and found.shape == (len(fresh),)
    return found if usable and found.dtype == float else None


def _with_labels_withheld(base: Reading, X: pd.DataFrame, y: pd.Series) -> Floats | None:
    """Hold out the fresh rows, with their labels shuffled, and take the predictions for them."""
    experiment = base.experiment
    train = experiment.folds[0][0]
    shuffled = y.sample(frac=1, random_state=experiment.seed)
    sides = np.arange(len(train)), len(train) + np.arange(len(y))
    experiment = replace(
        experiment,
        X=pd.concat([experiment.X.iloc[train], X], ignore_index=True),
        y=pd.concat([experiment.y.iloc[train], shuffled], ignore_index=True),
        # Both ways round, as `cross_val_predict` needs every row held out once.
        folds=[sides, sides[::-1]] if experiment.splitter else [sides],
        replay={},
    )
    run = experiment.attempt()
    if run is None or not len(run.scores):
        return None
    winners = Reading(experiment, run).winners(sides[1], 0)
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
