import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autograder.lms import Target, read_roster
from autograder.lms.dates import iso_time
from autograder.model import UserError
from tests.support.lms_files import CANVAS, MOODLE, continental, rows_of, text_of

quick = settings(max_examples=150, derandomize=True, database=None, deadline=None)
GERMAN = """\
ID;Vollständiger Name;Matrikelnummer;E-Mail-Adresse;Status;Gruppe;Bewertung;Bestwertung;\
Bewertung kann geändert werden;Zuletzt geändert (Abgabe);Zuletzt geändert (Bewertung);Kommentar
Teilnehmer/in71;Jörg Öz;4711;j@example.de;Abgegeben;Team A;;18,00;Ja;Montag, 2. März 2026, 21:15;-;
Teilnehmer/in72;Ute Ay;4712;u@example.de;Abgegeben;Team A;3,00;18,00;Nein;-;-;Gut
"""


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("lms") / "roster.csv"

    def read(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_roster(path)

    return read


def graded(roster, scores, **options):
    return roster.grade_sheet(scores, Target(**{"assignment": "ps1", "out_of": 9} | options))


SAVINGS = {
    "continental": continental,
    "tabs": lambda text: text_of(rows_of(text), "\t"),
    "title": lambda text: f"sep=,\nGrades, week 3\n\n{text}",
    "empty rows": lambda text: text.replace("\n", "\n,,,\n\n"),
    "empty columns": lambda text: text_of([["", *row, "", ""] for row in rows_of(text)]),
    "capitals": lambda text: text.replace(head := text.split("\n")[0], head.upper()),
    "no-break spaces": lambda text: text.replace(" ", "\xa0"),
    "padding": lambda text: text_of([[f" {cell} " for cell in row] for row in rows_of(text)]),
}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("text", [CANVAS, MOODLE], ids=["canvas", "moodle"])
def test_a_roster_as_people_save_it(read, text, saving):
    assert read(SAVINGS[saving](text)).people == read(text).people


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("name,score\nAna,1\n", "not a Canvas gradebook"),
        (CANVAS.encode("cp1252"), "not UTF-8"),
        (CANVAS.replace("1043", "1042"), "line 4: there are 2 different rows for the id 1042"),
        (CANVAS.replace("1043", "1.04E+3"), "line 5: the ID of 'Roe, Bo' is not a whole number"),
        (CANVAS.replace('"Roe, Bo"', "Roe, Bo"), "line 5: 9 cells under 8"),
        (MOODLE.replace("- Well", '"Well'), "line 2: a quote is not closed"),
        (MOODLE.split("\n")[0], "lists no students"),
    ],
)
def test_a_roster_that_cannot_be_trusted_is_refused(read, content, cause):
    with pytest.raises(UserError, match=cause):
        read(content)


@pytest.mark.parametrize(
    ("entry", "key", "file", "late"),
    [
        ("núñezjosé_1042_88123_ps1.ipynb", "1042", "ps1.ipynb", False),
        ("download/roebo_LATE_1043_88130_ps1-1.ipynb", "1043", "ps1-1.ipynb", True),
        ("roebo_late_1043_88130_1042_5_x.ipynb", "1043", "1042_5_x.ipynb", True),
        ("team_7_1044_88140_LATE_a.ipynb", "1044", "LATE_a.ipynb", False),
        ("kimjo_1044_text.html", "1044", "text.html", False),
    ],
)
def test_canvas_names(read, entry, key, file, late):
    uploads = read(CANVAS).sort([entry]).uploads
    assert {k: (u.entries, u.late) for k, u in uploads.items()} == {key: ({file: entry}, late)}


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("team_3_1042_88123_a.ipynb", "user 3 or user 1042"),
        ("ghost_9999_88123_1042_5_a.ipynb", "user 9999 is not in"),
        ("LATE_anon_x7Kq2_88140_a.ipynb", "anonymous"),
        ("notes.txt", "not named as Canvas"),
    ],
)
def test_canvas_names_that_are_nobodys(read, entry, cause):
    assert cause in read(CANVAS).sort([entry]).unmatched[entry]


