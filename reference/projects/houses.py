"""Seeded sales of homes in an imaginary city."""

import numpy as np
import pandas as pd

# Each district's effect on the log of the price, and its usual distance from the centre.
DISTRICTS = {
    "Old Town": (0.35, 1.0),
    "Harbour": (0.2, 2.5),
    "Station": (-0.25, 2.0),
    "University": (0.05, 3.5),
    "Mill Lane": (-0.35, 5.0),
    "Parkside": (0.3, 6.0),
    "Hillcrest": (0.45, 9.0),
    "Airport": (-0.3, 12.0),
    "Meadows": (0.0, 14.0),
}
CONDITIONS = {"poor": -0.25, "fair": -0.08, "good": 0.0, "renovated": 0.14}


def houses(seed: int, rows: int = 1000) -> tuple[pd.DataFrame, pd.Series]:
    """Homes, with gaps and text, and their prices in euros."""
    rng = np.random.default_rng(seed)
    district = rng.integers(len(DISTRICTS), size=rows)
    appeal, usual_km = np.array(list(DISTRICTS.values()))[district].T
    km = usual_km * rng.lognormal(0, 0.3, rows)
    detached = rng.random(rows) < 0.05 + 0.05 * usual_km
    area = rng.lognormal(4.3 + 0.5 * detached, 0.35)
    age = np.minimum(rng.gamma(2.5, 30 / usual_km**0.4), 150).round()
    condition = np.digitize(rng.normal(-age / 100, 1), [-1.7, -0.7, 0.5])
    garden = detached * rng.lognormal(5, 0.7, rows)
    log_price = (
        8.6
        + 0.88 * np.log(area)
        + appeal
        - 0.14 * np.log1p(km)
        + np.array(list(CONDITIONS.values()))[condition]
        + 0.025 * np.log1p(garden)
        + 0.1 * np.exp(-age / 12)
        + 0.08 * (age > 90)  # old enough to have charm
        + rng.normal(0, 0.11, rows)
    )
    table = pd.DataFrame(
        {
            "area_m2": area.round(),
            "rooms": np.maximum(area / 26 + rng.normal(0, 0.6, rows), 1).round().astype(int),
            # The records of old homes are the ones that get lost.
            "year_built": np.where(rng.random(rows) < 0.02 + age / 600, np.nan, 2025 - age),
            "km_to_centre": km.round(1),
            "garden_m2": np.where(rng.random(rows) < 0.15 * detached, np.nan, garden.round()),
            "district": np.take(list(DISTRICTS), district),
            "kind": np.where(detached, "house", "flat"),
            "condition": np.take(list(CONDITIONS), condition),
        }
    )
    return table, pd.Series(np.exp(log_price).round(-2), name="price_eur")
