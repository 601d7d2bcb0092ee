"""The steps that a colleague's study is put together from, each in sound and in leaky forms.

A step has columns of its own. It comes with values for them under which it decides the
predictions (`active`), and others under which it does nothing however it is written (`idle`). So
each step can be tried alone, whatever has become of the rest.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from textwrap import dedent, indent
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Columns = dict[str, Any]
TARGET = "target"  # among a step's columns, an amount that is added to `y`
CUT = 350  # the row of a trial from which we swap in other values


class Rows(NamedTuple):
    """What the values of a trial are made from."""

    sign: Floats  # 1 where the target is high, and -1 where it is low
    clue: Floats  # that, with noise
    misleading: NDArray[np.bool_]  # where the columns that every study has point the wrong way
    plain: Floats  # one of those columns
    rng: np.random.Generator


class Form(NamedTuple):
    code: str
    inside: bool  # whether it is in the loop over the folds


@dataclass(frozen=True, kw_only=True)
class Step:
    comment: str  # the same above every form
    features: tuple[str, ...]
    sound: tuple[Form, ...]  # a handout has one of the first two
    idle: Callable[[Rows], Columns]
    active: Callable[[Rows], Columns]
    spare_idle: Callable[[Rows], Columns] | None = None  # for forms that `idle` does not silence
    # The rest is for a step that can leak.
    kind: str | None = None
    leaky: tuple[Form, ...] = ()
    other: Callable[[Rows], Columns] | None = None  # values from which it would learn otherwise
    fault: str = ""  # what its leaky forms do
    chooses: bool = False  # so that it has to follow `other` too
    lags: bool = False  # so that a day's own values must not matter either
    place: int = 0  # in the loop, a step with a higher one comes later


def before(code: str) -> Form:
    return Form(dedent(code).strip(), inside=False)


def inside(code: str) -> Form:
    return Form(dedent(code).strip(), inside=True)


def both(code: str, first: str = "", then: str = "") -> Form:
    """A line for the training rows and the held-out rows alike."""
    loop = f"for part in (X_train, X_test):\n{indent(code, '    ')}"
    return Form("\n".join(filter(None, (first, loop, then))), inside=True)


def _noise(rows: Rows) -> Floats:
    return rows.rng.normal(size=len(rows.sign))


def _every(rows: Rows, nth: int) -> NDArray[np.bool_]:
    return np.asarray(np.arange(len(rows.sign)) % nth == nth - 1)


def _ahead(values: Any) -> Any:
    """Values that say this of the next row."""
    return np.roll(values, -1)


# Steps that learn from rows.


def fill(column: str, statistic: str) -> Step:
    def values(rows: Rows, level: float) -> Columns:
        return {column: np.where(_every(rows, 6), np.nan, level + rows.clue)}

    def filled(table: str, value: str) -> str:
        return f'{table}["{column}"] = {table}["{column}"].fillna({value})'

    imputer = f'SimpleImputer(strategy="{statistic}")'
    return Step(
        comment=f"Fill the gaps in `{column}` with its {statistic}.",
        features=(column,),
        kind="preprocessing-leak",
        fault=f"takes the {statistic} from held-out rows",
        sound=(
            both(filled("part", "typical"), f'typical = X_train["{column}"].{statistic}()'),
            inside(f"""
                imputer = {imputer}
                X_train[["{column}"]] = imputer.fit_transform(X_train[["{column}"]])
                X_test[["{column}"]] = imputer.transform(X_test[["{column}"]])
            """),
        ),
        leaky=(
            before(filled("data", f'data["{column}"].{statistic}()')),
            before(f"""
                imputer = {imputer}
                data[["{column}"]] = imputer.fit_transform(data[["{column}"]])
            """),
            both(filled("part", f'part["{column}"].{statistic}()')),
            inside(f"""
                imputer = {imputer}
                X_train[["{column}"]] = imputer.fit_transform(X_train[["{column}"]])
                X_test[["{column}"]] = imputer.fit_transform(X_test[["{column}"]])
            """),
        ),
        idle=lambda rows: {column: 1.0},
        active=lambda rows: values(rows, 50),
        other=lambda rows: values(rows, 80),
    )


def cap(column: str, percent: int) -> Step:
    def values(rows: Rows, level: float) -> Columns:
        return {column: np.where(_every(rows, 25), 1e5, level + 10 * rows.clue)}

    def capped(table: str, limit: str = "ceiling") -> str:
        return f'{table}["{column}"] = {table}["{column}"].clip(upper={limit})'

    quantile = f'["{column}"].quantile({percent / 100})'
    return Step(
        comment=f"Cap `{column}` at its {percent}% quantile, so that extremes do not rule the fit.",
        features=(column,),
        kind="preprocessing-leak",
        fault="takes the quantile from held-out rows",
        sound=(
            both(capped("part"), f"ceiling = X_train{quantile}"),
            both(
                capped("part"), f'ceiling = np.percentile(data["{column}"].iloc[train], {percent})'
            ),
        ),
        leaky=(
            before(f"ceiling = data{quantile}\n{capped('data')}"),
            both(capped("part"), f'ceiling = np.percentile(data["{column}"], {percent})'),
            both(f"ceiling = part{quantile}\n{capped('part')}"),
        ),
        idle=lambda rows: {column: 1.0},
        active=lambda rows: values(rows, 500),
        other=lambda rows: values(rows, 700),
    )


def share(column: str) -> Step:
    new = f"{column}_share"

    def values(rows: Rows, large: int) -> Columns:
        small = rows.rng.integers(1, 9, len(rows.sign))
        return {column: np.char.mod("W%02d", np.where(rows.clue > 0, large, small))}

    counted = f'["{column}"].value_counts(normalize=True)'
    mapped = f'part["{new}"] = part["{column}"].map(shares).fillna(0)'
    return Step(
        comment=f"Describe each {column} by the share of the customers that it serves.",
        features=(new,),
        kind="preprocessing-leak",
        fault="counts held-out rows too",
        sound=(
            both(mapped, f"shares = X_train{counted}"),
            both(mapped, f'shares = data.iloc[train].groupby("{column}").size() / len(train)'),
        ),
        leaky=(
            before(f'shares = data{counted}\ndata["{new}"] = data["{column}"].map(shares)'),
            both(mapped, f'shares = data.groupby("{column}").size() / len(data)'),
            both(f"shares = part{counted}\n{mapped}"),
        ),
        idle=lambda rows: {column: "W01"},
        active=lambda rows: values(rows, 9),
        other=lambda rows: values(rows, 1),
    )


def encode(column: str, new: str, meaning: str) -> Step:
    def values(rows: Rows, names: str) -> Columns:
        return {column: np.take(list(names), np.digitize(rows.clue, [-0.9, 0, 0.9]))}

    mapped = f'part["{new}"] = part["{column}"].map(means).fillna(y_train.mean())'
    return Step(
        comment=f"Describe each {column} by {meaning}.",
        features=(new,),
        kind="target-leak",
        fault="averages the targets of held-out rows too",
        sound=(
            both(mapped, f'means = y_train.groupby(X_train["{column}"]).mean()'),
            both(mapped, f'means = y.iloc[train].groupby(data["{column}"]).mean()'),
        ),
        leaky=(
            before(f'data["{new}"] = y.groupby(data["{column}"]).transform("mean")'),
            both(mapped, f'means = y.groupby(data["{column}"]).mean()'),
            inside(f"""
                X_train["{new}"] = y_train.groupby(X_train["{column}"]).transform("mean")
                X_test["{new}"] = y_test.groupby(X_test["{column}"]).transform("mean")
            """),
        ),
        idle=lambda rows: {column: "A"},
        # Within one group, a mean that leaves out each row's own target gives that target away.
        spare_idle=lambda rows: {column: np.char.mod("A%03d", np.arange(len(rows.sign)))},
        active=lambda rows: values(rows, "CADB"),
        other=lambda rows: values(rows, "BDAC"),
    )


def select(columns: Sequence[str]) -> Step:
    def values(rows: Rows, best: int, telling: Floats) -> Columns:
        return {each: _noise(rows) for each in columns} | {columns[best]: telling}

    def strongest(table: str, target: str) -> str:
        return f'question = {table}.filter(like="survey_").corrwith({target}).abs().idxmax()'

    def selector(table: str, target: str) -> str:
        return (
            f'selector = SelectKBest(k=1).fit({table}.filter(like="survey_"), {target})\n'
            "question = selector.get_feature_names_out()[0]"
        )

    kept, early = 'part["best_answer"] = part[question]', 'data["best_answer"] = data[question]'
    return Step(
        comment="Of the survey's questions, keep the one that is most closely tied to leaving.",
        features=("best_answer",),
        kind="target-leak",
        fault="picks the question with the labels of held-out rows too",
        sound=(
            both(kept, strongest("X_train", "y_train")),
            both(kept, selector("X_train", "y_train")),
        ),
        leaky=(
            before(f"{strongest('data', 'y')}\n{early}"),
            before(f"{selector('data', 'y')}\n{early}"),
            both(kept, strongest("data", "y")),
            both(kept, selector("data", "y")),
        ),
        idle=lambda rows: dict.fromkeys(columns, rows.plain),
        active=lambda rows: values(rows, 2, rows.clue),
        other=lambda rows: values(rows, 5, 4 * rows.sign + _noise(rows)),
        chooses=True,
    )


def repeat(
    column: str, rare: object, usual: object, rows_are: str, copies: int, *, days: bool
) -> Step:
    test = f'["{column}"] == {rare!r}'.replace("'", '"')

    def added(table: str, target: str) -> str:
        return (
            f"rare = {table}{test}\n"
            f"X_train = pd.concat([X_train] + {copies} * [{table}[rare]])\n"
            f"y_train = pd.concat([y_train] + {copies} * [{target}[rare]])"
        )

    pooled = "pool, outcomes = pd.concat([X_train, X_test]), pd.concat([y_train, y_test])"
    return Step(
        comment=f"{rows_are} are few and matter most, so the model gets {copies} more of each.",
        features=(),
        kind="overlap-leak",
        fault="puts copies of held-out rows among the training rows",
        sound=(
            inside(added("X_train", "y_train")),
            inside(f"""
                extra = np.flatnonzero(X_train{test}).repeat({copies})
                rows = np.concatenate([np.arange(len(X_train)), extra])
                X_train, y_train = X_train.iloc[rows], y_train.iloc[rows]
            """),
        ),
        leaky=(
            inside(f"{pooled}\n{added('pool', 'outcomes')}"),
            before(f"""
                rare = data{test}
                data = pd.concat([data] + {copies} * [data[rare]], ignore_index=True)
                y = pd.concat([y] + {copies} * [y[rare]], ignore_index=True)
            """),
        )[: 1 if days else 2],  # copies at the end of a series would be taken for its last days
        idle=lambda rows: {column: usual},
        active=lambda rows: {column: np.take([usual, rare], rows.misleading)},
        other=lambda rows: {column: np.take([rare, usual], rows.misleading)},
        place=2,
    )


def threshold(column: str, new: str, limits: Sequence[int], meaning: str, *, days: bool) -> Step:
    low, high = limits[0], limits[-1]

    def values(rows: Rows, below: Any, above: Any) -> Columns:
        mostly = (rows.sign > 0) != _every(rows, 11)
        return {column: np.where(mostly, above, below)}

    def search(trial: str) -> Form:
        flags = both(f'part["{new}"] = part["{column}"] > limit').code
        tried = indent(f"{flags}\n{trial}", "    ")
        best = f"limit = {'min' if days else 'max'}(tried, key=tried.get)"
        return inside(f"tried = {{}}\nfor limit in {list(limits)}:\n{tried}\n{best}\n{flags}")

    def scored(fit: str, X: str, y: str) -> str:
        guess = f"model.predict({X})" if days else f"model.predict_proba({X})[:, 1]"
        metric = "mean_absolute_error" if days else "roc_auc_score"
        return f"model.fit({fit})\nguesses = {guess}\ntried[limit] = {metric}({y}, guesses)"

    split = (
        "X_fit, X_val, y_fit, y_val = train_test_split(X_train[features], y_train, shuffle=False)"
    )
    folds, scoring = ("TimeSeriesSplit(3)", "neg_mean_absolute_error") if days else (3, "roc_auc")
    return Step(
        comment=f"Flag {meaning}, at whichever limit gives the best model.",
        features=(new,),
        kind="selection-leak",
        fault="picks the limit by the score on the held-out rows",
        sound=(
            *2 * [search(f"{split}\n{scored('X_fit, y_fit', 'X_val', 'y_val')}")],
            search(
                f"tried[limit] = {'-' * days}cross_val_score(\n"
                f'    model, X_train[features], y_train, cv={folds}, scoring="{scoring}"\n).mean()'
            ),
        ),
        leaky=(
            search(scored("X_train[features], y_train", "X_test[features]", "y_test")),
            search(
                "X_fit, X_val, y_fit, y_val = X_train[features], X_test[features], y_train, y_test"
                f"\n{scored('X_fit, y_fit', 'X_val', 'y_val')}"
            ),
        ),
        idle=lambda rows: {column: 0.0},
        active=lambda rows: values(rows, low - 1, np.where(_every(rows, 5), high, low) + 1),
        other=lambda rows: values(rows, low + 1, high + 1),
        chooses=True,
        place=1,
    )


# Steps that look back in time.


def recent_sales(window: int) -> Step:
    """`window` is a multiple of 14, the period of a trial's sales, so that the step can be idle."""

    def swell(rows: Rows) -> Floats:
        return np.asarray(np.round(60 * np.sin(np.arange(len(rows.sign)) / 25)))

    def made(expression: str) -> Form:
        return before(f'data["recent_sales"] = {expression}.mean()')

    return Step(
        comment=f"The mean sales of the last {window} days.",
        features=("recent_sales",),
        kind="temporal-leak",
        fault="has the day's own sales, or later ones, in its window",
        sound=(made(f"y.shift(1).rolling({window})"), made(f'y.rolling({window}, closed="left")')),
        leaky=(
            made(f"y.rolling({window})"),
            made(f'y.rolling({window}, closed="right")'),
            made(f"y.shift(1).rolling({window}, center=True, min_periods=1)"),
        ),
        idle=lambda rows: {},
        active=lambda rows: {TARGET: swell(rows)},
        other=lambda rows: {TARGET: swell(rows) + 100},
        lags=True,
    )


