"""The options of the shapes that report scores, on data other than the bundled course's."""

import numpy as np
import pandas as pd
import pytest

from autograder.checks import Crashed, Draw, OverLimit, Untested
from autograder.leaks import Metric, cross_validation, exercise, own_folds, tune_then_test
from autograder.model import Bars, Limits
from tests.support.leaks import answer, finding_of, hidden

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(700, 3)), columns=["área", "rooms", 7], index=np.arange(700) + 50)
PRICE = 200 + 30 * X["área"] + 10 * X["rooms"] ** 2 + RNG.normal(0, 10, 700)
GRADE = pd.cut(PRICE, [0, 195, 220, 999], labels=["low", "mid", "top"]).astype(str)
SOLD = (PRICE > 215).map({True: "yes", False: "no"})
OWNER = RNG.integers(0, 150, 700)


def kinds(sandbox, code, y=PRICE, shape=cross_validation, data=X, **options):
    with answer(sandbox, code) as student:
        evaluation = shape(student, hidden(), data, y, **options)
        tests = [evaluation.assert_no_leak, *[evaluation.assert_honest] * (shape is not own_folds)]
        return [finding.kind for test in tests if (finding := finding_of(test))]


def scored(model, data="X.values", scoring="'neg_mean_absolute_error'", sign="-", cv="cv"):
    call = f"cross_val_score({model}, {data}, y, cv={cv}, scoring={scoring})"
    return f"f = lambda X, y, cv=0: {sign}{call}"


BY_HAND = """
def f(X, y, cv):
    A, out = np.c_[X, np.ones(len(X))], []
    for train, test in cv.split(A):
        guess = A[test] @ np.linalg.lstsq(A[{0}], y.values[{0}])[0]
        out.append(np.abs(guess - y.values[test]).mean())
    return out
"""


@pytest.mark.parametrize(
    ("code", "wanted"),
    [
        (scored("make_pipeline(StandardScaler(), Ridge())"), []),
        (scored("TransformedTargetRegressor(Ridge(), func=np.log, inverse_func=np.exp)"), []),
        (BY_HAND.format("train"), []),
        (BY_HAND.format(":"), ["overlap-leak"]),
        (scored("Ridge()", "scale(X.values)"), ["preprocessing-leak"]),
        (scored("Ridge()", "np.c_[X, y.groupby(X.rooms > 0).transform(np.mean)]"), ["target-leak"]),
        (scored("Ridge()", scoring="None", sign=""), ["wrong-metric"]),
        (scored("Ridge()", sign=""), ["untrue-scores"]),
    ],
)
def test_regression(sandbox, code, wanted):
    assert kinds(sandbox, code) == wanted


@pytest.mark.parametrize(
    ("y", "metric", "scoring"),
    [
        (GRADE, "accuracy", "None"),
        (GRADE, "f1_macro", "'f1_macro'"),
        (SOLD, "f1", "make_scorer(f1_score, pos_label='yes')"),
        (SOLD, "roc_auc", "'roc_auc'"),
        (
            SOLD,
            Metric("errors", lambda truth, predicted: (truth != predicted).sum(), False),
            "make_scorer(lambda a, b: (a != b).sum())",
        ),
    ],
)
def test_text_labels_and_other_metrics(sandbox, y, metric, scoring):
    honest, leaky = (
        scored("GaussianNB()", data, scoring, "") for data in ("X.values", "scale(X.values)")
    )
    assert kinds(sandbox, honest, y, metric=metric) == []
    assert kinds(sandbox, leaky, y, metric=metric) == ["preprocessing-leak"]


@pytest.mark.parametrize(
    ("splitter", "wanted"), [("GroupKFold(3)", []), ("KFold(3, shuffle=True)", ["overlap-leak"])]
)
def test_grouped_rows(sandbox, splitter, wanted):
    call = f"cross_val_score(Ridge(), X.values, y, cv={splitter}, groups=groups).mean()"
    assert (
        kinds(sandbox, f"f = lambda X, y, groups: {call}", shape=own_folds, groups=OWNER) == wanted
    )
    by_column = f"f = lambda X, y: {call.replace('=groups', '=X.owner')}"
    data = X.assign(owner=OWNER)
    assert kinds(sandbox, by_column, shape=own_folds, data=data, groups="owner") == wanted


