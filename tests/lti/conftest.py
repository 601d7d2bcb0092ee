import pytest

from tests.support.workers import Remembering


@pytest.fixture
def lms(request):
    """Canvas, unless the test asks for another."""
    from tests.support.lti import Lms, serving

    made = Lms(getattr(request, "param", "canvas"))
    with serving(made.app) as url:
        yield made.at(url)


@pytest.fixture
def tool(tmp_path, pool, lms):
    from tests.support.lti import Connected

    made = Connected(tmp_path, Remembering(pool), lms)
    yield made
    made.services.stop()
