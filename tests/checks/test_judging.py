"""Checks, through the real judge and sandbox."""

import msgspec
import pytest

from autograder.model import Limits, UserError
from tests.support.checked_course import Checked, cell_of

SOLUTIONS = {
    "mean": "def mean(values):\n    return sum(values) / len(values)",
    "model": """
        from sklearn.linear_model import LinearRegression
        def model():
            return LinearRegression()
    """,
}
CHECKS = """
    def numbers(draw):
        return [int(n) for n in draw.rng().integers(10**6, 10**7, 5)]

    @check("mean", points=2)
    def right(student, reference, draw):
        "The mean is right."
        compare(student, reference, [([2, 2],), (numbers(draw),)])

    @check("mean", points=1, needs=right, examples=4)
    @given(values=st.lists(st.integers(0, 9), min_size=1))
    def within(student, values):
        "It lies within the values."
        assert min(values) <= expect(student(values)).number() <= max(values)

    @preview("mean", caption="Public")
    def public(draw):
        return ([1, 2],)

    @check("model", points=4)
    def predicts(student, reference):
        "It predicts."
        X, y = [[0], [1], [2]], [0, 2, 4]
        theirs, ours = (expect(f()).model().fit(X, y).predict(X) for f in (student, reference))
        return float(np.isclose(expect(theirs).array([3]), ours).mean() * 0.75 + 0.25)
"""
ANSWERS = """
    [[mean]]
    name = "first"
    label = "wrong"
    code = "def mean(values): return values[0]"
    message = "This is the first value."
    advice = "Use them all."

    [[mean]]
    name = "floored"
    label = "variant"
    replace = [" / ", " // "]
"""


@pytest.fixture(scope="module")
def lab(tmp_path_factory, sandbox):
    limits = Limits(call_seconds=1, memory_mb=300)
    return Checked(tmp_path_factory.mktemp("lab"), sandbox, SOLUTIONS, CHECKS, ANSWERS, limits)


def test_the_solution_gets_full_marks_and_a_preview(lab):
    result = lab.grade()
    assert (result.score, result.max_score) == (7, 7)
    assert cell_of(result, "mean").preview[0].rows == (("Result", "1.500", "1.500"),)
    assert result == lab.grade()


def test_a_variant_is_accepted(lab):
    assert lab.grade(mean="def mean(v): return int(sum(v) / len(v))").score == 7


def test_a_known_mistake_is_recognised_by_what_it_does(lab):
    right, within = cell_of(lab.grade(mean="mean = lambda v: next(iter(v))"), "mean").checks
    assert [(f.kind, f.advice) for f in right.findings] == [("first", "Use them all.")]
    assert (within.status, within.note) == ("skipped", "First get this right: The mean is right.")


def test_an_unknown_mistake_is_shown_on_public_data(lab):
    [finding] = cell_of(lab.grade(mean="def mean(v): return 7"), "mean").findings
    assert (finding.kind, finding.detail) == (
        "wrong-result",
        "We called mean([2, 2]).\nWe got 7 where we expected 2.",
    )


def test_a_property_shows_its_smallest_public_case(lab):
    answer = "def mean(v): return sum(v) / len(v) if v[0] > 9 or v == [2, 2] else -1"
    [finding] = cell_of(lab.grade(mean=answer), "mean").findings
    assert "values = [0]" in finding.detail


def test_partial_credit_and_models_behind_handles(lab):
    answer = "from sklearn.dummy import DummyRegressor as model"
    [check] = cell_of(lab.grade(model=answer), "model").checks
    assert (check.status, check.score) == ("partial", 2)


@pytest.mark.parametrize(
    ("answer", "kind", "line"),
    [
        ("def mean(*args):\n    raise NotImplementedError()", "unanswered", None),
        ("def average(v): pass", "undefined", None),
        ("def mean(v)\n    pass", "crash", 1),
        ("def mean(v):\n    return v[9]", "crash", 2),
        ("def mean(v):\n    while True: pass", "time-limit", 2),
        ("def mean(v):\n    import os; os._exit(0)", "crash", None),
        ("def mean(v):\n    import os; os.kill(0, 9); os._exit(0)", "crash", None),
        ("def mean(v):\n    return b'x' * 10**10", "memory-limit", 2),
    ],
)
def test_a_broken_answer_costs_its_own_question_only(lab, answer, kind, line):
    result = lab.grade(mean=answer)
    [finding] = cell_of(result, "mean").findings
    assert (result.score, finding.kind, finding.cell, finding.line) == (4, kind, 1, line)
    assert finding.advice


