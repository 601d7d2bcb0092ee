"""Moodle: the offline grading worksheet, and the archive of `name_id_assignsubmission_file`."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from difflib import SequenceMatcher

from autograder.lms import moodle_words as words
from autograder.lms.dates import is_date, iso_time, read_date
from autograder.lms.moodle_columns import Columns
from autograder.lms.roster import (
    Download,
    GradeSheet,
    HandIn,
    Roster,
    RosterRow,
    Target,
    read_maximum,
)
from autograder.lms.sheet import Sheet, as_text, cell_at, fold
from autograder.model import UserError
from autograder.sheets import filled

_IDENTIFIER = re.compile(r"([^\d,;]{1,40}?)\s*([0-9]{1,20})")
# The default group has no number.
_ENTRY = re.compile(
    r"(?:^|/)([^/]*?)(?:_([0-9]{1,20}))?_assignsubmission_([a-z]+)(_?/|_)(.+)", re.DOTALL
)
_Groups = Mapping[str, Mapping[str, list[str]]]  # members by folded name, then by name
_DRAFT = "The work is a draft in Moodle. To grade it, submit it there and download it again."
_NO_GROUP = (
    "Moodle keeps one submission for all students who are in no group or in several, so it is not "
    "known whose work it is. Put it in submitted/ yourself for those who did it."
)
_UPLOAD_AGAIN = (
    'To replace grades that Moodle already has, tick "Allow updating records that have been '
    'modified more recently in Moodle than in the spreadsheet" when you upload, or it may skip '
    "them. Use a fresh worksheet for that, since its other grades and comments go back too."
)


def is_header(row: list[str], below: list[str]) -> bool:
    titles = [fold(title) for title in row if title.strip()]
    if "identifier" in titles:
        return len(titles) > 1
    first = next((cell.strip() for cell in below if cell.strip()), "")
    wordy = not any(map(str.isdigit, "".join(titles)))
    return len(titles) >= 5 and wordy and bool(_IDENTIFIER.fullmatch(first))


def is_surely_header(row: list[str], below: list[str]) -> bool:
    """Where the file could also be a plain list, whose ids may be like `s123`."""
    cells = filled(below)
    named = [cell for title, cell in zip(row, below, strict=False) if fold(title) == "identifier"]
    first = _IDENTIFIER.fullmatch(next(iter(named or cells), "").strip())
    if not (first and is_header(row, below)):
        return False
    times = sum(cell == "-" or is_date(cell) for cell in cells)
    return fold(first[1]) in words.PARTICIPANT or (len(filled(row)) >= 7 and times >= 2)


def logins(username: str, email: str, number: str) -> tuple[str, ...]:
    return tuple(filter(None, (username, email.partition("@")[0], email, number)))


class MoodleRoster(Roster):
    system = "Moodle"

    def __init__(self, sheet: Sheet) -> None:
        self._at = at = Columns(sheet)
        self._overridden = _overridden(Counter(cell_at(row, at.due) for row in at.body))
        super().__init__(sheet, [(self._person(row), row) for row in at.body])

    def _person(self, row: list[str]) -> RosterRow:
        at = self._at
        name, email = cell_at(row, at.name), cell_at(row, at.email)
        first, _, last = name.partition(" ")
        time, status, due = (cell_at(row, each) for each in (at.time, at.status, at.due))
        # "Submitted - Extension granted until: …". It wins over an override.
        extension = next(filter(is_date, status[:1000].split(" - ")[1:]), "")
        draft = words.is_draft(status)
        return RosterRow(
            key=re.findall(r"\d+", cell_at(row, at.id)[-100:])[-1],
            name=name,
            first_name=first,
            last_name=last,
            email=email,
            logins=logins(cell_at(row, at.username), email, cell_at(row, at.number)),
            group=words.team(cell_at(row, at.group)),
            late=not draft and bool(re.search(r"\slate\b", status, re.IGNORECASE)),
            extended=bool(extension) or due in self._overridden,
            due=read_date(extension or due),
            submitted="" if draft or time == "-" else iso_time(time),
        )

    def sort(self, paths: Iterable[str]) -> Download:
        result = Download()
        groups = self._groups()
        for path in paths:
            entry = _ENTRY.search(path)
            if not entry or not (entry[2] or fold(entry[1]) in (*groups, *words.DEFAULT_GROUP)):
                result.unmatched[path] = "it is not named as Moodle names a submission"
                continue
            label, number, plugin, joint, file = entry.groups("0")
            group, keys = self._owners(label, number, groups)
            own = keys == [number] and fold(label) != fold(group)
            if number == "0" or (own and fold(group) in words.DEFAULT_GROUP):
                sharers = _group(groups, group)[1]
                if len(sharers) != 1:
                    result.unmatched[path] = (
                        f'"{group or label}" is where Moodle puts all students who are in no '
                        "group or in several, so it is not known whose work it is"
                    )
                    result.skipped |= dict.fromkeys(keys, _NO_GROUP)
                    continue
                group = ""
            if not keys:
                result.unmatched[path] = (
                    f"the worksheet has no participant or group {label} {number}"
                )
            for key in keys:
                if words.is_draft(cell_at(self.rows[key], self._at.status)):
                    result.skipped[key] = _DRAFT
                    continue
                upload = result.uploads.setdefault(key, HandIn(late=self.people[key].late))
                upload.group = upload.group or group
                upload.entries[file if plugin == "file" else f"{plugin}/{file}"] = path
                upload.prefixes[""] = self._prefix(key, joint, label if own else "")
        return result

    def _owners(self, label: str, number: str, groups: _Groups) -> tuple[str, list[str]]:
        """The group whose work an entry is, if any, and the people who get it."""
        # A group's id may well be some participant's too, so the name goes first.
        if number in self.people and fold(label) == fold(self.people[number].name):
            return "", [number]
        if (found := _group(groups, label))[1] or number not in self.people:
            return found
        # Before 4.1, each member has a copy of the group's work, as "Team A-Bo Roe".
        for hyphen in re.finditer("-", label[:300]):
            group, members = _group(groups, label[: hyphen.start()])
            if number in members and self._could_be(number, label[hyphen.end() :]):
                return group, [number]
        return "", [number] if self._could_be(number, label) else []

    def _groups(self) -> _Groups:
        """Where the column's title is not known, any column may do."""
        at = self._at
        columns: Iterable[int | None] = [at.group]
        if not at.english and at.group is None:
            columns = set(range(1, at.grade or len(self.sheet.header))) - {at.name}
        groups: defaultdict[str, dict[str, list[str]]] = defaultdict(dict)
        for key, row in self.rows.items():
            for name in filter(fold, {cell_at(row, each) for each in columns}):
                groups[fold(name)].setdefault(name, []).append(key)
        return groups

    def _could_be(self, key: str, label: str) -> bool:
        """Whether the name in the archive is this participant's, however it was mangled."""
        name, identifier = self.people[key].name, cell_at(self.rows[key], self._at.id)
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
        at = sheet.column(target.column) if target.column else self._at.grade
        if at is None:
            raise UserError(
                f"{sheet.name} has no column of grades that is known. Give its title with "
                f"--column: {'; '.join(sheet.header)}"
            )
        if sheet.column("Scale") is not None and self._at.maximum is None:
            raise UserError("This Moodle assignment is graded on a scale. Change it to points.")
        maxima = {read_maximum(c): c for r in self._at.body if (c := cell_at(r, self._at.maximum))}
        if len(maxima) > 1:
            raise UserError(
                f"{sheet.name} has several maximum grades: {', '.join(maxima.values())}."
            )
        maximum, written = next(iter(maxima.items()), (None, ""))
        factor = target.factor(maximum, notes)
        rows = [[as_text(title.strip()) for title in sheet.header]]
        for key, before in self.rows.items():
            # Comments go back exactly as they came, since Moodle stores whatever the cell holds.
            row = [c if n == self._at.comments else as_text(c) for n, c in enumerate(before)]
            if key in scores and fold(cell_at(row, self._at.open)) in words.NO:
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
        notes.append(_UPLOAD_AGAIN)
        return GradeSheet(data=sheet.write(rows), column=title, left_out=left_out, notes=notes)

    def feedback_name(self, key: str, prefixes: Mapping[str, str], page: str, of: int) -> str:
        prefix = prefixes.get("") or self._prefix(key, "/")
        return prefix + ("feedback.html" if of == 1 else f"feedback-{page}.html")


def _group(groups: _Groups, label: str) -> tuple[str, list[str]]:
    """Its name and members. Of groups such as "Team 1.1" and "Team 11", the name must be exact."""
    alike = groups.get(fold(label), {})
    if len(alike) > 1:
        alike = {name: keys for name, keys in alike.items() if name.replace("_", " ") == label}
    return next(iter(alike.items())) if len(alike) == 1 else ("", [])


def _overridden(dates: Counter[str]) -> set[str]:
    """Which of the values in the column of due dates may mean more time.

    The worksheet does not say which date is the assignment's own, and most students may have an
    override, so any date after the earliest counts. A blank among dates may be a due date that an
    override took away. Among blanks, any date is an override.
    """
    read = {text: read_date(text) for text in dates if text}
    if 2 * dates[""] >= dates.total():
        return set(read)
    if not all(read.values()):
        return set(dates) if len(read) > 1 else {""}
    earliest = min(read.values())
    return {"", *(text for text, date in read.items() if date > earliest)}
