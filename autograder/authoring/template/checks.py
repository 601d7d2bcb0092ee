"""The checks. They run in the judge, and students never see this file."""

import numpy as np
import pandas as pd

from autograder.checks import Draw, Function, check, compare


def orders(seed: int) -> pd.DataFrame:
    baskets = np.random.default_rng(seed).lognormal(3.5, 0.7, size=200)
    return pd.DataFrame({"basket_eur": baskets.round(2)})


def public_files() -> dict[str, pd.DataFrame]:
    """What students get beside the notebook."""
    return {"orders.csv": orders(seed=1)}


@check("typical_basket", points=2)
def matches_reference(student: Function, reference: Function, draw: Draw) -> None:
    """The typical basket is right on unseen orders."""
    compare(student, reference, ((orders(draw.seed(n)),) for n in range(10)), at_least=2)
