"""Stock nbgrader, from release to feedback through a real exchange, around `autograder grade`."""

import csv
import shutil

import nbformat
from nbgrader.apps import NbGraderAPI

from autograder.course import Course
from autograder.notebooks import solutions
from tests.support.plain_course import grade_json, run

LAB = "cv_exercises"
LEAKY = """\
def leak_free_scores(X, y, cv):
    X = StandardScaler().fit_transform(SimpleImputer().fit_transform(X))
    return cross_val_score(LogisticRegression(max_iter=1000), X, y, cv=cv, scoring="f1")
"""
RIGHT = """\
def better_model(scores_a, scores_b):
    if abs(scores_a.mean() - scores_b.mean()) <= scores_a.std() + scores_b.std():
        return "tie"
    return "a" if scores_a.mean() > scores_b.mean() else "b"
"""


def test_the_whole_cycle(tmp_path):
    root, home, exchange = tmp_path / "course", tmp_path / "student", tmp_path / "exchange"
    home.mkdir()
    exchange.mkdir()
    shared = f"c.Exchange.root = '{exchange}'\nc.Exchange.cache = '{tmp_path / 'cache'}'\n"
    (home / "nbgrader_config.py").write_text(f"c.CourseDirectory.course_id = 'ml'\n{shared}")

    run(tmp_path, "autograder", "init", root, "--only", LAB)
    with (root / "nbgrader_config.py").open("a") as file:
        file.write(shared)
    run(root, "nbgrader", "release_assignment", LAB)

    run(home, "nbgrader", "fetch_assignment", LAB)
    path = home / LAB / f"{LAB}.ipynb"
    notebook = nbformat.read(path, 4)
    answers = {"leak_free_scores": LEAKY, "better_model": RIGHT, "what_leaks": "The scaler."}
    for cell in notebook.cells:
        cell.source = answers.get(cell.metadata.get("nbgrader", {}).get("grade_id"), cell.source)
    nbformat.write(notebook, path)
    validated = run(home, "nbgrader", "validate", path).stdout
    assert "VALIDATION FAILED ON 5 CELL(S)" in validated  # the leak, and four blank answers
    run(home, "nbgrader", "submit", LAB)

    run(root, "nbgrader", "collect", LAB)
    [(student, graded)] = grade_json(root, LAB).items()
    cells = {cell["id"]: cell for cell in graded["cells"]}
    leak = cells["test_leak_free_scores"]["findings"][0]
    assert (leak["kind"], leak["line"]) == ("preprocessing-leak", 2)
    assert notebook.cells[leak["cell"] - 1].source == LEAKY
    assert (cells["test_better_model"]["score"], cells["test_compare_depths"]["score"]) == (2, 0)

    course = Course.open(root)
    formgrader = NbGraderAPI(course.directory, config=course.config)
    [listed] = formgrader.get_notebook_submissions(LAB, LAB)
    assert (listed["score"], listed["needs_manual_grade"]) == (graded["score"], True)
    with formgrader.gradebook as book:
        book.find_grade("what_leaks", LAB, LAB, student).manual_score = 0.5
        book.find_comment("what_leaks", LAB, LAB, student).manual_comment = "And the imputer?"
        book.db.commit()
    assert formgrader.generate_feedback(LAB, student)["success"]
    run(root, "nbgrader", "release_feedback", LAB)
    run(root, "nbgrader", "export")
    with (root / "grades.csv").open() as file:
        [row] = csv.DictReader(file)
    assert (float(row["score"]), float(row["max_score"])) == (graded["score"] + 0.5, 15)

    run(home, "nbgrader", "fetch_feedback", LAB)
    [page] = (home / LAB).glob(f"feedback/*/{LAB}.html")
    assert "And the imputer?" in page.read_text()

    # No line that only the instructor has, nor the secret, is anywhere a student can look.
    assignment = course.assignment(LAB)
    public = "\n".join(cell.source for cell in assignment.notebooks[0].cells)
    hidden = {line.strip() for text in solutions(assignment).values() for line in text.split("\n")}
    hidden = {line for line in hidden if len(line) > 16 and line not in public}
    assert len(hidden) > 20
    shutil.copytree(root / "release", home / "release")
    for file in (each for folder in (home, exchange) for each in folder.rglob("*.*")):
        if file.is_file():
            text = file.read_text().replace('\\"', '"').replace("&#34;", '"')
            assert not [line for line in {*hidden, assignment.secret.decode()} if line in text]
            assert file.name not in ("lesson.py", "checks.py", "answers.toml")
