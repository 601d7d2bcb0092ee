import json
import re
import shutil
import zipfile
from io import BytesIO

import pytest

from autograder import people, times
from autograder.authoring.build import plan
from autograder.authoring.demo import simulate_class
from autograder.authoring.scaffold import BUNDLED
from autograder.authoring.single import grade_file
from autograder.authoring.verify import verify
from autograder.cli.tables import warn_of_strays
from autograder.course.release import release
from autograder.grades import Rules
from autograder.grading import runs
from autograder.judge import grade
from autograder.model import Submission, UserError
from autograder.people.links import invite
from autograder.portal.app import create_app
from autograder.portal.services import Services
from autograder.record.settings import set_opening, set_rules
from autograder.submissions.handouts import own_handout
from autograder.workers.bundle import AssignmentBundle
from tests.support.personal import CHECKS, LESSON, NAME, PersonalCourse, answered
from tests.support.portal import Visitor, until, words

pytestmark = pytest.mark.slow

PAGE = f"/assignments/{NAME}"


@pytest.fixture
def course(tmp_path):
    return PersonalCourse(tmp_path)


def without_stamps(notebook):
    return re.sub(rb"handout-[\w-]+", b"", notebook)


def test_a_handout_is_her_own_every_time_and_holds_nothing_private(course, tmp_path_factory):
    ana, ben = course.handout("ana"), course.handout("ben")
    assert ana == course.handout("ana") != ben
    assert ana != PersonalCourse(tmp_path_factory.mktemp("other")).handout("ana")
    data = [(course.root / f"out/{each}/basket.txt").read_text() for each in ("ana", "ben")]
    assert data[0] != data[1]
    assert f"basket == {data[0]}" in ana.decode()
    assert sorted(each.name for each in (course.root / "out/ana").iterdir()) == [
        "basket.txt",
        "fees.ipynb",
    ]
    dealt, text = own_handout(course.record, NAME, "ana"), ana.decode()
    line = course.solution("ana").splitlines()[1]
    for private in (line, dealt.secret.decode()[:12], dealt.handout.key.hex()[:12], "The slip"):
        assert private not in text
    assert "NotImplementedError()" not in text.partition("check_my_work")[0]
    assert re.findall(r"\{\{\w+\}\}", text) == ["{{braces}}"]
    assert not list((course.root / "release").rglob(".*"))
    assert plan(course.course, NAME) == []


def test_work_is_graded_on_its_own_handout_and_other_work_is_listed(course, pool, capsys):
    sample = (course.root / "release/fees/fees.ipynb").read_bytes()
    published = (course.root / "source/fees/fees.ipynb").read_bytes()
    archive = BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as opened:
        opened.writestr("work/Copy of fees.ipynb", course.solved("ana"))
    renamed = course.solution("ana").replace("basket", "b").replace(" + ", "+")
    course.hand_in("ana", course.solved("ana"))
    course.hand_in("ben", archive.getvalue(), "work.zip")
    course.hand_in("cy", answered(course.handout("cy"), fee=renamed))
    course.hand_in("di", without_stamps(course.solved("di")))
    course.hand_in("ed", course.handout("ed"))
    course.hand_in("flo", without_stamps(published))
    course.hand_in("gus", sample)
    assert course.strays() == {
        "ben": ("another's", ["ana"], True),
        "cy": ("another's", ["ana"], False),
        "flo": ("sample", [], True),
    }
    graded = course.grade(pool)
    scores = {"ana": 2, "ben": None, "cy": 0, "di": 2, "ed": 0, "flo": None, "gus": 0}
    assert {student: each.score for student, each in graded.items()} == scores
    assert "not yours" in graded["ben"].message
    assert "still as you got it" in graded["ed"].cells[0].findings[0].advice
    warn_of_strays(course.record, NAME, ["ana", "cy"])
    assert "cy: An answer fits the handout of ana." in capsys.readouterr().err

    assert not any(
        held for *_, held in course.strays("--accept", "ben", "--accept-sample").values()
    )
    course.hand_in("hal", published)
    graded = course.grade(pool)
    assert [graded[each].score for each in ("ben", "flo", "hal")] == [2, 2, 2]
    with pytest.raises(UserError, match="No work of ana waits"):
        course.cli("strays", NAME, "--accept", "ana")


def test_a_handout_stays_hers_when_teams_change(course, pool):
    def team(name, *members):
        people.enrol(course.record, {each: {"team_name": name} for each in members}, "dr")

    alone = course.solved("cy")
    team("red", "ana", "ben")
    red = course.solved("ana")
    assert course.solution("ana") == course.solution("ben") != course.solution("cy")
    team("blue", "ben")  # who never fetched it himself
    team("green", "cy", "di")
    assert course.solution("ana") != course.solution("ben")
    course.hand_in("ben", red)
    course.hand_in("di", alone)
    course.hand_in("ed", red)
    graded = course.grade(pool)
    assert [graded[each].score for each in ("ben", "cy", "di", "ed")] == [2, 2, 2, None]
    assert course.strays() == {"ed": ("another's", ["ana", "ben"], True)}