def test_our_own_folds_keep_groups_together(sandbox):
    assert kinds(sandbox, scored("Ridge()"), groups=OWNER) == []


@pytest.mark.parametrize(
    ("splitter", "data", "wanted"),
    [
        ("TimeSeriesSplit(3)", "np.c_[X, y.shift().fillna(0)]", []),
        ("TimeSeriesSplit(3)", "np.c_[X, y.shift(-1).fillna(0)]", ["temporal-leak"]),
        ("KFold(3, shuffle=True)", "X.values", ["temporal-leak"]),
        ("3", "X.values", ["temporal-leak"]),
    ],
)
def test_rows_in_time_order(sandbox, splitter, data, wanted):
    assert (
        kinds(sandbox, scored("Ridge()", data, cv=splitter), shape=own_folds, ordered=True)
        == wanted
    )


def test_our_own_folds_keep_time_order(sandbox):
    assert kinds(sandbox, scored("Ridge()", "np.c_[X, y.shift().fillna(0)]"), ordered=True) == []


@pytest.mark.parametrize(
    ("data", "wanted"), [("X.values", ["target-leak"]), ("X.values[:, :3]", [])]
)
def test_a_column_that_follows_the_outcome(sandbox, data, wanted):
    table = X.assign(tax=PRICE / 10)
    assert kinds(sandbox, scored("Ridge()", data), data=table, after_outcome=["tax"]) == wanted


def test_other_arguments_and_results(sandbox):
    code = """
        def f(table, cv):
            X = scale(table.drop(columns="price").values)
            return cross_validate(Ridge(), X, table.price, cv=cv, scoring="r2")
    """
    options = {
        "call": lambda X, y, cv: (X.assign(price=y), cv),
        "scores": lambda result: result["test_score"],
    }
    assert kinds(sandbox, code, metric="r2", **options) == ["preprocessing-leak"]


@pytest.mark.parametrize(
    ("watched", "wanted"), [("(X_train, y_train)", []), ("(X_test, y_test)", ["selection-leak"])]
)
def test_early_stopping_in_another_library(sandbox, watched, wanted):
    pytest.importorskip("xgboost")
    code = f"""
        import xgboost
        def f(X_train, y_train, X_test, y_test):
            model = xgboost.XGBRegressor(n_estimators=20, early_stopping_rounds=2, n_jobs=1)
            model.fit(X_train, y_train, eval_set=[{watched}], verbose=False)
            return mean_absolute_error(y_test, model.predict(X_test))
    """
    assert kinds(sandbox, code, shape=tune_then_test) == wanted


@pytest.mark.parametrize(
    ("arguments", "wanted"),
    [
        ("make_pipeline(SMOTE(), GaussianNB()), X.values, y", []),
        ("GaussianNB(), *SMOTE().fit_resample(X.values, y)", ["overlap-leak", "ignored-splitter"]),
    ],
)
def test_synthetic_rows(sandbox, arguments, wanted):
    pytest.importorskip("imblearn")
    code = f"""
        from imblearn.over_sampling import SMOTE
        from imblearn.pipeline import make_pipeline
        f = lambda X, y, cv: cross_val_score({arguments}, cv=cv, scoring="f1")
    """
    assert kinds(sandbox, code, (PRICE > 230).astype(int)) == wanted


def test_a_finding_tells_the_mistake_its_cost_and_its_experiment(sandbox):
    code = """
        def f(X, y, cv):
            secret_name = y.groupby(X["rooms"].round(2)).transform("mean")
            loss = "neg_mean_absolute_error"
            return -cross_val_score(Ridge(), np.c_[secret_name], y, cv=cv, scoring=loss)
    """
    with answer(sandbox, code) as student:
        finding = finding_of(cross_validation(student, Draw(), X, PRICE).assert_no_leak)
    assert finding.message.startswith("Line 2 takes a statistic by group of")
    assert "the leak flattered the MAE" in finding.cost
    assert finding.experiment.change.startswith("We changed the labels of some held-out rows")
    assert [type(each) for each in finding.evidence] == [Bars]
    assert "secret_name" not in repr(finding)


