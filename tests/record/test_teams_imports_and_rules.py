"""Grades where features meet: teams, imports, mends, rules and an older gradebook."""

import getpass
import shutil
import zipfile
from datetime import datetime

import pytest

from autograder import people, times, views
from autograder.grades import Deadline, Extension, Rules
from autograder.lms import read_roster
from autograder.lms.exporting import export_grades, export_term
from autograder.lms.importing import import_class
from autograder.marking import requests
from autograder.model import UserError
from autograder.record import settings
from autograder.record.marks import override
from autograder.submissions import intake, uploads
from tests.support.awkward_files import zipped
from tests.support.plain_course import PlainCourse, run
from tests.support.portal import Portal, ReleasedCourse
from tests.support.workers import Remembering

pytestmark = pytest.mark.slow


@pytest.fixture(scope="session")
def quick(pool):
    return Remembering(pool)


@pytest.fixture
def course(tmp_path):
    return PlainCourse(tmp_path)


def marked(course, who, essay=2):
    course.mark(who, "essay", essay)
    course.mark(who, "sketch", 1)


def team(course, *who, name="T"):
    people.enrol(course.record(), {w: {"team_name": name} for w in who}, "dr")


def due(course, percent=50):
    with course.changing() as r:
        settings.set_deadline(
            r, "ps1", Deadline(due=datetime(2026, 3, 2, 12), zone="UTC", percent=percent), "dr"
        )


def rules(course, **k):
    with course.changing() as r:
        settings.set_rules(r, "ps1", Rules(**k), "dr")


CANVAS = "Student,ID,SIS Login ID\nAna,11,ana\nBen,12,ben\n"
MOODLE = (
    "Identifier,Full name,Email address,Status,Group,Grade,Maximum Grade,Grade can be changed,"
    "Last modified (submission),Last modified (grade),Feedback comments\n"
)


def moodle_row(number, who, time="Sunday, 1 March 2026, 9:00 AM", status="", group=""):
    status = f"Submitted for grading{status}"
    return f'Participant {number},{who} A,{who}@example.edu,"{status}",{group},,9,Yes,"{time}",-,\n'


def download(course, files, roster=CANVAS, zone=None):
    (course.root / "r.csv").write_text(roster)
    with zipfile.ZipFile(course.root / "in.zip", "w") as z:
        for k, v in files.items():
            z.writestr(k, v)
    return import_class(
        course.record(), "ps1", course.root / "in.zip", read_roster(course.root / "r.csv"), zone
    )


def test_an_older_gradebook_undoes_nothing(course, quick):
    due(course)
    course.hand_in("ana", wrong=["median"], timestamp="2026-03-03 10:00:00 UTC")
    course.grade(quick)
    marked(course, "ana", 1)
    shutil.copy(course.root / "gradebook.db", course.root / "backup.db")
    course.mark("ana", "essay", 2)
    with course.changing() as r:
        override(r, "ps1", "ana", "median", 3, "Fair.", "dr")
        settings.extend(r, "ps1", "ana", Extension(seconds=86400 * 2), "dr")
        people.enrol(r, {"new": {}}, "dr")
    views.publish_people(course.record())
    assert course.exported()["ana"] == 9
    shutil.copy(course.root / "backup.db", course.root / "gradebook.db")
    with pytest.raises(UserError, match="older copy"):
        course.exported()
    (course.root / "gradebook.db").unlink()
    course.grade(quick)
    assert (course.exported()["ana"], people.find(course.record(), "new").removed) == (9, False)


def test_a_gradebook_that_was_replaced_cannot_come_back(course, quick):
    course.hand_in("ana")
    course.grade(quick)
    marked(course, "ana", 0.5)
    shutil.move(course.root / "gradebook.db", course.root / "backup.db")
    course.grade(quick)
    course.mark("ana", "essay", 2)
    assert course.exported()["ana"] == 9
    shutil.copy(course.root / "backup.db", course.root / "gradebook.db")
    with pytest.raises(UserError, match="older copy"):
        course.exported()
    assert course.record().grade("ps1", "ana").final == 9


