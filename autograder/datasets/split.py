"""Cut a table into parts that share no row, duplicate row, group or future."""

import hashlib
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

Numbers = NDArray[np.intp]


def row_keys(table: pd.DataFrame) -> NDArray[np.uint64]:
    """Equal for duplicate rows, and the same on every machine and in any order of columns."""
    columns = [table[name] for name in sorted(table, key=str.casefold)]
    text = [
        column.astype(float) if pd.api.types.is_numeric_dtype(column) else column
        for column in columns
    ]
    rows = ("\0".join(map(str, row)).casefold().encode() for row in zip(*text, strict=True))
    digests = b"".join(hashlib.blake2b(row, digest_size=8).digest() for row in rows)
    return np.frombuffer(digests, dtype="<u8")


def is_identifier(column: pd.Series) -> bool:
    """A row's name or number, which makes copies of one row look different."""
    return bool(column.nunique() >= 0.9 * len(column) and not pd.api.types.is_float_dtype(column))


def bundles(keys: NDArray[np.uint64], groups: pd.Series | None) -> Numbers:
    """Number the sets of rows that must stay together, in an order that looks random."""
    copies = np.unique(keys, return_inverse=True)[1]
    if groups is None:
        return copies
    rows = len(keys)
    links = coo_array((np.ones(rows), (copies, rows + pd.factorize(groups)[0])), (2 * rows,) * 2)
    joined = connected_components(links, directed=False)[1][copies]
    # By a hash of each set's first key: the smallest key itself would put large groups first.
    first = pd.Series(keys).groupby(joined).transform("min").to_numpy()
    return np.unique(first.byteswap(), return_inverse=True)[1]


def cut(order: Numbers, shares: Sequence[float]) -> Numbers:
    """The part that each row goes to. Rows with one number in `order` go to one part."""
    sizes = np.bincount(order)
    middles = (sizes.cumsum() - sizes / 2) / len(order)
    parts: Numbers = np.searchsorted(np.cumsum(shares)[:-1], middles)
    return parts[order]
