"""Fixtures that several test packages share."""

import os
import sys
from pathlib import Path

import pytest

from tests.support.browser import browser, page  # noqa: F401
from tests.support.postgres import databases, postgres  # noqa: F401
from tests.support.small_course import landlock  # noqa: F401
from tests.support.workers import pool, sandbox  # noqa: F401

# nbgrader runs `alembic` to make a new gradebook.
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


def pytest_itemcollected(item):
    """Every test of whole commands, or of the bundled labs, is slow."""
    if item.path.parent.name in ("e2e", "reference"):
        item.add_marker(pytest.mark.slow)
