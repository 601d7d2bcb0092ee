import pytest

from autograder import views
from tests.support.portal import ReleasedCourse
from tests.support.workers import Remembering


@pytest.fixture
def lms(request):
    """Canvas, unless the test asks for another."""
    from tests.support.lti import Lms, serving

    made = Lms(getattr(request, "param", "canvas"))
    with serving(made.app) as url:
        yield made.at(url)


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    """The course that each test gets a copy of."""
    course = ReleasedCourse(tmp_path_factory.mktemp("blank"))
    views.publish_people(course.record())
    return course


@pytest.fixture
def tool(tmp_path, pool, lms, template):
    from tests.support.lti import Connected

    made = Connected(tmp_path, Remembering(pool), lms, template)
    yield made
    made.services.stop()
