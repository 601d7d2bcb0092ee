"""MercaFresh's tables, with the further columns that the colleague's steps use."""

import numpy as np
import pandas as pd

from ..mercafresh import churn, demand

SURVEY = [f"survey_{number:02}" for number in range(1, 21)]
AFTER_THE_DAY = ["visits", "orders"]  # as `units` is


def customers(seed: int, rows: int = 600) -> pd.DataFrame:
    table, rng = churn(seed, rows, missing=False), np.random.default_rng([seed, 1])
    gaps = ["satisfaction", "late_delivery_rate"]
    table[gaps] = churn(seed, rows)[gaps]
    referrals = rng.poisson(0.9 - 0.3 * table["churn"])
    more = {
        "referrals": np.where(referrals > 0, referrals, np.nan),
        "warehouse": np.char.mod("W%02d", 1 + (25 * rng.random(rows) ** 2).astype(int)),
        **{question: rng.integers(1, 6, rows) for question in SURVEY},
    }
    return table.drop(columns="churn").assign(**more, churn=table["churn"])


def days(seed: int, rows: int = 500) -> pd.DataFrame:
    table, rng = demand(seed, rows), np.random.default_rng([seed, 1])
    units, day = table["units"].to_numpy(), np.arange(rows)
    season = np.cos(2 * np.pi * (table["date"].dt.day_of_year.to_numpy() - 200) / 365.25)
    visits = rng.poisson(9 * units).astype(float)
    more = {
        "ad_spend_eur": (rng.gamma(9, 20, rows) + 60 * table["promo"]).round(),
        "leaflets": rng.lognormal(6, 1, rows).round(),
        "rival_price_eur": (4.4 + rng.normal(0, 0.25, rows // 4 + 1)[day // 4]).round(2),
        "campaign": np.char.mod("C%02d", rng.integers(1, 41, rows // 5 + 1)[day // 5]),
        "forecast_celsius": (17 + 9 * season + rng.normal(0, 3, rows)).round(),
        "returns_yesterday": rng.poisson(np.roll(units, 1) * rng.lognormal(-3.5, 0.7, rows)),
        "visits": np.where((rng.random(rows) < 0.15) & (day > 0), np.nan, visits),
        "orders": rng.binomial(units, 0.7),
    }
    return table.drop(columns="units").assign(**more, units=units)
