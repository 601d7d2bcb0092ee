"""When an attempt was handed in, when it was due, and what being late costs."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from functools import lru_cache

from autograder import times
from autograder.grades.facts import Attempt, Policy, Timing, Work
from autograder.model import UserError

_EXTREMES = (timedelta(hours=-14), timedelta(hours=12))  # from any zone's clock to UTC
_YEAR = 365 * 24 * 3600.0


def sharers(policy: Policy, work: Work, attempt: Attempt) -> tuple[str, ...]:
    """The people who get this attempt's grade."""
    shared = attempt.source == "group" or policy.rules.teams == "shared"
    return work.members[attempt.team] if shared else (attempt.by,)


def due_for(policy: Policy, work: Work, people: tuple[str, ...]) -> datetime | None:
    """A team has as long as the member with the longest extension."""
    if (due := policy.deadline.due) is None:
        return None
    extended = (work.extensions[each].after(due) for each in people if each in work.extensions)
    return max(extended, default=due)


def zone_of(policy: Policy, timing: Timing) -> str | None:
    return policy.lms_zone or timing.zone or policy.zone


def received_at(policy: Policy, timing: Timing) -> datetime | None:
    """When the work was handed in. An LMS's time is read as UTC until its zone is known."""
    if timing.received or not timing.local_time:
        return timing.received
    return lms_time(timing.local_time, zone_of(policy, timing))


@lru_cache(maxsize=16384)
def lms_time(text: str, zone: str | None) -> datetime | None:
    with suppress(UserError):
        return times.read_time(text, zone or "UTC", earliest=True) if text else None
    return None


def penalties(
    policy: Policy, student: str, scores: Mapping[str, float], seconds: float
) -> dict[str, float]:
    """The points lost on each notebook, for handing in this many seconds after the deadline."""
    if seconds <= 0 or not (rule := policy.late_rule):
        return {}
    try:
        lost = {
            name: min(float(rule(student, score, seconds) or 0), score)
            for name, score in scores.items()
        }
    except Exception as error:
        raise UserError(
            f"The late plug-in failed on {student} with {error!r}. Mend the plug-in."
        ) from error
    return {name: points for name, points in lost.items() if points > 0}


def needs_zone(policy: Policy, student: str, timing: Timing, due: datetime | None) -> bool:
    """Whether the penalty depends on a time zone that nobody has given."""
    if not due or timing.received or zone_of(policy, timing):
        return False
    if (time := received_at(policy, timing)) is None:
        return False
    early, late = ((time - due + shift).total_seconds() for shift in _EXTREMES)
    full = {"": 100.0}
    return penalties(policy, student, full, early) != penalties(policy, student, full, late)


def is_untimed(policy: Policy, timing: Timing) -> bool:
    """Whether the work is late, or may be, with no time to measure that by."""
    return bool(timing.flagged_late or timing.local_time) and not received_at(policy, timing)


def penalises(policy: Policy, student: str) -> bool:
    """Whether being late can cost this student anything."""
    return bool(policy.deadline.due and penalties(policy, student, {"": 100.0}, _YEAR))


def extended_elsewhere(policy: Policy, work: Work, attempt: Attempt, due: datetime) -> bool:
    """Whether the LMS gives any of this attempt's people more time than they have here."""
    zone = policy.lms_zone or policy.zone
    for person in sharers(policy, work, attempt):
        # An extension given here overrules the LMS's.
        if person in work.lms_dates and person not in work.extensions:
            extended, shown = work.lms_dates[person]
            if theirs > due if zone and (theirs := lms_time(shown, zone)) else extended:
                return True
    return False
