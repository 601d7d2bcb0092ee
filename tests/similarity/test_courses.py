import json
import random

import pytest

from autograder import people
from autograder.grades import Rules
from autograder.notebooks import solutions
from autograder.record import settings
from autograder.similarity.pairs import CUT
from tests.support.copies import ESSAY, MEDIAN, ROOT, Lab, listed, similar
from tests.support.disguises import disguise
from tests.support.plain_course import PlainCourse, run

pytestmark = pytest.mark.slow

PADDED = disguise(MEDIAN, "padded", random.Random(0))
LABS = [p.parent.name for p in sorted(ROOT.glob("reference/*/lesson.py"))]


@pytest.fixture
def course(tmp_path):
    return PlainCourse(tmp_path)


def test_the_command_needs_no_grading_and_grades_nothing(course):
    course.hand_in("ana", median=MEDIAN)
    course.hand_in("ben", median=PADDED)
    course.hand_in("cy", "dee", "eve")  # the short answers that the instructor has too
    (course.hand_in("fay") / "problem1.ipynb").write_text("%PDF")
    done = run(course.root, "autograder", "similar", "ps1", "--json")
    document = json.loads(done.stdout)
    assert [(p["a"], p["b"], p["questions"][0]) for p in document["pairs"]] == [
        ("ana", "ben", "median")
    ]
    assert "is a PDF" in document["not_compared"]["fay"]
    assert "The work of fay was not compared" in done.stderr
    assert not any(each.score for each in course.record().grades("ps1").values())
    assert "Alike in median" in run(course.root, "autograder", "similar", "ps1").stdout


@pytest.mark.parametrize("name", [each for each in LABS if each != "leak_hunt"])
def test_a_labs_code_is_recognised_when_it_is_pasted_and_renamed(tmp_path, name):
    lab, rng = Lab(tmp_path, name), random.Random(0)
    lab.hand_in("ana", {k: disguise(v, "reordered", rng) for k, v in lab.code.items()})
    lab.hand_in("ben", dict(sorted(lab.code.items(), key=lambda each: len(each[1]))[:2]))
    lab.hand_in("cy", {})
    assert listed(tmp_path, name) == {("ana", "instructor")}


def test_the_published_solution_is_known_after_the_instructor_has_changed_hers(tmp_path):
    lab = Lab(tmp_path)
    lab.hand_in("ana", solutions(lab.assignment))
    path = tmp_path / "source/cv_exercises/cv_exercises.ipynb"
    notebook = json.loads(path.read_text())
    for cell in notebook["cells"]:
        if cell["metadata"].get("nbgrader", {}).get("solution"):
            head, found, _ = "".join(cell["source"]).partition("### BEGIN SOLUTION")
            cell["source"] = f"{head}{found}\n    ...\n    ### END SOLUTION" if found else "Mine."
    path.write_text(json.dumps(notebook))
    assert listed(tmp_path, lab.name) == {("ana", "published")}


def test_written_answers_count(course):
    course.hand_in("ana", essay=ESSAY)
    course.hand_in("ben", essay=f"I think so. {ESSAY.lower()}")
    course.hand_in("cy", "dee", essay="The median is robust to outliers, and the mean is not.")
    assert listed(course.root) == {("ana", "ben")}


def test_modules_count_but_not_what_was_released_in_them(course):
    course.configure('c.Autograde.exclude_overwriting = {"ps1": ["stats.py"]}')
    (course.source.parent / "stats.py").write_text(MEDIAN)
    for student in ("ana", "ben"):
        (course.hand_in(student) / "stats.py").write_text(MEDIAN)
    assert not listed(course.root)
    (course.root / "release/ps1").mkdir(parents=True)
    (course.root / "release/ps1/stats.py").write_text("def median(values):\n    pass\n")
    (course.hand_in("ben") / "stats.py").write_bytes(PADDED.encode("utf-16"))
    assert listed(course.root) == {("ana", "ben"), ("ana", "instructor"), ("ben", "instructor")}


def test_an_earlier_attempt_counts_but_never_against_its_author(course):
    for answer in (MEDIAN, f"{MEDIAN}\nprint(1)", "def median(values): ..."):
        course.hand_in("ana", median=answer)
        assert not listed(course.root)
    course.hand_in("ben", median=PADDED)
    assert listed(course.root) == {("ana", "ben")}


def test_team_mates_are_no_pair_unless_the_work_is_individual(course):
    course.hand_in("ana", "ben", median=MEDIAN)
    assert listed(course.root) == {("ana", "ben")}
    people.enrol(course.record(), {each: {"team_name": "red"} for each in ("ana", "ben")}, "dr")
    assert not listed(course.root)
    settings.set_rules(course.record(), "ps1", Rules(teams="individual"), "dr")
    assert listed(course.root) == {("ana", "ben")}


def test_a_team_is_one_side_of_a_pair(course):
    people.enrol(course.record(), {each: {"team_name": "red"} for each in ("ana", "ben")}, "dr")
    course.hand_in("ana", "ben", "cy", median=MEDIAN)
    assert listed(course.root) == {("ana+ben", "cy")}


def test_work_that_cannot_be_graded_or_is_too_long_is_compared_as_far_as_it_goes(course):
    folder = course.hand_in("ana")
    (folder / "problem1.ipynb").unlink()
    (folder / "problem1.py").write_text(MEDIAN)
    (course.hand_in("ben", median=PADDED) / "notes.md").write_text("word " * 50_000)
    assert listed(course.root) == {("ana", "ben")}
    assert similar(course.root).gaps == {"ben": CUT}


def test_a_damaged_list_is_made_again(course):
    course.hand_in("ana", "ben", median=MEDIAN)
    before = similar(course.root)
    assert similar(course.root) == before
    (course.root / ".autograder/cache/ps1.similar.json").write_text("{")
    assert similar(course.root) == before
