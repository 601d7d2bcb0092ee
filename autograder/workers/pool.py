"""Grading on this machine's cores."""

import gc
import multiprocessing
import os
import signal
import threading
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from typing import Self

from autograder.judge import grade
from autograder.model import Assignment, Limits, Result, Submission
from autograder.sandbox import Sandbox
from autograder.sandbox.session import ONE_THREAD

_sandbox: Sandbox  # in a worker


class Pool:
    """Workers that share one warm interpreter. Both start up in the background."""

    def __init__(self, jobs: int | None = None, unconfined: bool = False) -> None:
        self.jobs = jobs or usable_cores()
        self._sandbox = Sandbox(unconfined)
        self._lock = threading.Lock()
        self._executor = self._start()

    def submit(self, assignment: Assignment, submission: Submission) -> Future[Result]:
        """Never cancel the future: Python 3.11's executor crashes on it when a worker is killed."""
        with self._lock:
            try:
                return self._executor.submit(_grade, assignment, submission)
            except BrokenExecutor:  # a worker was killed; a server must outlive that
                self._executor = self._start()
                return self._executor.submit(_grade, assignment, submission)

    def ready(self) -> None:
        """Wait until a notebook can be run. Raises `UserError` if there is no sandbox."""
        self._sandbox.open({}, Limits()).close()

    def close(self) -> None:
        """Drop any unfinished work. Each sandbox ends with the worker that opened it."""
        for worker in list((self._executor._processes or {}).values()):
            worker.kill()
        self._executor.shutdown(cancel_futures=True)
        self._sandbox.close()

    def _start(self) -> ProcessPoolExecutor:
        # Never a fork: the caller may have threads, and holds the gradebook.
        context = multiprocessing.get_context("spawn")
        executor = ProcessPoolExecutor(self.jobs, context, _start_worker, (self._sandbox,))
        executor.submit(os.getpid)  # workers start on demand, and one is always needed
        return executor

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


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