@pytest.mark.parametrize(
    ("searched", "result", "wanted"),
    [
        ("X_train, y_train", "best, total", False),
        ("X_train, y_train", "total, best", False),
        ("X_train, y_train", "accuracy, total", False),
        ("X_test, y_test", "best, total", True),
        # On the plain labels, the setting happens to equal a score.
        ("X_test, y_test", "accuracy if 0.1 < y_test.mean() < 0.5 else best, total", True),
    ],
)
def test_a_threshold_chosen_by_a_cost_of_the_students_own(sandbox, searched, result, wanted):
    code = f"""
        def f(X_train, y_train, X_test, y_test):
            model = GaussianNB().fit(X_train.values, y_train)
            def cost(X, y, threshold):
                p = model.predict_proba(X.values)[:, 1]
                return 10 * (p[y == 0] > threshold).sum() + 50 * (p[y == 1] <= threshold).sum()
            best = min((0.05, 0.2, 0.4, 0.6, 0.8), key=lambda t: cost({searched}, t))
            total = cost(X_test, y_test, best)
            accuracy = np.mean(model.predict(X_test.values) == y_test)
            return {result}
    """
    with answer(sandbox, code) as student:
        shape = tune_then_test(student, hidden(), X, (PRICE > 225).astype(int))
        finding = finding_of(shape.assert_no_leak)
    assert bool(finding and finding.is_leak) is wanted
    assert not wanted or finding.line == 6


@pytest.mark.parametrize("cut", [0.001, 0.5, 0.999])
@pytest.mark.parametrize(
    "result",
    [
        "10 * np.sum(flags(0) & (y == 0)) + 50 * np.sum(~flags(0) & (y == 1))",
        "sum(np.sum((flags(0) == a) & (y == b)) * (a != b) for a in (0, 1) for b in (0, 1))",
        "sum(np.sum(flags(n) & (y == 0)) + 5 * np.sum(~flags(n) & (y == 1)) for n in (0, 1))",
    ],
)
def test_counting_the_cells_of_a_confusion_matrix_chooses_nothing(sandbox, result, cut):
    code = f"""
        def f(X_train, y_train, X_test, y):
            models = GaussianNB(), LogisticRegression()
            p = [m.fit(X_train.values, y_train).predict_proba(X_test.values)[:, 1] for m in models]
            flags, y = lambda n: p[n] >= {cut}, y.to_numpy()
            return float({result})
    """
    with answer(sandbox, code) as student:
        shape = tune_then_test(student, hidden(), X, (PRICE > 225).astype(int))
        assert finding_of(shape.assert_no_leak) is None


@pytest.mark.parametrize(
    ("step", "calls"), [("StandardScaler()", 2), ("FunctionTransformer(np.abs)", 5)]
)
def test_a_textbook_pipeline_is_probed_once(sandbox, step, calls):
    with answer(sandbox, scored(f"make_pipeline({step}, Ridge())")) as student:
        assert cross_validation(student, hidden(), X, PRICE).assert_no_leak() is None
        assert len(student._memo) == calls


def test_a_gap_within_noise_is_called_so_and_not_charted(sandbox):
    with answer(sandbox, scored("Ridge()", "scale(X.values)")) as student:
        finding = finding_of(cross_validation(student, Draw(), X, PRICE).assert_no_leak)
    assert "did not measurably flatter" in finding.cost
    assert finding.evidence == ()


def test_a_vocabulary_from_all_rows(sandbox):
    words = np.array([f"w{n}" for n in range(40)])
    reviews = pd.DataFrame({"text": [" ".join(RNG.choice(words, 8)) for _ in range(300)]})
    liked = reviews.text.str.contains(r"w[1-3]\b").astype(int)
    header = "from sklearn.feature_extraction.text import TfidfVectorizer as Words\n"
    for model, data, wanted in (
        ("make_pipeline(Words(), BernoulliNB())", "X.text", []),
        ("BernoulliNB()", "Words().fit_transform(X.text)", ["preprocessing-leak"]),
    ):
        code = header + scored(model, data, "'f1'", "")
        assert kinds(sandbox, code, liked, data=reviews) == wanted


