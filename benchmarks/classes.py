"""Courses with a class's submissions in them, and a way to time commands there."""

import compileall
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import nbformat
import psutil
from nbformat import v4

import autograder
from autograder.authoring import demo
from autograder.course import Course
from autograder.notebooks import answer_with
from autograder.opening import record_of

BIN = Path(sys.executable).parent
STOCK_CONFIG = "c = get_config()\nc.Execute.timeout = 600\n"

SETUP = """\
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

data = pd.read_csv("data.csv")
X, y = data.drop(columns="label"), data["label"]
data.head()"""
LOGISTIC = """\
cv = StratifiedKFold(5, shuffle=True, random_state={seed})
model = make_pipeline(SimpleImputer(), StandardScaler(), LogisticRegression(max_iter=1000))
scores = cross_val_score(model, X, y, cv=cv, scoring="f1")"""
TREES = """\
means = {{
    size: cross_val_score({model}, X, y, cv=cv, scoring="f1").mean() for size in (3, 5, 10)
}}"""
SMALL = "DecisionTreeClassifier(max_depth=size, random_state={seed})"
HEAVY = "RandomForestClassifier(200, max_depth=size, random_state={seed})"


class Timing(NamedTuple):
    seconds: float
    peak_mb: float  # of the command's own process
    cpu: float  # the same, in seconds
    output: str


def timed(root: Path, program: str, *arguments: str) -> Timing:
    """Run a command of this Python's in a course. Raises if it fails."""
    env = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    peak, cpu = 0, 0.0
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        command = [BIN / program, *arguments]
        with subprocess.Popen(command, cwd=root, env=env, stdout=output, stderr=errors) as process:
            while process.returncode is None:
                with suppress(subprocess.TimeoutExpired, psutil.NoSuchProcess):
                    itself = psutil.Process(process.pid)
                    peak, cpu = max(peak, itself.memory_info().rss), sum(itself.cpu_times()[:2])
                    process.wait(0.2)
                process.poll()
        seconds = time.perf_counter() - start
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            raise SystemExit(f"{program} {' '.join(arguments)} failed:\n{errors.read()}")
        return Timing(seconds, peak / 2**20, cpu, output.read())


def compile_bytecode() -> None:
    """Without bytecode, nbgrader's kernels start far slower, which would flatter us."""
    for folder in (sysconfig.get_path("purelib"), Path(autograder.__file__).parent):
        compileall.compile_dir(folder, quiet=2, workers=0)


def sklearn_class(root: Path, size: int, model: str = SMALL) -> str:
    """Each student runs a five-fold logistic pipeline and three five-fold models on 1,500 rows."""
    from sklearn.datasets import make_classification

    def answers(seed: int) -> dict[str, str]:
        trees = TREES.format(model=model.format(seed=seed))
        return {"logistic": LOGISTIC.format(seed=seed), "trees": trees}

    hidden = "### BEGIN HIDDEN TESTS\nassert min(means.values()) > 0.5\n### END HIDDEN TESTS"
    cells = [
        v4.new_markdown_cell("# Cross-validation"),
        v4.new_code_cell(SETUP),
        _cell("logistic", answers(0)["logistic"]),
        _cell("test_logistic", "assert len(scores) == 5 and scores.mean() > 0.5", points=2),
        _cell("trees", answers(0)["trees"]),
        _cell("test_trees", f"assert set(means) == {{3, 5, 10}}\n{hidden}", points=3),
    ]
    source = root / "source/ps1"
    source.mkdir(parents=True)
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook = v4.new_notebook(cells=cells, metadata={"kernelspec": kernel})
    nbformat.write(notebook, source / "ps1.ipynb")
    X, y = make_classification(1500, 8, n_informative=5, random_state=0)
    rows = (",".join([*(f"{x:.3f}" for x in row), str(y[n])]) for n, row in enumerate(X))
    (source / "data.csv").write_text("\n".join(["a,b,c,d,e,f,g,h,label", *rows, ""]))
    (root / "nbgrader_config.py").write_text(STOCK_CONFIG)
    timed(root, "nbgrader", "generate_assignment", "ps1")

    course = Course.open(root)
    assignment = course.assignment("ps1")
    for seed in range(1, size + 1):
        folder = course.folder("submitted", "ps1", f"s{seed:04}")
        shutil.copytree(root / "release/ps1", folder)
        handed = answer_with(assignment, folder.parent.name, answers(seed))
        (folder / "ps1.ipynb").write_bytes(handed.files["ps1.ipynb"])
        (folder / "timestamp.txt").write_text("2030-01-01 12:00:00 UTC")
    return "ps1"


def lab_class(root: Path, size: int, name: str = "cv_exercises", right: float = 0.6) -> str:
    """A bundled lab with this share of right answers, and known mistakes. No two are alike."""
    timed(root.parent, "autograder", "init", root.name, "--only", name)
    (root / "nbgrader_config.py").write_text(STOCK_CONFIG)
    (root / "nbgrader_config.json").unlink()  # or nbgrader would hand the grading to us
    timed(root, "nbgrader", "generate_assignment", name, "--force")
    course = Course.open(root)
    with patch.object(demo, "SHARE_RIGHT", right):
        students = demo.simulate_class(record_of(course), name, size + 1)
    for number, student in enumerate(students):
        path = course.folder("submitted", name, student) / f"{name}.ipynb"
        notebook = nbformat.read(path, 4)
        for cell in notebook.cells:
            if cell.cell_type == "code" and cell.metadata.get("nbgrader", {}).get("solution"):
                cell.source += f"\n\nattempt = {number}"
        nbformat.write(notebook, path)
    shutil.rmtree(path.parent.parent)  # the simulated class ends with a blank notebook
    secret = course.state.read("secret")  # without it, no personal handout would be recognised
    shutil.rmtree(course.state.folder)  # so that every tool starts from the folders alone
    if secret:
        course.state.write("secret", secret)
    return name


Maker = Callable[[Path, int], str]  # fills a new folder, and returns the assignment's name


def _cell(grade_id: str, source: str, points: int | None = None) -> object:
    test = points is not None
    marks = {"schema_version": 3, "grade_id": grade_id, "grade": test, "solution": not test}
    marks |= {"locked": test} | ({"points": points} if test else {})
    return v4.new_code_cell(source, metadata={"nbgrader": marks})
