import random
import tomllib

import pytest

from autograder.model import Cell, Notebook
from autograder.similarity.features import imports, read_code, read_prose
from autograder.similarity.parts import OTHER, Handout, Part
from tests.support.copies import ESSAY, MEDIAN, ROOT
from tests.support.disguises import disguise


def choices(source):
    return {each[0] for each in read_code(source, imports(source)).choices}


def phrases(text):
    return {each[0] for each in read_prose(text)}


@pytest.mark.parametrize("lab", ["cv_exercises", "metrics", "model_selection"])
def test_no_answer_is_moved_by_layout_names_comments_or_order(lab):
    known = tomllib.loads((ROOT / "reference" / lab / "answers.toml").read_text())
    sources = [each["code"] for answers in known.values() for each in answers if "code" in each]
    for seed, source in enumerate([MEDIAN, *sources]):
        hidden = disguise(source, "reordered", random.Random(seed))
        assert choices(hidden) == choices(source) != set(), source


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("import numpy as np\nprint(np.mean(x))", "from numpy import mean as m\nprint(m(x))"),
        ("def f(x):\n    y = len(x)\n    return y + 1", "def g(a): return 1 + len(a)"),
        ("n = 0\nn += len(x)", "n: int = 0\nn = n + len(x)"),
        ("%matplotlib inline\nprint(len(x))", "print(\n    len(x),  # how many\n)"),
    ],
)
def test_other_spellings_of_the_same_code(one, other):
    assert choices(one) == choices(other) != set()


def test_other_choices_differ():
    assert not choices("print(x.mean(axis=0) - 1)") & choices("len(x.sum(axis=1) - 2)")
    assert choices("len(x) - 1") != choices("1 - len(x)")


def test_a_syntax_error_hides_little():
    assert len(choices(f"{MEDIAN}\nprint((") & choices(MEDIAN)) > 0.7 * len(choices(MEDIAN))


@pytest.mark.parametrize("piece", ["1 + ", "(", "\0", '"""', ".a"])
def test_awkward_code_is_read(piece):
    assert choices(f"print(len(x))\nx = y{piece * 2000}1") >= choices("print(len(x))")


def test_a_number_too_long_to_print_is_read():
    assert choices(f"print(0x{'f' * 9000})")


def test_prose_is_not_moved_by_case_marks_wrapping_or_the_order_of_sentences():
    shuffled = ". ".join(reversed(ESSAY.rstrip(".").split(". ")))
    hidden = shuffled.upper().replace("MEDIAN", "**median**").replace(" OF ", "\nof ")
    assert phrases(hidden) == phrases(ESSAY) != set()
    assert len(phrases("中位数不受极端值影响")) == 8
    assert not phrases("![a](data:image/png;base64,iVBOR/w0K+Ggo/AAA/ANS)")


def handout(given="", stub="def median(values):\n    pass"):
    cells = (
        Cell(cell_type="code", role="given", source=given),
        Cell(cell_type="markdown", role="given", source=ESSAY),
        Cell(cell_type="code", role="answer", source=stub, grade_id="q1"),
    )
    return Handout([Notebook(name="n", cells=cells)], {})


def test_the_handout_is_no_evidence_even_when_it_is_disguised_or_reworded():
    parts = [
        Part("q1", True, disguise(MEDIAN, "reordered", random.Random(0))),
        Part("essay", False, ESSAY),
        Part(OTHER, False, ESSAY.replace("queue", "line")),
    ]
    assert {kind for _, kind in handout(MEDIAN).answers(parts)} <= {"wording"}


def test_starter_code_below_a_changed_line_is_no_evidence():
    changed = MEDIAN.replace("list(values)", "values.copy()")
    assert len(handout(stub=MEDIAN).answers([Part("q1", True, changed)])["q1", "code"]) <= 2


def test_a_function_counts_for_its_question_wherever_it_is():
    inline = handout().answers([Part("q1", True, MEDIAN)])["q1", "code"]
    assert handout().answers([Part(OTHER, True, MEDIAN)])["q1", "code"] == inline
    wrapper = Part("q1", True, "def median(values):\n    return tools.middle(values)")
    module = Part(OTHER, True, MEDIAN.replace("def median", "def middle"), "tools.py")
    assert handout().answers([wrapper, module])["q1", "code"] > inline
