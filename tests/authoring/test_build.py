"""`autograder build`."""

import json
import shutil

import nbformat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nbgrader.api import Gradebook
from nbgrader.converters import GenerateAssignment

from autograder.authoring.build import build, plan
from autograder.grading.batch import grade_class
from autograder.handouts.drawing import _short
from autograder.model import UserError
from autograder.opening import record_of
from tests.support.awkward import source_notebook

pytestmark = pytest.mark.slow

MEDIAN = "def typical_basket(orders):\n    return orders.basket_eur.median()"


def cells(folder):
    return nbformat.read(folder / "baskets.ipynb", 4).cells


def test_students_get_no_solution_rubric_or_check(course):
    assert sorted(path.name for path in course.release.iterdir()) == ["baskets.ipynb", "orders.csv"]
    source, release = ((f / "baskets.ipynb").read_text() for f in (course.source, course.release))
    for hidden in (".median()", "depends on the total", "forecast revenue"):
        assert hidden in source
        assert hidden not in release
    with Gradebook(course.open().directory.db_url) as book:
        assert book.find_assignment("baskets").max_score == 3


def test_the_release_is_what_nbgrader_would_write(course):
    (course.source / "pictures").mkdir()
    (course.source / "pictures/logo.svg").write_text("<svg/>")
    (course.source / "stale.pyc").write_text("")
    build(course.open(), "baskets")
    ours = {k: v for k, v in course.files().items() if course.release in k.parents}
    opened = course.open()
    opened.directory.assignment_id = "baskets"
    GenerateAssignment(opened.directory, config=opened.config, force=True).start()
    assert {k: v for k, v in course.files().items() if course.release in k.parents} == ours
    assert course.release / "pictures/logo.svg" in ours


def test_check_finds_drift_and_writes_nothing(course):
    shutil.rmtree(course.root / ".autograder")
    (course.root / "gradebook.db").unlink()
    assert course.cli("build", "--check").exit_code == 0
    course.edit("checks.py", "points=2", "points=2.5")
    before = course.files()
    done = course.cli("build", "--check")
    assert (done.exit_code, course.files()) == (1, before)
    assert "release/baskets/baskets.ipynb" in done.output
    assert course.cli("build").exit_code == course.cli("build", "--check").exit_code == 0
    assert cells(course.release)[5].metadata.nbgrader.points == 2.5


def test_adding_a_cell_keeps_the_ids_of_the_others(course):
    before = [cell.id for cell in cells(course.release)]
    course.edit("lesson.py", '# %% test="typical', '# %%\nprint(1)\n\n# %% test="typical')
    build(course.open(), "baskets")
    after = [cell.id for cell in cells(course.release)]
    assert after[:5] + after[6:] == before


@pytest.mark.parametrize(
    "name",
    ["source/baskets/baskets.ipynb", "release/baskets/baskets.ipynb", "source/baskets/orders.csv"],
)
def test_edits_by_hand_are_kept_unless_forced(course, name):
    path = course.root / name
    built = path.read_text()
    path.write_text(built.replace("basket_eur", "spend"))
    before = course.files()
    done = course.cli("build")
    assert (done.exit_code, course.files()) == (1, before)
    assert name in done.output
    assert course.cli("build", "--force").exit_code == 0
    assert path.read_text() == built


def test_running_the_notebook_or_changing_line_ends_is_no_edit(course):
    data = course.source / "orders.csv"
    data.write_bytes(data.read_bytes().replace(b"\n", b"\r\n"))
    assert plan(course.open(), "baskets") == []
    notebook = json.loads((course.release / "baskets.ipynb").read_text())
    notebook["cells"][1]["outputs"] = [{"output_type": "stream", "name": "stdout", "text": "1"}]
    (course.release / "baskets.ipynb").write_text(json.dumps(notebook))
    build(course.open(), "baskets")
    assert cells(course.release)[1].outputs == []


def test_files_that_are_no_longer_public_are_withdrawn(course):
    course.edit("checks.py", '"orders.csv"', '"data/orders.csv"')
    course.edit("lesson.py", '"orders.csv"', '"data/orders.csv"')
    build(course.open(), "baskets")
    for folder in (course.source, course.release):
        assert [p.relative_to(folder).as_posix() for p in folder.rglob("*.csv")] == [
            "data/orders.csv"
        ]
    (course.release / "answers.txt").write_text("42")
    with pytest.raises(UserError, match=r"release/baskets/answers\.txt"):
        build(course.open(), "baskets")