def test_changing_the_draw_never_moves_a_grade_in_silence(course, pool):
    course.hand_in("ana", course.solved("ana"))
    (course.folder / "checks.py").write_text(CHECKS.replace('"SIGN", "-"', '"SIGN", "- 1 *"'))
    course.cli("build", NAME)
    assert "has changed how handouts are drawn" in course.grade(pool)["ana"].message
    assert course.strays("--accept-changed") == {"ana": ("changed", ["ana"], False)}
    assert course.grade(pool)["ana"].score == 2


def test_work_that_a_changed_draw_holds_does_not_lose_to_a_blank_attempt(course, pool):
    set_rules(course.record, NAME, Rules(counts="best"), "dr")
    course.hand_in("ana", course.solved("ana"))
    course.grade(pool)
    (course.folder / "checks.py").write_text(CHECKS.replace('"SIGN", "-"', '"SIGN", "- 1 *"'))
    course.cli("build", NAME)
    course.hand_in("ana", course.handout("ana"))
    course.grade(pool)
    assert course.record.grade(NAME, "ana").final is None
    course.strays("--accept-changed")
    assert course.grade(pool)["ana"].score == 2


def test_accepting_work_takes_away_the_points_that_stood_in_for_its_grade(course, pool):
    course.hand_in("ben", course.solved("ana"))
    course.grade(pool)
    for cell in ("fee", "why"):
        course.cli("override", NAME, "ben", cell, 0, "--reason", "Not your handout.")
    assert course.record.grade(NAME, "ben").final == 0
    course.strays("--accept", "ben")
    assert course.grade(pool)["ben"].score == 2


def test_work_on_a_teams_handout_is_graded_once_its_author_is_in_the_team(course, pool):
    people.enrol(course.record, {"ana": {"team_name": "red"}}, "dr")
    course.hand_in("ben", course.solved("ana"))
    assert course.grade(pool)["ben"].score is None
    assert not course.grade(pool)["ben"].fresh
    people.enrol(course.record, {"ben": {"team_name": "red"}}, "dr")
    assert course.grade(pool)["ben"].score == 2


def test_the_same_words_about_different_handouts_are_no_group(course, pool):
    for student in ("ana", "ben"):
        course.hand_in(student, answered(course.solved(student), why="My rate is 5."))
    course.grade(pool)
    marker = Visitor(create_app(Services(course.record, pool)).test_client())
    marker.get(invite(course.record, ["ta"], "http://localhost", "dr", "marker")["ta"])
    assert "There is no group" in words(marker.get(f"/teach/{NAME}/mark/{NAME}/why/groups"))


def test_check_follows_the_notebook_whoever_it_belongs_to(course, pool):
    (path := course.root / "mine.ipynb").write_bytes(course.solved("ana"))
    assert grade_file(course.course, path, pool, student="student").score == 2


def test_the_command_writes_a_class_and_overwrites_no_work(course):
    people.enrol(course.record, {"ana": {}, "ben": {}, "ta": {"role": "marker"}}, "dr")
    course.cli("handout", NAME, "--output", "all")
    assert sorted(each.name for each in (course.root / "all").iterdir()) == ["ana", "ben"]
    assert (course.root / "all/ben/fees.ipynb").read_bytes() == course.handout("BEN")
    for arguments, cause in (
        (("--student", "ana", "--output", "all/ben"), "may have work in it"),
        (("--student", "ana", "--output", "release/fees"), "Everyone could get"),
        (("--student", "../ana", "--output", "x"), "cannot be a student id"),
    ):
        with pytest.raises(UserError, match=cause):
            course.cli("handout", NAME, *arguments)


def test_verify_tries_several_handouts(course, pool):
    verdict = verify(course.course, NAME, pool, b"secret", handouts=2)
    assert (verdict.problems, verdict.answers) == ((), 2)
    assert "handouts drawn: 1,000." in verdict.notes[0]
    # The sample's draw is not hidden, so only another handout shows this fault.
    broken = CHECKS.replace('"+ 2 *"', '"+" if draw.hidden else "+ 2 *"')
    (course.folder / "checks.py").write_text(broken)
    [problem] = verify(course.course, NAME, pool, b"secret", handouts=2).problems
    assert re.search("--student verify-1.*`twice` gets full marks", problem)


def test_the_demo_gives_each_student_her_own(course, pool):
    simulate_class(course.record, NAME, 3)
    scores = [each.score for each in course.grade(pool).values()]
    assert (scores[0], scores[-1], course.strays()) == (2, 0, {})


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("checks", '"rate": rate(draw)', '"rat": rate(draw)', "the field `rat` is drawn"),
        ("checks", '{"fee": code', '{"fees": code', "`starters` has fees"),
        ("checks", 'draw.seed("rate")', '__import__("time").time_ns()', "two different handouts"),
        ("checks", '"SIGN", "+")', '"SIGN", "+") + "### BEGIN SOLUTION"', "marker in it"),
        ("checks", "return Handout(", "return dict(", "must return a `Handout`"),
        ("lesson", "print(fee(basket))", 'same_as_solution(fee(1), "Hint.")', "whole class"),
    ],
)
def test_an_authors_slip_is_named(tmp_path, file, old, new, cause):
    texts = {"lesson": LESSON, "checks": CHECKS}
    with pytest.raises(UserError, match=cause):
        PersonalCourse(tmp_path, **texts | {file: texts[file].replace(old, new)})


