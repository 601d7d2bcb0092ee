"""Results built by hand, for pages that are rendered from a `ShownGrade` alone."""

from datetime import UTC, datetime

from autograder.model import (
    Bars,
    Cell,
    CellResult,
    CheckResult,
    Experiment,
    Finding,
    Folds,
    NotebookResult,
    Result,
    ShownGrade,
    Table,
)
from autograder.reports.cohort import Student
from autograder.reports.diagnosis import diagnose

LEAKY = '''def leak_free_scores(X, y, cv):
    """F1 per fold."""
    filled = SimpleImputer(strategy="mean").fit_transform(X)  # fill the gaps
    model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    return cross_val_score(model, filled, y, cv=cv, scoring="f1")'''

LEAK = Finding(
    kind="preprocessing-leak",
    message="We changed `satisfaction` in one held-out row of fold 2, and its model changed.",
    experiment=Experiment(
        change="We changed a row.", moved="The model moved.", control="Not else."
    ),
    advice="Put the imputer inside the `Pipeline`, so that each fold fits its own.",
    cell=3,
    line=3,
    evidence=(
        Folds("What we changed, and what moved", ("hhhttttttttt", "t!thXhtt!t!t", "tt..tthhhBtt")),
    ),
)
MISTAKE = Finding(
    kind="means-only",
    message="This compares the means and ignores the spread.",
    advice="Call it a tie when the two ranges overlap.",
    detail="better_model([0.6, 0.7], [0.62, 0.72])\nreturned 'b', expected 'tie'",
    cell=6,
)
BASELINES = Bars(
    "F1 on hidden customers", (("Baseline", 0.33), ("Yours", 0.58), ("Reference", 0.63)), 1
)
PREVIEW = Table(
    "F1 per fold on the public customers",
    ("Fold", "Yours", "Reference"),
    (("1", "0.641", "0.641"), ("2", "0.598", "0.602"), ("3", "0.655", "0.655")),
)


def cell(role, source="", grade_id=None, *, kind="code", points=0.0, number=None, **more):
    fields = {name: more.pop(name) for name in Cell.__struct_fields__ if name in more}
    made = Cell(
        cell_type=kind,
        role=role,
        source=source,
        grade_id=grade_id,
        points=points,
        number=number,
        **fields,
    )
    return CellResult(made, **more)


def check(title, status="passed", *findings, points=2.0, score=None, **more):
    score = score if score is not None else points if status == "passed" else 0.0
    return CheckResult(
        name=title,
        title=title,
        status=status,
        score=score,
        points=points,
        findings=findings,
        **more,
    )


def standing_of(*cells, student="ana", repairs=(), **more):
    result = Result(
        assignment="cv_exercises",
        student=student,
        status="graded",
        max_score=sum(each.cell.points for each in cells),
        notebooks=(NotebookResult(name="cv_exercises", cells=cells),),
        repairs=repairs,
    )
    return ShownGrade(result=result, **more)


def in_class(grade):
    """As the class report takes it."""
    result = grade.result
    cells = {(name, each.cell.grade_id): each for name, each in result.graded_cells()}
    return Student(
        id=result.student,
        name=grade.name,
        address=f"/{result.student}",
        score=grade.score,
        penalty=sum(grade.penalties.values()),
        scores={key: grade.cell_score(key[0], each) for key, each in cells.items()},
        points={key: each.cell.points for key, each in cells.items()},
        diagnosis=diagnose(result),
    )


def ungradable(student="ana", message="`cv_exercises.ipynb` is not a notebook."):
    return ShownGrade(
        result=Result(
            assignment="cv_exercises",
            student=student,
            status="ungradable",
            max_score=13,
            message=message,
        )
    )


def lesson(student="ana", *, leak=True, mistake=True, fault=None, essay=None, **more):
    """Two coded exercises and a written one, worth 4, 6 and 3 points."""
    first = (
        check("The fold scores are right on unseen customers.", evidence=(BASELINES,)),
        check("Held-out rows never influence the model.", *(("failed", LEAK) if leak else ())),
    )
    failed = ("failed", MISTAKE) if mistake else ()
    second = (
        check("The verdict follows the overlap rule.", *failed),
        check("A model ties with itself.", *failed),
        check(
            "Swapping the models swaps the verdict.", "fault" if fault else "passed", fault=fault
        ),
    )
    essay = (
        essay or r"The gap is within the noise: $0.64 \pm 0.05$ is **not** below $0.66 \pm 0.06$."
    )
    return standing_of(
        cell("given", "import numpy as np", number=1),
        cell("given", "## 1. Repair the leak\nSome text.", kind="markdown", number=2),
        cell("answer", LEAKY, "leak_free_scores", number=3),
        cell(
            "test",
            "assert True",
            "test_leak_free_scores",
            points=4,
            number=4,
            checks=first,
            preview=(PREVIEW,),
        ),
        cell("given", "## 2. Is B better?", kind="markdown", number=5),
        cell(
            "answer",
            "def better_model(a, b):\n    return 'a' if np.mean(a) > np.mean(b) else 'b'",
            "better_model",
            number=6,
        ),
        cell("test", "assert True", "test_better_model", points=6, number=7, checks=second),
        cell("given", "## 3. Your reply\nWhat do you tell the manager?", kind="markdown", number=8),
        cell("written", essay, "reply", kind="markdown", points=3, number=9),
        student=student,
        submitted_at=datetime(2027, 1, 8, 17, 5, tzinfo=UTC),
        **more,
    )
