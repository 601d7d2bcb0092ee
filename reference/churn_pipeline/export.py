"""This lab's copies of the customers: with a post-outcome column, and as a faulty export."""

import numpy as np
import pandas as pd

from ..mercafresh import churn

AFTER_OUTCOME = "winback_emails"


def records(seed: int, rows: int = 1000) -> pd.DataFrame:
    """Clean customers, with an id and the emails that most of them got after leaving."""
    customers = churn(seed, rows)
    rng = np.random.default_rng([seed, 1])
    written_to = customers["churn"] * (rng.random(rows) < 0.93)
    customers.insert(8, AFTER_OUTCOME, written_to * (1 + rng.poisson(1.5, rows)))
    customers.insert(0, "customer_id", [f"C{n}" for n in 10000 + rng.permutation(9 * rows)[:rows]])
    return customers


def export(seed: int, rows: int = 1000) -> pd.DataFrame:
    """`records` with repeated customers, misspelt plans, a code for gaps and baskets in cents."""
    customers = records(seed, rows)
    rng = np.random.default_rng([seed, 2])
    customers.loc[customers["satisfaction"].isna(), "satisfaction"] = -1
    baskets = customers["avg_basket_eur"]
    in_cents = (rng.random(rows) < 0.06) & (baskets > 6)
    customers["avg_basket_eur"] = baskets.mask(in_cents, (baskets * 100).round())

    again = rng.choice(rows, rows // 20 + 1, replace=False)
    raw = pd.concat([customers, customers.iloc[again]], ignore_index=True)
    style = rng.choice(3, len(raw), p=[0.8, 0.1, 0.1])
    style[rows] = (style[again[0]] + 1) % 3  # so that one copy, at least, is not exact
    plan = raw["plan"]
    raw["plan"] = plan.mask(style == 1, " " + plan.str.title()).mask(
        style == 2, plan.str.upper() + " "
    )
    return raw
