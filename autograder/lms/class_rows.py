"""The rows of a list of people, whatever its columns are called, or with no header at all."""

import re
from collections.abc import Iterator

from autograder.lms import moodle_words as words
from autograder.lms.sheet import Sheet, cell_at, fold, sheet_under
from autograder.model import UserError
from autograder.sheets import SEPARATORS, CsvFile, Header, filled

Details = dict[str, str]  # by the keys of `_TITLES`
IDENTITIES = ("user_id", "login", "id", "email")
ID = re.compile(r"\w[\w.@+'-]{0,253}")

# The titles of each column, folded, the best first.
_TITLES = {
    "user_id": ("canvasuserid",),
    "login": (
        *words.USERNAME,
        *("login", "loginid", "loginname", "sisloginid", "userlogin", "studentlogin", "logins"),
        *("studentusername", "usernames", "netid", "user", "account", "handle"),
    ),
    "id": (
        *("studentid", "id", "ids", "userid", "sisuserid", "sisid", "sid", "uid", "identifier"),
        *("studentnumber", "studentno", "studentidnumber", "studentids", "matriculationnumber"),
        *("matrikelnummer", *words.ID_NUMBER),
    ),
    "email": (
        *("email", *words.EMAIL, "emails", "mail", "emailaddresses", "emailid", "studentemail"),
        *("universityemail", "correo", "correoelectronico", "courriel"),
    ),
    "name": ("fullname", "name", "studentname", "displayname", "sortablename", "names"),
    "first_name": (*words.FIRST_NAME, "first", "givenname", "givennames", "forename", "fname"),
    "last_name": (*words.LAST_NAME, "last", "familyname", "lname", "apellido", "nom"),
    "group": (
        *("team", "teamname", "teams", "teamid", "teamnumber", "teamno", "projectteam", "equipo"),
        *("projectgroup", "groupname", *words.GROUP, *words.GROUPS, "groupnumber", "groupno"),
        "groupid",
    ),
    "role": ("role", "roles", "courserole", "userrole", "enrollmenttype", "rol", "rolle"),
    "student": ("student", "students"),  # holds ids or names
}
_KNOWN = {title: field for field, titles in _TITLES.items() for title in titles}
# Each could be someone's role or login, so beside other cells it takes more to make a header.
_WEAK = {"student", "students", "user", "sid", "account", "handle"}
_NOTHING = {"-", "–", "—", "?", "n/a", "#n/a"}
_ADDRESS = re.compile(r"([^<>@]{0,200})<([^<>]{3,254})>")  # Ana Ruiz <ana@example.edu>
_MARGIN = 10  # columns that may be around a list with no header


def find_header(file: CsvFile) -> Header | None:
    header = file.header(_is_header)
    if header and len(titles := filled(header.titles)) == 1:
        # What is above a header is dropped, and in a list with none someone may be called `user`.
        first = file.header(lambda row, _: bool(ID.fullmatch(" ".join(filled(row)))))
        if first and first.line < header.line:
            raise UserError(
                f"{file.path}, line {header.line}: {titles[0]!r} could be a person or the "
                "column's name. Make the first line of the file `id`."
            )
    return header


def _is_header(row: list[str], _: list[str]) -> bool:
    titles = filled(row)
    if any("@" in title for title in titles) or titles[0].isdigit():
        return False
    known = {title for title in map(fold, titles) if title in _KNOWN}
    if len(titles) > 1 and known <= _WEAK:
        return False
    return any(_KNOWN[title] in (*IDENTITIES, "student") for title in known)


def read_columns(sheet: Sheet) -> Iterator[tuple[int, Details]]:
    """Each row with its line."""
    found = {field: sheet.column(*titles) for field, titles in _TITLES.items()}
    columns = {field: at for field, at in found.items() if at is not None}
    titles = [fold(title) for title in sheet.header]
    for at in columns.values():
        if titles.count(titles[at]) > 1:
            raise UserError(
                f"{sheet.name} has two columns called {sheet.header[at].strip()!r}. Delete one."
            )
    if (student := columns.pop("student", None)) is not None:
        named = any(" " in cell_at(row, student) for row in sheet.rows)
        others = columns.keys() & set(IDENTITIES)
        is_name = others - {"email"} or (named and others)
        columns.setdefault("name" if is_name else "id", student)
    if columns.get("first_name", -1) == columns.get("last_name"):  # "Nom" alone
        del columns["first_name"]
        columns.setdefault("name", columns.pop("last_name"))
    # "Name" goes with "Surname" as the first name, and with "First name" as the last.
    halves = {"first_name", "last_name"} - columns.keys()
    if len(halves) == 1 and "name" in columns and titles[columns["name"]] == "name":
        columns[halves.pop()] = columns.pop("name")
    for line, row in zip(sheet.lines, sheet.rows, strict=True):
        cells = {field: cell_at(row, at) for field, at in columns.items()}
        yield line, {f: cell for f, cell in cells.items() if cell and cell.lower() not in _NOTHING}


def read_lines(file: CsvFile) -> Iterator[tuple[int, Details]]:
    """A list with no header."""
    widest = file.header(lambda row, _: not _ADDRESS.fullmatch(", ".join(filled(row))))
    if widest and len(filled(widest.titles)) > 1:
        raise UserError(
            f"{file.path}, line {widest.line}: there are several columns, and none is named id, "
            "login, username or email. Start the file with a line such as `id,name,email`."
        )
    sheet = sheet_under(Header([""] * _MARGIN, 1, ","), file)
    joined = ([", ".join(filled(row)).strip(f"{SEPARATORS} ")] for row in sheet.rows)
    texts = {
        n: text for n, row in zip(sheet.lines, joined, strict=True) if (text := cell_at(row, 0))
    }
    texts = {n: text for n, text in texts.items() if not text.startswith(("# ", "sep="))}
    kinds = ["@" in text or text.isdigit() for text in texts.values()]
    if len(kinds) > 3 and all(kinds[1:]) and not kinds[0]:
        line, text = next(iter(texts.items()))
        raise UserError(
            f"{file.path}, line {line}: {text[:80]!r} could be a person or a title. "
            "Delete it if it is a title, or else put the line `id` above it."
        )
    for line, text in texts.items():
        if address := _ADDRESS.fullmatch(text):
            name = address[1].strip(' "')
            yield line, {"email": address[2].strip()} | ({"name": name} if name else {})
        else:
            yield line, {"email" if "@" in text else "id": text}
