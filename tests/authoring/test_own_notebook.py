"""`autograder new --from`, and building from the author's own notebook."""

import ast
import re
from contextlib import chdir

import jupytext
import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from typer.testing import CliRunner

from autograder.authoring.build import build, plan
from autograder.authoring.scaffold import new_from_notebook
from autograder.authoring.verify import verify
from autograder.checks import load_checks
from autograder.cli import app
from autograder.course import Course
from autograder.grading.batch import grade_class
from autograder.leaderboard.scoring import score_waiting
from autograder.leaderboard.settings import change_board
from autograder.leaderboard.standings import standings_of
from autograder.model import UserError
from autograder.notebooks import answer_with
from autograder.opening import open_record
from tests.support.docs import look_alike, python_examples
from tests.support.plain_course import PlainCourse

[GUIDE] = (each.code for each in python_examples() if each.page == "docs/own-notebooks.md")
LOAD = """\
%matplotlib inline
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

customers = pd.read_csv("customers.csv")
X, y = customers.drop(columns=["customerID", "Churn"]), customers["Churn"] == "Yes\""""
BODY = """\
    # SECRET PLAN
    pick = FunctionTransformer(lambda X: X[["tenure", "MonthlyCharges"]].assign(
        monthly=X["Contract"] == "Month-to-month"))
    return make_pipeline(pick, StandardScaler(), LogisticRegression()).fit(X, y)"""
HEAD = 'def churn_model(X, y):\n    """A fitted model."""\n'
ASSERT = "assert churn_model(X, y).score(X, y) > 0.6"
LEAKY = """\
[[churn_model]]
name = "centred"
label = "preprocessing-leak"
replace = ['X[["tenure", "MonthlyCharges"]]', '(X[["tenure"]] - X.tenure.mean())']
"""


def marks(grade_id, **flags):
    off = {"grade": False, "solution": False, "locked": False, "schema_version": 3}
    return {"nbgrader": off | flags | {"grade_id": grade_id}}


def notebook(kind, test_id="cell-2"):
    answer, test = new_code_cell(HEAD + BODY), new_code_cell(ASSERT)
    if kind != "plain":
        answer.source = f"{HEAD}    ### BEGIN SOLUTION\n{BODY}\n    ### END SOLUTION"
        test.source = f"### BEGIN HIDDEN TESTS\n{ASSERT}\n### END HIDDEN TESTS"
    if kind == "nbgrader":
        answer.metadata = marks("cell-1", solution=True)
        test.metadata = marks(test_id, grade=True, locked=True, points=1)
    cells = [new_markdown_cell("# Churn\n![](img/plan.png)"), new_code_cell(LOAD), answer, test]
    kernel = {"display_name": "Python 3", "language": "python", "name": "python3"}
    return new_notebook(cells=cells, metadata={"kernelspec": kernel})


@pytest.fixture
def home(tmp_path):
    """The author's folder, beside an empty one for the course."""
    (tmp_path / "course").mkdir()
    (tmp_path / "mine/img").mkdir(parents=True)
    look_alike(2400).to_csv(tmp_path / "mine/customers.csv", index=False)
    (tmp_path / "mine/img/plan.png").write_bytes(b"picture")
    (tmp_path / "mine/grades.csv").write_text("private")
    return tmp_path / "mine"


def adopted(home, node, file="hw 1.ipynb", form=None):
    jupytext.write(node, home / file, fmt=form)
    new_from_notebook(home.with_name("course"), "churn", home / file)
    course = Course.open(home.with_name("course"))
    return course, course.root / "reference/churn"


def handout(course):
    return (course.root / "release/churn/churn.ipynb").read_text()


def cells_of(course):
    cells = course.assignment("churn").notebooks[0].cells
    return [(c.role, c.grade_id, c.points) for c in cells if c.role != "given"]


