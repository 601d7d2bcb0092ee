"""Draw a colleague's two studies, and write each with any of its leaks left in."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from textwrap import fill, indent
from typing import Any, TypeVar

from autograder.checks import Draw

from . import steps
from .data import SURVEY
from .steps import Form, Step

T = TypeVar("T")
IMPORTS = """\
import numpy as np
import pandas as pd
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import mean_absolute_error, roc_auc_score
from sklearn.model_selection import TimeSeriesSplit, cross_val_score, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
"""
_STUDY = '''\
def {name}(X, y, cv):
    """{summary}"""
    data = X.copy()
{before}

    predictions = np.full(len(data), np.nan)
    for train, test in cv.split(data, y):{warm_up}
        X_train, X_test = data.iloc[train].copy(), data.iloc[test].copy()
        y_train, y_test = y.iloc[train], y.iloc[test]
        model = make_pipeline(StandardScaler(), {model})
{inside}
        model.fit(X_train[features], y_train)
        predictions[test] = {prediction}
    return predictions[: len(X)]'''
_WARM_UP = "\n        train = train[28:]  # the first four weeks have too little past"
_WEEKDAYS = """\
# One column for each day of the week.
weekdays = pd.get_dummies(data["date"].dt.day_name())
data = data.join(weekdays)
features += list(weekdays)"""


@dataclass(frozen=True)
class Study:
    name: str
    model: str
    steps: tuple[Step, ...]
    sound: Mapping[Step, Form]  # each step as the solution has it
    planted: Mapping[Step, Form]  # the leaky forms that the handout has instead

    @property
    def in_time(self) -> bool:
        return self.name == "demand_study"

    def code(self, leaks: Collection[Step] = ()) -> str:
        """With these of its leaks left in."""
        return self.written({**self.sound, **{each: self.planted[each] for each in leaks}})

    def written(self, forms: Mapping[Step, Form]) -> str:
        """With just these steps."""
        used = [each for each in self.steps if each in forms]
        features = ["discount_share", "orders_last_90d"]
        features = ["price_eur", "ad_spend_eur", "promo"] if self.in_time else features
        features += sorted(name for each in used for name in each.features)
        listed = fill(", ".join(f'"{name}"' for name in features) + ",", 84)
        early = [f"features = [\n{indent(listed, '    ')}\n]", *[_WEEKDAYS] * self.in_time]
        late: list[str] = []
        for each in sorted(used, key=lambda each: each.place):
            (late if forms[each].inside else early).append(f"# {each.comment}\n{forms[each].code}")
        return _STUDY.format(
            name=self.name,
            summary="Each day's units, forecast that morning by the model of its fold."
            if self.in_time
            else "Each customer's chance of leaving, from the round that held them out.",
            before=indent("\n\n".join(early), 4 * " "),
            warm_up=_WARM_UP * self.in_time,
            model=self.model,
            inside=indent("".join(f"\n{each}\n" for each in late), 8 * " "),
            prediction="model.predict(X_test[features])"
            if self.in_time
            else "model.predict_proba(X_test[features])[:, 1]",
        )


@lru_cache(maxsize=256)
def compiled(code: str) -> Any:
    """One of our own studies, as a function."""
    names: dict[str, Any] = {}
    exec(IMPORTS + code, names)
    return names[code.removeprefix("def ").partition("(")[0]]


def pick(draw: Draw, label: object, options: Sequence[T]) -> T:
    """Not by NumPy, whose streams may change between releases and would change the handout."""
    return options[draw.seed(label) % len(options)]


def studies(draw: Draw) -> dict[str, Study]:
    """Four leaks of four kinds. Each study has one before its loop and one inside it."""
    demand = _demand(draw.within("demand"))
    churn = _churn(draw.within("churn"), {each.kind for each in demand.planted})
    return {each.name: each for each in (churn, demand)}


def _churn(draw: Draw, taken: Collection[str | None]) -> Study:
    limits = [pick(draw, n, each) for n, each in enumerate([(7, 10, 14), (21, 25, 30), (40, 45)])]
    plan = pick(draw, "plan", ["plus", "premium"])
    learning = [
        steps.fill(
            pick(draw, "gaps", ["satisfaction", "late_delivery_rate"]),
            pick(draw, "statistic", ["mean", "median"]),
        ),
        steps.cap("avg_basket_eur", pick(draw, "percent", range(88, 96))),
        steps.share("warehouse"),
        steps.encode("postcode", "postcode_risk", "the share of its customers who left"),
        steps.select(SURVEY),
        steps.repeat(
            "plan", plan, "basic", f"Customers on {plan}", pick(draw, "copies", [2, 3]), days=False
        ),
        steps.threshold(
            "days_since_last_order", "lapsed", limits, "customers who have lapsed", days=False
        ),
    ]
    harmless = [
        steps.logarithm("tenure_months"),
        steps.complaints(),
        steps.no_referrals(),
        steps.payment(),
    ]
    free = [each for each in learning if each.kind not in taken]
    early = _plant(draw, free, inside=False)
    late = _plant(draw, [each for each in free if each.kind != early[0].kind], inside=True)
    twins = _shuffled(draw, [each for each in learning if each not in (early[0], late[0])])
    model = f"LogisticRegression(C={pick(draw, 'C', [0.3, 0.5, 0.8, 1.5, 2.0, 3.0, 5.0])})"
    others = [*twins[:2], *_shuffled(draw, harmless)[:2]]
    return _study(draw, "churn_study", model, dict([early, late]), others)


def _demand(draw: Draw) -> Study:
    limits = [pick(draw, n, each) for n, each in enumerate([(8, 10, 12), (15, 16, 18), (22, 24)])]
    lagging = [
        steps.recent_sales(pick(draw, "window", [14, 28])),
        steps.patched("visits"),
        steps.momentum("orders", pick(draw, "days", [2, 3, 5, 7])),
    ]
    learning = [
        steps.cap("returns_yesterday", pick(draw, "percent", range(88, 96))),
        steps.encode("campaign", "campaign_sales", "its mean sales"),
        steps.repeat("promo", 1, 0, "Promotion days", pick(draw, "copies", [2, 3]), days=True),
        steps.threshold("forecast_celsius", "warm", limits, "the warm days", days=True),
    ]
    harmless = [
        steps.logarithm("leaflets"),
        steps.holiday_eve(),
        steps.rival(pick(draw, "around", [9, 15, 21, 29])),
    ]
    early = _plant(draw, lagging, inside=False)
    late = _plant(draw, learning, inside=True)
    twins = [
        _shuffled(draw, [each for each in group if each not in (early[0], late[0])])[0]
        for group in (lagging, learning)
    ]
    model = f"Ridge(alpha={pick(draw, 'alpha', [0.3, 0.5, 2.0, 3.0, 4.0, 5.0])})"
    others = [*twins, *_shuffled(draw, harmless)[:2]]
    return _study(draw, "demand_study", model, dict([early, late]), others)


def _plant(draw: Draw, among: list[Step], *, inside: bool) -> tuple[Step, Form]:
    forms = {each: [form for form in each.leaky if form.inside == inside] for each in among}
    step = pick(draw, ("step", inside), [each for each in among if forms[each]])
    return step, pick(draw, ("form", inside), forms[step])


def _study(
    draw: Draw, name: str, model: str, planted: dict[Step, Form], others: list[Step]
) -> Study:
    ordered = _shuffled(draw.within("order"), [*planted, *others])
    sound = {each: pick(draw, ("sound", each.features), each.sound[:2]) for each in ordered}
    return Study(name, model, tuple(ordered), sound, planted)


def _shuffled(draw: Draw, among: list[Step]) -> list[Step]:
    """By their features, so that rewording a comment moves nothing."""
    return sorted(among, key=lambda each: draw.seed("shuffle", each.features))