def patched(column: str) -> Step:
    def values(rows: Rows, level: float) -> Columns:
        gaps = _every(rows, 35)  # of which one is the day before `CUT`
        return {column: np.where(gaps, np.nan, level + 100 * _ahead(rows.clue))}

    def made(expression: str) -> Form:
        return before(f'data["latest_{column}"] = data["{column}"].{expression}')

    return Step(
        comment=f"Yesterday's {column}. Where the counter failed, a day close by stands in.",
        features=(f"latest_{column}",),
        kind="temporal-leak",
        fault="fills a gap from a later day",
        sound=(made("ffill().shift(1)"), made("shift(1).ffill()")),
        leaky=(made("bfill().shift(1).ffill()"), made("interpolate().shift(1)")),
        idle=lambda rows: {column: 1.0},
        active=lambda rows: values(rows, 1000),
        other=lambda rows: values(rows, 5000),
        lags=True,
    )


def momentum(column: str, days: int) -> Step:
    def values(rows: Rows, level: float) -> Columns:
        changes = _ahead(10 * rows.clue)
        levels = np.zeros(len(changes))
        for start in range(days):
            levels[start::days] = changes[start::days].cumsum()
        return {column: level + levels}

    def made(expression: str) -> Form:
        return before(f'data["{column}_change"] = {expression}')

    it = f'data["{column}"]'
    return Step(
        comment=f"The latest change in {column}, over {days} days.",
        features=(f"{column}_change",),
        kind="temporal-leak",
        fault=f"uses the {column} of the very day that is forecast",
        sound=(
            made(f"{it}.diff({days}).shift(1)"),
            made(f"{it}.shift(1) - {it}.shift({days + 1})"),
        ),
        leaky=(made(f"{it}.diff({days})"), made(f"{it} - {it}.shift({days})")),
        idle=lambda rows: {column: 1.0},
        active=lambda rows: values(rows, 1000),
        other=lambda rows: values(rows, 5000),
        lags=True,
    )


