"""Reusing a student's earlier runs saves work, and never changes a result."""

import os
from itertools import zip_longest

import pytest
from msgspec import structs

from autograder.authoring.scaffold import bundled_labs, init_course
from autograder.checks import load_checks
from autograder.judge import grade
from autograder.judge.transcript import forget_transcripts
from autograder.model import Limits, Ungradable
from autograder.notebooks import answer_with, read_submission, solutions
from autograder.sandbox import Process, Sandbox
from tests.support import awkward, awkward_cases, awkward_cells, awkward_files, rebuilding
from tests.support.authored import AuthoredCourse
from tests.support.checked_course import Checked, cell_of

pytestmark = pytest.mark.slow

EVERY_CASE = bool(os.environ.get("AUTOGRADER_TEST_EVERY_CASE"))
ANSWERS = {
    "double": "def double(x):\n    return 2 * x",
    "negate": "def negate(x):\n    return -x",
}
CHECKS = """
    @matches_reference("double", points=1)
    def doubles(rng):
        "It doubles."
        yield from rng.integers(1, 100, 2).tolist()

    @matches_reference("negate", points=1)
    def negates(rng):
        "It negates."
        yield from rng.integers(100, 200, 2).tolist()
"""


@pytest.fixture
def calls(monkeypatch):
    """The requests that reach a sandbox, by kind."""
    made, request = [], Process.request

    def counted(self, action, *args, **options):
        made.append(action)
        return request(self, action, *args, **options)

    monkeypatch.setattr(Process, "request", counted)
    return made


@pytest.fixture
def lab(tmp_path, sandbox):
    def make(checks=CHECKS, where=sandbox, **changes):
        made = Checked(tmp_path, where, ANSWERS, checks)
        made.assignment = structs.replace(made.assignment, cache=tmp_path / "cache", **changes)
        return made

    return make


def scores(result):
    return [cell.score for _, cell in result.graded_cells()]


def verdicts(result):
    """All but what the cells printed, which may hold times and addresses."""
    return [(c.checks, c.preview, c.error) for each in result.notebooks for c in each.cells]


def test_the_same_work_again_needs_no_sandbox(lab, calls):
    lab, wrong = lab(), "def negate(x):\n    return x"
    first = lab.grade(negate=wrong)
    calls.clear()
    assert lab.grade(negate=wrong) == first
    assert (scores(first), calls) == ([1, 0], [])


def test_it_works_under_landlock_too(lab, calls, landlock):
    lab = lab(where=landlock)
    first = lab.grade()
    calls.clear()
    assert (lab.grade(), first.sandbox, calls) == (first, "landlock", [])


def test_a_new_attempt_repeats_no_call_above_its_first_change(lab, calls):
    lab = lab()
    lab.grade(negate="def negate(x):\n    return x")
    calls.clear()
    assert scores(lab.grade()) == [1, 1]
    assert calls.count("call") == 3  # whether `negate` is defined, and its two cases


def test_a_regrade_makes_only_the_calls_that_are_new(lab, calls):
    answer = "def double(x):\n    return 2 * abs(x)"
    assert scores(lab().grade(double=answer)) == [1, 1]
    stricter = lab(CHECKS.replace("rng.integers(1, 100, 2).tolist()", "[-7]"))
    stricter.grade("ben")  # the reference meets the new case
    calls.clear()
    shared = stricter.grade(double=answer)
    assert scores(shared) == [0, 1]
    assert calls.count("call") == 2  # the new case, and again in public to explain it
    forget_transcripts(stricter.assignment)
    assert stricter.grade(double=answer) == shared


def test_nothing_passes_between_students(lab, calls):
    lab = lab()
    mine = "import os\ndef double(x):\n    return 2 * x * ('/ana/' in os.getcwd())"
    assert scores(lab.grade("ana", double=mine)) == [1, 1]
    assert scores(lab.grade("ben", double=mine)) == [0, 1]


# How `double` can find out about a change that is made further down the notebook.
LOOKS_AHEAD = {
    "a file": ("", "os.path.exists('flag')", "open('flag', 'w').close()"),
    "a temporary file": (
        "flag = tempfile.gettempdir() + '/flag'",
        "os.path.exists(flag)",
        "open(flag, 'w').close()",
    ),
    "the notebook's text": ("", "'ch' + 'anged' in open('lab.ipynb').read()", "'changed'"),
    "shared memory": ("page = mmap.mmap(-1, 1)", "page[0]", "page[0] = 1"),
    "a position in a file": ("fd = os.open('data', 0)", "os.lseek(fd, 0, 1)", "os.read(fd, 1)"),
    "a pipe": ("r, w = os.pipe()", "select.select([r], [], [], 0)[0]", "os.write(w, b'x')"),
}


@pytest.mark.parametrize("way", LOOKS_AHEAD)
def test_a_change_below_is_seen_above_when_the_code_can_see_it(lab, tmp_path, way):
    (tmp_path / "data").write_text("abc")
    lab, (setup, seen, change) = lab(supplied={"data": tmp_path / "data"}), LOOKS_AHEAD[way]
    double = f"import mmap, os, select, tempfile\n{setup}\ndef double(x):\n"
    double += f"    return 0 if {seen} else 2 * x"
    assert scores(lab.grade(double=double)) == [1, 1]
    assert scores(lab.grade(double=double, negate=f"{ANSWERS['negate']}\n{change}")) == [0, 1]
    assert scores(lab.grade(double=double)) == [1, 1]


