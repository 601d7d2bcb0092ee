"""Grade through Dask on loopback: the time for a submission, and what it costs the coordinator.

    python benchmarks/cluster.py [real] [stand-in] [--size N] [--workers N] [--seconds S]

`real` grades small notebooks on one worker and then on two. A `stand-in` worker sleeps in place of
each notebook's run, so that 64 of them fit on two cores. All else is as in a real run.
"""

import argparse
import logging
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import dask
from classes import compile_bytecode, sklearn_class
from distributed import LocalCluster
from grading import grade
from msgspec import structs

from autograder.course import Course
from autograder.notebooks import answer_with, solutions
from autograder.sandbox import Sandbox
from autograder.workers import bundle

# Sixty-four workers that watch themselves as usual would fill the one process that they share.
UNWATCHED = {
    "distributed.admin.system-monitor.interval": "1h",
    "distributed.admin.tick.interval": "5s",
    "distributed.admin.tick.cycle": "1h",
    "distributed.admin.tick.limit": "1h",
    "distributed.worker.profile.enabled": False,
}


@contextmanager
def standing_in(root: Path, name: str, seconds: float) -> Iterator[None]:
    """Workers in this process give everyone the result of the solutions."""
    assignment = Course.open(root).assignment(name)
    with Sandbox() as sandbox:
        solved = answer_with(assignment, "instructor", solutions(assignment))
        result = bundle.grade(assignment, solved, sandbox)

    def sleep(_assignment, submission, _sandbox):
        time.sleep(seconds)
        return structs.replace(result, student=submission.student)

    # Real workers each list their libraries, but on cores of their own.
    libraries = bundle.installed()
    with patch.multiple(bundle, grade=sleep, _sandbox=lambda _: None, installed=lambda: libraries):
        yield


def run(root: Path, name: str, size: int, workers: int, seconds: float | None = None) -> None:
    with LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        processes=seconds is None,
        host="127.0.0.1",
        protocol="tcp://",
        dashboard_address=None,
        worker_dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        local_directory=root.parent / "dask",
        memory_limit=0,
        silence_logs=logging.ERROR,
    ) as cluster:
        timing, _ = grade(root, name, size, "--scheduler", cluster.scheduler_address)
    line = (
        f"  {workers:3} workers {timing.seconds:7.1f} s  {timing.seconds / size:6.3f} s each; "
        f"coordinator {1000 * timing.cpu / size:.0f} CPU-ms each, peak {timing.peak_mb:.0f} MB"
    )
    busy = f"; workers busy {seconds * size / workers / timing.seconds:.0%}" if seconds else ""
    print(line + busy, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("cases", nargs="*", metavar="CASE", help="real, stand-in (default: both)")
    parser.add_argument("--size", type=int, help="submissions (default: 200, and 10,000)")
    parser.add_argument("--workers", type=int, default=64, help="stand-ins (default: 64)")
    parser.add_argument("--seconds", type=float, default=2, help="of each sleep (default: 2)")
    options = parser.parse_args()
    if unknown := set(options.cases) - {"real", "stand-in"}:
        parser.error(f"unknown case: {', '.join(unknown)}")
    compile_bytecode()
    for case in options.cases or ("real", "stand-in"):
        size = options.size or (200 if case == "real" else 10_000)
        print(f"{case}: {size} submissions", flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            root = Path(scratch, "course")
            name = sklearn_class(root, size)
            if case == "real":
                for workers in (1, 2):
                    run(shutil.copytree(root, root.with_name(str(workers))), name, size, workers)
            else:
                with standing_in(root, name, options.seconds), dask.config.set(UNWATCHED):
                    run(root, name, size, options.workers, options.seconds)


if __name__ == "__main__":
    main()
