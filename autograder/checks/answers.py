"""An assignment's other right answers and known mistakes."""

import tomllib
from pathlib import Path

import msgspec
from msgspec import Struct

from autograder.model import UserError


class Answer(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    exercise: str
    name: str
    label: str
    also: tuple[str, ...] = ()
    code: str | None = None
    replace: tuple[str, ...] = ()
    message: str | None = None
    advice: str | None = None
    share: float | None = None  # of the points, if `verify` should hold it to that
    why: str | None = None  # a note for instructors

    def __post_init__(self) -> None:
        if (self.code is None) == (not self.replace):
            raise ValueError("give either `code` or `replace`")
        if len(self.replace) % 2:
            raise ValueError("`replace` takes pairs of old and new text")
        if self.label == "wrong" and not (self.message and self.advice):
            raise ValueError("a known mistake needs a `message` and `advice`")

    def source(self, solution: str) -> str:
        """The whole answer cell, given the instructor's."""
        if self.code is not None:
            return self.code
        for old, new in zip(self.replace[::2], self.replace[1::2], strict=True):
            if old not in solution:
                raise UserError(
                    f"answers.toml: {self.exercise}, {self.name}: "
                    f"the solution has no {old!r} to replace."
                )
            solution = solution.replace(old, new)
        return solution


def read_answers(path: Path) -> tuple[Answer, ...]:
    if not path.exists():
        return ()
    answers: dict[tuple[str, str], Answer] = {}
    place = ""
    try:
        tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        for exercise, entries in msgspec.convert(
            tables, dict[str, list[dict[str, object]]]
        ).items():
            for position, entry in enumerate(entries, 1):
                place = f" {exercise}, {entry.get('name', position)}:"
                answer = msgspec.convert({**entry, "exercise": exercise}, Answer)
                if answers.setdefault((exercise, answer.name), answer) is not answer:
                    raise ValueError("two answers have this name")
    except ValueError as error:
        raise UserError(f"{path}:{place} {error}") from None
    return tuple(answers.values())
