"""What an instructor decides for each assignment."""

from typing import Annotated, Literal

import msgspec

from autograder.portal.database import Database


class Rules(msgspec.Struct, frozen=True, kw_only=True):
    visible: bool = True  # if it is in release/
    # In any 24 hours. Each attempt gives away a few bits about hundreds of hidden rows.
    attempts_a_day: Annotated[int, msgspec.Meta(ge=1, le=1000)] = 10
    counts: Literal["latest", "best"] = "latest"
    feedback: Literal["immediate", "held"] = "immediate"
    late: Literal["accepted", "refused"] = "accepted"

    @property
    def held(self) -> bool:
        return self.feedback == "held"


def read_rules(database: Database, assignment: str) -> Rules:
    rows = database.run("SELECT json FROM rules WHERE assignment = ?", assignment)
    return msgspec.json.decode(rows[0]["json"], type=Rules) if rows else Rules()


def write_rules(database: Database, assignment: str, rules: Rules) -> None:
    database.run("REPLACE INTO rules VALUES (?, ?)", assignment, msgspec.json.encode(rules))
