import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autograder.lms import RosterRow, read_class_list
from autograder.model import UserError
from tests.support.lms_files import CANVAS, MOODLE, continental, rows_of, text_of

PLAIN = """\
id,name,email,team,role
aruiz,"Ruiz, Ana",ana@example.edu,Team A,
s123,Bo van Roe,,team a,Student
sid,Sid,,-,Teaching Assistant
,Di Ito,di@example.edu,,instructor
"""
GROUP_SET = """\
name,canvas_user_id,user_id,login_id,sections,group_name,canvas_group_id,group_id
"Núñez, José",1042,S001,jnunez,ML-A,Team 1,55,
"Roe, Bo",1043,,broe,ML-A,,,
"""
PARTICIPANTS = """\
First name,Last name,ID number,Email address,Groups
José,Núñez,2024/17,jose@example.edu,Team A
Bo,Roe,,bo@example.edu,
"""
GRADES = """\
Vorname,Nachname,ID-Nummer,Institution,Abteilung,E-Mail-Adresse,Aufgabe: PS 1 (Punkte)
José,Núñez,2024/17,,,jose@example.edu,-
"""
LINES = "aruiz\nbo@example.edu\ns123\n"
SAVINGS = {
    "continental": continental,
    "tabs": lambda text: text_of(rows_of(text), "\t"),
    "empty rows": lambda text: "\n" + text.replace("\n", "\r\n,,,\r\n\r\n"),
    "margins": lambda text: text_of([["", *row, "", ""] for row in rows_of(text)]),
    "margins with semicolons": lambda text: text_of([["", *row, ""] for row in rows_of(text)], ";"),
    "padding": lambda text: text_of([[f" {cell}\xa0" for cell in row] for row in rows_of(text)]),
    "columns reversed": lambda text: text_of(row[::-1] for row in rows_of(text)),
    "a line for the separator": lambda text: f"sep=,\n{text}",
    "filled with NUL": lambda text: text.replace("\n", "\0\n"),
    "a row twice": lambda text: text + text_of(rows_of(text)[-1:]),
}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("class")

    def read(text, groups=None):
        (folder / "list.csv").write_bytes(text.encode())
        (folder / "groups.csv").write_bytes((groups or "").encode())
        return read_class_list(folder / "list.csv", groups and folder / "groups.csv")

    return read


def test_a_plain_list(read):
    system, people = read(PLAIN)
    assert system is None
    assert people[0] == RosterRow(
        key="aruiz",
        name="Ruiz, Ana",
        first_name="Ana",
        last_name="Ruiz",
        email="ana@example.edu",
        logins=("aruiz", "ana@example.edu"),
        group="Team A",
    )
    assert [(p.logins[0], p.last_name, p.group, p.role) for p in people[1:]] == [
        ("s123", "van Roe", "Team A", "student"),
        ("sid", "", "", "marker"),
        ("di", "Ito", "", "instructor"),
    ]


@pytest.mark.parametrize(
    ("text", "system", "login", "name", "group"),
    [
        (CANVAS, "Canvas", "jnunez", "Núñez, José", ""),
        (GROUP_SET, "Canvas", "jnunez", "Núñez, José", "Team 1"),
        (MOODLE, "Moodle", "jose", "José Núñez", ""),
        (PARTICIPANTS, "Moodle", "jose", "José Núñez", "Team A"),
        (GRADES, "Moodle", "jose", "José Núñez", ""),
        (LINES, None, "aruiz", "", ""),
        ("E-Mail\nana@example.edu\n", None, "ana", "", ""),
        ("Students\nana\n", None, "ana", "", ""),
        ("Ruiz, Ana <ana@example.edu>\n", None, "ana", "Ruiz, Ana", ""),
        ("ID,Last Name,First Name,Section\n0071,Ruiz,Ana,A\n", None, "0071", "Ana Ruiz", ""),
        ("Student,ID\nAna,71.0\n", None, "71", "Ana", ""),
        ("student,team\nana,7\n", None, "ana", "", "7"),
        ("Identifier,Name\ns1,Ana\n", None, "s1", "Ana", ""),
        ("login,first,last,email,group\ns1,Ana,Ruiz,,B\n", None, "s1", "Ana Ruiz", "B"),
        ("Student No.,User name,Name,Surname\n71,ana,Ana,Ruiz\n", None, "ana", "Ana Ruiz", ""),
        ("Nom,Prénom,Courriel\nRuiz,Ana,ana@example.fr\n", None, "ana", "Ana Ruiz", ""),
        (",id,group,team\n0,ana,Monday,B\n1,id,Monday,B\n", None, "ana", "", "B"),
        ("id,email,team\nana,,\nANA,a@example.edu,B\n", None, "ana", "", "B"),
    ],
)
def test_the_first_person_of_each_kind_of_list(read, text, system, login, name, group):
    found, (first, *_) = read(text)
    assert (found, first.logins[0], first.name, first.group) == (system, login, name, group)


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize(
    "text", [PLAIN, LINES, CANVAS, GROUP_SET, MOODLE, PARTICIPANTS], ids=range(6)
)
def test_a_list_as_people_save_it(read, text, saving):
    assert read(SAVINGS[saving](text)) == read(text)


