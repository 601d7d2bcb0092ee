"""The reference's results, kept between runs."""

from concurrent.futures import ThreadPoolExecutor

from autograder.judge import grade
from autograder.notebooks import answer_with
from tests.support.authored import AuthoredCourse

MEDIAN = "def typical_basket(orders):\n    return orders.basket_eur.median()"


def test_kept_results_are_reused_but_never_when_damaged_or_outdated(tmp_path, sandbox):
    course = AuthoredCourse(tmp_path)

    def score():
        assignment = course.open().assignment("baskets")
        submission = answer_with(assignment, "ana", {"typical_basket": MEDIAN})
        with ThreadPoolExecutor(1) as fresh_worker:
            result = fresh_worker.submit(grade, assignment, submission, sandbox).result()
        return sum(cell.score or 0 for _, cell in result.graded_cells())

    def kept():
        paths = tmp_path.glob(".autograder/cache/*/[0-9a-f]*/*")
        return {path: path.stat().st_mtime_ns for path in paths}

    assert score() == 2
    first = kept()
    assert first
    assert (score(), kept()) == (2, first)
    course.edit("checks.py", "points=2", "points=1 + 1")
    assert (score(), kept()) == (2, first)
    for path in first:
        path.write_bytes(path.read_bytes()[:-1])
    assert score() == 2

    course.edit("lesson.py", '["basket_eur"].median()', '["basket_eur"].median() + 1')
    assert course.cli("build").exit_code == 0
    assert score() == 0
    assert not set(kept()) & set(first)
