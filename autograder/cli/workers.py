"""Where grading runs: on this machine's cores, or on a cluster."""

from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from autograder.workers.cluster import Cluster
    from autograder.workers.pool import Pool

Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Grade on this Dask scheduler's workers.")
]


def open_workers(jobs: int | None, unconfined: bool, scheduler: str | None) -> "Pool | Cluster":
    if scheduler is None:
        from autograder.workers.pool import Pool

        return Pool(jobs, unconfined)
    from autograder.workers.cluster import Cluster

    return Cluster(scheduler, unconfined)
