"""Marks that the machine may have cost. They wait for a person, and are never a zero."""

from msgspec import structs

from autograder.model import CheckResult, Finding
from autograder.sandbox.explain import UNANSWERED
from autograder.sandbox.session import ATTEMPTS

KILLED = (
    f"The sandbox was killed from outside {ATTEMPTS} times in a row, as happens when the machine "
    "runs out of memory. Grade again with fewer jobs, or mark this cell yourself."
)
REFUSED = (
    "This machine refused the code something that another would allow, such as `/tmp`, a socket or "
    "room on its disk. Run `autograder doctor` and grade again, or mark this cell yourself."
)
NOT_CARRIED = (
    "The files that an earlier notebook wrote could not be passed on to this one. Mark this cell "
    "yourself."
)
REFUSED_CELL = Finding(
    kind="refused",
    message="The grading machine refused something that this cell asked for.",
    advice="You lose no marks by that: a person will look at any test that fails after it.",
)
_NOTE = "The grading machine could not run this as it should, so a person will mark it."


def held(check: CheckResult, cause: str | None) -> CheckResult:
    """The check as it is, unless it lost marks that `cause` could have cost."""
    unanswered = any(finding.kind == UNANSWERED for finding in check.findings)
    if cause is None or check.status in ("passed", "fault") or unanswered:
        return check
    return structs.replace(
        check, status="fault", score=0.0, findings=(), note=_NOTE, evidence=(), fault=cause
    )


def not_run(name: str, title: str, points: float) -> CheckResult:
    failed = CheckResult(name=name, title=title, status="failed", score=0.0, points=points)
    return held(failed, KILLED)
