"""Who is in a class, from a plain list or from any list of people that Canvas or Moodle saves."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from autograder.lms import canvas, moodle
from autograder.lms import moodle_words as words
from autograder.lms.class_rows import ID, IDENTITIES, Details, find_header, read_columns, read_lines
from autograder.lms.roster import Role, RosterRow
from autograder.lms.sheet import Sheet, fold, open_roster, sheet_under
from autograder.model import UserError

_ROLE_NAMES: dict[Role, str] = {
    "student": "student learner",
    "marker": "marker ta gta assistant teachingassistant courseassistant noneditingteacher grader "
    "tutor demonstrator",
    "instructor": "instructor teacher editingteacher lecturer professor",
}
_ROLES = {name: role for role, names in _ROLE_NAMES.items() for name in names.split()}
_NO_TEAM = {"none", "null", "nan", "na", "nogroup", "nogroups", "noteam", "unassigned", "tbd"}
_ROUNDED = re.compile(r"\d+([.,]\d+)?E\+\d+", re.IGNORECASE)
_EMAIL = re.compile(r"[^\s@,;<>]{1,64}@[^\s@,;<>]{1,189}")


def read_class_list(path: Path, groups: Path | None = None) -> tuple[str | None, list[RosterRow]]:
    """The LMS that the file is from, if any, and its people. `groups` is a Canvas group set."""
    file = open_roster(path)
    if header := file.header(_is_gradebook):
        teams = canvas.read_groups(groups) if groups else {}
        return "Canvas", [*canvas.CanvasRoster(sheet_under(header, file), teams).people.values()]
    if groups:
        raise UserError(f"--groups goes with a Canvas gradebook export, and {path} is not one.")
    if header := file.header(moodle.is_surely_header):
        people = [*moodle.MoodleRoster(sheet_under(header, file)).people.values()]
        if not any(person.logins for person in people):
            raise UserError(
                f"{path} has no usernames or emails. Use the course's list of participants."
            )
        return "Moodle", people
    if header := find_header(file):
        sheet = sheet_under(header, file)
        system, rows = _system(sheet), read_columns(sheet)
    else:
        system, rows = None, read_lines(file)
    if not (listed := _merge(rows, str(path), system)):
        raise UserError(f"{path} lists nobody.")
    return system, _people(listed, system)


def _is_gradebook(row: list[str], _: list[str]) -> bool:
    """A plain list may have the columns Student and ID too."""
    if not canvas.is_header(row):
        return False
    titles = set(map(fold, row))
    assignments = any(re.search(r"\(\d+\)\s*$", title) for title in row)
    return bool(titles & {"sisloginid", "sisuserid"}) or ("section" in titles and assignments)


def _system(sheet: Sheet) -> str | None:
    def has(*titles: str) -> bool:
        return sheet.column(*titles) is not None

    if has("canvas_user_id"):
        return "Canvas"
    # Moodle's participants and grades. In Portuguese, the address is just "E-mail".
    named = has(*words.FIRST_NAME) and has(*words.LAST_NAME)
    email = has(*words.EMAIL) or (has("E-mail") and has("Apelido"))
    own = has(*words.GROUPS, *words.ID_NUMBER, "Last downloaded from this course")
    return "Moodle" if named and email and own and not has("role", "team") else None


def _merge(rows: Iterator[tuple[int, Details]], file: str, system: str | None) -> list[Details]:
    """Each person once. A second row may add to the first, but not contradict it."""
    people: dict[int, Details] = {}
    first_line: dict[tuple[str, str], int] = {}
    for line, details in rows:
        _check(details, f"{file}, line {line}", system)
        names = [(field, details[field].casefold()) for field in IDENTITIES if field in details]
        earlier = sorted({first_line[name] for name in names if name in first_line})
        for other in earlier:
            for field, value in details.items():
                if (old := people[other].get(field, value)).casefold() != value.casefold():
                    raise UserError(
                        f"{file}, line {line}: this person is also on line {other}, which has "
                        f"{old[:80]!r} in place of {value[:80]!r}. Correct or delete one of them."
                    )
        if len(earlier) > 1:
            raise UserError(
                f"{file}, line {line}: this person is also on lines {earlier[0]} and "
                f"{earlier[1]}. Keep one row for each person."
            )
        home = earlier[0] if earlier else line
        people[home] = details | people.get(home, {})
        first_line |= dict.fromkeys(names, home)
    return list(people.values())


def _check(details: Details, where: str, system: str | None) -> None:
    """Refuse a row with a bad value, and put the other values in their standard form."""
    if "user_id" in details:
        details["user_id"] = canvas.read_user_id(details["user_id"], where)
    if "email" in details and not _EMAIL.fullmatch(details["email"]):
        raise UserError(f"{where}: {details['email'][:80]!r} is not one email address.")
    for field in details.keys() & {"login", "id"}:
        if _ROUNDED.fullmatch(details[field]):
            raise UserError(
                f"{where}: a spreadsheet has rounded the id {details[field][:80]}. "
                "Format that column as text, and fill it again."
            )
        details[field] = re.sub(r"^(\d+)[.,]0{1,2}$", r"\1", details[field])
    if not details.keys() & set(IDENTITIES):
        raise UserError(f"{where}: there is no id, login or email. Add one, or delete the row.")
    best = details.get("login") or details.get("id")
    if best and not system and not ID.fullmatch(best):
        raise UserError(
            f"{where}: {best[:80]!r} cannot be an id. Use one word of letters and digits, "
            "or an email address, or delete the line if it is not a person."
        )
    if "role" in details:
        details["role"] = _role(details["role"], where)
    group = details.pop("group", "")
    if system == "Moodle" and ", " in group:
        raise UserError(
            f"{where}: this person is in several groups ({group[:80]}), but can be in only one "
            "team. Keep one group, or delete the column."
        )
    if group and fold(group) not in (*_NO_TEAM, *words.DEFAULT_GROUP):
        details["group"] = group


def _role(text: str, where: str) -> Role:
    # Moodle lists all of a person's roles, and Canvas writes TaEnrollment.
    names = (fold(each).removesuffix("enrollment") for each in text[:200].split(","))
    roles = {_ROLES.get(name) or _ROLES.get(name.removesuffix("s")) for name in names}
    if len(roles) != 1 or not (role := roles.pop()):
        raise UserError(
            f"{where}: {text[:80]!r} is not one known role. Use student, marker or instructor."
        )
    return role


def _people(listed: list[Details], system: str | None) -> list[RosterRow]:
    names = [_logins(details, system) for details in listed]
    claims = Counter(name for each in names for name in {name.casefold() for name in each})
    teams: dict[str, str] = {}
    people = []
    for details, logins in zip(listed, names, strict=True):
        get = details.get
        own = [details[field] for field in IDENTITIES if field in details]
        first, last = get("first_name", ""), get("last_name", "")
        name = get("name") or f"{first} {last}".strip()
        if not (first and last) and "name" in details:
            last, first = name.split(",", 1) if "," in name else name.partition(" ")[::-2]
        group, email = get("group", ""), next(filter(_EMAIL.fullmatch, own), "")
        people.append(
            RosterRow(
                key=own[0],
                name=name,
                first_name=first.strip(),
                last_name=last.strip(),
                email=get("email", email),
                user_id=get("user_id", ""),
                # What is before the @ is no id if it could be someone else's.
                logins=tuple(n for n in logins if n in own or claims[n.casefold()] == 1),
                group=teams.setdefault(group.casefold(), group),
                role=_ROLES[get("role", "student")],
            )
        )
    return people


def _logins(details: Details, system: str | None) -> list[str]:
    """In the order that the LMS's other files give, so that a person gets the same id from each."""
    login, number, email = (details.get(field, "") for field in ("login", "id", "email"))
    if system == "Moodle":
        return list(dict.fromkeys(moodle.logins(login, email, number)))
    # If a plain list says that asmith@uni.example is asmith2, she is not the course's asmith.
    guess = "" if not system and (login or number) else email.partition("@")[0]
    return list(dict.fromkeys(filter(None, (login, number, guess, email))))
