"""The student's result on public data, in a table beside the reference's."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from autograder.checks.declare import Preview
from autograder.checks.draw import Draw
from autograder.checks.expect import show
from autograder.checks.function import Function
from autograder.checks.outcomes import Wrong
from autograder.model import Table

_ROWS = 12


def preview_table(preview: Preview, student: Function, reference: Function) -> Table | None:
    arguments = preview.arguments(Draw())
    wanted = reference(*arguments)
    try:
        found = student(*arguments)
    except Wrong:
        return None  # the checks say what went wrong
    if isinstance(found, pd.Series) and isinstance(wanted, list | tuple | np.ndarray):
        found = found.to_numpy()
    theirs, ours = dict(islice(_rows(found), _ROWS)), dict(islice(_rows(wanted), _ROWS))
    rows = tuple((key, theirs.get(key, "–"), ours.get(key, "–")) for key in ours | theirs)
    return Table(preview.caption, (preview.item, "Yours", "Reference"), rows)


def _rows(value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict | pd.Series | pd.DataFrame):
        yield from ((str(key)[:40], _text(item)) for key, item in value.items())
    elif _is_sequence(value):
        yield from ((str(position), _text(item)) for position, item in enumerate(value, 1))
    else:
        yield "Result", _text(value)


def _is_sequence(value: Any) -> bool:
    return (
        isinstance(value, list | tuple | np.ndarray | pd.Series) and getattr(value, "ndim", 1) > 0
    )


def _text(value: Any) -> str:
    if _is_sequence(value):
        items = [_text(item) for item in islice(value, 4)]
        return ", ".join(items)[:120] + (", …" if len(value) > 4 else "")
    return f"{value:.3f}" if isinstance(value, float | np.floating) else show(value)
