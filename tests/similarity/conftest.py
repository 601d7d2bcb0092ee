import pytest

from tests.support.portal import Portal
from tests.support.workers import Remembering


@pytest.fixture
def portal(tmp_path, pool):
    """Its queue has not been started, so nothing is graded."""
    made = Portal(tmp_path, Remembering(pool))
    yield made
    made.services.stop()
