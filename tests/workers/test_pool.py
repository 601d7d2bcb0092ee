import time

import psutil
import pytest

from autograder.model import WorkerLost
from autograder.workers.pool import Pool
from autograder.workers.quota import default_jobs, usable_cores
from tests.support.small_course import SmallCourse, answer, graded

CELLS = [answer("f", "f = 1"), graded("t", "assert f == 1")]
# It ends the worker that grades a cell with this word in it, as running out of memory would.
FATAL = (
    "import os\nc.Execute.timeout_func = lambda cell: os._exit(1) if 'fatal' in cell.source else 9"
)


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
@pytest.mark.slow
def test_a_pool_outlives_its_workers_and_its_warm_interpreter(tmp_path):
    course = SmallCourse(tmp_path, CELLS, FATAL)
    assignment, right = course.assignment, course.submission()
    slow, fatal = (
        course.submission(f="import time; time.sleep(1); f = 1"),
        course.submission(f="fatal"),
    )
    with Pool(jobs=1) as pool:
        assert pool.submit(assignment, right).result(200).score == 1
        futures = [pool.submit(assignment, each) for each in (slow, right)]
        zygote = psutil.Process(pool._sandbox._zygote.pid)
        while not zygote.children():
            time.sleep(0.01)
        for process in (zygote, *pool._spawner.workers):
            process.kill()
        assert [each.result(200).score for each in futures] == [1, 1]
        pool.ready()
        lost, innocent = (pool.submit(assignment, each) for each in (fatal, right))
        assert isinstance(lost.exception(200), WorkerLost)
        assert innocent.result(200).score == 1


GB = 1 << 30


@pytest.mark.parametrize(
    ("membership", "files", "cores", "jobs"),
    [
        ("0::/", {"cpu.max": "max 100000", "memory.max": "max"}, 16, 16),
        ("0::/", {"cpu.max": "250000 100000"}, 3, 3),
        ("0::/a/b", {"a/cpu.max": "200000 100000", "a/b/cpu.max": "max 100000"}, 2, 2),
        ("0::/a/b", {"a/memory.max": 8 * GB}, 16, 3),
        ("0::/", {"memory.max": GB}, 16, 1),
        ("3:cpu,cpuacct:/x", {"cpu/cpu.cfs_quota_us": 4000, "cpu/cpu.cfs_period_us": 1000}, 4, 4),
        ("3:cpu,cpuacct:/", {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 1000}, 16, 16),
        ("4:memory:/job", {"memory/job/memory.limit_in_bytes": 5 * GB}, 16, 2),
    ],
)
def test_the_default_jobs_respect_quotas(tmp_path, monkeypatch, membership, files, cores, jobs):
    machine = psutil.virtual_memory()._replace(total=64 * GB)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(16))
    monkeypatch.setattr("psutil.virtual_memory", lambda: machine)
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert (usable_cores(tmp_path), default_jobs(tmp_path)) == (cores, jobs)
