"""Try a student's study one step at a time: does the step leak, and does it still do its job?

A leak is only ever found by experiment: we change held-out rows, and other predictions move.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from autograder.checks import Draw, Function, OverLimit, Untested, Wrong, expect
from autograder.model import Experiment
from autograder.tracing.calls import FixedFolds, each_call

from .data import AFTER_THE_DAY, customers, days
from .steps import CUT, TARGET, Columns, Floats, Rows, Step
from .studies import Study, compiled

ROWS, HALF = 600, 300
# The mean gap from our predictions, in standard deviations of the target. Other ways to write a
# step stay well below it, and leaving one out is well above.
TOLERANCE = 0.12
CHANGED = "changed-study"
LEAKS = {
    "preprocessing-leak": (
        "A step learns a value from the features of held-out rows.",
        "Look at each mean, median, quantile and count, and ask which rows it comes from. Learn "
        "it from the training rows, and apply that same value to the held-out rows.",
    ),
    "target-leak": (
        "A step builds a feature from the targets of held-out rows.",
        "Follow `y` and `y_test` through the function. Whatever looks at the target is part of "
        "training, fallback values included, so it may see `y_train` alone.",
    ),
    "overlap-leak": (
        "The model is trained on rows that it is then scored on.",
        "Follow the rows that reach `fit`. Split first, and then make copies of training rows "
        "alone.",
    ),
    "selection-leak": (
        "A setting is chosen by how well it does on the held-out rows.",
        "Keep the search, but score each candidate within the training rows: on a part that you "
        "set aside, or with `cross_val_score`.",
    ),
    "temporal-leak": (
        "A day's forecast uses something that is not known yet that morning.",
        "Take one day, and work out by hand which days each of its features is made from. "
        "`units`, `visits` and `orders` are known only up to the day before.",
    ),
}


class Case(NamedTuple):
    X: pd.DataFrame
    y: pd.Series
    cv: FixedFolds

    @property
    def held_out(self) -> Any:
        return np.concatenate([test for _, test in self.cv.folds])


def problems(student: Function, study: Study, draw: Draw, *, told: bool) -> list[Wrong]:
    """One for each step that leaks or has changed. With `told`, a leak names its step."""
    real = _lifelike(study, draw.seed("lifelike"))
    _read(student(*real), real)  # a failure here is the student's
    seed = draw.seed("trials")
    study = _most_idle(student, study, seed)
    if not _agrees(student, study, None, _made_up(study, seed)):
        raise Wrong(
            "The study no longer does what it did, even apart from the steps that have a comment.",
            kind=CHANGED,
            advice="Keep the model, its settings and its features, use the folds of `cv`, and "
            "keep each window's length. Return a prediction for each row, in the rows' order.",
        )
    found = filter(None, [_problem(student, study, step, seed, told) for step in study.steps])
    leaks_first = sorted(found, key=lambda each: not each.finding.is_leak)
    return leaks_first or [*_other_leak(student, study, real)][:1]


def _most_idle(student: Function, study: Study, seed: int) -> Study:
    """The study, with the idle values under which her steps do the least."""

    def noise(each: Study) -> float:
        case = _made_up(each, seed)
        return gap(_run(student, case), each, None, case)

    steps = tuple(replace(each, idle=each.spare_idle or each.idle) for each in study.steps)
    if steps != study.steps and (usual := noise(study)) > TOLERANCE / 10:
        with suppress(Untested):
            return spare if noise(spare := replace(study, steps=steps)) < usual else study
    return study


def _problem(student: Function, study: Study, step: Step, seed: int, told: bool) -> Wrong | None:
    active = _made_up(study, seed, step)
    cases = [active]
    if step.kind:
        other = _made_up(study, seed, step, other=True)
        early = np.arange(ROWS) < CUT
        swapped = pd.concat([active.X[early], other.X[~early]]), active.y.where(early, other.y)
        watched = np.arange(HALF, CUT + step.lags)
        if _moves(student, active, Case(*swapped, active.cv), watched):
            change = "We changed what one step reads, in some of the held-out rows alone."
            return _leak(step.kind, study, change, step if told else None)
        cases += [other] * step.chooses
    if all(_agrees(student, study, step, case) for case in cases):
        return None
    return Wrong(
        f"One step is gone, or no longer does what its comment says: “{step.comment}”",
        kind=CHANGED,
        advice="Put it back. A step that leaks has to be repaired and kept, with its values "
        "computed and not typed in. A harmless one has to stay, and changing it cancels a repair.",
    )


def _other_leak(student: Function, study: Study, real: Case) -> Iterator[Wrong]:
    """With every step sound, nothing at all about the held-out rows may matter."""
    test = real.cv.folds[0][1]
    watched, rest = np.array_split(test, 2)
    X, y = real.X.copy(), real.y.copy()
    if study.in_time:
        later = X.index >= watched[-1]
        X.loc[later, AFTER_THE_DAY] *= 2
        y[later] *= 2
        if _moves(student, real, Case(X, y, real.cv), watched):
            change = "We changed the sales, visits and orders from one day on."
            yield _leak("temporal-leak", study, change)
        return
    X.loc[rest, X.select_dtypes("number").columns] *= 2
    if _moves(student, real, Case(X, real.y, real.cv), watched):
        change = "We changed the features of some held-out customers."
        yield _leak("preprocessing-leak", study, change)
    y[test] = 1 - y[test]
    if _moves(student, real, Case(real.X, y, real.cv), test):
        yield _leak("target-leak", study, "We changed the labels of the held-out customers.")


def _leak(kind: str, study: Study, change: str, step: Step | None = None) -> Wrong:
    """Unless it names the step, every sentence is a literal, and so needs no run on public data."""
    message, advice = LEAKS[kind]
    return Wrong(
        f"{message} The step “{step.comment[:-1]}” {step.fault}." if step else message,
        kind=kind,
        advice=advice,
        experiment=Experiment(
            change=change,
            moved="The forecasts for earlier days moved."
            if study.in_time
            else "Predictions moved for held-out customers whose features we had left alone.",
            control="A second run with nothing changed gave the same predictions as the first.",
        ),
    )


def _moves(student: Function, plain: Case, changed: Case, watched: Any) -> bool:
    def same(one: Floats, other: Floats) -> bool:
        return bool(np.allclose(one[watched], other[watched], rtol=1e-7, atol=1e-7))

    if same(_run(student, plain), _run(student, changed)):
        return False
    # Again, and slowly, so that what one fold draws at random cannot reach the next.
    cases = [tuple(plain), tuple(changed), tuple(plain)]
    with _made_up_data():
        before, after, control = (_read(r, plain) for r in student.through(each_call, cases))
    if not same(before, control):
        raise Untested("The study gives other predictions each time, even from one random state.")
    return not same(before, after)


def _agrees(student: Function, study: Study, step: Step | None, case: Case) -> bool:
    return gap(_run(student, case), study, step, case) < TOLERANCE


def gap(predictions: Floats, study: Study, step: Step | None, case: Case) -> float:
    """The other steps are idle in this case, so our own study can do without them."""
    ours = compiled(study.written({step: step.sound[0]} if step else {}))(*case)
    folds = (np.abs(predictions - ours)[test].mean() for _, test in case.cv.folds)
    return float(max(folds) / case.y.std())


def _run(student: Function, case: Case) -> Floats:
    with _made_up_data():
        return _read(student(*case), case)


@contextmanager
def _made_up_data() -> Iterator[None]:
    try:
        yield
    except OverLimit:
        raise
    except Wrong as wrong:
        raise Untested(
            "The study runs on ordinary data, but fails on a table in which some columns are "
            f"constant or extreme ({wrong.finding.kind}). Read it, and mark it yourself."
        ) from None


def _read(result: object, case: Case) -> Floats:
    predictions = expect(result, "the predictions").array((len(case.y),), missing=True)
    if not np.isfinite(predictions[case.held_out]).all():
        raise Wrong(
            "Some held-out rows have no prediction.",
            advice="Predict every row that `cv` holds out, and put each at its own position.",
        )
    return predictions


def _lifelike(study: Study, seed: int) -> Case:
    table = days(seed) if study.in_time else customers(seed)
    rows = np.arange(len(table))
    if study.in_time:
        folds = [(rows[:start], rows[start : start + 60]) for start in (380, 440)]
    else:
        folds = [(rows[rows % 3 != n], rows[rows % 3 == n]) for n in range(3)]
    cv = FixedFolds(folds, len(rows), study.in_time)
    return Case(table.iloc[:, :-1], table.iloc[:, -1], cv)


def _made_up(study: Study, seed: int, step: Step | None = None, *, other: bool = False) -> Case:
    """A table in which all the study's steps but one are idle."""
    rng, rows = np.random.default_rng(seed), np.arange(ROWS)
    first, second, third = rng.normal(size=(3, ROWS))
    if study.in_time:
        # Sales repeat every 14 days, so a mean over whole fortnights is constant.
        sign = np.resize([1.0, 1, -1, 1, -1, -1, 1, -1, -1, 1, -1, 1, 1, -1], ROWS)
        y = 200 + 25 * sign + np.resize([0, -12, -8, 4, 14, 18, -16], ROWS)
        folds = [(rows[:250], rows[250:HALF]), (rows[:HALF], rows[HALF:])]
        X, names = _filler(True).assign(promo=0), ["price_eur", "ad_spend_eur"]
    else:
        y = rng.integers(0, 2, ROWS)
        sign = 2.0 * y - 1
        folds = [(rows[HALF:], rows[:HALF]), (rows[:HALF], rows[HALF:])]
        X, names = _filler(False), ["discount_share", "orders_last_90d"]
    columns: Columns = {names[0]: 10 + 0.4 * sign + first, names[1]: 50 + 0.4 * sign + second}
    made = Rows(sign, 0.8 * sign + third, sign * (first + second) < -0.9, columns[names[0]], rng)
    for each in study.steps:
        columns |= each.idle(made)
    if step:
        columns |= (step.other if other and step.other else step.active)(made)
    y = pd.Series(y + columns.pop(TARGET, 0), name="units" if study.in_time else "churn")
    return Case(X.assign(**columns), y, FixedFolds(folds, ROWS, study.in_time))


@cache
def _filler(in_time: bool) -> pd.DataFrame:
    """For the columns that a study does not use."""
    return (days if in_time else customers)(0, ROWS).iloc[:, :-1]
