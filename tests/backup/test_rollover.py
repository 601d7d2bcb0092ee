from datetime import datetime

import pytest

from autograder import people
from autograder.backup.restoring import restore
from autograder.backup.rollover import roll_over
from autograder.backup.saving import back_up
from autograder.grades import Deadline
from autograder.grading.batch import grade_class
from autograder.leaderboard.boards import Board, boards, save_board
from autograder.lms.lti.platforms import KEY_FILE
from autograder.model import UserError
from autograder.opening import open_record
from autograder.record.rubrics import add_item
from autograder.record.settings import set_deadline
from autograder.submissions.handouts import own_handout
from tests.backup.test_backup import at, rows
from tests.support.personal import NAME, PersonalCourse
from tests.support.plain_course import run
from tests.support.portal import Portal


def test_the_assignments_and_nothing_of_any_student(tmp_path, databases, workers):
    exchange = tmp_path / "exchange"
    (exchange / "ml/inbound").mkdir(parents=True)
    settings = "c.CourseDirectory.course_id = 'ml'", f"c.Exchange.root = {str(exchange)!r}"
    course = Portal(tmp_path / "2030", workers, *databases, *settings)
    for name in (
        "roster.csv",
        "lms/grades.csv",
        "data/a.csv",
        "data/marks.csv",
        "plugin.py",
        "ana.py",
    ):
        (course.root / name).parent.mkdir(exist_ok=True)
        (course.root / name).write_text("1" if name in ("data/a.csv", "plugin.py") else "zuleika")
    course.configure("c.ExportApp.plugin_class = 'plugin.Export'")
    (course.source.parent / "a.csv").symlink_to(course.root / "data/a.csv")
    course.visitor("zuleika").upload(course.notebook(essay="By zuleika."))
    course.grade(workers)
    course.mark("zuleika", "essay", 1, comment="Good, zuleika.")
    course.rules(counts="best")
    record = course.record()
    set_deadline(record, "ps1", Deadline(due=datetime(2030, 1, 1), percent=10), "dr")
    add_item(record, "ps1", ("problem1", "essay"), 1, "Names the cause.", "dr")
    save_board(record, Board("ps1", "square", shown=True, closed=datetime(2030, 1, 2)))
    before = rows(record)

    said = run(course.root, "autograder", "rollover", "../2031").stdout
    assert "ml-2031" in said
    assert "students: ana.py, lms, roster.csv." in said
    new = at(course, tmp_path / "2031")
    files = [path for path in new.root.rglob("*") if path.is_file()]
    assert not [path for path in files if b"zuleika" in bytes(path) + path.read_bytes()]
    for name in ("plugin.py", "source/ps1/a.csv", "release/ps1/problem1.ipynb"):
        assert new.root / name in files
    assert new.open().state.secret != record.course.state.secret
    assert new.open().directory.course_id == "ml-2031"
    filled = {table for table, found in rows(new.record()).items() if found}
    assert filled == {"course", "assignment", "rubric_item", "leaderboard"}
    assert boards(new.record()) == [Board("ps1", "square", shown=True)]
    policy = new.record().policy("ps1")
    assert (policy.opens, policy.deadline) == (None, Deadline(percent=10))
    assert policy.rules.counts == "best"
    texts = [each.text for each in policy.items.values()]
    assert texts == [each.text for each in record.policy("ps1").items.values()]
    new.hand_in("ana")
    assert new.grade(workers)["ana"].score == 6
    assert rows(record) == before
    for folder, why in ((new.root, "not an empty folder"), (course.root / "next", "inside this")):
        with pytest.raises(UserError, match=why):
            roll_over(record, folder)


def test_personal_handouts_and_keys_come_back_but_are_new_next_year(tmp_path, pool):
    (tmp_path / "here").mkdir()
    course = PersonalCourse(tmp_path / "here")
    course.hand_in("ana", course.solved("ana"))
    scores = [each.score for each in grade_class(course.record, NAME, pool)]
    course.course.state.write(KEY_FILE, b"a key")
    back_up(course.record, tmp_path / "backup")
    restore(tmp_path / "backup", tmp_path / "there")
    roll_over(course.record, tmp_path / "next")
    there, new = open_record(tmp_path / "there"), open_record(tmp_path / "next")
    again = grade_class(there, NAME, pool)
    assert [(each.score, each.fresh) for each in again] == [(scores[0], False)]
    assert [each.course.state.read(KEY_FILE) for each in (there, new)] == [b"a key", None]
    people.enrol(new, {"ana": {}}, "dr")
    keys = [own_handout(each, NAME, "ana").handout.key for each in (course.record, there, new)]
    assert keys[0] == keys[1] != keys[2]