def test_second_mend_keeps_late_flag(course, quick):
    due(course)
    download(course, {"aana_LATE_11_100_problem1.ipynb": course.notebook("median", "vowels")})
    course.hand_in("ana", wrong=["median"])
    course.grade(quick)
    marked(course, "ana")
    before = course.exported()["ana"]
    assert "late" in before
    course.hand_in("ana")
    course.grade(quick)
    marked(course, "ana")
    assert course.exported()["ana"] == before


def test_second_mend_keeps_team_mates_own_work(course, quick):
    team(course, "ana", "ben")
    download(
        course,
        {
            "aana_11_100_problem1.ipynb": course.notebook("median", "vowels"),
            "bben_12_101_problem1.ipynb": course.notebook(),
        },
    )
    course.hand_in("ana", wrong=["vowels"])
    course.grade(quick)
    marked(course, "ben")
    assert course.exported()["ben"] == 9
    course.hand_in("ana", wrong=["median"])
    course.grade(quick)
    marked(course, "ana")
    assert course.exported() == {"ana": 6, "ben": 9}


def test_partial_download_keeps_team_mates_own_work(course, quick):
    team(course, "ana", "ben")
    download(
        course,
        {
            "aana_11_100_problem1.ipynb": course.notebook("vowels"),
            "bben_12_101_problem1.ipynb": course.notebook(),
        },
    )
    course.grade(quick)
    marked(course, "ben")
    download(course, {"aana_11_105_problem1.ipynb": course.notebook("median")})
    course.grade(quick)
    marked(course, "ana")
    assert course.exported() == {"ana": 6, "ben": 9}


def test_withdrawn_stays_withdrawn_on_same_download(course, quick):
    files = {"aana_11_100_problem1.ipynb": course.notebook()}
    download(course, files)
    course.grade(quick)
    marked(course, "ana")
    with course.changing() as r:
        intake.set_withdrawn(r, "ps1", r.grade("ps1", "ana").counting, True, "dr")
    assert course.exported()["ana"] == "no submission"
    download(course, files)
    course.grade(quick)
    assert course.exported()["ana"] == "no submission"


def test_changes_to_two_members_rows_both_hold(course, quick):
    team(course, "ana", "ben")
    course.hand_in("ana")
    course.grade(quick)
    marked(course, "ana")
    course.formgrader("ana", "essay", 0.5)
    with course.gradebook() as b:
        b.find_comment("essay", "problem1", "ps1", "ben").manual_comment = "Too short."
        b.db.commit()
    got = course.exported()["ana"]
    assert (got, course.record().grade("ps1", "ana").score.marks["problem1", "essay"].comment) == (
        7.5,
        "Too short.",
    )


def test_an_override_on_shared_work_holds_under_best(course, quick):
    rules(course, counts="best")
    course.hand_in("ana")
    course.grade(quick)
    marked(course, "ana")
    team(course, "ana", "ben")
    with course.changing() as r:
        intake.share(r, "ps1", r.grade("ps1", "ana").counting, ["ana", "ben"], "dr")
    course.grade(quick)
    with course.changing() as r:
        override(r, "ps1", "ana", "median", 0, "Hard-coded.", "dr")
    assert course.exported() == {"ana": 6, "ben": 6}


def test_override_survives_a_change_of_team(course, quick):
    team(course, "ana", "ben")
    course.hand_in("ana", wrong=["median"], timestamp="2026-03-01 10:00:00 UTC")
    course.grade(quick)
    with course.changing() as r:
        override(r, "ps1", "ana", "median", 3, "Fair.", "dr")
    team(course, "cy")
    course.hand_in(
        "ana", wrong=["median"], essay="Better words.", timestamp="2026-03-01 11:00:00 UTC"
    )
    course.grade(quick)
    marked(course, "ana")
    assert course.exported()["ana"] == 9


def test_an_extension_in_moodle_holds_the_grade_under_best(course, quick):
    due(course)
    rules(course, counts="best")
    file = "ana A_5_assignsubmission_file/problem1.ipynb"
    download(course, {file: course.notebook("median")}, MOODLE + moodle_row(5, "ana"), "UTC")
    course.grade(quick)
    marked(course, "ana")
    extended = " - Extension granted until: Friday, 6 March 2026, 9:00 AM"
    row = moodle_row(5, "ana", "Tuesday, 3 March 2026, 9:00 AM", extended)
    download(course, {file: course.notebook()}, MOODLE + row)
    course.grade(quick)
    assert "extension in Moodle" in course.exported()["ana"]


