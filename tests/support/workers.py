"""One pool of workers for the whole test session."""

import pytest

from autograder.workers.pool import Pool


@pytest.fixture(scope="session")
def pool():
    with Pool(jobs=1) as workers:
        yield workers


@pytest.fixture(scope="session")
def sandbox():
    from autograder.sandbox import Sandbox

    with Sandbox() as opened:
        yield opened
