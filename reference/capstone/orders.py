"""Seeded orders in time order, a few of which are paid for with a stolen card or account."""

import numpy as np
import pandas as pd

AFTER_OUTCOME = "chargeback"
_A_DAY = 40
_BURSTS = 0.016  # for each order; a burst holds about two


def orders(seed: int, rows: int = 3600) -> tuple[pd.DataFrame, pd.Series]:
    """Orders, oldest first, and which were fraud: about one in thirty."""
    rng = np.random.default_rng(seed)
    # A thief who gets in orders again within the hour, from the same place and device.
    thefts = round(_BURSTS * rows)
    sizes = rng.choice([1, 2, 3, 4], thefts, p=[0.4, 0.3, 0.2, 0.1])
    # So, now and then, does a customer who forgot something.
    sizes = np.r_[sizes, rng.choice([1, 2], rows, p=[0.95, 0.05])]
    visit = np.repeat(np.arange(len(sizes)), sizes)[:rows]
    visits = visit[-1] + 1
    thief = np.arange(visits) < thefts

    day = rng.integers(rows // _A_DAY, size=visits)
    # Stolen cards on new accounts slowly give way to break-ins to old ones.
    takeover = thief & (rng.random(visits) < 0.3 + 0.35 * np.tanh(day / 150))
    card = thief & ~takeover

    def by_kind(honest: float, stolen_card: float, break_in: float) -> np.ndarray:
        return np.select([card, takeover], [stolen_card, break_in], honest)

    def happens(*chances: float) -> np.ndarray:
        return np.asarray(rng.random(visits) < by_kind(*chances), dtype=int)

    hour = np.where(happens(0.05, 0.3, 0.4), rng.uniform(0, 6, visits), rng.normal(16, 3.5, visits))
    start = 24 * 60 * day + 60 * (hour % 24)
    age = rng.lognormal(by_kind(5.5, 2.8, 6.0), by_kind(1.3, 1.3, 0.8)).clip(0, 3000)
    away = rng.lognormal(np.where(happens(0.08, 0.35, 0.55), 4.5, 0.8), 0.9)
    each_visit = {
        "account_age_days": age.astype(int),
        "new_device": happens(0.14, 0.5, 0.8),
        "km_from_billing": away.round().astype(int),
        "failed_payments": rng.poisson(by_kind(0.12, 1.0, 0.15)),
        "payment_method": np.where(
            happens(0.6, 0.92, 0.5), "card", rng.choice(["paypal", "transfer"], visits)
        ),
    }
    repeat = np.arange(rows) - np.searchsorted(visit, visit)
    minutes = start[visit] + 15 * repeat + rng.uniform(0, 12, rows)
    amount = rng.lognormal(by_kind(3.8, 4.2, 4.5)[visit] + 0.0002 * day[visit], 0.65)
    fraud = thief[visit]
    table = pd.DataFrame(
        {
            "time": pd.Timestamp("2025-01-01") + pd.to_timedelta(minutes.round(), unit="min"),
            "amount_eur": amount.round(2),
            "gift_cards": rng.poisson(by_kind(0.07, 0.5, 0.7)[visit]),
            "orders_last_hour": repeat,
            **{name: values[visit] for name, values in each_visit.items()},
            AFTER_OUTCOME: (rng.random(rows) < np.where(fraud, 0.9, 0.003)).astype(int),
            "fraud": fraud.astype(int),
        }
    )
    # Some addresses cannot be placed on the map.
    table["km_from_billing"] = table["km_from_billing"].mask(rng.random(rows) < 0.04 + 0.06 * fraud)
    table = table.sort_values("time", kind="stable", ignore_index=True)
    return table.drop(columns="fraud"), table["fraud"]
