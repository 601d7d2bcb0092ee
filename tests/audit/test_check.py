import pytest

from autograder.audit import assert_clean
from autograder.checks import Untested, Work, Wrong
from autograder.model import Cell, Limits
from tests.audit import corpus

LEAKY = corpus.script("fill_with_mean")
HONEST = corpus.script("pickled_model")


@pytest.fixture
def work(opener):
    def of(*cells):
        numbered = enumerate(cells, 1)
        made = (Cell(cell_type="code", role=role, source=s, number=n) for n, (role, s) in numbered)
        return Work(tuple(made), {}, Limits(), opener)

    return of


def finding(work):
    with pytest.raises(Wrong) as caught:
        assert_clean(work)
    return caught.value.finding


def test_a_leak_in_an_answer_fails_with_its_place(work):
    found = finding(work(("given", "import math"), ("answer", LEAKY)))
    assert (found.kind, found.cell) == ("preprocessing-leak", 2)
    assert "fillna" in LEAKY.splitlines()[found.line - 1]
    assert found.experiment


def test_a_leak_that_the_instructor_demonstrates_costs_nothing(work):
    assert assert_clean(work(("given", LEAKY), ("answer", HONEST), ("test", LEAKY))) is None


def test_data_that_the_instructor_prepared_costs_nothing(work):
    prepared, _, rest = LEAKY.partition("Xa, Xb")
    assert assert_clean(work(("given", prepared), ("own", f"Xa, Xb{rest}"))) is None


def test_the_instructors_evaluation_earns_a_blank_answer_nothing(work):
    found = finding(work(("given", HONEST), ("answer", "raise NotImplementedError()")))
    assert found.kind == "inconclusive"
    assert not found.is_leak


@pytest.mark.parametrize("case", ["unrepeatable", "missing_file", "recorder_switched_off"])
def test_what_cannot_be_tested_waits_for_a_person(work, case):
    with pytest.raises(Untested):
        assert_clean(work(("answer", corpus.script(case))))


def test_nothing_that_the_code_raises_is_quoted(work):
    assert "hunter2" not in finding(work(("answer", "raise ValueError('hunter2')"))).message


ORDERS = """
import numpy as np, pandas as pd
from sklearn.model_selection import KFold, TimeSeriesSplit, cross_val_score
from sklearn.tree import DecisionTreeClassifier as Tree
df = pd.read_csv("churn.csv")
df["time"] = pd.Timestamp("2024") + pd.to_timedelta(np.arange(len(df)) ** 2, "min")
df["refund"] = df.churn * (df.index % 3)
open("orders.csv", "w").write(df.to_csv(index=False))
df = pd.read_csv("orders.csv")
X, y = df[["satisfaction", "orders_last_90d"]], df.churn
folds = TimeSeriesSplit(2)
score = lambda d: cross_val_score(Tree(max_depth=d), X[:800], y[:800], cv=folds).mean()
best = max((1, 3), key=score)
print(Tree(max_depth=best).fit(X[:800], y[:800]).score(X[800:], y[800:]))
"""


@pytest.mark.parametrize(
    ("old", "new", "kind"),
    [
        ("folds =", "X = X.fillna(X.mean()); folds =", "preprocessing-leak"),
        ("TimeSeriesSplit(2)", "KFold(2, shuffle=True)", "temporal-leak"),
        ('"orders_last_90d"', '"refund"', "target-leak"),
    ],
)
def test_what_the_instructor_knows_about_the_data(work, old, new, kind):
    with pytest.raises(Wrong) as caught:
        assert_clean(
            work(("own", ORDERS.replace(old, new))), ordered=True, after_outcome=["refund"]
        )
    assert caught.value.finding.kind == kind


def test_honest_work_on_orders_passes(work):
    assert assert_clean(work(("own", ORDERS)), ordered=True, after_outcome=["refund"]) is None