def test_a_worker_deals_from_the_bundle_that_the_class_shares(course, tmp_path, sandbox):
    bundle = AssignmentBundle.pack(course.record.assignment(NAME))
    there = bundle.unpacked(str(tmp_path))
    work = Submission(student="ana", files={"fees.ipynb": course.solved("ana")})
    course.folder.rename(course.folder.with_name("gone"))
    assert grade(there, work, sandbox).score == 2


def test_the_portal_deals_checks_and_takes_in(course, pool):
    record = course.record
    set_opening(record, NAME, times.now(), "dr")
    services = Services(record, pool)
    app = create_app(services)

    def visitor(person, role=None):
        made = Visitor(app.test_client())
        made.link = invite(record, [person], "http://localhost", "dr", role)[person]
        made.get(made.link)
        return made

    def notebook_in(reply):
        archive = zipfile.ZipFile(BytesIO(reply.data))
        return archive.read(next(each for each in archive.namelist() if each.endswith(".ipynb")))

    def upload(content):
        return ana.post(PAGE, files=(BytesIO(content), "fees.ipynb"))

    def check(content):
        token = ana.link.partition("token=")[2]
        headers = {"Authorization": f"Bearer {token}"}
        return ana.client.post(f"{PAGE}/check", data=content, headers=headers)

    ana, own = visitor("ana"), course.handout("ana")
    assert notebook_in(ana.get(f"{PAGE}/handout.zip")) == own
    assert ana.get(f"{PAGE}/files/basket.txt").text in own.decode()
    practice, another = (notebook_in(ana.get(f"{PAGE}/practice.zip")) for _ in range(2))
    assert len({own, practice, another}) == 3
    cells = json.loads(practice)["cells"]
    starter = next("".join(c["source"]) for c in cells if "def fee" in "".join(c["source"]))
    practised = answered(practice, fee=starter.replace(" - ", " + "))
    assert "handout as you got it" in words(upload(own))
    assert "practice copy, which cannot be handed in" in words(upload(practised))
    refused = check(course.solved("ben"))
    assert (refused.status_code, "not yours" in refused.text) == (400, True)
    services.start()
    try:
        assert re.search(r"\b2 (of|/) 3", words(check(practised)))
        solved = answered(course.solved("ana"), why="The sign.")
        people.enrol(record, {"ana": {"team_name": "red"}}, "dr")
        [earlier] = re.findall(r'href="([^"]*earlier=[^"]*)"', ana.get(PAGE).text)
        assert notebook_in(ana.get(earlier)) == own != notebook_in(ana.get(f"{PAGE}/handout.zip"))
        assert visitor("ben").get(earlier).status_code == 404
        assert upload(solved).status_code == 303
        until(lambda: not runs.queued(record))
        assert record.grade(NAME, "ana").score.total == 2
        page = visitor("ta", "marker").get(f"/teach/{NAME}/mark/{NAME}/why", follow_redirects=True)
        rate = re.search(r"The fee is (\d+)", own.decode())[1]
        assert f"Her rate is {rate}." in words(page)

        teacher, listed = visitor("teacher", "instructor"), f"/teach/{NAME}/handouts"
        visitor("cy").post(PAGE, files=(BytesIO(solved), "fees.ipynb"))
        until(lambda: not runs.queued(record))
        assert record.grade(NAME, "cy").hold == "ungradable"
        assert listed in teacher.get(f"/teach/{NAME}").text
        assert "cy The notebook is the handout of ana." in words(teacher.get(listed))
        teacher.post(listed, attempt=record.grade(NAME, "cy").counting.id)
        until(lambda: not runs.queued(record))
        assert record.grade(NAME, "cy").score.total == 2
    finally:
        services.stop()


def test_the_example_in_the_docs_verifies(tmp_path, pool):
    page = (BUNDLED / "docs/handouts.md").read_text()
    course = PersonalCourse(tmp_path, *re.findall(r"```python\n(.*?)```", page, re.DOTALL))
    assert verify(course.course, NAME, pool, b"secret", handouts=2).problems == ()


def test_nbgrader_releases_the_sample_and_never_the_template(course):
    folder = course.course.folder("release", NAME)
    shutil.rmtree(folder)
    release(course.course, NAME)
    assert sorted(each.name for each in folder.rglob("*")) == ["basket.txt", "fees.ipynb"]
    assert "handout-sample" in (folder / "fees.ipynb").read_text()