def test_each_call_starts_afresh(lab):
    answer = """
        import os
        seen = []
        def mean(values):
            assert not os.path.exists("cache")
            open("cache", "w").close()
            while values:
                seen.append(values.pop())
            return sum(seen) / len(seen)
    """
    assert lab.grade(mean=answer).score == 7


@pytest.mark.parametrize(
    "tell",
    [
        "raise ValueError(seen)",
        "raise type(seen, (Exception,), {})",
        "return seen",
        "return {seen: 1}",
        "print(seen)",
        "exec(compile('1 / 0', f'<cell {values[0]}>', 'exec'))",
    ],
)
def test_hidden_inputs_never_reach_the_student(lab, tell):
    from autograder.checks import Draw

    answer = f"""
        def mean(values):
            with open("notes", "a+") as notes:
                notes.write(str(values))
                notes.seek(0)
                seen = notes.read()
            if values[0] < 9:
                return sum(values) / len(values)
            {tell}
    """
    draw = Draw(b"secret", hidden=True).within("lab").within("mean")
    hidden = draw.rng().integers(10**6, 10**7, 5)
    assert (
        lab.grade(
            mean=f"def mean(v):\n  assert v[0] != {hidden[0]}\n  return sum(v) / len(v)"
        ).score
        == 4
    )
    result = lab.grade(mean=answer)
    assert result.score == 4
    assert str(hidden[0]) not in msgspec.json.encode(result).decode()


def one_check(tmp_path, sandbox, body, exercise="mean"):
    checks = (
        f'@check("{exercise}", points=1)\ndef only(student, reference, draw):\n "Title."\n {body}'
    )
    return Checked(tmp_path, sandbox, {"mean": SOLUTIONS["mean"]}, checks)


def test_a_careless_message_is_held_back(tmp_path, sandbox):
    body = "if draw.hidden: raise Wrong(f'Got {student([123456])}', advice='Look again.')"
    [finding] = cell_of(one_check(tmp_path, sandbox, body).grade(), "mean").findings
    assert finding.message == "This check failed on hidden data."
    assert "passes on the public data" in finding.advice and finding.advice.endswith("Look again.")


@pytest.mark.parametrize("body", ["1 / 0", "reference([])", "return 2"])
def test_a_fault_is_the_instructors_and_not_a_zero(tmp_path, sandbox, body):
    result = one_check(tmp_path, sandbox, body).grade()
    assert cell_of(result, "mean").score is None and not cell_of(result, "mean").findings
    assert "checks.py" in result.faults[0]


@pytest.mark.parametrize(
    ("body", "exercise", "said"),
    [("pass", "median", "line 4: lab has no test cell"), ("return )", "mean", "line 7: Syntax")],
)
def test_a_mistake_in_checks_names_its_line(tmp_path, sandbox, body, exercise, said):
    with pytest.raises(UserError, match=said):
        one_check(tmp_path, sandbox, body, exercise).grade()


def test_a_property_runs_its_examples_and_keeps_its_lowest_share(tmp_path, sandbox):
    checks = """
        from hypothesis import example

        @check("mean", points=1, examples=2)
        @example(77)
        @given(n=st.integers(0, 9))
        def above(student, n):
            "Title."
            expect(student([n])).close_to(n)

        @check("mean", points=2, examples=2)
        @given(n=st.integers(0, 9))
        @example(n=77)
        def returns_its_verdict(student, n):
            "Title."
            return student([n]) == n
    """
    lab = Checked(tmp_path, sandbox, {"mean": SOLUTIONS["mean"]}, checks)
    assert lab.grade().score == 3
    assert lab.grade(mean="def mean(values): return values[0] % 10").score == 0


def test_a_convention_that_is_allowed_is_not_blamed(tmp_path, sandbox):
    solution = {"summary": "import numpy as np\ndef summary(v): return np.std(v), np.mean(v)"}
    checks = '''
        @check("summary", points=1)
        def right(student, reference):
            """Right."""
            compare(student, reference, [([1.0, 2.0, 6.0],)])
    '''
    variant = '[[summary]]\nname = "n-1"\nlabel = "variant"\nreplace = ["std(v", "std(v, ddof=1"]'
    lab = Checked(tmp_path, sandbox, solution, checks, variant)
    answer = "import numpy as np\ndef summary(v): return np.std(v, ddof=1), np.median(v)"
    [finding] = cell_of(lab.grade(summary=answer), "summary").findings
    assert finding.detail.endswith("position 1 (counting from 0). We got 2 where we expected 3.")
