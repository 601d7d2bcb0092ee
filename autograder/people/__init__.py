"""Who is in the course, in which role and team, and how they sign in."""

from autograder.people.enrolment import (
    ROLES,
    Person,
    Role,
    check_id,
    enrol,
    everyone,
    find,
    hands_in_with,
    match_id,
    remove,
    team_id,
    team_mates,
)

__all__ = [
    "ROLES",
    "Person",
    "Role",
    "check_id",
    "enrol",
    "everyone",
    "find",
    "hands_in_with",
    "match_id",
    "remove",
    "team_id",
    "team_mates",
]
