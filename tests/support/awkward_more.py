"""All further submissions for the awkward course, for `cases_in`."""

from tests.support.awkward_cells import *  # noqa: F403
from tests.support.awkward_files import *  # noqa: F403
