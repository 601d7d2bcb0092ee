"""Fixtures that several test packages share."""

from tests.support.browser import browser, page  # noqa: F401
from tests.support.small_course import landlock  # noqa: F401
from tests.support.workers import pool, sandbox  # noqa: F401
