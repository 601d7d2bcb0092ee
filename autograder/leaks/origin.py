"""Find the statement where a leak starts, from two runs whose variables were watched."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from autograder.tracing.records import Site, Step, Trace
from autograder.tracing.sketch import differs


def origin(
    before: Trace,
    after: Trace,
    order: int,
    site: Site | None,
    untouched: Iterable[NDArray[np.bool_]],
    tables_only: bool = False,
) -> Site | None:
    """Walk back from the event at `order` and `site` through the variables that a change spread to.

    Each mask in `untouched` marks, for tables of its length, the rows that we left alone. A change
    has spread once it shows in those rows, or in anything that is not such a table. With
    `tables_only`, those other things pass a change on but are never its start.
    """
    masks = {len(mask): mask for mask in untouched}
    later = {step.key: step for step in after.steps}
    last_write: dict[str, tuple[int, Site] | None] = {}  # where its change started, if it spread
    helper = None
    holder = _statement(before.steps, order, site)
    for number, step in enumerate(before.steps):
        starts = [found for name in step.reads if (found := last_write.get(name))]
        start = min(starts, default=None)
        if step is holder:
            # The list of scores that it appends to has rightly changed in earlier folds.
            start = min((found for found in starts if found[1] != step.site), default=start)
            return start[1] if start else helper or site or step.site
        for name, values in step.writes.items():
            other = later[step.key].writes.get(name) if step.key in later else None
            spread = other is not None and (
                len(other) != len(values)
                or differs(values, other)[masks.get(len(values), slice(None))].any()
            )
            here = None if tables_only and len(values) not in masks else (number, step.site)
            last_write[name] = (start or here) if spread else None
            # A function of the student's that the model itself has just called.
            if spread and step.order == order and len(values) in masks and helper is None:
                helper = (start or (number, step.site))[1]
    return site


def _statement(steps: list[Step], order: int, site: Site | None) -> Step | None:
    """The statement during which an event happened; the last of all if it has no site."""
    if site is None:
        return steps[-1] if steps else None
    after = [s for s in steps if s.order > order and s.site[0] == site[0] and s.site[1] <= site[1]]
    return max(after, key=lambda step: step.site[1], default=None)
