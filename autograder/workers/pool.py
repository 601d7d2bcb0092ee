"""Grading on this machine's cores."""

import gc
import multiprocessing
import os
import signal
import threading
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.context import SpawnContext, SpawnProcess
from typing import Any, Self
from weakref import WeakSet

from autograder.judge import grade
from autograder.model import Assignment, Limits, Result, Submission, UserError, WorkerLost
from autograder.sandbox import Sandbox
from autograder.sandbox.session import ATTEMPTS, ONE_THREAD
from autograder.workers.quota import default_jobs

_sandbox: Sandbox  # in a worker


class _Spawner(SpawnContext):
    """Remembers its workers, since an executor has no way to kill them before Python 3.14.

    They are never forks: the caller may have threads, and holds the gradebook.
    """

    def __init__(self) -> None:
        self.workers: WeakSet[SpawnProcess] = WeakSet()

    def Process(self, *args: Any, **kwargs: Any) -> SpawnProcess:  # type: ignore[override]
        self.workers.add(worker := SpawnProcess(*args, **kwargs))
        return worker


class Pool:
    """Workers that share one warm interpreter. Both start in the background, and are replaced."""

    def __init__(self, jobs: int | None = None, unconfined: bool = False) -> None:
        self.jobs = jobs or default_jobs()
        self._sandbox = Sandbox(unconfined)
        self._lock, self._closed = threading.Lock(), False
        self._spawner = _Spawner()
        self._executors = {"all": self._start(self.jobs)}
        self._retries = ThreadPoolExecutor(1)

    def submit(self, assignment: Assignment, submission: Submission) -> Future[Result]:
        """The future raises `WorkerLost` if this submission's worker is killed time and again."""
        future: Future[Result] = Future()
        future.set_running_or_notify_cancel()  # so that it cannot be cancelled

        def finish(done: Future[Result]) -> None:
            try:
                future.set_result(done.result())
            except BrokenExecutor:
                self._retries.submit(self._retry, assignment, submission).add_done_callback(finish)
            except Exception as error:
                future.set_exception(error)

        self._submit("all", assignment, submission).add_done_callback(finish)
        return future

    def ready(self) -> None:
        """Wait until a notebook can be run. Raises `UserError` if there is no sandbox."""
        self._sandbox.open({}, Limits()).close()

    def close(self) -> None:
        """Drop any unfinished work. Each sandbox ends with the worker that opened it."""
        with self._lock:
            self._closed = True
        for worker in list(self._spawner.workers):
            if worker.pid:  # it has none if it could not be started
                worker.kill()
        for executor in self._executors.values():
            executor.shutdown()
        self._retries.shutdown()
        self._sandbox.close()

    def _submit(self, lane: str, assignment: Assignment, submission: Submission) -> Future[Result]:
        with self._lock:
            if self._closed:
                raise UserError("Grading has been stopped. Run it again to finish.")
            with suppress(KeyError, BrokenExecutor):
                return self._executors[lane].submit(_grade, assignment, submission)
            self._executors[lane] = self._start(self.jobs if lane == "all" else 1)
            return self._executors[lane].submit(_grade, assignment, submission)

    def _retry(self, assignment: Assignment, submission: Submission) -> Result:
        """One death fails all the work in hand. Each is tried alone, to find whose doing it was."""
        for _ in range(ATTEMPTS):
            with suppress(BrokenExecutor):
                return self._submit("alone", assignment, submission).result()
        raise WorkerLost(
            f"The worker was killed {ATTEMPTS} times while it graded a notebook. "
            "Check that the machine has enough free memory, and try again."
        )

    def _start(self, jobs: int) -> ProcessPoolExecutor:
        executor = ProcessPoolExecutor(jobs, self._spawner, _start_worker, (self._sandbox,))
        executor.submit(os.getpid)  # workers start on demand, and one is always needed
        return executor

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _start_worker(sandbox: Sandbox) -> None:
    global _sandbox
    _sandbox = sandbox
    os.environ.update(ONE_THREAD)
    gc.set_threshold(100_000)  # the checks' imports make many objects and no garbage
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_follow_parent, daemon=True).start()


def _follow_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _grade(assignment: Assignment, submission: Submission) -> Result:
    return grade(assignment, submission, _sandbox)
