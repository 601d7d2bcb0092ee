"""What a deployed churn model meets: a later month's customers, and who they are."""

import numpy as np
import pandas as pd

from ..mercafresh import NUMERIC, churn


def later_month(seed: int, rows: int = 600) -> pd.DataFrame:
    """Customers' features after a price rise and a change of courier."""
    table = churn(seed, rows)[NUMERIC]
    return table.assign(
        avg_basket_eur=(1.25 * table["avg_basket_eur"]).round(2),
        late_delivery_rate=(table["late_delivery_rate"] ** 0.8).round(3),
    )


def offers(seed: int, rows: int = 1000) -> pd.DataFrame:
    """Who left and who was flagged for an offer, by a model that misses more older leavers."""
    customers = churn(seed, rows)
    rng = np.random.default_rng([seed, 1])
    age = (18 + 70 * rng.beta(1.8, 2.6, rows)).astype(int)
    found = np.where(age < 60, 0.74, 0.36)
    return pd.DataFrame(
        {
            "email": [f"customer{n}@example.com" for n in rng.choice(90_000, rows, replace=False)],
            "age": age,
            "age_group": np.select([age < 40, age < 60], ["18-39", "40-59"], "60+"),
            "postcode": customers["postcode"],
            "plan": customers["plan"],
            "churn": customers["churn"],
            "flagged": (rng.random(rows) < np.where(customers["churn"], found, 0.07)).astype(int),
        }
    )
