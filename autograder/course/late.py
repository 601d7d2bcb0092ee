"""A per-day late penalty as an nbgrader plug-in."""

import math
from functools import cache

from nbgrader.plugins import BasePlugin
from traitlets import Float

DAY = 24 * 3600


class PerDayPenalty(BasePlugin):  # type: ignore[misc]
    """For a whole course, name this in `c.AssignLatePenalties.plugin_class`."""

    percent = Float(10, min=0, max=100, help="Of the score, for each day begun.").tag(config=True)

    def late_submission_penalty(
        self, student_id: str, score: float, total_seconds_late: float
    ) -> float:
        days = math.ceil(total_seconds_late / DAY)
        return round(score * min(1.0, days * self.percent / 100), 6)


@cache  # a plug-in is slow to make
def per_day(percent: float) -> PerDayPenalty:
    return PerDayPenalty(percent=percent)
