"""Seeded shopping habits, with four kinds of customer hidden in them."""

import numpy as np
import pandas as pd

# Log of orders a month, basket and items; log-odds of the fresh, discount and evening shares.
KINDS = np.array(
    [
        [1.3, 4.7, 3.7, -0.3, -1.2, -0.9],  # the weekly family shop
        [2.3, 3.1, 2.0, -1.0, -1.7, 1.1],  # frequent evening top-ups
        [0.7, 3.6, 3.2, -1.4, 0.5, -0.4],  # bargain hunters
        [1.4, 4.1, 2.6, 1.1, -2.0, 0.1],  # keen cooks
    ]
)
NOISE = np.array([0.2, 0.16, 0.14, 0.33, 0.33, 0.4])


def shoppers(seed: int, rows: int = 300, *, spread: float = 1.0, odd: int = 0) -> pd.DataFrame:
    """`spread` scales how much customers of a kind differ. `odd` of the rows are of no kind."""
    rng = np.random.default_rng(seed)
    kind = rng.permutation(np.searchsorted([0.3, 0.58, 0.8], np.arange(rows) / rows))
    habits = KINDS[kind] + spread * NOISE * rng.normal(size=(rows, 6)).clip(-2.5, 2.5)
    # A big basket tends to hold many items.
    habits[:, 1:3] += spread * rng.uniform(-0.2, 0.2, (rows, 1))
    strays = rng.choice(rows, odd, replace=False)
    habits[strays] = rng.uniform([0, 2.5, 1.5, -3, -3, -3], [3, 5.4, 4.3, 3, 3, 3], (odd, 6))
    amounts, shares = np.exp(habits[:, :3]), 1 / (1 + np.exp(-habits[:, 3:]))
    return pd.DataFrame(
        np.column_stack([amounts.round(2), shares.round(3)]),
        columns=[
            "orders_per_month",
            "basket_eur",
            "items_per_order",
            "fresh_share",
            "discount_share",
            "evening_share",
        ],
    )
