"""What an instructor decides for each assignment in the portal."""

from typing import Annotated, Literal

import msgspec

from autograder.course.state import State


class Rules(msgspec.Struct, frozen=True, kw_only=True):
    version: Literal[1] = 1
    visible: bool = True  # if it is in release/
    # In any 24 hours. Each attempt gives away a few bits about hundreds of hidden rows.
    attempts_a_day: Annotated[int, msgspec.Meta(ge=1, le=1000)] = 10
    counts: Literal["latest", "best"] = "latest"
    feedback: Literal["immediate", "held"] = "immediate"
    late: Literal["accepted", "refused"] = "accepted"

    @property
    def held(self) -> bool:
        return self.feedback == "held"


def read_rules(state: State, assignment: str) -> Rules:
    return state.load(f"rules/{assignment}.json", Rules) or Rules()


def write_rules(state: State, assignment: str, rules: Rules) -> None:
    with state.lock("rules"):
        state.write(f"rules/{assignment}.json", msgspec.json.encode(rules), durable=True)