def test_a_copy_of_a_private_file_is_not_released(course):
    (course.folder / "everything.csv").write_text("a,b\n1,2\n")
    (course.source / "data.csv").symlink_to(course.folder / "everything.csv")
    with pytest.raises(UserError, match=r"data\.csv is a copy of reference/baskets/everything"):
        build(course.open(), "baskets", force=True)
    assert not (course.release / "data.csv").exists()


@pytest.mark.parametrize(
    "setting",
    ["c.ClearSolutions.enabled = False", "c.ClearHiddenTests.begin_test_delimeter = 'SECRET'"],
)
def test_a_configuration_that_would_release_answers_is_refused(course, setting):
    course.append(
        "lesson.py",
        '# %% answer="n"\nn = 3\n# %% test="n" points=1\n'
        "### BEGIN HIDDEN TESTS\nassert n == 3\n### END HIDDEN TESTS\n",
    )
    build(course.open(), "baskets")
    assert "n == 3" not in (course.release / "baskets.ipynb").read_text()
    with (course.root / "nbgrader_config.py").open("a") as file:
        file.write(f"{setting}\n")
    with pytest.raises(UserError, match="Students would see"):
        build(course.open(), "baskets")


@pytest.mark.parametrize(
    ("file", "old", "new", "words"),
    [
        ("checks.py", '(\n    "typical_basket"', '(\n    "typical"', "no cell"),
        ("checks.py", "import numpy as np", "import numpi as np", "numpi"),
        ("checks.py", "orders(seed=1)", "orders(sed=1)", "sed"),
        ("lesson.py", '# %% test="typical_basket"', '# %% test="typical_basket" points=1', "alone"),
    ],
)
def test_mistakes_name_their_file_and_line(course, file, old, new, words):
    line = course.edit(file, old, new)
    with pytest.raises(UserError, match=rf"{file}, line {line}: .*{words}"):
        build(course.open(), "baskets")


@pytest.mark.parametrize(
    ("file", "old", "new", "words"),
    [
        ("checks.py", '"orders.csv"', '"../orders.csv"', "beside the notebook"),
        ("checks.py", "orders(seed=1)", "[1]", "DataFrame, text or bytes"),
        ("checks.py", "@matches_reference(", "@(lambda *_, **__: id)(", "has no check"),
        ("answers.toml", '[".median()"', '[".middle()"', "middle"),
        ("answers.toml", "[[typical_basket]]", "[[typical]]", "no cell"),
    ],
)
def test_other_mistakes_are_named(course, file, old, new, words):
    course.edit(file, old, new)
    with pytest.raises(UserError, match=words):
        build(course.open(), "baskets")


def test_plain_and_broken_assignments_do_not_matter_to_the_rest(course):
    (course.root / "source/ps1").mkdir()
    nbformat.write(source_notebook(), course.root / "source/ps1/problem1.ipynb")
    shutil.copytree(course.folder, course.folder.with_name("absent"))
    (course.folder.with_name("absent") / "checks.py").write_text("import nothing_of_the_kind")
    course.edit("lesson.py", "Typical baskets", "Usual baskets")
    assert course.cli("build").exit_code == 1
    assert course.cli("build", "baskets", "--check").exit_code == 0
    assert [path.name for path in course.release.parent.iterdir()] == ["baskets"]


def test_an_exercise_can_be_added_after_grading(course, pool):
    course.hand_in("ana", typical_basket=MEDIAN)
    assert [
        (s.score, s.max_score) for s in grade_class(record_of(course.open()), "baskets", pool)
    ] == [(2, 3)]
    course.edit("checks.py", "points=2", "points=4")
    course.append("lesson.py", '# %% answer="n"\nn = 3\n# %% test="n" points=1\nassert n == 3\n')
    build(course.open(), "baskets")
    assert [
        (s.score, s.max_score) for s in grade_class(record_of(course.open()), "baskets", pool)
    ] == [(4, 6)]


@settings(derandomize=True, database=None, deadline=None)
@given(st.integers(-(10**7), 10**7), st.integers(0, 12))
def test_floats_are_written_alike_whatever_their_last_bits(digits, places):
    number = digits / 10**places
    assert _short(number) == _short(number * (1 + 3e-16)) == repr(number)