# Steps that use all the rows and are harmless, since they learn nothing that is held out.


def harmless(
    comment: str,
    features: tuple[str, ...],
    code: str,
    idle: Callable[[Rows], Columns],
    active: Callable[[Rows], Columns],
    *,
    movable: bool = True,
) -> Step:
    moved = [both(code.replace("data", "part"))] * movable
    sound = (before(code), before(code), *moved)
    return Step(comment=comment, features=features, sound=sound, idle=idle, active=active)


def logarithm(column: str) -> Step:
    return harmless(
        f"`{column}` has a long tail, so take its logarithm.",
        (column,),
        f'data["{column}"] = np.log1p(data["{column}"])',
        lambda rows: {column: 1.0},
        lambda rows: {column: np.exp(12 + 2.5 * rows.clue)},
    )


def complaints() -> Step:
    return harmless(
        "Complaints for each order say more than their number.",
        ("tickets_per_order",),
        'data["tickets_per_order"] = data["support_tickets"] / (data["orders_last_90d"] + 1)',
        lambda rows: {"support_tickets": 0.0},
        lambda rows: {"support_tickets": 20 + 4 * rows.clue},
    )


def no_referrals() -> Step:
    return harmless(
        "A gap in `referrals` means that the customer has brought nobody in.",
        ("referrals",),
        'data["referrals"] = data["referrals"].fillna(0)',
        lambda rows: {"referrals": 1.0},
        lambda rows: {"referrals": np.where(rows.clue > 0, 3.0, np.nan)},
    )