def test_canvas_column(read):
    ten = read(CANVAS.replace("Quiz", "PS 10").replace("PS 1 (", "Week 2: PS 1 ("))
    assert graded(ten, {}).column == "Week 2: PS 1 (5501)"
    assert graded(ten, {}, column="5500").column == "PS 10 (5500)"
    with pytest.raises(UserError, match=r"--column: Quiz \(5500\); PS 1 \(5501\)"):
        graded(read(CANVAS), {}, assignment="trees")
    only = read(CANVAS.replace("Quiz (5500)", "Notes"))
    assert graded(only, {}, assignment="trees").column == "PS 1 (5501)"
    with pytest.raises(UserError, match="already has other grades"):
        graded(only, {"1044": 3}, assignment="trees")
    with pytest.raises(UserError, match="not clear which column"):
        graded(only, {}, assignment="trees", others=["ps1"])


def test_canvas_gets_a_new_column_with_its_points(read):
    roster = read("Student,ID,Section\nAna,1,A\n")
    assert rows_of(graded(roster, {"1": 0}).data) == [
        ["Student", "ID", "Section", "ps1"],
        ["    Points Possible", "", "", "9.00"],
        ["Ana", "1", "A", "0.00"],
    ]


def test_canvas_scales_and_leaves_the_excused_alone(read):
    roster = read(CANVAS.replace("7.50", "EX"))
    sheet = graded(roster, {"1042": 1.5, "1044": 3}, out_of=3)
    assert ([row[-1] for row in rows_of(sheet.data)[1:]], list(sheet.left_out)) == (
        ["4.50"],
        ["1044"],
    )
    assert rows_of(graded(roster, {"1042": 1.5}, out_of=3, scale=False).data)[1][-1] == "1.50"


@pytest.mark.parametrize("joint", ["/", "_/", "_"])
def test_moodle_names_and_feedback(read, joint):
    roster, prefix = read(MOODLE), f"José Núñez_7311_assignsubmission_file{joint}"
    (upload,) = roster.sort([f"{prefix}a_1/b.ipynb"]).uploads.values()
    assert list(upload.entries) == ["a_1/b.ipynb"]
    assert roster.feedback_name("7311", upload.prefixes, "b", 1) == f"{prefix}feedback.html"


@pytest.mark.parametrize(
    ("label", "keys"),
    [
        ("Team A_52", ["7312", "7313"]),
        ("Team B_52", []),
        ("Participant_52", ["52"]),
        ("Jose Nunez_7311", ["7311"]),
        ("Team A-Bo Roe_7312", ["7312"]),
    ],
)
def test_a_moodle_group_is_not_taken_for_the_participant_with_its_number(read, label, keys):
    assert list(read(MOODLE).sort([f"{label}_assignsubmission_file/a.ipynb"]).uploads) == keys


def test_groups_with_like_names_keep_their_own_work(read, tmp_path):
    moodle = read(MOODLE.replace("Team A", "Team 1.1", 1).replace("Team A", "Team 11"))
    assert list(moodle.sort(["Team 1.1_5_assignsubmission_file/a"]).uploads) == ["7312"]
    roster, groups = tmp_path / "roster.csv", tmp_path / "groups.csv"
    roster.write_text(CANVAS)
    groups.write_text("canvas_user_id,group_name\n1042,Team 1.1\n1043,Team 1.1\n1044,Team 11\n")
    uploads = read_roster(roster, groups).sort(["team11_1042_5_a", "kimjo_1044_6_a"]).uploads
    named = {key: upload.group for key, upload in uploads.items()}
    assert named == {"1042": "Team 1.1", "1043": "Team 1.1", "1044": ""}


@pytest.mark.parametrize(("maximum", "half"), [("1,000.00", "500.00"), ("1.000,00", "500,00")])
def test_canvas_maxima_in_translation(read, maximum, half):
    text = CANVAS.replace("Points Possible", "Puntos posibles").replace("9.00", f'"{maximum}"')
    assert rows_of(graded(read(text), {"1042": 4.5}).data)[1][-1] == half


def test_canvas_leaves_alone_whoever_the_assignment_is_not_for(read):
    sheet = graded(read(CANVAS.replace("7.50", "N/A")), {"1042": 1, "1044": 3})
    assert [row[1] for row in rows_of(sheet.data)[1:]] == ["1042"]
    assert "N/A" in sheet.left_out["1044"]


def test_moodle_is_told_how_to_take_a_second_upload(read):
    assert 'tick "Allow updating records' in graded(read(MOODLE), {"7311": 1}).notes[-1]


def test_a_due_date_of_ones_own_in_moodle_is_an_extension(read):
    dates = ["Due date", "Friday, 6 March 2026, 9:00 AM", *["Monday, 2 March 2026, 9:00 AM"] * 3]
    roster = read(text_of([*row, due] for row, due in zip(rows_of(MOODLE), dates, strict=True)))
    assert [person.extended for person in roster.people.values()] == [True, False, False, False]