@pytest.mark.parametrize("text", [PLAIN, GROUP_SET, PARTICIPANTS, "id\nana\n"], ids=range(4))
def test_a_title_and_capitals_change_nothing(read, text):
    header, _, body = text.partition("\n")
    assert read(f"Class list, spring term\n\n{header.upper()}\n{body}") == read(text)


def test_canvas_teams_come_from_the_group_set(read):
    people = read(CANVAS, GROUP_SET)[1]
    assert [(each.user_id, each.group) for each in people[:2]] == [("1042", "Team 1"), ("1043", "")]
    with pytest.raises(UserError, match="line 4: user 1042 is in a second group"):
        read(CANVAS, GROUP_SET + "x,1042,,,,Team 2,,\n")
    with pytest.raises(UserError, match="--groups goes with a Canvas gradebook"):
        read(PLAIN, GROUP_SET)


def test_two_people_never_share_an_id(read):
    people = read("bo@example.edu\nBo@example.org\nana\nana@example.edu\n")[1]
    assert [each.logins for each in people] == [
        ("bo@example.edu",),
        ("Bo@example.org",),
        ("ana",),
        ("ana@example.edu",),
    ]


@pytest.mark.parametrize(
    ("word", "role"),
    [
        *((word, "marker") for word in ("TA", "T.A.", "Non-editing teacher", "TaEnrollment")),
        ("Teacher", "instructor"),
        ("STUDENTS", "student"),
    ],
)
def test_roles(read, word, role):
    assert read(f"id,role\nana,{word}\n")[1][0].role == role


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "lists nobody"),
        ("id,name\n", "lists nobody"),
        ("id,role\nana,observer\n", "line 2: 'observer' is not one known role"),
        ('id,role\nana,"Student, Teacher"\n', "not one known role"),
        ("id,team\nana,A\n\nANA,B\n", "line 4: this person is also on line 2, which has 'A'"),
        ("id,role\nana,ta\nana,student\n", "line 3: this person is also on line 2"),
        ("id,email\nana,a@x.edu\nbo,A@x.edu\n", "line 3: this person is also on line 2"),
        ("id,email\nana,\n,b@x.edu\nana,b@x.edu\n", "line 4: .* lines 2 and 3"),
        ("id,name\n,Ana Ruiz\n", "line 2: there is no id"),
        ("id,email\nana,ana at x.edu\n", "line 2: .* is not one email"),
        ("id\n1.23E+08\n", "line 2: a spreadsheet has rounded"),
        ("id,email,Email\nana,a@x.edu,b@x.edu\n", "two columns called 'email'"),
        ("ana\nBo Roe\n", "line 2: 'Bo Roe' cannot be an id"),
        ("ana\nuser\nbo\n", "line 2: 'user' could be a person"),
        ("Class\n71\n72\n73\n", "line 1: 'Class' could be a person or a title"),
        ("ana,student\nbo,ta\n", "line 1: there are several columns"),
        ("name,team\nAna,A\n", "line 1: there are several columns"),
        (PARTICIPANTS.replace("Team A", '"Lab 1, Team A"'), "line 2: .* several groups"),
        ("Identifier,Status,Grade\nParticipant 1,No submission,\n", "no usernames or emails"),
    ],
)
def test_a_doubtful_list_is_refused(read, text, cause):
    with pytest.raises(UserError, match=cause):
        read(text)


@settings(max_examples=300, derandomize=True, database=None, deadline=None)
@given(
    st.sampled_from([PLAIN, LINES, GROUP_SET, PARTICIPANTS, MOODLE]),
    st.integers(0, 200),
    st.integers(0, 60),
    st.text('",;\n\r\t\0 0-é=@<²', max_size=6),
)
def test_a_damaged_list_is_read_or_refused(read, text, start, length, filler):
    try:
        people = read(text[:start] + filler + text[start + length :])[1]
    except UserError:
        return
    assert len({person.key for person in people}) == len(people) > 0
