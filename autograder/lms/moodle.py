"""Moodle: the offline grading worksheet, and the archive of `name_id_assignsubmission_file`.

Titles and values are in the user's language, so columns are also recognised by what they hold.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from difflib import SequenceMatcher
from statistics import mode

from autograder.lms.dates import has_clock, iso_time
from autograder.lms.roster import GradeSheet, Person, Roster, Sorted, Target, Upload, read_maximum
from autograder.lms.sheet import Sheet, as_text, cell_at, fold, read_number
from autograder.model import UserError

_IDENTIFIER = re.compile(r"([^\d,;]{1,40}?)\s*([0-9]{1,20})")
_ENTRY = re.compile(
    r"(?:^|/)([^/]*?)_([0-9]{1,20})_assignsubmission_([a-z]+)(_?/|_)(.+)", re.DOTALL
)
_NO = {"no", "nein", "non", "nee", "nao", "nej", "nei", "ne", "nie", "ei"}


def is_header(row: list[str], below: list[str]) -> bool:
    titles = [fold(title) for title in row if title.strip()]
    if "identifier" in titles:
        return len(titles) > 1
    first = next((cell.strip() for cell in below if cell.strip()), "")
    wordy = not any(map(str.isdigit, "".join(titles)))
    return len(titles) >= 5 and wordy and bool(_IDENTIFIER.fullmatch(first))


class MoodleRoster(Roster):
    system = "Moodle"

    def __init__(self, sheet: Sheet) -> None:
        self.sheet = sheet
        self._english = sheet.column("Identifier") is not None
        self._id = sheet.column("Identifier") or 0
        self._body = [row for row in sheet.rows if re.search(r"\d$", cell_at(row, self._id))]
        self._maximum = self._find("Maximum Grade", self._maxima)
        self._grade = self._find("Grade", lambda: [self._maximum - 1] if self._maximum else [])
        self._open = self._find("Grade can be changed", self._yes_or_no)
        self._comments = self._find("Feedback comments", lambda: [len(sheet.header) - 1])
        self._email = self._find("Email address", lambda: self._where(lambda cell: "@" in cell))
        self._name = self._find("Full name", self._names)
        self._time = self._find("Last modified (submission)", lambda: self._times()[:-1])
        self._status = sheet.column("Status")
        self._due = sheet.column("Due date")  # there if anyone has a date of their own
        self._usual_due = mode([cell_at(row, self._due) for row in self._body] or [""])
        self._group = sheet.column("Group")
        self._username, self._number = sheet.column("Username"), sheet.column("ID number")
        super().__init__(sheet, [(self._person(row), row) for row in self._body])

    def _find(self, title: str, guess: Callable[[], list[int]]) -> int | None:
        return self.sheet.column(title) if self._english else next(iter(guess()), None)

    def _where(self, holds: Callable[[str], bool], start: int = 1) -> list[int]:
        """The columns that are not empty, and all of whose values pass."""
        columns = range(start, len(self.sheet.header))
        values = ({cell_at(row, at) for row in self._body} - {""} for at in columns)
        return [at for at, v in zip(columns, values, strict=True) if v and all(map(holds, v))]

    def _maxima(self) -> list[int]:
        """One number all the way down, to the right of the grades. The last such, if several."""
        numeric = self._where(lambda cell: read_number(cell) is not None)
        filled = self._where(bool)
        return [
            at
            for at in reversed(numeric)
            if len({cell_at(row, at) for row in self._body}) == 1
            if at - 1 in numeric or at - 1 not in filled
            if at < min(self._times(), default=len(self.sheet.header))
        ]

    def _yes_or_no(self) -> list[int]:
        return [at - 1 for at in self._times()[:1] if self._maximum and at - 1 > self._maximum]

    def _times(self) -> list[int]:
        dated = self._where(lambda cell: cell == "-" or has_clock(cell))
        numeric = self._where(lambda cell: read_number(cell) is not None)
        # A due date can come before the grade; the two times of change come after it.
        last = max((at for at in numeric if at < max(dated, default=0) - 1), default=0)
        return [at for at in dated if at > last]

    def _names(self) -> list[int]:
        # Under blind marking the second column is the status, which repeats.
        distinct = {cell_at(row, 1) for row in self._body}
        return [1] if self._email or 2 * len(distinct) > len(self._body) + 1 else []

    def _person(self, row: list[str]) -> Person:
        name, email = cell_at(row, self._name), cell_at(row, self._email)
        first, _, last = name.partition(" ")
        logins = (
            cell_at(row, self._username),
            email.partition("@")[0],
            email,
            cell_at(row, self._number),
        )
        time, status = cell_at(row, self._time), cell_at(row, self._status).casefold()
        return Person(
            key=re.findall(r"\d+", cell_at(row, self._id))[-1],
            name=name,
            first_name=first,
            last_name=last,
            email=email,
            logins=tuple(filter(None, logins)),
            group=cell_at(row, self._group),
            late=bool(re.search(r"\slate\b", status)),
            extended=self._is_extended(row),
            submitted="" if time == "-" else iso_time(time),
        )

    def _is_extended(self, row: list[str]) -> bool:
        """By an override, or a status with a time: "Submitted - Extension granted until: …"."""
        if cell_at(row, self._due) != self._usual_due:
            return True
        columns = [self._status] if self._english else range(1, self._grade or 0)
        return any(has_clock(cell_at(row, at).partition(" - ")[2][-99:]) for at in columns)

    def sort(self, paths: Iterable[str]) -> Sorted:
        result = Sorted()
        groups = self._groups()
        for path in paths:
            if not (entry := _ENTRY.search(path)):
                result.unmatched[path] = "it is not named as Moodle names a submission"
                continue
            label, number, plugin, joint, file = entry.groups()
            # A group's id may well be some participant's too, so the name goes first.
            own = number in self.people and fold(label) == fold(self.people[number].name)
            keys = [number] if own else _members(groups.get(fold(label), {}), label)
            if not keys and number in self.people and self._could_be(number, label):
                keys, own = [number], True
            if not keys:
                result.unmatched[path] = (
                    f"the worksheet has no participant or group {label} {number}"
                )
            for key in keys:
                upload = result.uploads.setdefault(key, Upload(late=self.people[key].late))
                upload.entries[file if plugin == "file" else f"{plugin}/{file}"] = path
                upload.prefixes[""] = self._prefix(key, joint, label if own else "")
        return result

    def _groups(self) -> dict[str, dict[str, list[str]]]:
        """Members by the group's folded name, then its name. In translation, any column may do."""
        columns: Iterable[int | None] = [self._group]
        if not self._english:
            columns = set(range(1, self._grade or len(self.sheet.header))) - {self._name}
        groups: defaultdict[str, dict[str, list[str]]] = defaultdict(dict)
        for key, row in self.rows.items():
            for name in filter(fold, {cell_at(row, at) for at in columns}):
                groups[fold(name)].setdefault(name, []).append(key)
        return groups

    def _could_be(self, key: str, label: str) -> bool:
        """Whether the name in the archive is this participant's, however it was mangled."""
        name, identifier = self.people[key].name, cell_at(self.rows[key], self._id)
        if not name or fold(label) in fold(identifier):
            return True
        ours, theirs = (fold(each).encode("ascii", "ignore") for each in (name, label))
        if not ours:  # transliterated, or in a code page: there is nothing to compare
            return True
        parts = [fold(part) for part in name.split()]
        return all(part in fold(label) for part in parts) or (
            SequenceMatcher(None, ours, theirs).ratio() >= 0.6
        )

    def _prefix(self, key: str, joint: str, label: str = "") -> str:
        name = label or re.sub(r"[_/\\]|^[.~]+", " ", self.people[key].name).strip()
        return f"{name or 'Participant'}_{key}_assignsubmission_file{joint}"

    def grade_sheet(self, scores: Mapping[str, float], target: Target) -> GradeSheet:
        sheet, notes, left_out = self.sheet, list[str](), {}
        at = sheet.column(target.column) if target.column else self._grade
        if at is None:
            raise UserError(
                f"{sheet.name} has no column of grades that is known. Give its title with "
                f"--column: {'; '.join(sheet.header)}"
            )
        if sheet.column("Scale") is not None and self._maximum is None:
            raise UserError("This Moodle assignment is graded on a scale. Change it to points.")
        maxima = {read_maximum(c): c for r in self._body if (c := cell_at(r, self._maximum))}
        if len(maxima) > 1:
            raise UserError(
                f"{sheet.name} has several maximum grades: {', '.join(maxima.values())}."
            )
        maximum, written = next(iter(maxima.items()), (None, ""))
        factor = target.factor(maximum, notes)
        rows = [[as_text(title.strip()) for title in sheet.header]]
        for key, before in self.rows.items():
            # Comments go back exactly as they came, since Moodle stores whatever the cell holds.
            row = [c if n == self._comments else as_text(c) for n, c in enumerate(before)]
            if key in scores and fold(cell_at(row, self._open)) in _NO:
                left_out[key] = "the grade is locked in Moodle"
            elif key in scores:
                score = scores[key] * factor
                if maximum and round(score, 2) > maximum:
                    who = self.people[key].name or key
                    notes.append(
                        f"{who} has {score:g}, written as {maximum:g}: Moodle takes no more."
                    )
                    score = maximum
                row[at] = sheet.number(score, written)
            rows.append(row)
        title = sheet.header[at].strip()
        return GradeSheet(data=sheet.write(rows), column=title, left_out=left_out, notes=notes)

    def feedback_name(self, key: str, prefixes: Mapping[str, str], page: str, of: int) -> str:
        prefix = prefixes.get("") or self._prefix(key, "/")
        return prefix + ("feedback.html" if of == 1 else f"feedback-{page}.html")


def _members(alike: Mapping[str, list[str]], label: str) -> list[str]:
    """Of groups such as "Team 1.1" and "Team 11", only the exact name will do."""
    if len(alike) > 1:
        alike = {name: keys for name, keys in alike.items() if name.replace("_", " ") == label}
    return next(iter(alike.values())) if len(alike) == 1 else []
