import pytest

from tests.support.portal import Portal
from tests.support.workers import Remembering


@pytest.fixture
def idle(tmp_path, pool):
    """A portal whose queue has not been started."""
    made = Portal(tmp_path, Remembering(pool))
    yield made
    made.services.stop()


@pytest.fixture
def portal(idle):
    idle.services.start()
    return idle
