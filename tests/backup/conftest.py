import pytest

from tests.support.workers import Remembering


@pytest.fixture
def workers(pool):
    return Remembering(pool)
