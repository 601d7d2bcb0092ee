"""Checks for the preprocessing lab."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from autograder.checks import (
    Case,
    Credit,
    Draw,
    Function,
    Handle,
    check,
    compare,
    expect,
    matches_reference,
)
from autograder.leaks import (
    Evaluation,
    Mistake,
    assert_unmoved,
    cross_validation,
    returned_model,
    score_model,
)

from ..leak_names import naming_leaks
from ..mercafresh import NUMERIC, PUBLIC_SEED, churn_xy, numeric_xy
from .export import AFTER_OUTCOME, export, records

# With one training set, a good tree's luck would overlap that of a tree on a single column.
TRAINING_SETS, HIDDEN_CUSTOMERS = 5, 10_000
# The share of the reference's lead that a model may lack. A tree of depth 5 lacks about 0.03 of
# it, and the best tree on one column 0.3.
MARGIN = 0.2


def public_files() -> dict[str, pd.DataFrame]:
    return {"export.csv": export(PUBLIC_SEED), "customers.csv": records(PUBLIC_SEED)}


def with_emails(seed: int, rows: int) -> tuple[pd.DataFrame, pd.Series]:
    customers = records(seed, rows)
    return customers.drop(columns=["customer_id", "churn"]), customers["churn"]


@matches_reference(
    "clean_export",
    points=2,
    at_least=1,
    what="the cleaned table",
    advice="Keep each customer's first row as it is, gaps included, and in its place: "
    "`groupby(...).first()` sorts the rows and skips gaps. A basket of exactly 500 "
    "is in euros.",
)
def faults_mended(draw: Draw) -> Iterator[Case]:
    """All four faults are mended in an unseen export, and nothing else changes."""
    for n in range(4):
        raw = export(draw.seed(n), rows=200)
        # A basket exactly on the limit, and a gap that only the customer's later copy fills.
        first = raw.index[raw["customer_id"].duplicated(keep="last")]
        raw.loc[first[:2], "avg_basket_eur"] = 500, np.nan
        yield (raw,)


def gap_cases(draw: Draw) -> Iterator[Case]:
    for n in range(4):
        X, _ = numeric_xy(draw.seed(n), rows=160)
        X = X.mask(draw.rng("gaps", n).random(X.shape) < 0.1)
        yield X[:100], X[100:]


def filled_from_train(student: Function, draw: Draw) -> Iterator[Callable[[], None]]:
    X, _ = numeric_xy(draw.seed(), rows=80)
    train, new = X[:30], X[30:].astype(float)
    new.iloc[0, 1:] = np.nan
    yield lambda: assert_unmoved(
        student,
        (train, new),
        (train, pd.concat([new[:1], 3 * new[1:] + 1])),
        lambda *both: not pd.DataFrame.equals(*(expect(t).frame(rows=50)[:1] for t in both)),
        Mistake(
            "preprocessing-leak",
            "Your code fills a new customer's gaps with values learned from the rows of `new`.",
            "Learn the medians from `train` alone, and only apply them to `new`.",
        ),
        change="We changed the other rows of `new`.",
        moved="That customer's gaps were filled differently.",
    )


@naming_leaks(filled_from_train)
@check("fill_gaps", points=1.5)
def training_medians(student: Function, reference: Function, draw: Draw) -> None:
    """Gaps are filled with the training medians, and skipped surveys are flagged."""
    compare(student, reference, gap_cases(draw), what="the filled table")


@check("fill_gaps", points=0.5, needs=training_medians, examples=3)
@given(row=st.integers(0, 19))
def alone_or_in_a_batch(student: Function, draw: Draw, row: int) -> None:
    """A customer is filled in the same way alone as in a batch."""
    X, _ = numeric_xy(draw.seed(), rows=80)
    train, new = X[:60], X[60:].mask(np.eye(20, len(NUMERIC), dtype=bool)[:, ::-1])
    batch = expect(student(train, new), "the filled table").frame(rows=20)
    expect(student(train, new[row : row + 1]), "the single row").close_to(batch[row : row + 1])


@matches_reference(
    "add_features",
    points=2,
    at_least=1,
    what="the table",
    advice="Follow the table to the letter: a tenure of exactly 12, or a share of exactly "
    "0.4, does not count.",
)
def new_columns(draw: Draw) -> Iterator[Case]:
    """The three new columns are right, for customers with no orders too."""
    for n in range(4):
        X, _ = with_emails(draw.seed(n), rows=120)
        # No orders, and each limit of the rule met exactly.
        X.loc[0, ["orders_last_90d", "support_tickets"]] = 0, 2
        X.loc[1, ["tenure_months", "discount_share"]] = 12, 0.5
        X.loc[2, ["tenure_months", "discount_share"]] = 5, 0.4
        yield (X,)


def prepared(preprocessor: Any, draw: Draw) -> np.ndarray:
    X, _ = churn_xy(draw.seed(), rows=200)
    X = X.assign(satisfaction=X["satisfaction"].mask(X.index % 9 == 0))
    X.loc[199, "payment_method"] = "voucher"
    matrix = expect(preprocessor).model("fit", "transform").fit(X[:150]).transform(X[150:])
    if isinstance(matrix, Handle) and matrix.has("toarray"):
        matrix = matrix.toarray()
    dense = expect(matrix, "the prepared matrix").array((50, None))
    return dense[:, np.lexsort(dense.round(4))]  # columns may come in any order


@matches_reference(
    "make_preprocessor",
    points=2,
    view=prepared,
    what="the prepared matrix",
    advice="Fill with medians, then standardise. Keep a column for every category (no "
    "`drop`), and leave out the columns that neither list names.",
)
def prepares_new_customers() -> Iterator[Case]:
    """Once fitted, it prepares new customers, one of whom pays in an unseen way."""
    yield NUMERIC[2:], ["plan", "payment_method"]
    yield NUMERIC[-2:], ["postcode"]


@matches_reference(
    "column_strengths",
    points=2,
    at_least=1,
    what="the dict of strengths",
    advice="Score each column that the task names on the rows where it is known. A column "
    "that points the wrong way is just as strong.",
)
def strengths(draw: Draw) -> Iterator[Case]:
    """Each column's strength is right on unseen customers."""
    for n in range(4):
        yield with_emails(draw.seed(n), rows=200)


