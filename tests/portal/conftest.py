import pytest

from tests.support.portal import Portal


@pytest.fixture
def idle(tmp_path, pool):
    """A portal whose queue has not been started."""
    made = Portal(tmp_path, pool)
    yield made
    made.graders.stop()


@pytest.fixture
def portal(idle):
    idle.graders.start()
    return idle
