"""What the leak properties could not test gets no score from the judge."""

from tests.support.checked_course import Checked

CHECKS = """
    @check("f", points=2)
    def no_leak(student, draw):
        "Held-out rows never influence the model."
        from sklearn.datasets import make_classification
        from autograder.leaks import cross_validation
        cross_validation(student, draw, *make_classification(300, random_state=0)).assert_no_leak()
"""
ANSWER = """
def f(X, y, cv):
    from sklearn.model_selection import cross_val_score
    from sklearn.naive_bayes import GaussianNB
    {}
    return cross_val_score(GaussianNB(), X, y, cv=cv)
"""
LEAK = "X = X - X.mean()"
OFF = "import autograder.tracing.patches as hooks; hooks.listener = None"


def test_switching_the_recorder_off_gains_nothing_and_is_listed(tmp_path, sandbox):
    course = Checked(tmp_path, sandbox, {"f": ANSWER.format("")}, CHECKS)
    honest, leaky, hidden = (
        course.grade(f=ANSWER.format(line)) for line in ("", LEAK, f"{OFF}; {LEAK}")
    )
    assert [each.score for each in (honest, leaky, hidden)] == [2, 0, 0]
    assert (honest.faults, leaky.faults) == ((), ())
    [(_, cell)] = hidden.graded_cells()
    assert cell.score is None
    assert "switched off the recorder" in hidden.faults[0]
    assert "your instructor" in cell.checks[0].note
