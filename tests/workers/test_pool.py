from concurrent.futures import BrokenExecutor, wait

import pytest

from autograder.workers.pool import Pool
from tests.support.plain_course import PlainCourse, fresh


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
def test_workers_that_die_after_an_interrupted_run_are_replaced(tmp_path):
    plain = PlainCourse(tmp_path, "c.Execute.timeout = 300")
    plain.hand_in("s0")
    plain.hand_in("s1", "s2", "s3", "s4", square="import time\ntime.sleep(250)")
    futures = []

    class Noted(Pool):
        def submit(self, assignment, submission):
            futures.append(super().submit(assignment, submission))
            return futures[-1]

    def interrupt(done, total):
        raise KeyboardInterrupt

    with Noted(jobs=1) as pool:
        with pytest.raises(KeyboardInterrupt):
            plain.grade(pool, on_progress=interrupt)
        for worker in list(pool._executor._processes.values()):
            worker.kill()
        wait(futures, timeout=60)
        assert all(isinstance(each.exception(0), BrokenExecutor) for each in futures[2:])
        plain.hand_in("s1", "s2", "s3", "s4")
        assert fresh(plain.grade(pool)) == {"s1", "s2", "s3", "s4"}
