"""A CSV file as an assignment's data."""

from collections.abc import Sequence
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd

from autograder.checks import Draw
from autograder.datasets import split, values
from autograder.datasets.table import find_column, read_table
from autograder.model import UserError

MIN_ROWS = 10  # in each part


class Dataset:
    """A table in four parts that share no row, duplicate row or group, in order of time if any.

    The public part is released. Half of the hidden rows are handed to students' code with their
    labels, a quarter are scored for reports, and a quarter only for a leaderboard's final ranks.
    """

    def __init__(
        self,
        path: str | Path,
        *,
        target: str,
        time: str | None = None,
        group: str | None = None,
        drop: Sequence[str] = (),
        hidden: float = 0.5,
        positive: object = None,
        missing: Sequence[str] = (),
        text: Sequence[str] = (),
        decimal: str | None = None,
        date_format: str | None = None,
    ) -> None:
        if not 0 < hidden < 1:
            raise UserError("`hidden` is the share of rows to hide: between 0 and 1.")
        if decimal not in (None, ".", ","):
            raise UserError('`decimal` is "." or ",".')
        self.target, self.time, self.group = target, time, group
        self.path = Path(path)
        file = self.path.name
        roles = [name for name in (target, time, group) if name]
        drop, text, missing = ([x] if isinstance(x, str) else [*x] for x in (drop, text, missing))
        if len({*roles, *drop}) < len(roles) + len(set(drop)):
            raise UserError("A column can be only one of `target`, `time`, `group` and `drop`.")

        table, separator = read_table(self.path, target)
        # Columns take the spelling that the instructor gave, so that the lesson's code finds them.
        named = {find_column(file, list(table), name): name for name in (*roles, *drop, *text)}
        table = values.blank_missing(table.rename(columns=named).drop(columns=drop), missing)
        for name in roles:
            if (gaps := table[name].isna()).any():
                raise UserError(f"{file}, line {gaps.idxmax()}: no {name}. Fill in or delete it.")
        if len(table.columns) < 2:
            raise UserError(f"{file} has no column left to predict {target} from.")
        words = [*text, *([time] if time and date_format else [])]
        table = table.assign(
            **values.read_numbers(file, table.drop(columns=words), separator, decimal)
        )
        table[target] = values.read_labels(file, table[target], positive)
        if time:
            table[time] = values.read_times(file, table[time], date_format)
        for name in table.columns[table.dtypes == np.dtype(object)]:
            table[name] = values.one_spelling(table[name])
        table = table.infer_objects()
        parts = self._split(table, (1 - hidden, hidden / 2, hidden / 4, hidden / 4))
        if min(map(len, parts)) < MIN_ROWS:  # then there are none to spare for final ranks
            parts = self._split(table, (1 - hidden, hidden * 2 / 3, hidden / 3))
        if min(map(len, parts)) < MIN_ROWS:
            sizes = ", ".join(str(len(part)) for part in parts)
            raise UserError(
                f"{file} splits into parts of {sizes} rows, and each needs {MIN_ROWS}. It needs "
                "more rows, or more different rows, groups or times."
            )
        self._public, self._labelled, self._scored, *self._final = parts

    @property
    def public(self) -> pd.DataFrame:
        """The rows to release, with the target. They do not depend on the course secret."""
        return self._public.reset_index(drop=True)

    @property
    def public_file(self) -> bytes:
        """The file as it is written, less the hidden rows: for a notebook that already reads it."""
        lines = self.path.read_bytes().splitlines(keepends=True)
        # A line belongs to the last row that starts on or above it, or else to the header.
        kept = self._is_public.reindex(range(1, len(lines) + 1), method="ffill", fill_value=True)
        return b"".join(compress(lines, kept))

    def sample(self, draw: Draw, rows: int = 500, label: object = 0) -> pd.DataFrame:
        """Up to `rows` rows with their target: hidden ones, or public ones in a public run.

        With a time column they are consecutive. Another `label` gives another sample.
        """
        if draw.final and self.time:  # a forecast is scored on the last rows of its series
            series = pd.concat([self._labelled, self._scored, *self._final])
            return series.tail(rows).reset_index(drop=True)
        part = self._labelled if draw.hidden else self._public
        return self._take(part, rows, draw.rng("sample", label))

    def xy(self, draw: Draw, rows: int = 500, label: object = 0) -> tuple[pd.DataFrame, pd.Series]:
        """`sample`, as features and target."""
        return self._xy(self.sample(draw, rows, label))

    def train_test(
        self, draw: Draw, rows: int = 2000
    ) -> tuple[pd.DataFrame, pd.Series, pd.DataFrame, pd.Series]:
        """`X_train, y_train, X_test, y_test`, up to `rows` each. Keep `y_test` in the judge.

        With a time column, the test rows come straight after the training rows.
        """
        if draw.hidden:
            past = [self._public, self._labelled] if self.time else [self._labelled]
            test = self._scored
            if draw.final and self._final:
                past, [test] = [*past, test] if self.time else past, self._final
            train = pd.concat(past)
        else:
            order = np.unique(self._public.index, return_inverse=True)[1]
            side = split.cut(order, (2 / 3, 1 / 3))
            train, test = self._public[side == 0], self._public[side == 1]
        if self.time:
            return *self._xy(train.tail(rows)), *self._xy(test.head(rows))
        rng = draw.rng("train_test")
        return *self._xy(self._take(train, rows, rng)), *self._xy(self._take(test, rows, rng))

    def _xy(self, table: pd.DataFrame) -> tuple[pd.DataFrame, pd.Series]:
        table = table.reset_index(drop=True)
        return table.drop(columns=self.target), table[self.target]

    def _take(self, part: pd.DataFrame, rows: int, rng: np.random.Generator) -> pd.DataFrame:
        # Never the whole part, or every draw would be the same.
        rows = min(rows, len(part) * 9 // 10)
        if self.time:
            chosen = rng.integers(len(part) - rows + 1) + np.arange(rows)
        else:
            # Group by group, so that a sample has several rows of each, as the file does.
            places = rng.permutation(part.index.max() + 1)[part.index]
            chosen = rng.permutation(np.argsort(places, kind="stable")[:rows])
        return part.iloc[chosen].reset_index(drop=True)

    def _split(self, table: pd.DataFrame, shares: Sequence[float]) -> list[pd.DataFrame]:
        """Each part is indexed by a number that rows share if they must stay together."""
        names = [name for name in table if name != self.target and split.is_identifier(table[name])]
        # With nothing else to tell rows apart, such a column is a feature.
        content = table.drop(columns=names) if len(names) < len(table.columns) - 1 else table
        keys = split.row_keys(content)
        order = split.bundles(keys, table[self.group] if self.group else None)
        parts = split.cut(order, shares)
        if self.time:
            order = np.unique(table[self.time].to_numpy(), return_inverse=True)[1]
            by_time = split.cut(order, shares)
            # With groups as well, a row stays only if its group and its time agree.
            parts = np.where(parts == by_time, parts, -1) if self.group else by_time
        self._is_public = pd.Series(parts == 0, table.index)  # by the line that a row starts on
        rows = np.lexsort((split.row_keys(table), order))
        table, parts = table.set_axis(order).iloc[rows], parts[rows]
        return [table[parts == part] for part in range(len(shares))]