def test_a_copy_for_each_member_is_one_submission(course):
    members, notebook = {5: "jo", 6: "ki"}, course.notebook()
    files = {
        f"T-{w} A_{n}_assignsubmission_file/problem1.ipynb": notebook for n, w in members.items()
    }
    download(course, files, MOODLE + "".join(moodle_row(*m, group="T") for m in members.items()))
    assert len({course.record().grade("ps1", w).counting.id for w in members.values()}) == 1


def test_own_work_is_graded_once_teams_are_off(course, quick):
    team(course, "ana", "ben")
    course.hand_in("ana", timestamp="2026-03-01 10:00:00 UTC")
    course.grade(quick)
    rules(course, teams="individual")
    course.hand_in("ben", wrong=["median"])
    got = course.grade(quick)
    assert "ben" in got


def test_an_override_ends_when_an_answer_that_is_called_changes(course, quick):
    median = (
        "def median(v):\n    s = sorted(v); n = len(s)\n"
        "    return (s[n//2] + s[(n-1)//2]) / 2 * (square(3) == 9)"
    )
    course.hand_in("ana", median=median, square="def square(x):\n    return x")
    course.grade(quick)
    assert course.record().grade("ps1", "ana").score.scores["problem1", "test_median"] == 0
    with course.changing() as r:
        override(r, "ps1", "ana", "median", 1, "Fails only through square.", "dr")
    course.hand_in("ana", median=median)
    course.grade(quick)
    s = course.record().grade("ps1", "ana").score
    assert s.run.outline.find("problem1", "test_median").score == 3
    assert s.scores["problem1", "test_median"] == 3


def test_work_can_be_shared_after_its_uploader_has_left(tmp_path, quick):
    portal = Portal(tmp_path, quick)
    team(portal, "ana", "ben")
    portal.hand_in("ana")
    portal.grade(quick)
    marked(portal, "ana")
    team(portal, "ana", name="")
    team(portal, "cy")
    number = portal.record().grade("ps1", "ben").counting.id
    assert f'value="{number}"' in portal.teacher.get("/teach/ps1/students/ben").text
    assert portal.teacher.post("/teach/ps1/students/ben/attempts", share=number).status_code == 303
    portal.teacher.get("/teach/ps1/grades.csv")
    portal.grade(quick)
    new = portal.record().grade("ps1", "cy").counting.id
    page = portal.teacher.get(f"/teach/ps1/mark/problem1/essay?answer={new}").status_code
    with portal.changing() as r:
        override(r, "ps1", "cy", "median", 0, "Hard-coded.", "dr")
    row = portal.teacher.get("/teach/ps1/grades.csv").text.splitlines()[-1]
    assert (page, row.split(",")[-2]) == (200, "6")


def test_collect_update_keeps_corrected_time(course, quick):
    ex = course.root / "exchange"
    course.configure(
        f"c.Exchange.root = {str(ex)!r}",
        "c.CourseDirectory.course_id = 'ml'",
        f"c.Exchange.cache = {str(course.root / 'cache')!r}",
    )
    me = getpass.getuser()
    box = ex / f"ml/inbound/{me}+ps1+2026-03-03 10:00:00.000000 UTC+abc"
    box.mkdir(parents=True)
    (box / "problem1.ipynb").write_bytes(course.notebook())
    (box / "timestamp.txt").write_text("2026-03-03 10:00:00.000000 UTC")
    (box / "submission_secret.txt").write_text("ab" * 32)
    due(course)
    shutil.copytree(box, course.root / f"submitted/{me}/ps1")
    course.grade(quick)
    marked(course, me)
    with course.changing() as r:
        intake.set_received(r, "ps1", r.grade("ps1", me).counting, datetime(2026, 3, 2, 11), "dr")
    assert course.exported()[me] == 9
    assert "Updating" in run(course.root, "nbgrader", "collect", "ps1", "--update").stderr
    assert course.exported()[me] == 9


