import pytest

from tests.support.authored import AuthoredCourse


@pytest.fixture
def course(tmp_path):
    return AuthoredCourse(tmp_path)