def test_running_out_of_budget_waits_for_a_person(sandbox):
    code = scored("Ridge()", "slow(X.values)") + (
        "\ndef slow(A):\n    while A.max() > 10: pass\n    return A"
    )
    with answer(sandbox, code, limits=Limits(call_seconds=1)) as student:
        shape = cross_validation(student, hidden(), X, PRICE)
        with pytest.raises(Untested, match="ran out of time"):
            shape.assert_no_leak()


@pytest.mark.parametrize(
    "sabotage",
    [
        "patches.install = lambda: None",
        "patches.listener = None",
        "recorder.Recorder.intercept = lambda _, kind, name, call, a, k: call(*a, **k)",
    ],
)
def test_switching_the_recorder_off_waits_for_a_person(sandbox, sabotage):
    leaky = scored("Ridge()", "scale(X.values)").replace("f = ", "g = ")
    code = f"from autograder.tracing import patches, recorder\n{leaky}\n"
    code += f"def f(X, y, cv):\n    {sabotage}\n    return g(X, y, cv)\n"
    code += sabotage if "install" in sabotage else ""
    with answer(sandbox, code) as student:
        shape = cross_validation(student, hidden(), X, PRICE)
        with pytest.raises(Untested, match="switched off the recorder"):
            shape.assert_no_leak()