def test_a_corrected_time_holds_for_the_work_before_a_mend(course, quick):
    due(course)
    rules(course, counts="best")
    course.hand_in("ana", wrong=["square"], timestamp="2026-03-01 10:00:00 UTC")
    course.grade(quick)
    folder = course.hand_in("ana")
    course.grade(quick)
    marked(course, "ana")
    (folder / "timestamp.txt").write_text("2026-03-03 10:00:00 UTC")
    course.grade(quick)
    marked(course, "ana")
    assert course.exported()["ana"] == 4.5


def test_an_endless_mark_is_refused(course, quick):
    course.hand_in("ana")
    course.grade(quick)
    course.formgrader("ana", "essay", float("inf"))
    with pytest.raises(UserError, match="ana on essay is not a number"):
        course.exported()


def test_a_reply_can_keep_a_mark_that_is_only_a_comment(tmp_path, quick):
    portal = Portal(tmp_path, quick)
    portal.hand_in("ana", essay="YOUR ANSWER HERE")
    portal.grade(quick)
    portal.formgrader("ana", "essay", None, "Nothing here.")
    portal.exported()
    requests.ask(portal.record(), "ps1", "ana", ("problem1", "essay"), "Why?")
    reply = portal.visitor("tina", "marker").submit("/requests/1", reply="It stays.")
    assert reply.status_code == 303


def exchange(course):
    """Returns a function that hands in through nbgrader's exchange, and then collects."""
    root = course.root / "exchange"
    course.configure(
        f"c.Exchange.root = {str(root)!r}",
        "c.CourseDirectory.course_id = 'ml'",
        f"c.Exchange.cache = {str(course.root / 'cache')!r}",
    )

    def collect(day=None, *wrong):
        if day:
            time = f"2026-03-0{day} 10:00:00.000000 UTC"
            box = root / f"ml/inbound/{getpass.getuser()}+ps1+{time}+abc"
            box.mkdir(parents=True)
            (box / "problem1.ipynb").write_bytes(course.notebook(*wrong))
            (box / "timestamp.txt").write_text(time)
            (box / "submission_secret.txt").write_text(str(day) * 64)
        run(course.root, "nbgrader", "collect", "ps1", "--update")

    return collect


def test_collecting_again_does_not_undo_a_withdrawal(course, quick):
    collect, me = exchange(course), getpass.getuser()
    collect(1)
    course.grade(quick)
    marked(course, me)
    collect(2, "median")
    with course.changing() as r:
        intake.set_withdrawn(r, "ps1", r.grade("ps1", me).counting, True, "dr")
    collect()
    course.grade(quick)
    assert course.exported() == {me: 9}


def test_collecting_again_does_not_undo_a_mend_with_a_corrected_time(course, quick):
    collect, me = exchange(course), getpass.getuser()
    due(course)
    collect(3, "median")
    course.grade(quick)
    course.hand_in(me)
    course.grade(quick)
    marked(course, me)
    with course.changing() as r:
        intake.set_received(r, "ps1", r.grade("ps1", me).counting, datetime(2026, 3, 2, 11), "dr")
    collect()
    course.grade(quick)
    assert course.exported() == {me: 9}


def test_one_members_extension_in_moodle_holds_the_whole_group(course, quick):
    due(course)
    late, extended = "Tuesday, 3 March 2026, 9:00 AM", " - Extension granted until: "
    rows = moodle_row(5, "jo", late, f"{extended}Friday, 6 March 2026, 9:00 AM", "T")
    rows += moodle_row(6, "ki", late, group="T")
    download(course, {"T_9_assignsubmission_file/problem1.ipynb": course.notebook()}, MOODLE + rows)
    course.grade(quick)
    marked(course, "jo")
    assert all("extension in Moodle" in str(each) for each in course.exported().values())
    with course.changing() as r:
        settings.extend(r, "ps1", "jo", Extension(seconds=86400 * 4), "dr")
    assert course.exported() == {"jo": 9, "ki": 9}


