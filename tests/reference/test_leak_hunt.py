"""The leak hunt's steps and trials, in this process. `verify` proves whole handouts."""

import pickle
import re
from collections import Counter
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from autograder.checks import Draw, Untested, Wrong
from reference.leak_hunt import trials
from reference.leak_hunt.checks import personal_handout
from reference.leak_hunt.steps import before, both, inside
from reference.leak_hunt.studies import compiled, studies

pytestmark = pytest.mark.filterwarnings("ignore")
DRAWS = [Draw(f"student {number}".encode()) for number in range(1000)]


class Student:
    """As a `Function`, with no sandbox."""

    def __init__(self, code):
        self._function, self._results = compiled(code), {}

    def __call__(self, *arguments):
        if (key := pickle.dumps(arguments)) not in self._results:
            try:
                self._results[key] = self._function(*pickle.loads(key))
            except ValueError as error:
                raise Wrong(str(error), kind="crash") from None
        return self._results[key]

    def through(self, wrapper, *arguments):
        return wrapper(self._function, *arguments)


@cache
def drawn():
    return [studies(draw) for draw in DRAWS]


def name_of(study, step):
    return f"{study.name.removesuffix('_study')}.{(*step.features, 'copies')[0]}"


def every_step():
    """Each in a study of its own."""
    found = (study for draw in DRAWS[:60] for study in studies(draw).values())
    return {
        name_of(each, step): replace(each, steps=(step,)) for each in found for step in each.steps
    }


STEPS = every_step()


def verdict(study, form):
    """The kind of problem with a study's only step when it is written so, or left out."""
    [step] = study.steps
    student = Student(study.written({step: form} if form else {}))
    assert trials._agrees(student, study, None, trials._made_up(study, 7)), "the step is not idle"
    problem = trials._problem(student, study, step, 7, told=False)
    return problem and problem.finding.kind


def test_there_are_thousands_of_handouts_and_each_has_the_same_make():
    assert len({study.code() for each in drawn() for study in each.values()}) > 1990
    for each in drawn():
        assert len({step.kind for study in each.values() for step in study.planted}) == 4
        for study in each.values():
            assert [form.inside for form in study.planted.values()] == [False, True]
            assert Counter(bool(step.kind) for step in study.steps) == {True: 4, False: 2}


def test_neither_a_steps_presence_nor_its_comment_says_that_it_leaks():
    present, planted = Counter(), Counter()
    for study in (study for each in drawn() for study in each.values()):
        present.update(name_of(study, step) for step in study.steps if step.kind)
        planted.update(name_of(study, step) for step in study.planted)
        comments = (re.findall("#.*", study.code(leaks)) for leaks in ((), study.planted))
        assert Counter(next(comments)) == Counter(next(comments))
        assert "leak" not in study.code(study.planted)
    assert present.keys() <= STEPS.keys()
    chances = {name: planted[name] / present[name] for name in present}
    assert all(0.3 < each < 0.7 for each in chances.values()), chances


@pytest.mark.parametrize("name", STEPS)
def test_each_form_of_a_step_is_told_for_what_it_is(name):
    study = STEPS[name]
    [step] = study.steps
    assert {verdict(study, form) for form in set(step.sound)} == {None}
    assert [verdict(study, form) for form in step.leaky] == [step.kind] * len(step.leaky)
    assert verdict(study, None) == trials.CHANGED


ENCODER = """
    from sklearn.preprocessing import TargetEncoder
    encoder = TargetEncoder()
    X_train["postcode_risk"] = encoder.fit_transform(X_train[["postcode"]], y_train)[:, 0]
    X_test["postcode_risk"] = encoder.transform(X_test[["postcode"]])[:, 0]
"""
RESAMPLED = """
    rare = X_train[X_train["plan"] != "basic"]
    extra = rare.sample(int(2.5 * len(rare)), replace=True)
    X_train, y_train = pd.concat([X_train, extra]), pd.concat([y_train, y_train[extra.index]])
"""
SO_FAR = """
    so_far = y.groupby(data["campaign"]).transform(lambda s: s.shift().expanding().mean())
    data["campaign_sales"] = so_far.fillna(y.shift().expanding().mean())
"""
EXPANDING_CAP = """
    ceiling = data["returns_yesterday"].expanding().quantile(0.9)
    data["returns_yesterday"] = data["returns_yesterday"].clip(upper=ceiling)
"""
# A later fold then finds the gaps filled from the training rows of an earlier one.
CARRIED_OVER = """
    data["satisfaction"] = data["satisfaction"].fillna(X_train["satisfaction"].median())
    X_train, X_test = data.iloc[train], data.iloc[test]
"""
COUNTS = 'part["warehouse_share"] = part["warehouse"].map(X_train["warehouse"].value_counts())'
PAST_MEAN = 'data["latest_visits"] = data["visits"].fillna(data["visits"].%s.mean()).shift()'


