"""What an author draws for one student."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from autograder.checks import Answer

FIELD = re.compile(r"\{\{(\w+)\}\}")


@dataclass(frozen=True)
class Handout:
    """What `personal_handout(draw)` returns."""

    # For each `{{name}}` in the lesson. A function gives text that markers alone see, on demand.
    fields: Mapping[str, object] = field(default_factory=dict)
    # By answer cell: the code that it starts with, in place of a stub.
    starters: Mapping[str, str] = field(default_factory=dict)
    # Other right and wrong answers to this very handout, for `verify` and `demo`. Best a generator.
    answers: Iterable["Answer"] = ()

    def filled(self, text: str, *, marking: bool = False) -> str:
        """Other text in double braces stays, as an f-string or a formula may have it."""

        def value(found: re.Match[str]) -> str:
            if found[1] not in self.fields:
                return found[0]
            drawn = self.fields[found[1]]
            if callable(drawn):
                drawn = drawn() if marking else ""
            before = text[text.rfind("\n", 0, found.start()) + 1 : found.start()]
            return str(drawn).replace("\n", f"\n{before}" if before.isspace() else "\n")

        return FIELD.sub(value, text)