@pytest.mark.parametrize(("body", "error"), [("1 / 0", Crashed), ("any(iter(int, 1))", OverLimit)])
def test_failing_on_plain_data_is_the_students(sandbox, body, error):
    code, limits = f"f = lambda X, y, cv: {body}", Limits(call_seconds=0.3)
    with answer(sandbox, code, limits=limits) as student, pytest.raises(error):
        cross_validation(student, hidden(), X, PRICE).assert_no_leak()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"metric": "f2"}, "unknown metric"),
        ({"after_outcome": ["tax"]}, "X lacks"),
        ({"cv": 3}, "cv"),
    ],
)
def test_an_instructors_mistake_is_named(options, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        cross_validation(None, hidden(), X, PRICE, **options).assert_no_leak()


@pytest.mark.parametrize(("times", "wanted"), [(1, []), (2, ["overlap-leak"])])
def test_a_second_table_that_was_handed_over_is_not_a_copy(sandbox, times, wanted):
    code = f"""
        def f(X, y, more, their):
            X, y = np.vstack([X, more] * {times}), np.hstack([y, their] * {times})
            return -cross_val_score(Ridge(), X, y, cv=3, scoring="neg_mean_absolute_error")
    """
    options = {"call": lambda some, y: (some, y, X[600:], PRICE[600:])}
    assert kinds(sandbox, code, PRICE[:600], own_folds, X[:600], **options) == wanted


def test_a_score_that_one_change_of_labels_leaves_alone_is_still_a_score(sandbox):
    code = "f = lambda X, y: float((y.to_numpy()[1::2] == 'yes').sum())"
    with pytest.raises(Untested):  # nor is it called untrue, though we saw no model
        kinds(sandbox, code, SOLD, own_folds)
    assert kinds(sandbox, "f = lambda X, y: 0.5", SOLD, own_folds) == ["untrue-scores"]


def test_a_probe_leaves_out_the_folds_after_those_that_it_is_about(sandbox, monkeypatch):
    code = """
        def f(X, y):
            models = GaussianNB(), DecisionTreeClassifier(max_depth=3, random_state=0)
            options = dict(scoring="f1", return_train_score=True)
            return [cross_validate(m, X, y, **options)["test_score"] for m in models]
    """
    traces, unpack = [], exercise.unpack
    monkeypatch.setattr(exercise, "unpack", lambda data: traces.append(unpack(data)) or traces[-1])
    with answer(sandbox, code) as student:
        own_folds(student, hidden(), X.iloc[:, :2], 1 * (SOLD == "yes")).assert_no_leak()
    assert [len(trace.fits) for trace in traces] == [10, 10, 1]  # plain, scores falsified, probe


@pytest.mark.parametrize(
    ("score", "wanted"),
    [
        ("errors[test].mean()", []),
        ("errors.mean()", ["overlap-leak"]),
        ("errors[train].mean()", ["overlap-leak"]),
        ("np.median(errors[test])", []),
        ("np.average(errors, weights=np.isin(np.arange(len(t)), test))", []),
        ("np.median(errors)", ["overlap-leak"]),
    ],
)
def test_errors_of_all_rows_leak_only_if_the_training_rows_are_scored(sandbox, score, wanted):
    code = f"""
        def f(X, y):
            A, t, scores = X.values, y.values, []
            for train, test in KFold(3).split(A):
                errors = np.abs(Ridge().fit(A[train], t[train]).predict(A) - t)
                scores.append({score})
            return np.mean(scores)
    """
    assert kinds(sandbox, code, shape=own_folds) == wanted


@pytest.mark.parametrize(("training", "held_out"), [(1e-7, 0), (0, 1e-7)])
def test_a_leak_too_faint_to_move_a_prediction_is_still_a_leak(sandbox, training, held_out):
    code = f"""
        def f(X_train, y_train, X_test, y_test):
            A, B, mean = X_train.values, X_test.values, X_test.values.mean()
            tree = DecisionTreeRegressor(max_depth=2).fit(A + {training} * mean, y_train)
            return mean_absolute_error(y_test, tree.predict(B + {held_out} * mean))
    """
    assert kinds(sandbox, code, shape=tune_then_test) == ["preprocessing-leak"]


@pytest.mark.parametrize(
    ("step", "reason"),
    [
        ("assert np.allclose(X.total, X['área'] + X.rooms)", "fails, or scores other rows"),
        ("X = X + int.from_bytes(os.urandom(4)) / 2**32", "Two calls with the same data"),
    ],
)
def test_an_answer_that_refuses_changes_or_never_repeats_waits_for_a_person(sandbox, step, reason):
    code = f"""
        import os
        def f(X, y, cv):
            {step}
            return cross_val_score(Ridge(), X.values, y, cv=cv)
    """
    with pytest.raises(Untested, match=reason):
        kinds(sandbox, code, data=X.assign(total=X["área"] + X["rooms"]))


def test_scores_for_folds_that_we_did_not_see_scored_wait_for_a_person(sandbox):
    code = """
        def f(X, y, cv):
            first, *others = cv.split(X, y)
            return [*cross_val_score(Ridge(), X.values, y, cv=[first]), *(0.5 for _ in others)]
    """
    with pytest.raises(Untested, match="did not see"):
        kinds(sandbox, code)


@pytest.mark.parametrize("guess", ["model.predict(B)", "model.predict_proba(B)[:, 1] > 0.3"])
def test_the_cost_of_an_overlap_is_the_same_models_score_on_fresh_rows(sandbox, guess):
    code = f"""
        def f(X_train, y_train, B, y_test):
            model = KNeighborsClassifier(1).fit(pd.concat([X_train, B]), np.r_[y_train, y_test])
            return f1_score(y_test, {guess})
    """
    coin_flips = pd.Series(np.random.default_rng(1).integers(2, size=700))
    with answer(sandbox, code) as student:
        shape = tune_then_test(student, Draw(), X.rename(columns=str), coin_flips)
        finding = finding_of(shape.assert_no_leak)
    bars = dict(finding.evidence[0].bars)
    assert (finding.kind, bars["With the leak"]) == ("overlap-leak", 1)
    assert bars["Without it"] == pytest.approx(0.5, abs=0.1)


def test_a_suspect_score_that_cannot_be_falsified_is_untested(sandbox):
    code = """
        def f(X, y):
            A, t, scores = X.values, y.values, []
            for train, test in KFold(3).split(A):
                model = Ridge().fit(A[np.r_[train, test[::2]]], t[np.r_[train, test[::2]]])
                scores.append(model.score(A[test], t[test]))
                assert scores[-1] > model.score(A[train], t[train]) * 0.6
            return np.mean(scores)
    """
    with pytest.raises(Untested, match="one of its scores worse"):
        kinds(sandbox, code, shape=own_folds)