def test_a_new_call_that_leaves_a_file_is_seen_by_the_later_ones(lab, tmp_path):
    (tmp_path / "log").touch()
    supplied = {"log": tmp_path / "log"}
    answers = {
        "double": "def double(x):\n    x < 0 and open('log', 'w').write('!')\n    return 2 * x",
        "negate": "def negate(x):\n    return 0 if open('log').read() else -x",
    }
    assert scores(lab(supplied=supplied).grade(**answers)) == [1, 1]
    changed = CHECKS.replace("rng.integers(1, 100, 2).tolist()", "[-7]")
    assert scores(lab(changed, supplied=supplied).grade(**answers)) == [1, 0]


def test_other_files_limits_or_libraries_start_afresh(lab, tmp_path, calls):
    (data := tmp_path / "factor").write_text("2")
    supplied, answer = {"factor": data}, "def double(x):\n    return int(open('factor').read()) * x"
    assert scores(lab(supplied=supplied).grade(double=answer)) == [1, 1]
    data.write_text("33")
    assert scores(lab(supplied=supplied).grade(double=answer)) == [0, 1]
    for change in ({"limits": Limits(memory_mb=999)}, {"environment": "newer"}):
        changed = lab(supplied=supplied, **change)
        changed.grade("ben")
        calls.clear()
        changed.grade(double=answer)
        assert "run_cell" in calls


def test_what_ran_unconfined_does_not_pass_for_confined(lab):
    with Sandbox(unconfined=True) as unconfined:
        assert lab(where=unconfined).grade().sandbox == "unconfined"
    assert lab().grade().sandbox != "unconfined"


def test_a_missing_library_is_looked_for_again(lab, calls):
    lab, answer = lab(), "def double(x):\n    import not_installed_yet"
    lab.grade(double=answer)
    calls.clear()
    lab.grade(double=answer)
    assert "call" in calls


def test_a_hidden_call_never_answers_for_a_preview(lab):
    checks = CHECKS.replace("rng.integers(1, 100, 2).tolist()", "[5]")
    preview = '\n    @preview("double", caption="Five")\n    def five(draw):\n        return (5,)'
    answer = "import os\ndef double(x):\n    return int.from_bytes(os.urandom(4))"
    seen = "\n    @check('double', points=0)\n    def tell(student):\n        'Tell.'\n"
    seen += "        return Credit(1, note=str(student(5)))\n"
    hidden = cell_of(lab(checks + seen).grade(double=answer), "double").checks[-1].note
    again = cell_of(lab(checks + seen + preview).grade(double=answer), "double")
    assert int(again.preview[0].rows[0][1]) != int(hidden)


def test_a_damaged_transcript_is_ignored(lab, tmp_path):
    lab = lab()
    first = lab.grade()
    [kept] = tmp_path.glob("cache/students/*")
    kept.write_bytes(kept.read_bytes()[:-9] + bytes(9))
    assert lab.grade() == first


def test_force_reuses_nothing(tmp_path):
    course = AuthoredCourse(tmp_path)
    course.hand_in("ana", typical_basket="def typical_basket(orders):\n    return 1")
    (left := tmp_path / ".autograder/cache/baskets/students/left").parent.mkdir(parents=True)
    left.touch()
    assert course.cli("grade", "baskets", "--force").exit_code == 0
    assert not left.exists() and len(list(left.parent.iterdir())) == 1


@pytest.mark.parametrize("name", bundled_labs() if EVERY_CASE else ["cv_exercises"])
def test_every_answer_of_a_lab_gets_the_same_result_either_way(tmp_path, sandbox, name):
    assignment = init_course(tmp_path, [name]).assignment(name)
    solved, answers = solutions(assignment), load_checks(assignment.reference).answers
    columns = [[a for a in answers if a.exercise == exercise] for exercise in solved]
    notebooks = [
        solved | {a.exercise: a.source(solved[a.exercise]) for a in row if a}
        for row in zip_longest(*columns)
    ] or [solved]  # a lab with personal handouts draws its other answers

    def graded(cells):
        return grade(assignment, answer_with(assignment, "ana", cells), sandbox)

    for cells in notebooks if EVERY_CASE else notebooks[-1:]:
        forget_transcripts(assignment)
        alone = graded(cells)
        assert verdicts(graded(cells)) == verdicts(alone)
    # The last notebook again, after an attempt in which its second half was still blank.
    forget_transcripts(assignment)
    graded(dict(list(cells.items())[: len(cells) // 2]))
    assert verdicts(graded(cells)) == verdicts(alone)


AWKWARD = awkward.cases_in(awkward_cases, awkward_cells, awkward_files)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("case", AWKWARD[:: 1 if EVERY_CASE else 8], ids=lambda c: c.student)
def test_an_awkward_submission_gets_the_same_result_either_way(tmp_path, sandbox, case):
    """Each follows a right attempt by the same student, with a check on the first question."""
    (reference := tmp_path / "reference/ps1").mkdir(parents=True)
    (reference / "checks.py").write_text(
        "from autograder.checks import matches_reference\n"
        "@matches_reference('square', points=1)\n"
        "def squares(rng):\n    'It squares.'\n    yield int(rng.integers(3, 99))\n"
    )
    assignment = structs.replace(
        rebuilding.ASSIGNMENT,
        reference=reference,
        cache=tmp_path / "cache",
        limits=Limits(cell_seconds=2, call_seconds=2),
    )
    right = awkward.Case(case.student, None, "", lambda submission: None)
    for each, folder in ((right, "right"), (case, "awkward")):
        awkward.hand_in(each, tmp_path / folder / "ps1", rebuilding.released())

    def graded(folder):
        return grade(assignment, read_submission(tmp_path / folder / "ps1", case.student), sandbox)

    try:
        alone = graded("awkward")
    except Ungradable:
        return  # it never reaches the judge
    assert verdicts(graded("awkward")) == verdicts(alone)
    forget_transcripts(assignment)
    assert graded("right").status == "graded"
    assert verdicts(graded("awkward")) == verdicts(alone)