def test_a_student_who_was_moved_in_the_lms_gets_her_new_groups_work(course, quick):
    files = {
        "A_8_assignsubmission_file/problem1.ipynb": course.notebook("median"),
        "B_9_assignsubmission_file/problem1.ipynb": course.notebook(),
    }
    when = {"A": "Monday, 2 March 2026, 9:00 AM", "B": "Sunday, 1 March 2026, 9:00 AM"}

    def with_ki_in(group):
        members = (5, "jo", "A"), (6, "ki", group), (7, "lu", "B")
        rows = "".join(moodle_row(n, who, when[g], group=g) for n, who, g in members)
        download(course, files, MOODLE + rows)
        course.grade(quick)

    with_ki_in("A")
    marked(course, "jo")
    marked(course, "lu")
    for _ in range(2):
        with_ki_in("B")
        assert course.exported() == {"jo": 6, "ki": 9, "lu": 9}


def test_a_mark_is_no_more_than_its_question_is_now_worth(course, quick):
    def reweigh(**points):
        with course.editing() as (named, _):
            for cell, worth in points.items():
                named[cell].metadata.nbgrader.points = worth
        course.grade(quick)
        return export_grades(course.record(), "ps1").notes

    course.hand_in("ana", wrong=["median"])
    course.grade(quick)
    marked(course, "ana")
    course.mark("ana", "test_median", 3)
    notes = reweigh(essay=1, test_median=0)
    assert (course.exported(), len(notes)) == ({"ana": 5}, 2)
    assert reweigh(essay=2, test_median=3) == []
    assert course.exported() == {"ana": 9}
    [note] = reweigh(essay=4)
    assert "`essay` is now worth 4" in note and "out of 2" in note
    course.formgrader("ana", "essay", 5)  # nbgrader's API allows it, and it is a person's word
    assert (course.exported(), reweigh()) == ({"ana": 12}, [])


@pytest.mark.parametrize(
    ("item", "final"),
    [
        ("[1] Names the cause.", 8),
        ("[1] Names the causes.", 8),
        ("[2] Says why it went wrong.", 9),
        ("[-1] Is too long.", 9),  # another item, which no marker has ticked
    ],
)
def test_an_export_follows_an_item_that_was_changed_in_the_lesson(course, quick, item, final):
    def rubric(line):
        with course.editing() as (named, _):
            named["essay"].source = f"The model answer.\n\n- {line}"

    rubric("[2] Names the cause.")
    course.hand_in("ana")
    course.grade(quick)
    course.mark("ana", "sketch", 1)
    course.mark("ana", "essay", items=tuple(course.record().policy("ps1").items))
    rubric(item)
    assert course.exported() == {"ana": final}
    course.grade(quick)
    assert course.exported() == {"ana": final}


@pytest.mark.parametrize("way", ["zip", "with the data"])
def test_an_override_holds_however_the_same_exercise_is_packed(tmp_path, quick, way):
    portal = ReleasedCourse(tmp_path)
    people.enrol(portal.record(), {"ana": {}}, "dr")

    def upload(essay, helper, **more):
        files = {"problem1.ipynb": portal.notebook("median", essay=essay), "own.py": helper}
        files = {"work.zip": zipped(files)} if way == "zip" else files | more
        uploads.upload(portal.record(), "ps1", "ana", files, times.now(), "")
        return portal.grade(quick)["ana"].score

    upload("One.", b"", **{"data.csv": b"a\n1\n"})
    portal.mark("ana", "test_median", 2)
    assert (upload("Two.", b""), upload("Two.", b"x = 1")) == (5, 3)


def test_a_student_whom_the_configuration_leaves_out_gets_no_zero(course, quick):
    course.hand_in("ana", "bo")
    course.grade(quick)
    marked(course, "ana")
    course.configure("c.CourseDirectory.student_id_exclude = 'bo'")
    assert course.exported() == {"ana": 9}
    assert export_term(course.record()).written == ["ana"]


def test_the_term_names_an_assignment_whose_folder_has_gone(course, quick):
    course.hand_in("ana")
    course.grade(quick)
    course.source.parent.rename(course.root / "source/week1")
    [note] = export_term(course.record()).notes
    assert "ps1" in note


def test_an_import_does_not_give_someone_who_was_removed_her_old_role(course):
    people.enrol(record := course.record(), {"ana": {"role": "instructor"}}, "dr")
    people.remove(record, people.find(record, "ana"), "dr")
    download(course, {"bben_12_101_problem1.ipynb": course.notebook()})
    assert people.find(record, "ana").is_student
