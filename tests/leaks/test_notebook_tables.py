"""A function that takes a table from the notebook, in place of its argument."""

import pytest

from autograder.leaks import cross_validation
from reference.mercafresh import churn, numeric_xy
from tests.support.leaks import CELL, answer, finding_of, hidden

HANDOUT = """
customers = pd.read_csv("churn.csv")
X = customers.drop(columns="churn").select_dtypes("number")
target = customers["churn"]
X_zeros = X.fillna(0)
X_scaled = StandardScaler().fit_transform(X_zeros)
X_best = SelectKBest(k=2).fit_transform(X_zeros, target)
X_filled = X.copy()
for column in X:
    X_filled[column] = X[column].fillna(X[column].mean())
X = None
"""


@pytest.mark.parametrize(
    ("data", "rows", "kind"),
    [
        ("X_scaled, y", 1000, "preprocessing-leak"),
        ("X_scaled, y", 700, "preprocessing-leak"),
        ("X_scaled, target", 1000, "preprocessing-leak"),
        ("X_filled, y", 1000, "preprocessing-leak"),
        ("X_best, y", 1000, "target-leak"),
        ("X_zeros, y", 1000, "ignored-argument"),
    ],
)
def test_a_leak_in_the_notebooks_table_is_told_at_the_line_that_uses_it(sandbox, data, rows, kind):
    code = f"def f(X, y, cv):\n    return cross_val_score(GaussianNB(), {data}, cv=cv)"
    files = {"churn.csv": churn(7).to_csv(index=False).encode()}
    with answer(sandbox, code, handout=HANDOUT, files=files) as student:
        found = finding_of(cross_validation(student, hidden(), *numeric_xy(1, rows)).assert_no_leak)
    assert found.kind == kind
    if found.is_leak:
        assert (found.cell, found.line) == (CELL, 2)
        assert "prepared in cell 1" in found.message
