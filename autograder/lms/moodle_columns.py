"""Which column of a Moodle grading worksheet is which.

Titles and values are in the user's language, so columns are also recognised by what they hold and
by their order: identifier, name, identity fields, status, three dates if anyone has an override,
group, marker, grade, maximum, workflow, whether it is locked, time of submission, online text,
time of grading, comments.
"""

import re
from collections.abc import Callable
from functools import cached_property
from itertools import takewhile

from autograder.lms import moodle_words as words
from autograder.lms.dates import is_date
from autograder.lms.sheet import Sheet, cell_at, read_number

_STATUSES = 4  # no submission, draft, submitted, reopened
_WORDY = re.compile(r"[^\W\d]\D{0,200}")
_PARTS = re.compile(" - ")
_DRAFT = re.compile(r"\(\w{2,20} \w")


class Columns:
    def __init__(self, sheet: Sheet) -> None:
        self._sheet = sheet
        self.english = sheet.column("Identifier") is not None
        self.id = sheet.column("Identifier") or 0
        self.body = [row for row in sheet.rows if re.search(r"\d$", cell_at(row, self.id))]
        self.email = self._find("Email address", lambda: self._where(lambda cell: "@" in cell))
        self.status = sheet.column(*words.STATUS) or self._find("Status", self._statuses)
        self.due = sheet.column(*words.DUE_DATE) or self._find("Due date", self._due_dates)
        self.maximum = self._find("Maximum Grade", self._maxima)
        self.grade = self._find("Grade", lambda: [self.maximum - 1] if self.maximum else [])
        self.open = self._find("Grade can be changed", self._yes_or_no)
        self.comments = self._find("Feedback comments", lambda: [len(sheet.header) - 1])
        self.name = self._find("Full name", self._names)
        self.time = self._find("Last modified (submission)", lambda: self._times[:-1])
        self.group = sheet.column(*words.GROUP)
        self.username, self.number = sheet.column(*words.USERNAME), sheet.column(*words.ID_NUMBER)

    def _find(self, title: str, guess: Callable[[], list[int]]) -> int | None:
        return self._sheet.column(title) if self.english else next(iter(guess()), None)

    @cached_property
    def _values(self) -> list[set[str]]:
        columns = range(len(self._sheet.header))
        return [{cell_at(row, at) for row in self.body} for at in columns]

    def _where(self, holds: Callable[[str], bool]) -> list[int]:
        """The columns that are not empty, and all of whose values pass."""
        columns = enumerate(self._values[1:], 1)
        return [at for at, cells in columns if any(cells) and all(map(holds, filter(None, cells)))]

    def _statuses(self) -> list[int]:
        """After the identity: words in every row, that begin in only a few ways."""
        found: list[int] = []
        for at in range((self.email or 0) + 1, len(self._values)):
            if found and at in self._numeric:
                break
            firsts = {cell.partition(" - ")[0] for cell in self._values[at]}
            repeats = len(firsts) < len(self.body) or at > 1
            if repeats and len(firsts) <= _STATUSES and all(map(_WORDY.fullmatch, firsts)):
                found.append(at)

        # A department or a group may pass too. If nothing tells them apart, nothing is missed.
        def signs(at: int) -> tuple[bool, ...]:
            marked = (any(map(sign.search, self._values[at])) for sign in (_PARTS, _DRAFT))
            return bool(self._dates_after(at)), *marked

        return sorted(found, key=signs, reverse=True)

    @cached_property
    def _overrides(self) -> list[int]:
        return self._dates_after(self.status) if self.status else []

    def _dates_after(self, status: int) -> list[int]:
        """Open from, due and cut off. Any of them may be empty."""
        after = range(len(self._values))[status + 1 : status + 4]
        run = [*takewhile(lambda at: all(map(is_date, self._values[at] - {""})), after)]
        return run if any(any(self._values[at]) for at in run) else []

    def _due_dates(self) -> list[int]:
        if len(self._overrides) == 3:
            return self._overrides[1:2]
        # Someone has deleted columns. Too late a date only holds a grade back.
        return [at for at in reversed(self._overrides) if any(self._values[at])]

    def _maxima(self) -> list[int]:
        """One number all the way down, to the right of the grades. The last such, if several."""
        return [
            at
            for at in reversed(self._numeric)
            if len(self._values[at]) == 1
            if at - 1 in self._numeric or not any(self._values[at - 1])
            if at < min(self._times, default=len(self._values))
        ]

    def _yes_or_no(self) -> list[int]:
        return [at - 1 for at in self._times[:1] if self.maximum and at - 1 > self.maximum]

    @cached_property
    def _numeric(self) -> list[int]:
        return self._where(lambda cell: read_number(cell) is not None)

    @cached_property
    def _times(self) -> list[int]:
        """The two times of change, which come after the grade."""
        others = (self.status, self.due, *self._overrides)
        dated = [at for at in self._where(lambda c: c == "-" or is_date(c)) if at not in others]
        last = max((at for at in self._numeric if at < max(dated, default=0) - 1), default=0)
        return [at for at in dated if at > last]

    def _names(self) -> list[int]:
        # Under blind marking the second column is the status.
        return [1] if self.status != 1 and len(self._values) > 1 else []
