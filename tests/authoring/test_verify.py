"""`autograder verify`: each way in which a check can misjudge is named."""

import nbformat
import pytest

from autograder.authoring.verify import verify
from tests.support.awkward import source_notebook

pytestmark = pytest.mark.slow

COMPARE = "compare(student, reference, ((orders(draw.seed(n)),) for n in range(10)), at_least=2)"
SHOWN = "experiment=__import__('autograder').model.Experiment(change='', moved='', control='')"
WRONG = "from autograder.checks import Wrong\n    if student(orders(1)) != reference(orders(1)):\n"
LONG_FORM = f'''
from autograder.checks import Function, check, compare

@check("typical_basket", points=2)
def matches_ref(student: Function, reference: Function, draw: Draw) -> None:
    """The typical basket is right on unseen orders."""
    {COMPARE}
'''


def problems(course, pool, name="baskets"):
    return verify(course.open(), name, pool, b"a secret").problems


def test_a_new_assignment_verifies_and_nothing_is_written(course, pool):
    course.edit("lesson.py", "Typical baskets", "Not built yet")
    before = course.files()
    verdict = verify(course.open(), "baskets", pool, b"a secret")
    assert (verdict.problems, verdict.checks, verdict.answers) == ((), 1, 2)
    assert course.files() == before


@pytest.mark.parametrize(
    ("file", "old", "new", "words"),
    [
        ("checks.py", COMPARE, "assert student(orders(1)) < 0", "reference gets 0 of 2 from `mat"),
        ("checks.py", COMPARE, "student(orders(1)) / 0 + {}[1]", "breaks the check `matches_ref"),
        ("checks.py", COMPARE, "student(orders(1))", "`mean` gets full marks from `matches_ref"),
        ("checks.py", "student: Function, reference: Function, draw: Draw) -> None:\n",
         'draw: Draw) -> None:\n    """Passes."""\n    return\n', "blank notebook earns marks"),
        ("checks.py", COMPARE, WRONG + f"        raise Wrong('No.', kind='target-leak', {SHOWN})",
         "`mean` is called a leak"),
        ("answers.toml", "basket_eur, 50", "basket_eur, 55", "`numpy` gets 0 of 2 from `matches"),
        ("answers.toml", 'label = "wrong"', 'label = "target-leak"', "its own diagnosis"),
        ("lesson.py", "== 20", "== 21", "reference raises in the notebook: AssertionError"),
        ("lesson.py", "orders.describe()", "orders.explain()", "start_code_1: the reference"),
    ],
)  # fmt: skip
def test_a_misjudgement_is_named(course, pool, file, old, new, words):
    checks = course.folder / "checks.py"
    checks.write_text(checks.read_text().partition("@matches_reference")[0] + LONG_FORM)
    course.edit(file, old, new)
    assert words in problems(course, pool)[0]


def test_an_answer_that_fails_only_beside_another_is_tried_alone(course, pool):
    course.append(
        "lesson.py",
        '# %% answer="twice"\ndef twice(orders):\n    return 2 * typical_basket(orders)\n'
        '# %% test="twice"\ntwice(orders)\n',
    )
    course.append(
        "checks.py",
        '@matches_reference("twice", points=1)\ndef doubled():\n'
        '    """Doubled."""\n    yield orders(2)\n',
    )
    for name, text in (("times-two", "2.0 *"), ("beside-the-mean", "(1 + 1) *")):
        entry = f'[[twice]]\nname = "{name}"\nlabel = "correct"\nreplace = ["2 *", "{text}"]\n'
        course.append("answers.toml", entry)
    assert problems(course, pool) == ()


MODEL = """
# %% answer="model"
def model():
    from sklearn.linear_model import LinearRegression
    return LinearRegression()
# %% test="model"
model()
"""
SCORED = """
from autograder.checks import check
from autograder.leaks import score_model

@check("model", points=1)
def predicts(student, reference, draw):
    "It predicts."
    X = pd.DataFrame(draw.rng().normal(size=(2000, 2)), columns=["a", "b"])
    table = X.assign(y=X["a"] + WEIGHT * X["b"] + draw.rng("noise").normal(size=2000))
    return score_model(student, reference, table[:1000], table[1000:], target="y")
"""


@pytest.mark.parametrize(("weight", "fair"), [("1", True), ("0.01", False)])
def test_full_marks_are_stated_and_out_of_a_weak_models_reach(course, pool, weight, fair):
    course.append("lesson.py", MODEL)
    course.append("checks.py", SCORED.replace("WEIGHT", weight))
    verdict = verify(course.open(), "baskets", pool, b"a secret", answers=())
    assert verdict.notes[0].startswith("test_model: full marks start at about 0.")
    assert ["tree on one column" in each for each in verdict.problems] == ([] if fair else [True])


def test_a_plain_nbgrader_assignment(course, pool):
    (course.root / "source/ps1").mkdir()
    notebook = source_notebook()
    nbformat.write(notebook, course.root / "source/ps1/problem1.ipynb")
    assert problems(course, pool, "ps1") == ()
    [test] = (c for c in notebook.cells if c.metadata.get("nbgrader", {}).get("points") == 1)
    test.source = "assert callable(square)"
    nbformat.write(notebook, course.root / "source/ps1/problem1.ipynb")
    [problem] = problems(course, pool, "ps1")
    assert problem.startswith("test_square: the blank notebook earns marks")