@pytest.mark.parametrize("kind", ["nbgrader", "markers", "plain"])
@pytest.mark.parametrize(
    ("file", "form"),
    [("hw 1.ipynb", None), ("hw.py", "py:percent"), ("hw.py", "py:light"), ("hw.md", "md:myst")],
)
def test_any_form_becomes_a_handout_without_its_solutions(home, kind, file, form):
    course, folder = adopted(home, notebook(kind), file, form)
    assert [(role, points) for role, _, points in cells_of(course)] == [("answer", 0), ("test", 1)]
    assert cells_of(course)[0][1] == "churn_model"
    assert "A fitted model." in handout(course)
    assert not re.search("SECRET|pick =", handout(course))
    released = course.root / "release/churn"
    files = {each.name for each in released.rglob("*") if each.is_file()}
    assert files == {"churn.ipynb", "customers.csv", "plan.png"}
    nbformat.validate(nbformat.read(folder / "churn.ipynb", 4))
    assert plan(course, "churn") == []


@pytest.mark.parametrize(
    ("source", "is_test"),
    [
        ("np.testing.assert_allclose(churn_model(X, y).score(X, y), 0.8)", True),
        ("for n in (100, 200):\n    assert churn_model(X[:n], y[:n])", True),
        ("class Helper:\n    def run(self):\n        assert churn_model(X, y)", False),
    ],
)
def test_other_ways_to_assert_make_a_test_too(home, source, is_test):
    node = notebook("plain")
    node.cells[-1].source = source
    assert [role for role, *_ in cells_of(adopted(home, node)[0])][1:] == ["test"] * is_test


@pytest.mark.slow
def test_the_guide_adds_leak_and_hidden_data_checks_in_under_15_lines(home, pool):
    assert len([line for line in GUIDE.splitlines() if line.strip()]) < 15
    course, folder = adopted(home, notebook("nbgrader"))
    (folder / "checks.py").write_text(GUIDE)
    (folder / "answers.toml").write_text(LEAKY)
    assert verify(course, "churn", pool, b"secret").problems == ()
    build(course, "churn")
    released = (course.root / "release/churn/customers.csv").read_text()
    assert len(released.splitlines()) == 1 + 1200

    # The author's first version has other ids, as a handout from before would.
    work = course.root / "submitted/ana/churn"
    work.mkdir(parents=True)
    nbformat.write(notebook("nbgrader"), work / "churn.ipynb")
    grade_class(record := open_record(course.root), "churn", pool)
    assert record.grade("churn", "ana").final == 5
    board = change_board(record, "churn", "churn_model", "final", pool, "dr")
    score_waiting(record, board, pool)
    assert [each.rank for each in standings_of(record, board).ranked] == [1]


@pytest.mark.slow
def test_the_suggested_check_works_once_it_is_switched_on(home, pool):
    course, folder = adopted(home, notebook("plain"))
    top, _, rest = (folder / "checks.py").read_text().partition("# DATA =")
    text = f"{top}DATA ={re.sub('(?m)^# ', '', rest)}".replace('"TARGET"', '"Churn"')
    (folder / "checks.py").write_text(text)
    with pytest.raises(UserError, match=r"releases all of customers.csv.*DATA.public_file"):
        build(course, "churn")
    text = text.replace('(HERE / "customers.csv").read_bytes()', "DATA.public_file")
    (folder / "checks.py").write_text(text)
    verdict = verify(course, "churn", pool, b"secret")
    assert (verdict.problems, verdict.checks) == ((), 2)


@pytest.mark.slow
def test_a_pipeline_in_a_variable_is_checked_like_a_function(home, pool):
    node = notebook("markers")
    model = BODY.replace("\n    ", "\n").replace("return", "churn_model =").lstrip()
    node.cells[2:] = [new_code_cell(f"### BEGIN SOLUTION\n{model}\n### END SOLUTION")]
    course, folder = adopted(home, node)
    (folder / "checks.py").write_text(GUIDE)
    (folder / "answers.toml").write_text(LEAKY)
    assert verify(course, "churn", pool, b"secret").problems == ()


def test_the_author_goes_on_editing_in_jupyter(home):
    course, folder = adopted(home, notebook("plain"))
    node = nbformat.read(folder / "churn.ipynb", 4)
    node.cells[1].outputs = [nbformat.v4.new_output("stream", text="AN OUTPUT")]
    nbformat.write(node, folder / "churn.ipynb")
    nbformat.write(node, folder / "Untitled.ipynb")
    assert plan(course, "churn") == []
    node.cells += [
        new_code_cell("### BEGIN SOLUTION\nrate = y.mean()  # SECRET\n### END SOLUTION"),
        new_markdown_cell("=== BEGIN SOLUTION ===\nSECRET\n=== END SOLUTION ==="),
    ]
    nbformat.write(node, folder / "churn.ipynb")
    with (folder / "checks.py").open("a") as file:
        file.write('@check("rate", points=2)\ndef is_set(student):\n    """It is set."""\n')
    build(course, "churn")
    assert [(role, points) for role, _, points in cells_of(course)[2:]] == [
        ("answer", 0),
        ("test", 2),
        ("written", 1),
    ]
    assert not re.search("SECRET|AN OUTPUT", handout(course))


