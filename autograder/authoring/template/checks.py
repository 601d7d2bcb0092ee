"""The checks. They run in the judge, and students never see this file."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from autograder.checks import (
    Draw,
    matches_reference,
)


def orders(seed: int) -> pd.DataFrame:
    baskets = np.random.default_rng(seed).lognormal(3.5, 0.7, size=200)
    return pd.DataFrame({"basket_eur": baskets.round(2)})


def public_files() -> dict[str, pd.DataFrame]:
    """What students get beside the notebook."""
    return {"orders.csv": orders(seed=1)}


@matches_reference(
    "typical_basket", points=2, advice="Take the median of the `basket_eur` column of `orders`."
)
def unseen_orders(draw: Draw) -> Iterator[pd.DataFrame]:
    """The typical basket is right on unseen orders."""
    for n in range(3):
        yield orders(draw.seed(n))