def evaluation(student: Function, draw: Draw) -> Evaluation:
    return cross_validation(student, draw, *churn_xy(draw.seed()))


@check("evaluate_churn", points=3)
def leak_free(student: Function, draw: Draw) -> None:
    """Held-out rows never influence the model."""
    evaluation(student, draw).assert_no_leak()


@check("evaluate_churn", points=2, needs=leak_free)
def honest(student: Function, draw: Draw) -> None:
    """The scores are the model's true held-out F1."""
    evaluation(student, draw).assert_honest()


@check("churn_model", points=4)
def finds_the_leavers(student: Function, reference: Function, draw: Draw) -> Credit:
    """From what is known in time, the model finds the leavers among hidden customers."""
    X, y = with_emails(draw.seed("probe"), rows=400)
    returned_model(student, draw, X, y, after_outcome=(AFTER_OUTCOME,)).assert_no_leak()
    X_new, y_new = with_emails(draw.seed("test"), rows=HIDDEN_CUSTOMERS)
    still_open = X_new.assign(**{AFTER_OUTCOME: 0})
    train: list[Any] = [with_emails(draw.seed("train", n), rows=1000) for n in range(TRAINING_SETS)]
    return score_model(
        student,
        reference,
        train,
        (still_open, y_new),
        metric="f1",
        margin=MARGIN,
        advice="Use all eight numeric features, filled and scaled, and try leaving `postcode` out. "
        'If the model flags too few customers, try `class_weight="balanced"`.',
    )