def test_moodle_takes_nothing_above_its_maximum(read):
    sheet = graded(read(MOODLE), {"7311": 10})
    assert rows_of(sheet.data)[1][5] == "9.00"
    assert "José Núñez has 10" in sheet.notes[0]


def test_the_maximum_is_never_guessed(read):
    for spelling in ("1.8E+01", "１８", ""):
        roster = read(MOODLE.replace("9.00", spelling, 1).replace("9.00", "18"))
        assert rows_of(graded(roster, {"7311": 1}).data)[1][5] == "2.00"
    for spelling, cause in (("#REF!", "no number"), ("10", "several maximum")):
        with pytest.raises(UserError, match=cause):
            graded(read(MOODLE.replace("9.00", spelling, 1)), {})


def test_a_translated_worksheet(read):
    roster = read(GERMAN)
    person = roster.people["71"]
    assert (person.name, person.logins[0], person.submitted) == (
        "Jörg Öz",
        "j",
        "2026-03-02 21:15:00",
    )
    assert list(roster.sort(["Team A_71_assignsubmission_file/a"]).uploads) == ["71", "72"]
    sheet = graded(roster, {"71": 4.25, "72": 9})
    assert sheet.data.decode().splitlines() == GERMAN.replace("A;;", "A;8,50;").splitlines()


@pytest.mark.parametrize(
    "text",
    [
        "Tuesday, March 3, 2026, 12:05 AM",
        "martes, 3 de marzo de 2026, 00:05",
        "mardi 3 mars 2026, 00:05",
        "terça-feira, 3 de março de 2026 às 00:05",
        "terça, 3 mar 2026, 00:05",
        "2026年 03月 3日(火曜日) 00:05",
        "вторник, 3 марта 2026, 00:05",
        "Τρίτη, 3 Μαρτίου 2026, 12:05 π.μ.",
        "화요일, 3 3월 2026, 오전 12:05",
        "2026年03月3日 星期二 上午12:05",
        "2026-03-03 00:05",
    ],
)
def test_dates_in_any_language(text):
    assert iso_time(text) == "2026-03-03 00:05:00"


@pytest.mark.parametrize(
    ("text", "time"),
    [
        ("wtorek, 3 listopada 2026, 21:05", "2026-11-03 21:05:00"),
        ("subota, 3. listopada 2026., 21:05", "2026-10-03 21:05:00"),
        ("Τρίτη, 3 Μαρτίου 2026, 9:05 μμ", "2026-03-03 21:05:00"),
        ("Salı, 3 Mart 2026, 9:05 ÖS", "2026-03-03 21:05:00"),
        ("Dienstag, am 3. März 2026, 12:05", "2026-03-03 12:05:00"),
        ("3 listopada 2026, 21:05", None),
        ("03/04/2026 21:05", None),
        ("31 February 2026, 21:05", None),
    ],
)
def test_a_date_is_read_only_if_it_is_certain(text, time):
    assert iso_time(text) == (time or text)


@quick
@given(
    st.sampled_from([CANVAS, MOODLE, GERMAN]),
    st.integers(0, 700),
    st.integers(0, 200),
    st.text('",;\n\r\t\0 0-é=٣²', max_size=6),
)
def test_a_damaged_roster_is_read_or_refused(read, text, start, length, filler):
    try:
        roster = read(text[:start] + filler + text[start + length :])
        sheet = graded(roster, dict.fromkeys(roster.people, 1.0))
    except UserError:
        return
    assert len(sheet.data.splitlines()) > len(roster.people) - len(sheet.left_out)


@quick
@given(st.text("ab_-é 12.LATE", min_size=1).filter(str.strip), st.booleans())
def test_no_file_name_gives_work_to_someone_else(read, name, late):
    name = f"3_1043_{name}"
    entries = {
        CANVAS: ("1042", f"núñezjosé{'_LATE' * late}_1042_88123_{name}"),
        MOODLE: (
            "7311",
            f"José Núñez_7311_assignsubmission_file_{name}_52_assignsubmission_file_x",
        ),
    }
    for text, (key, entry) in entries.items():
        uploads = read(text).sort([entry]).uploads
        assert list(uploads) == [key]
        assert next(iter(uploads[key].entries)).startswith(name)
        assert uploads[key].late == (late and text == CANVAS)
