"""Tell a leak from a list of categories that the student derives and numbers on all rows.

Our changes keep each column's categories, but cannot keep those of `plan + postcode` or of a
column's bands. If one of those comes or goes, the others get new numbers.
"""

import numpy as np
import pandas as pd

from autograder.leaks.experiment import Change
from autograder.tracing.distortion import FEW_VALUES
from autograder.tracing.records import Floats, Ints, Trace
from autograder.tracing.sketch import same

_EARLY = 12  # rows from which one is copied; the copies must all come after it


def renumbered(before: Trace, after: Trace, rows: int) -> bool:
    """Whether the first training table of this many rows to differ does so only in its codes."""
    later = {fit.key: fit for fit in after.fits}
    for old in (fit for fit in before.fits if not fit.inner and len(fit.data.sketch) == rows):
        if (new := later.get(old.key)) and not same(old.data.sketch, new.data.sketch):
            return old.recoded is not None and same(old.recoded, new.recoded)
    return False


def same_lists(X: pd.DataFrame, rows: Ints) -> tuple[Change, Change]:
    """Two ways to overwrite these rows with earlier ones: many different rows, or one odd row.

    Every list of categories comes out the same under both, but no count or mean does.
    """
    kept = np.setdiff1d(np.arange(len(X)), rows)
    odd = kept[(X.iloc[kept[:_EARLY]] != X.mode().iloc[0]).sum(axis=1).argmax()]
    rows = rows[rows > odd]
    nearest = kept[np.searchsorted(kept, rows) - 1]
    return Change(rows, copies_of=nearest), Change(rows, copies_of=np.full(len(rows), odd))


def category_came_or_went(before: Floats, after: Floats, end: int) -> bool:
    """Whether two columns of codes group the rows alike up to `end`, but not after it."""
    lists = np.unique(before), np.unique(after)
    old, new = pd.factorize(before)[0], pd.factorize(after)[0]
    return (
        all(np.isin(codes, np.arange(-1, FEW_VALUES)).all() for codes in lists)
        and all(np.ptp(codes) == len(codes) - 1 > 0 for codes in lists)
        and np.array_equal(old[:end], new[:end])
        and not np.array_equal(old, new)
    )
