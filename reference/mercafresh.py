"""Seeded data for MercaFresh, the fictional online grocer of the bundled labs."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

NUMERIC = [
    "tenure_months",
    "orders_last_90d",
    "avg_basket_eur",
    "days_since_last_order",
    "support_tickets",
    "late_delivery_rate",
    "discount_share",
    "satisfaction",
]
TEXT = ["plan", "payment_method", "postcode"]
FEATURES = NUMERIC + TEXT
KNOWN_IN_ADVANCE = ["date", "price_eur", "promo", "holiday"]

# The seed of the released files. Hidden seeds come from the course secret.
PUBLIC_SEED = 1

PLANS = ["basic", "plus", "premium"]
PAYMENT_METHODS = ["card", "paypal", "transfer"]
# With letters, so that a postcode is still text after a trip through CSV.
POSTCODES = [f"MF{number:03}" for number in range(1, 121)]
HOLIDAYS = [101, 106, 501, 624, 815, 1012, 1101, 1206, 1225, 1226]  # month * 100 + day
WEEK = np.array([0.0, -0.08, -0.06, 0.02, 0.2, 0.3, -0.25])  # log effect, Monday first


def churn(seed: int, rows: int = 1000, *, missing: bool = True) -> pd.DataFrame:
    """Customers, about a fifth of whom leave: `FEATURES` and `churn`.

    With `missing=False`, the same customers with their gaps showing the true values.
    """
    rng = np.random.default_rng(seed)
    plan = rng.choice(len(PLANS), rows, p=[0.55, 0.3, 0.15])
    payment = rng.choice(len(PAYMENT_METHODS), rows, p=[0.6, 0.28, 0.12])
    area = (len(POSTCODES) * rng.random(rows) ** 1.6).astype(int)
    engagement = rng.normal(size=rows) + 0.25 * plan

    tenure = np.ceil(rng.gamma(1.8, (10 + 2 * plan) * np.exp(0.2 * engagement))).clip(1, 120)
    orders = rng.poisson(np.exp(1.8 + 0.5 * engagement))
    basket = rng.lognormal(3.5 + 0.12 * plan + 0.28 * engagement, 0.3)
    idle = np.ceil(rng.gamma(3, 5.5 * np.exp(-0.5 * engagement))).clip(1, 180)
    late = rng.beta(1.3 + 0.8 * (area % 7 == 3), 7)
    tickets = rng.poisson(0.1 + 6 * late)
    discount = rng.beta(2, 4.5, rows)
    satisfaction = (8.7 - 6 * late - 0.25 * tickets + rng.normal(0, 0.95, rows)).clip(1, 10)

    # Steps and interactions give trees something to find that a straight line cannot.
    risk = (
        -9.55
        + 0.03 * idle
        + 4.0 * (idle > 25)
        + 0.2 * (7.3 - satisfaction)
        + 2.2 * (satisfaction < 6.3)
        + 3.6 * ((idle > 15) & (satisfaction < 7.3))
        + 8.0 * discount
        + 3.8 * ((discount > 0.38) & (tenure < 18))
        + 3.3 * (basket < 28)
        - 0.05 * tenure
        - 0.35 * plan
        + 0.5 * (payment == 2)
    )
    # A few leave whatever we do, and a few stay: no model can be perfect.
    leaves = rng.random(rows) < 0.028 + 0.93 * _sigmoid(risk)

    if missing:
        # Gaps are not random: unhappy people skip the survey, and light users have no history.
        satisfaction = _blank(satisfaction, 0.04 + 0.14 * _sigmoid(6.5 - satisfaction), rng)
        basket = _blank(basket, 0.03 + 0.25 * (orders < 3), rng)
        late = _blank(late, 0.03 + 0.12 * (tenure < 5), rng)
        idle = _blank(idle, np.full(rows, 0.03), rng)

    return pd.DataFrame(
        {
            "tenure_months": tenure,
            "orders_last_90d": orders,
            "avg_basket_eur": basket.round(2),
            "days_since_last_order": idle,
            "support_tickets": tickets,
            "late_delivery_rate": late.round(3),
            "discount_share": discount.round(3),
            "satisfaction": satisfaction.round(1),
            "plan": np.take(PLANS, plan),
            "payment_method": np.take(PAYMENT_METHODS, payment),
            "postcode": np.take(POSTCODES, area),
            "churn": leaves.astype(int),
        }
    )


def churn_xy(seed: int, rows: int = 1000) -> tuple[pd.DataFrame, pd.Series]:
    """All eleven features, gaps and text included, and the target."""
    customers = churn(seed, rows)
    return customers[FEATURES], customers["churn"]


def numeric_xy(seed: int, rows: int = 1000) -> tuple[pd.DataFrame, pd.Series]:
    """The numeric features, with their gaps, and the target."""
    customers = churn(seed, rows)
    return customers[NUMERIC], customers["churn"]


def complete_xy(seed: int, rows: int = 1000) -> tuple[pd.DataFrame, pd.Series]:
    """The numeric features, with nothing missing, and the target."""
    customers = churn(seed, rows, missing=False)
    return customers[NUMERIC], customers["churn"]


def demand(seed: int, days: int = 730, *, start: str = "2023-01-01") -> pd.DataFrame:
    """Daily sales of one product: `KNOWN_IN_ADVANCE` and `units`.

    A longer draw with the same seed and start continues a shorter one.
    """
    shop, promos, prices, moods, sales = np.random.default_rng(seed).spawn(5)
    dates = pd.date_range(start, periods=days, freq="D")
    day = np.arange(days)
    holiday = np.isin(dates.month * 100 + dates.day, HOLIDAYS)
    # Promotions run for three days, and the list price changes every four weeks.
    promo = (promos.random(days // 3 + 1) < 0.13)[day // 3]
    list_price = 4.5 * np.exp(0.00008 * day + prices.normal(0, 0.04, days // 28 + 1)[day // 28])
    price = (list_price * np.where(promo, 0.85, 1)).round(2)
    # A slow swell that no column explains, so that recent sales say something about tomorrow.
    mood = np.convolve(moods.normal(0, 0.035, days), 0.93 ** np.arange(90))[:days]

    level = (
        np.log(shop.uniform(110, 150))
        + shop.uniform(0.0004, 0.0007) * day
        + WEEK[dates.day_of_week]
        + 0.16 * np.cos(2 * np.pi * (dates.day_of_year.to_numpy() - 350) / 365.25)
        - 1.1 * np.log(price / 4.5)
        + promo * np.where(dates.day_of_week >= 4, 0.24, 0.14)
        - 0.45 * holiday
        + mood
    )
    return pd.DataFrame(
        {
            "date": dates,
            "price_eur": price,
            "promo": promo.astype(int),
            "holiday": holiday.astype(int),
            "units": sales.poisson(np.exp(level)),
        }
    )


def _sigmoid(values: NDArray[np.float64]) -> NDArray[np.float64]:
    chances: NDArray[np.float64] = 1 / (1 + np.exp(-values))
    return chances


def _blank(
    values: NDArray[np.float64], chance: NDArray[np.float64], rng: np.random.Generator
) -> NDArray[np.float64]:
    return np.where(rng.random(len(values)) < chance, np.nan, values)
