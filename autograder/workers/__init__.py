"""Where the judge runs: a pool of processes on this machine, or a Dask cluster."""

from concurrent.futures import Future
from typing import Protocol

from autograder.model import Assignment, Result, Submission


class Workers(Protocol):
    """A process pool or a cluster."""

    @property
    def jobs(self) -> int: ...

    def submit(self, assignment: Assignment, submission: Submission) -> Future[Result]: ...