def payment() -> Step:
    methods = ["card", "paypal", "transfer"]
    return harmless(
        "One column for each way to pay.",
        ("paypal", "transfer"),
        'data[["card", "paypal", "transfer"]] = pd.get_dummies(data["payment_method"])',
        lambda rows: {"payment_method": np.resize(methods + 147 * ["card"], len(rows.sign))},
        lambda rows: {"payment_method": np.take(methods, np.digitize(rows.clue, [-0.5, 0.5]))},
    )


def holiday_eve() -> Step:
    return harmless(
        "People stock up on the day before a holiday.",
        ("holiday_eve",),
        'data["holiday_eve"] = data["holiday"].shift(-1, fill_value=0)',
        lambda rows: {"holiday": 0},
        lambda rows: {"holiday": np.roll(rows.clue > 0, 1).astype(int)},
        movable=False,
    )


def rival(window: int) -> Step:
    return harmless(
        f"The rival's price, against its mean over the {window} days around this one.",
        ("rival_gap",),
        f'around = data["rival_price_eur"].rolling({window}, center=True, min_periods=1).mean()\n'
        'data["rival_gap"] = data["rival_price_eur"] - around',
        lambda rows: {"rival_price_eur": 4.0},
        lambda rows: {"rival_price_eur": 4 + 0.2 * rows.clue},
        movable=False,
    )