@pytest.mark.parametrize(
    ("name", "form", "kind"),
    [
        ("churn.postcode_risk", inside(ENCODER), None),
        ("churn.copies", inside(RESAMPLED), None),
        ("churn.warehouse_share", both(COUNTS), None),
        ("demand.campaign_sales", before(SO_FAR), None),
        ("demand.returns_yesterday", before(EXPANDING_CAP), None),
        ("demand.latest_visits", before(PAST_MEAN % "rolling(7, min_periods=1)"), None),
        ("demand.latest_visits", before(PAST_MEAN % "dropna()"), "temporal-leak"),
        ("churn.satisfaction", inside(CARRIED_OVER), "preprocessing-leak"),
        ("churn.satisfaction", before("data = data.fillna({'satisfaction': 7.2})"), trials.CHANGED),
        ("churn.best_answer", before('data["best_answer"] = data["survey_03"]'), trials.CHANGED),
        (
            "churn.lapsed",
            before('data["lapsed"] = data.days_since_last_order > 25'),
            trials.CHANGED,
        ),
        ("demand.holiday_eve", before('data["holiday_eve"] = data["holiday"]'), trials.CHANGED),
    ],
)
def test_other_repairs_are_accepted_and_false_ones_are_not(name, form, kind):
    np.random.seed(0)
    assert verdict(STEPS[name], form) == kind


@pytest.mark.parametrize(
    ("old", "new", "outcome"),
    [
        ("fillna(y_train.mean())", "fillna(y.mean())", "target-leak"),
        (
            "    predictions = np.full",
            '    data["discount_share"] = data["discount_share"].rank()\n    predictions = np.full',
            "preprocessing-leak",
        ),
        ("cv.split(data, y)", "TimeSeriesSplit(2).split(data)", Wrong),
        ('"discount_share", ', "", Wrong),
        ("[features]", "[features].pipe(lambda t: t / (X_train[features].std() > 0))", Untested),
    ],
)
def test_what_else_a_student_changes(old, new, outcome):
    study = STEPS["churn.postcode_risk"]
    code = study.written({step: step.sound[0] for step in study.steps})
    assert old in code
    student = Student(code.replace(old, new))
    if isinstance(outcome, type):
        with pytest.raises(outcome):
            trials.problems(student, study, DRAWS[0], told=False)
    else:
        found = trials.problems(student, study, DRAWS[0], told=False)
        assert [each.finding.kind for each in found] == [outcome] * bool(outcome)


LEAVE_ONE_OUT = """
    groups, prior = {labels}.groupby({table}["{column}"]), y_train.mean()
    others = groups.transform("sum") - y_train + 5 * prior
    X_train["{new}"] = others / (groups.transform("size") + 4)
    X_test["{new}"] = X_test["{column}"].map(groups.mean()).fillna(prior)
"""


@pytest.mark.parametrize("name", ["churn.postcode_risk", "demand.campaign_sales"])
def test_leave_one_out_encoding_is_a_repair_if_it_keeps_to_the_training_rows(name):
    study, new = STEPS[name], name.partition(".")[2]
    [step], names = study.steps, {"new": new, "column": new.partition("_")[0]}
    for labels, table, kinds in [("y_train", "X_train", []), ("y", "data", ["target-leak"])]:
        form = inside(LEAVE_ONE_OUT.format(labels=labels, table=table, **names))
        found = trials.problems(Student(study.written({step: form})), study, DRAWS[0], told=False)
        assert [each.finding.kind for each in found] == kinds


def test_an_inner_split_may_copy_the_settings_of_cv():
    study = STEPS["demand.warm"]
    [step] = study.steps
    code = study.written({step: step.sound[2]})
    copied = code.replace("Split(3)", "Split(3, test_size=cv.test_size, gap=cv.gap)")
    assert copied != code
    assert not trials.problems(Student(copied), study, DRAWS[0], told=False)


def test_only_a_practice_report_names_the_leaky_step():
    study = STEPS["churn.warehouse_share"]
    [step] = study.steps
    student = Student(study.written({step: step.leaky[0]}))
    for told in (False, True):
        [problem] = trials.problems(student, study, DRAWS[0], told=told)
        assert ("warehouse" in repr(problem.finding)) == told


def test_markers_get_the_scores_of_her_own_handout():
    table = personal_handout(DRAWS[0]).filled("{{costs}}", marking=True).splitlines()
    churn, demand = ([float(each) for each in re.findall(r"\d+\.\d+", row)] for row in table[2:])
    assert len(set(churn)) > 1 and all(0.5 < each < 1 for each in churn)
    assert len(set(demand)) > 1 and all(3 < each < 40 for each in demand)
