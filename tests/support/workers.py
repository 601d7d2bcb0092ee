"""One pool of workers for the whole test session."""

import pytest

from autograder.workers.pool import Pool


@pytest.fixture(scope="session")
def pool():
    with Pool(jobs=1) as workers:
        yield workers


class Remembering:
    """The real pool, but each different notebook is run once. `hook` can return another future."""

    def __init__(self, pool, hook=lambda student: None):
        self.pool, self.hook, self.jobs = pool, hook, 1
        self.asked, self.kept = [], {}

    def submit(self, assignment, submission):
        self.asked.append(submission.student)
        key = (assignment.fingerprint, assignment.public, *submission.files.values())
        if key not in self.kept:
            self.kept[key] = self.pool.submit(assignment, submission)
        return self.hook(submission.student) or self.kept[key]


@pytest.fixture(scope="session")
def sandbox():
    from autograder.sandbox import Sandbox

    with Sandbox() as opened:
        yield opened
