"""How a leak is told: the mistake, what to do about it, and the experiment that shows it.

A finding never quotes the author's code. It may name only the columns in `Subject.own_names`.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from msgspec import structs

from autograder.leaks.evaluations import ScoredRows
from autograder.leaks.movement import Moved
from autograder.leaks.origin import Origins
from autograder.leaks.subject import Subject
from autograder.model import Experiment, Finding, Folds
from autograder.model.findings import LeakKind
from autograder.tracing.records import Change, Site, Step

_MAX_PLACE = 9999
IN_TIME = Folds("A later value reaches an earlier row", ("ttttt!!XXXXX",), ("Earlier to later",))
_HELD_STILL = "A control run with nothing changed showed no such difference."


@dataclass(frozen=True, eq=False)
class Mistake:
    kind: LeakKind
    message: str  # `{line}` is its place, and `{scored}` that of the score
    advice: str


_FROM_TRAINING = (
    "Learn such values from the training rows alone, then apply them unchanged to the held-out "
    "rows. A step inside a `Pipeline` does this for you, in every fold."
)
_AFTER_THE_SPLIT = (
    "Anything that looks at the labels, such as feature selection, target encoding or class "
    "weights, is part of training. Do it after the split, on the training rows alone."
)
_APART = (
    "Fit a new model on the training rows alone, and score it on the held-out rows alone. If you "
    "meant to, print the length of what `fit` gets, and look at the lines that select those rows."
)
_OVERSAMPLE_LATER = "Split first, and then oversample the training rows alone."
_ONLY_THE_PAST = (
    "Use only what was known at the time: `shift` the target before any rolling or expanding "
    "statistic, and never fill gaps from later rows. A mean, quantile or maximum of the whole "
    "series holds later values too, even if you shift afterwards."
)
_CHOOSE_FIRST = (
    "Choose the model, its settings and its threshold with the training rows alone, by an inner "
    "cross-validation or a validation set. Then score only that choice on the held-out rows."
)

TRAINING_SCORE = Mistake(
    "overlap-leak", "{line} scores the model on the very rows that it was trained on.", _APART
)
TRAINED_ON = Mistake(
    "overlap-leak",
    "{line} trains the model on held-out rows, which are then scored {scored}.",
    _APART,
)
NOT_APART = Mistake(
    "overlap-leak",
    "{line} picks rows to score that are among the training rows too.",
    "Split the rows once, so that each is on one side only.",
)
COPIES = Mistake(
    "overlap-leak",
    "{line} repeats rows before the split, so some of the rows scored {scored} are copies of "
    "training rows.",
    _OVERSAMPLE_LATER,
)
BLENDS = Mistake(
    "overlap-leak",
    "{line} makes new rows from the old ones before the split, so the model is trained on blends "
    "of the rows scored {scored}.",
    _OVERSAMPLE_LATER,
)
DUPLICATES = Mistake(
    "overlap-leak",
    "{line} splits data that holds duplicate rows, so some of the rows scored {scored} are "
    "training rows too.",
    "Drop the duplicates before you split.",
)
GROUPS = Mistake(
    "overlap-leak",
    "{line} puts rows of the same {group} on both sides of the split.",
    "Keep all the rows of a group on one side of every split: use `GroupKFold` or "
    "`GroupShuffleSplit`, and pass it the groups.",
)
SHUFFLED = Mistake(
    "temporal-leak",
    "{line} splits a time series so that the model is trained on rows that come after those it "
    "predicts.",
    "Train on earlier rows and score on later ones: split at a date, or use `TimeSeriesSplit`.",
)
LOOKS_AHEAD = Mistake(
    "temporal-leak",
    "{line} builds a feature from values of {target} that are not yet known at the time of the "
    "forecast.",
    _ONLY_THE_PAST,
)
BACKFILL = Mistake(
    "temporal-leak", "{line} fills gaps with later values of {target}.", _ONLY_THE_PAST
)
OUTCOME_AS_FEATURE = Mistake(
    "target-leak",
    "{line} gives the model a feature that comes from {target}, which is not known until the "
    "outcome is.",
    "Drop the columns that would not be known yet when the prediction is needed, before you fit.",
)
TARGET_AS_FEATURE = Mistake(
    "target-leak",
    "{line} leaves {target} itself among the features, and that is the value to be predicted.",
    "Leave the target out of the features.",
)
TUNED = Mistake(
    "selection-leak",
    "{line} tunes the model on the held-out rows, which are then scored {scored}.",
    _CHOOSE_FIRST,
)
CHOSEN = Mistake(
    "selection-leak",
    "{line} picks the winner by its score on held-out rows, and those same rows then score it "
    "{scored}.",
    _CHOOSE_FIRST,
)
SEARCHED = Mistake(
    "selection-leak",
    "{line} searches for the best settings on rows that are later held out and scored {scored}.",
    _CHOOSE_FIRST,
)
BEST_SHOWN = Mistake(
    "selection-leak",
    "{line} takes the best of several scores on the same rows, and no other rows test the "
    "winner. The best of several tries is partly luck.",
    _CHOOSE_FIRST,
)
ACROSS_NEW_ROWS = Mistake(
    "preprocessing-leak",
    "{line} learns from the rows that the model is asked about, so each prediction depends on "
    "the other new rows.",
    "Learn means, scales and counts in `fit`, and only apply them when you predict.",
)
LATER_NEW_ROWS = Mistake(
    "temporal-leak",
    "{line} lets later rows change the predictions for earlier ones.",
    "Learn means, scales and counts in `fit`, not from the table that you are asked about. A "
    "row's features may look back, but never ahead.",
)
PARTS_OVERLAP = Mistake(
    "overlap-leak",
    "{line} puts some rows into more than one part of the split.",
    "Draw the rows once, without replacement. Take a second split from the row positions that "
    "the first one left over, and not from all rows or from a new count that starts at 0.",
)

_STATISTICS = {
    name: statistic
    for names, statistic in {
        "mean nanmean average": "the mean",
        "median nanmedian": "the median",
        "mode": "the commonest value",
        "std nanstd var": "the spread",
        "min amin nanmin": "the minimum",
        "max amax nanmax ptp": "the maximum",
        "quantile percentile nanpercentile nanquantile qcut": "the quantiles",
        "value_counts size count Counter crosstab": "the counts",
        "sum": "the total",
        "rank": "the ranks",
        "corr corrwith corrcoef cov": "the correlations",
        "transform agg aggregate pivot_table": "a statistic by group",
        "ffill bfill interpolate": "neighbouring values",
    }.items()
    for name in names.split()
}
_USES = {
    "fillna": "{{line}} fills gaps with {statistic} of {data}.",
    "clip": "{{line}} clips values at {statistic} of {data}.",
    "map": "{{line}} encodes a column by {statistic} of {data}.",
}
_STEPS = frozenset(
    """StandardScaler MinMaxScaler RobustScaler MaxAbsScaler QuantileTransformer PowerTransformer
    SimpleImputer KNNImputer IterativeImputer PCA TruncatedSVD KMeans KBinsDiscretizer TargetEncoder
    OneHotEncoder SelectKBest SelectPercentile SelectFromModel RFE RFECV VarianceThreshold Pipeline
    ColumnTransformer TfidfVectorizer TfidfTransformer CountVectorizer scale""".split()  # noqa: SIM905
)
_MOVED = {
    Moved.TRAINING: "The features that the model was trained on changed.",
    Moved.LABELS: "The labels that the model was trained on changed.",
    Moved.WEIGHTS: "The weights that the model was trained with changed.",
    Moved.INPUTS: "Rows that we had left alone then reached the model with different values.",
    Moved.SETTINGS: "The model's settings changed, although its training rows did not.",
    Moved.OUTPUT: "The predictions changed for rows that we had left alone.",
}


def leak(
    mistake: Mistake,
    site: Site | None,
    change: str,
    moved: str,
    picture: Folds,
    control: str = _HELD_STILL,
    **names: str,
) -> Finding:
    """A leak finding, which always has its experiment."""
    site = site if site and all(0 < number <= _MAX_PLACE for number in site) else None
    return Finding(
        kind=mistake.kind,
        message=mistake.message.format(line=f"Line {site[1]}" if site else "Your code", **names),
        advice=mistake.advice,
        cell=site and site[0],
        line=site and site[1],
        experiment=Experiment(change=change, moved=moved, control=control, picture=picture),
    )


def prepared_elsewhere(found: Finding, site: Site | None) -> Finding:
    """A leak that starts in another cell, told at the line that uses its table."""
    return structs.replace(
        found,
        message=f"{f'Line {site[1]}' if site else 'Your code'} uses a table that was prepared in "
        f"cell {found.cell}, and held-out rows leak into it there. In that cell: {found.message}",
        advice=f"Build the features from your function's own arguments. {found.advice}",
        cell=site and site[0],
        line=site and site[1],
    )


def where(site: Site | None, script: bool, beside: Site | None = None) -> str:
    if site is None:
        return "in a cell that was given"
    same_cell = script or (beside is not None and beside[0] == site[0])
    return f"on line {site[1]}" if same_cell else f"in cell {site[0]}, line {site[1]}"


def count(number: int, noun: str) -> str:
    return f"one {noun}" if number == 1 else f"{number:,} {noun}s"


def listed(names: Iterable[Any]) -> str:
    return " and ".join(f"`{name}`".replace("{", "(").replace("}", ")") for name in names)


def picture(caption: str, training: str = "t", held_out: str = "XXXh") -> Folds:
    """A sketch of one split. `Folds` explains the letters."""
    return Folds(caption, (training * 8 + held_out,), ("Split",))


def _names(subject: Subject, each: ScoredRows, site: Site | None) -> dict[str, str]:
    sources = each.trace.sources
    targets = [
        sources[n].columns[c]
        for n, columns in each.outcome.columns.items()
        for c in columns
        if n in sources and c < len(sources[n].columns)
    ]
    targets = [name for name in dict.fromkeys(subject.own_names(targets)) if not name.isdigit()][:3]
    group = subject.own_names(filter(None, [each.source.group_column]))
    return {
        "scored": where(each.site, subject.script, site),
        "target": " or ".join(listed([name]) for name in targets) or "the target",
        "group": listed(group) or "individual",
    }


@dataclass(frozen=True)
class Rerun:
    """A change to held-out rows, and what it moved."""

    subject: Subject
    scored: ScoredRows
    change: Change
    flags: Moved

    def finding(self, mistake: Mistake, site: Site | None) -> Finding:
        what = "labels" if len(self.change.labels) else "features"
        over_time = mistake.kind == "temporal-leak"
        change = (
            "We changed the target from one time onwards."
            if over_time
            else f"We changed the {what} of some held-out rows, and nothing else."
        )
        moved = next(sentence for flag, sentence in _MOVED.items() if flag in self.flags)
        trained = self.flags & ~(Moved.INPUTS | Moved.OUTPUT)
        sketch = (
            picture("The changed rows reach the model", "!")
            if trained
            else picture("The changed rows reach the predictions", held_out="XXX!")
        )
        return leak(
            mistake,
            site,
            change,
            moved,
            IN_TIME if over_time else sketch,
            **_names(self.subject, self.scored, site),
        )

    def spread(
        self, step: Step | None, origins: Origins, supervised: bool | None = None
    ) -> Finding:
        """A statistic or a fitted step that has seen held-out rows."""
        supervised = bool(len(self.change.labels)) if supervised is None else supervised
        columns, rows = origins.input_of(step) if step else ((), None)
        names = self.subject.own_names(columns) if len(columns) <= 3 else ()
        if (
            rows is not None
            and len(self.scored.trained)
            and not np.isin(rows, self.scored.trained).any()
        ):
            data = "the held-out rows themselves"
        elif rows is None or self.subject.only_reported:
            data = "all the rows, the held-out ones included"
        else:
            data = f"all {count(len(rows), 'row')}, the held-out ones included"
        data = f"{listed(names)} in {data}" if names else data
        if step and step.name in _STEPS:
            message = f"{{line}} fits `{step.name}` on {data}."
        elif step and step.name in _STATISTICS:
            sentence = _USES.get(origins.use_of(step), "{{line}} takes {statistic} of {data}.")
            message = sentence.format(statistic=_STATISTICS[step.name], data=data)
        else:
            message = f"{{line}} learns from {data}."
        if supervised:
            mistake = Mistake(
                "target-leak",
                f"{message} It uses their labels, which the model is meant to predict.",
                _AFTER_THE_SPLIT,
            )
        else:
            mistake = Mistake("preprocessing-leak", message, _FROM_TRAINING)
        return self.finding(mistake, step.site if step else self.scored.fit_site)


def shared_rows(
    subject: Subject,
    scored: ScoredRows,
    mistake: Mistake,
    site: Site | None,
    *,
    shared: int,
    labels: bool,
    flag: Moved,
) -> Finding:
    """`shared` is how many of the scored rows are affected."""
    rows = {
        SHUFFLED: "rows that come after a scored one",
        GROUPS: "rows in the same groups as scored rows",
        DUPLICATES: "the duplicates of scored rows",
    }
    change = (
        f"We changed the {'labels' if labels else 'features'} of "
        f"{rows.get(mistake, 'scored rows')}."
    )
    both = max(1, min(4, round(4 * shared / len(scored.ids))))
    sketch = picture("Rows that are on both sides", held_out=("B" * both).ljust(4, "h"))
    if mistake is SHUFFLED:
        sketch = Folds(
            "Training rows come after held-out ones", ("tthttthtthtt",), ("Earlier to later",)
        )
    return leak(mistake, site, change, _MOVED[flag], sketch, **_names(subject, scored, site))


_PROMOTED = "We made a losing candidate look perfect on the held-out rows."
_CHOICE = picture("The scored rows also chose the model", "!", "XXXX")


def chosen(subject: Subject, site: Site | None, each: ScoredRows, searched: bool) -> Finding:
    moved = "Another model was then scored on those rows."
    mistake = SEARCHED if searched else CHOSEN
    return leak(mistake, site, _PROMOTED, moved, _CHOICE, **_names(subject, each, site))


def best_shown(site: Site | None) -> Finding:
    control = "When we made that candidate look worse instead, the reported score stayed as it was."
    return leak(BEST_SHOWN, site, _PROMOTED, "The reported score followed it.", _CHOICE, control)


def moved_choice(site: Site | None) -> Finding:
    change, moved = "We changed the labels of test rows.", "The setting that you return changed."
    return leak(TUNED, site, change, moved, _CHOICE, scored="as the test set")


def best_by_hand(site: Site | None) -> Finding:
    change = "We made the best candidate look worse."
    control = "When we did the same to a losing candidate, that score stayed as it was."
    return leak(
        BEST_SHOWN, site, change, "The one score that is singled out followed it.", _CHOICE, control
    )
