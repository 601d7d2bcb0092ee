"""A per-day late penalty as an nbgrader plug-in, and each assignment's choice of it."""

import math
from functools import cache

import msgspec
from msgspec import Struct
from nbgrader.plugins import BasePlugin
from traitlets import Float

from autograder.course.state import State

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


class Policy(Struct, frozen=True, kw_only=True):
    """What `autograder deadline` was told, and the gradebook has no column for."""

    version: int = 1
    timezone: str | None = None
    percent: float | None = None  # None leaves it to the course's late plug-in


def read_policy(state: State, assignment: str) -> Policy:
    return state.load(f"deadlines/{assignment}.json", Policy) or Policy()


def write_policy(state: State, assignment: str, policy: Policy) -> None:
    state.write(f"deadlines/{assignment}.json", msgspec.json.encode(policy), durable=True)