def test_a_test_with_the_checks_id_keeps_its_points(home):
    course, folder = adopted(home, notebook("nbgrader", "test_churn_model"))
    (folder / "checks.py").write_text(GUIDE)
    build(course, "churn")
    assert cells_of(course)[1:] == [
        ("test", "test_churn_model", 4),
        ("test", "own-test_churn_model", 1),
    ]
    (folder / "checks.py").write_text(GUIDE.replace('"churn_model"', '"model"'))
    with pytest.raises(UserError, match=r"line \d+: .* They define: churn_model"):
        build(course, "churn")


def test_an_export_saved_as_the_lesson_builds(home):
    course, folder = adopted(home, notebook("nbgrader"))
    before = cells_of(course)
    jupytext.write(jupytext.read(folder / "churn.ipynb"), folder / "lesson.py", fmt="py:percent")
    (folder / "churn.ipynb").unlink()
    build(course, "churn")
    assert cells_of(course) == before


def test_an_assignment_in_use_keeps_its_notebook_its_ids_and_its_grades(tmp_path, pool):
    plain = PlainCourse(tmp_path)
    plain.hand_in("ana")
    before = plain.grade(pool)["ana"].score
    new_from_notebook(tmp_path, "ps1", plain.source)
    assert (tmp_path / "reference/ps1/problem1.ipynb").exists()
    assert plan(plain.open(), "ps1") == []
    assert plain.grade(pool)["ana"].score == before
    assert answer_with(plain.open().assignment("ps1"), "ana", {}).files.keys() == {"problem1.ipynb"}


@pytest.mark.parametrize(
    "source",
    [
        "def f(x): return x + SECRET",
        "def f(x):\n\t# SECRET\n\n\treturn x\n\t# SECRET",
        "%time 1\n@staticmethod\ndef f(\nx='é',  # kept\n):\n  '''Doc.'''\n  return (\nSECRET)",
        "def g(): 'Doc.'; return SECRET\ndef f():\n    @SECRET\n    def h(): pass\n    return h",
    ],
)
def test_a_function_in_any_layout_loses_its_body(home, source):
    course, folder = adopted(home, new_notebook(cells=[new_code_cell(source)]))
    assert "SECRET" not in handout(course)
    [cell] = course.assignment("churn").notebooks[0].cells
    for text in (cell.source, cell.code):
        ast.parse(text.replace("%time", "#"))
    assert load_checks(folder).checks == ()


def test_a_notebook_without_answers_is_not_released(home):
    nbformat.write(new_notebook(cells=[new_code_cell("x = 1")]), home / "hw.ipynb")
    with chdir(home.with_name("course")):
        done = CliRunner().invoke(app, ["new", "churn", "--from", "../mine/hw.ipynb"])
        assert "no cell is an answer" in done.stdout
        with pytest.raises(UserError, match="no cell is an answer"):
            build(Course.open(), "churn")
    assert not (home.with_name("course") / "release").exists()


@pytest.mark.parametrize(
    ("file", "content", "said"),
    [
        ("missing.ipynb", None, "There is no file"),
        ("empty.ipynb", b"", "empty"),
        ("hw.docx", b"PK\xff\xfe", "UTF-8"),
        ("hw.txt", b"words", "no notebook that jupytext can read"),
        ("hw.py", b"# %%\ndef f():\n    ### BEGIN SOLUTION\n    return 1\n", "end solution"),
    ],
)
def test_a_refusal_names_the_cause_and_leaves_the_name_free(home, file, content, said):
    if content is not None:
        (home / file).write_bytes(content)
    with pytest.raises(UserError, match=said):
        new_from_notebook(home.with_name("course"), "churn", home / file)
    assert not list(home.with_name("course").glob("*/churn"))
