"""Canvas: the gradebook export, and the flat archive of `name[_LATE]_user_attachment_file`."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from autograder.lms.roster import (
    Download,
    GradeSheet,
    HandIn,
    Roster,
    RosterRow,
    Target,
    read_maximum,
)
from autograder.lms.sheet import Sheet, as_text, cell_at, fold, read_number, read_sheet
from autograder.model import UserError

# In the order that Canvas's importer demands.
IDENTITY = (
    *("Student", "LastName", "FirstName", "ID", "SIS User ID", "SIS Login ID"),
    *("Integration ID", "Root Account", "Section"),
)
_ASSIGNMENT = re.compile(r"(.*)[(（](\d+)[)）]\s*", re.DOTALL)
_IDS = re.compile(r"(?<![^_])(?=([0-9]{1,20})_(?:([0-9]{1,20})_(.+)|((?:text|link)\.html)$))")
_ID = re.compile(r"([0-9]{1,20})(?:[.,]0+)?")


def is_header(row: list[str]) -> bool:
    titles = set(map(fold, row))
    return "id" in titles and bool(titles & {"student", "lastname"}) and "identifier" not in titles


def read_groups(path: Path) -> dict[str, str]:
    """Group names by user id."""
    sheet = read_sheet(
        path,
        lambda row, _: {"canvasuserid", "groupname"} <= set(map(fold, row)),
        "a Canvas group set (with the columns canvas_user_id and group_name)",
    )
    user, group = sheet.column("canvas_user_id"), sheet.column("group_name")
    groups: dict[str, str] = {}
    for line, row in zip(sheet.lines, sheet.rows, strict=True):
        if not (name := cell_at(row, group)) or not (written := cell_at(row, user)):
            continue
        if groups.setdefault(read_user_id(written, f"{sheet.name}, line {line}"), name) != name:
            raise UserError(
                f"{sheet.name}, line {line}: user {written} is in a second group. "
                "Export one group set at a time."
            )
    return groups


def read_user_id(cell: str, where: str) -> str:
    if not (found := _ID.fullmatch(cell)):
        raise UserError(f"{where}: the Canvas user id {cell[:80]!r} is not a whole number.")
    return found[1]


class _Entry(NamedTuple):
    label: str  # the person's or the group's name, folded
    late: bool
    key: str
    attachment: int
    file: str


class CanvasRoster(Roster):
    system = "Canvas"

    def __init__(self, sheet: Sheet, groups: Mapping[str, str]) -> None:
        columns = {title: sheet.column(title) for title in (*IDENTITY, "Group", "Email")}
        self._identity = [at for title in IDENTITY if (at := columns[title]) is not None]
        self._maxima = [""] * len(sheet.header)
        self._testers: set[str] = set()
        people: list[tuple[RosterRow, list[str]]] = []
        for row in sheet.rows:
            cells = {title: cell_at(row, at) for title, at in columns.items()}
            name = cells["Student"] or f"{cells['LastName']}, {cells['FirstName']}".strip(", ")
            # In translation, the maxima are the named row above the students that has no id.
            above = name and not (people or any(cells[each] for each in IDENTITY[3:]))
            if fold(name) == "pointspossible" or (above and any(map(read_number, row))):
                self._maxima = row
            elif not (key := _ID.fullmatch(cells["ID"])):
                if cells["ID"] or cells["SIS Login ID"] or cells["SIS User ID"]:
                    raise UserError(
                        f"{sheet.place(row)}: the ID of {name!r} is not a whole number."
                    )
            elif fold(name) in ("studenttest", "teststudent") and not cells["SIS User ID"]:
                self._testers.add(key[1])
            else:
                people.append((_person(key[1], name, cells, groups), row))
        super().__init__(sheet, people)
        if self._testers:
            self.notes.append("Canvas's test student was skipped.")

    def sort(self, paths: Iterable[str]) -> Download:
        result = Download()
        members = defaultdict(list)
        for person in self.people.values():
            members[person.group].append(person.key)
        found = []
        for path in paths:
            entry = self._read_name(path.rpartition("/")[2])
            if isinstance(entry, str):
                result.unmatched[path] = entry
            elif entry.key not in self._testers:
                found.append((entry, path))
        # The latest upload goes first, so that it keeps a name that an earlier one also has.
        for entry, path in sorted(found, key=lambda each: -each[0].attachment):
            person = self.people[entry.key]
            shared = bool(entry.label) and entry.label == fold(person.group)
            for key in members[person.group] if shared else [entry.key]:
                upload = result.uploads.setdefault(key, HandIn(serial=entry.attachment))
                file = entry.file
                if file in upload.entries:
                    file = f"earlier-{entry.attachment}-{file}"
                upload.entries[file] = path
                upload.late |= entry.late
                if shared:
                    upload.group = person.group
                if key == entry.key and entry.attachment:
                    upload.prefixes[file] = path.rpartition("/")[2].removesuffix(entry.file)
            if not shared and entry.label and not _is_named(person, entry.label):
                result.notes.append(
                    f"The work named {entry.label} went to {person.name} alone. "
                    "If it is a group's, import again with --groups."
                )
        return result

    def _read_name(self, name: str) -> _Entry | str:
        """A name with digits in it, such as `team_3`, allows more than one reading."""
        readings = []
        for ids in _IDS.finditer(name):
            label, late = re.subn(r"(?:^|_)(?:LATE|late)_$", "", name[: ids.start()])
            file = ids[3] or ids[4]
            readings.append(_Entry(fold(label), bool(late), ids[1], int(ids[2] or 0), file))
        if re.match(r"(?:LATE_)?anon_", name) and not any(r.key in self.people for r in readings):
            return "anonymous grading hides whose it is"
        known = [each for each in readings if each.key in self.people or each.key in self._testers]
        named = [
            r for r in known if r.key in self.people and _is_named(self.people[r.key], r.label)
        ]
        likely = named or [each for each in known if each in readings[:2]]
        if len(likely) == 1:
            return likely[0]
        if likely:
            return f"it could be from user {likely[0].key} or user {likely[1].key}"
        if readings:
            return f"user {readings[0].key} is not in the gradebook export"
        return "it is not named as Canvas names a submission"

    def grade_sheet(self, scores: Mapping[str, float], target: Target) -> GradeSheet:
        sheet, notes, left_out = self.sheet, list[str](), {}
        assignment, column = target.assignment, target.column
        at = self._column(assignment, target.others, column)
        title = column or assignment if at is None else sheet.header[at].strip()
        rows = [[*(sheet.header[each].strip() for each in self._identity), as_text(title)]]
        maximum = cell_at(self._maxima, at)
        factor = target.factor(read_maximum(maximum), notes)
        if at is None:
            # Canvas takes a value in this row as the maximum, so only a new column gets one.
            blanks = [""] * (len(self._identity) - 1)
            rows.append(["    Points Possible", *blanks, sheet.number(target.out_of, "")])
            notes.append(f"Canvas will offer to add {title} as a new assignment.")
        elif not column and not _mentions(title, assignment):
            # A guess must not write over what may be another assignment's grades.
            held = {k: read_number(self.rows[k][at]) for k in scores.keys() & self.rows.keys()}
            if any(old and abs(old - scores[k] * factor) > 0.01 for k, old in held.items()):
                raise UserError(
                    f"No column of {sheet.name} is named for {assignment}, and {title} already "
                    f'has other grades. To replace them, add --column "{title}".'
                )
            notes.append(f"{title} was taken for {assignment}, as the export has no other.")
        for key, row in self.rows.items():
            if key in scores and cell_at(row, at).upper() == "EX":
                left_out[key] = "excused in Canvas"
            elif key in scores and cell_at(row, at).upper() == "N/A":
                left_out[key] = "N/A in Canvas (not assigned to them, or graded anonymously)"
            elif key in scores:
                identity = (as_text(row[each].strip()) for each in self._identity)
                rows.append([*identity, sheet.number(scores[key] * factor, maximum)])
        return GradeSheet(data=sheet.write(rows), column=title, left_out=left_out, notes=notes)

    def _column(self, assignment: str, others: Sequence[str], wanted: str | None) -> int | None:
        header = self.sheet.header
        titles = {at: m for at, title in enumerate(header) if (m := _ASSIGNMENT.fullmatch(title))}
        name = fold(wanted or assignment)
        found = [at for at, m in titles.items() if name in (fold(m[0]), fold(m[1]), m[2])]
        if not found and not wanted:
            found = [at for at, m in titles.items() if _mentions(m[1], assignment)]
            if len(titles) == 1 and not found:
                found = [
                    a for a, m in titles.items() if not any(_mentions(m[1], o) for o in others)
                ]
        if len(found) == 1 or not titles:
            return found[0] if found else None
        choices = "; ".join(header[at].strip() for at in found or titles)
        raise UserError(
            f"It is not clear which column of {self.sheet.name} is for {wanted or assignment}. "
            f"Give its title or number with --column: {choices}"
        )

    def feedback_name(
        self, key: str, prefixes: Mapping[str, str], page: str, of: int
    ) -> str | None:
        # Canvas finds the student by the two ids in the name of a file that they handed in.
        files = sorted(prefixes, key=lambda f: (not f.endswith(".ipynb"), not f.startswith(page)))
        return f"{prefixes[files[0]]}{page}.html" if files else None


def _person(key: str, name: str, cells: Mapping[str, str], groups: Mapping[str, str]) -> RosterRow:
    last, _, first = name.partition(",")
    login = cells["SIS Login ID"]
    return RosterRow(
        key=key,
        name=name,
        first_name=first.strip(),
        last_name=last.strip(),
        email=cells["Email"] or (login if "@" in login else ""),
        user_id=key,
        logins=tuple(filter(None, (login, cells["SIS User ID"]))),
        group=groups.get(key) or cells["Group"],
    )


def _is_named(person: RosterRow, label: str) -> bool:
    names = (person.name, person.first_name + person.last_name, person.group)
    return bool(label) and label in map(fold, names)


def _mentions(title: str, assignment: str) -> bool:
    """Whether whole words of the title spell the name: "Lab: PS 1" does `ps1`, and "PS 10" not."""
    words = [fold(word) for word in re.findall(r"[^\W_]+(?:\.\d+)?", title)][:50]
    spans = ("".join(words[a:b]) for b in range(len(words) + 1) for a in range(b))
    return fold(assignment) in spans
