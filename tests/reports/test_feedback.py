import pytest
from bs4 import BeautifulSoup
from msgspec.structs import replace

from autograder.model import Bars, Experiment, Finding, NotebookResult, ShownMark
from autograder.reports import audit_page, feedback_page
from autograder.reports.exercises import exercises
from autograder.reports.pages import spans
from tests.support.grades import (
    LEAK,
    LEAKY,
    MISTAKE,
    PREVIEW,
    cell,
    check,
    lesson,
    standing_of,
    ungradable,
)


def read(grade, notebook="cv_exercises"):
    return BeautifulSoup(feedback_page(grade, notebook), "html.parser").main


def words(element):
    return " ".join(element.get_text().split())


def test_a_leak_comes_before_a_costlier_mistake_with_its_line_marked():
    first = read(lesson()).select_one(".first")
    assert "held-out row of fold 2" in words(first)
    assert "SimpleImputer" in words(first.mark)
    assert first.mark["data-line"] == "3"


def test_without_a_leak_the_costliest_mistake_comes_first():
    assert MISTAKE.message in words(read(lesson(leak=False)).select_one(".first"))


def test_right_code_has_nothing_to_fix_and_the_essay_waits():
    page = read(lesson(leak=False, mistake=False))
    assert words(page.select_one(".total")) == "10 / 13 so far"
    assert "Nothing to fix" in words(page)
    assert "waiting for your instructor" in words(page.select_one("#exercise-3"))


def test_a_finding_of_two_checks_is_explained_once():
    section = read(lesson()).select_one("#exercise-2")
    assert words(section).count(MISTAKE.message) == 1
    assert section.select_one(section.find("a", string="above")["href"])


def test_the_first_finding_is_not_repeated_in_its_exercise():
    page = read(lesson())
    assert words(page).count("held-out row of fold 2") == words(page).count("inside the Pipe") == 1
    link = page.select_one("#exercise-1").find("a", string="Fix this first")
    assert page.select_one(f".first {link['href']}")


def test_a_leak_reads_mistake_advice_cost_and_then_the_folded_experiment():
    experiment = Experiment(change="We changed it.", moved="It moved.", control="Else it stays.")
    leak = replace(LEAK, cost="It cost 0.1.", experiment=experiment, evidence=())
    failed = check("t", "failed", leak)
    page = read(standing_of(cell("test", "", "t", points=2, checks=(failed,), preview=(PREVIEW,))))
    order = [words(page).index(text) for text in ("fold 2", "Try this", "It cost", "It moved")]
    assert order == sorted(order)
    assert "It moved." in words(page.select_one(".finding details:not([open])"))
    assert PREVIEW.caption not in words(page), "its folds are not those of the cost"


def test_nothing_to_fix_never_stands_above_a_blank_answer():
    passed = cell("test", "", "t", points=2, checks=(check("t"),))
    blank = cell("written", "YOUR ANSWER HERE", "w", kind="markdown", points=1, answered=False)
    page = read(standing_of(passed, blank))
    assert "Nothing to fix" not in words(page)
    assert "still blank: Question (1 point)" in words(page.select_one(".first"))


@pytest.mark.parametrize(
    ("attempt", "counts", "said"),
    [
        (2, True, "attempt 2, and it is the one that counts"),
        (3, False, "attempt 3, and it does not count"),
        (None, False, "It uses no attempt and does not count"),
    ],
)
def test_a_report_says_which_attempt_it_is_and_whether_it_counts(attempt, counts, said):
    assert said in words(read(lesson(attempt=attempt, counts=counts)).header)


def test_a_fault_waits_for_the_instructor_and_its_text_stays_private():
    page = read(lesson(mistake=False, fault="KeyError in checks.py"))
    assert "KeyError" not in str(page)
    assert words(page.select_one("#exercise-2 header .points")) == "waiting / 6"


def test_marks_comments_and_lateness_change_the_score():
    marks = {
        "reply": ShownMark(score=2, extra_credit=0.5, comment="Pair <the> folds."),
        "test_leak_free_scores": ShownMark(score=4),
        "better_model": ShownMark(comment="Nearly."),
    }
    grade = lesson(marks={"cv_exercises": marks}, penalties={"cv_exercises": 1.25})
    page = read(grade)
    assert words(page.select_one(".total")) == f"{grade.score} / 13" == "7.25 / 13"
    for text in ("Pair <the> folds.", "Nearly.", "penalty of 1.25 points", "to 4 / 4"):
        assert text in words(page)
    assert MISTAKE.message in words(page.select_one(".first")), "the leak was overruled"


def test_hidden_source_and_private_outputs_are_never_shown():
    printed = ({"output_type": "stream", "name": "stdout", "text": "PRINTED"},)
    failed = check("t", "failed", Finding(kind="assert", message="Failed.", cell=2, line=9))
    cells = [
        cell("answer", "x = 1", "a", number=1, hidden_source="SOLUTION"),
        cell("test", "assert x", "t", number=2, hidden_source="HIDDEN", checks=(failed,)),
        cell("written", "print(x)", "w", points=1, outputs=printed, outputs_private=True),
    ]
    html = feedback_page(standing_of(*cells), "cv_exercises")
    assert not any(secret in html for secret in ("SOLUTION", "HIDDEN", "PRINTED"))
    cells[2] = replace(cells[2], outputs_private=False)
    assert "PRINTED" in feedback_page(standing_of(*cells), "cv_exercises")


def test_a_finding_quotes_whichever_cell_it_points_to():
    leaked = check("t", "failed", replace(LEAK, cell=1, line=2))
    page = read(
        standing_of(
            cell("own", "a = '\f\u2028'\r\nscaler.fit(X)", number=1),
            cell("answer", "def f(): ...", "f", number=2),
            cell("test", "", "test_f", points=2, number=3, checks=(leaked,)),
        )
    )
    assert words(page.select_one(".finding mark")) == "scaler.fit(X)"


def test_an_ungradable_submission_gets_the_cause_and_no_score():
    page = read(ungradable())
    assert "is not a notebook" in words(page)
    assert not page.select(".total")


def test_repairs_and_failed_cells_are_listed():
    error = Finding(kind="crash", message="`NameError` here.", cell=1, line=1)
    page = read(
        standing_of(cell("own", "oops", number=1, error=error), repairs=("We restored it.",))
    )
    assert "We restored it." in words(page)
    assert "NameError here." in words(page)


def test_each_notebook_has_its_own_score_and_the_total():
    grade = lesson()
    extra = NotebookResult(
        name="extra", cells=(cell("test", "", "t", points=2, checks=(check("t"),)),)
    )
    result = replace(grade.result, notebooks=(*grade.result.notebooks, extra), max_score=15)
    page = read(replace(grade, result=result), "extra")
    assert words(page.select_one(".total")) == "2 / 2"
    assert "together: 6 / 15" in words(page)


@pytest.mark.parametrize(
    ("layout", "groups"),
    [
        ("answer:a test:t1 test:t2 answer:b test:t3", ["a t1 t2", "b t3"]),
        ("answer:a answer:b test:t written:w task:k", ["a b t", "w", "k"]),
        ("answer:f answer:g test:test_f test:test_g", ["f test_f", "g test_g"]),
        ("answer:a given:# test:t written:w test:u", ["a t", "w", "u"]),
    ],
)
def test_tests_join_their_answers(layout, groups):
    pairs = [each.split(":") for each in layout.split()]
    cells = tuple(cell(role, f"{name} Title", name, kind="markdown") for role, name in pairs)
    found = exercises(NotebookResult(name="n", cells=cells))
    assert [" ".join(c.cell.grade_id for c in each.cells) for each in found] == groups


def test_bars_share_an_axis_through_zero():
    chart = Bars("R²", (("a", -1.0), ("b", 3.0), ("c", float("nan"))))
    assert spans(chart) == [(0, 25), (25, 75), (25, 0)]


@pytest.mark.parametrize("number", [None, 1])
def test_an_audit_marks_the_line_of_a_script_or_notebook(number):
    html = audit_page("a.py", [cell("own", LEAKY).cell], "leak", None, [replace(LEAK, cell=number)])
    assert "SimpleImputer" in words(BeautifulSoup(html, "html.parser").select_one(".finding mark"))


def test_a_huge_notebook_makes_a_bounded_page():
    cells = [cell("own", "\n" * 50_000 + "1", number=n) for n in range(1, 100)]
    html = feedback_page(standing_of(*cells), "cv_exercises")
    assert len(html) < 300_000
    assert "49001 more lines" in html
    assert "too long to show" in html


def test_exercises_that_share_a_heading_are_told_apart():
    cells = (
        cell("written", "", "first"),
        cell("given", "# Lab\n## Trees\n```\n# a comment\n```", kind="markdown"),
        cell("written", "", "why"),
        cell("answer", "", "depth"),
        cell("given", "## Forests", kind="markdown"),
        cell("written", "", "how"),
    )
    titles = [each.title for each in exercises(NotebookResult(name="n", cells=cells))]
    assert titles == ["Question", "Trees (question)", "Trees", "Forests"]


@pytest.mark.parametrize(
    ("opening", "title"), [("# A lab\nHello.", "A lab"), ("Hello.", "cv_exercises")]
)
def test_the_page_takes_its_title_from_the_handout(opening, title):
    assert words(read(standing_of(cell("given", opening, kind="markdown"))).h1) == title


def test_a_blank_function_is_still_to_do_and_no_mistake_to_fix():
    unanswered = Finding(kind="unanswered", message="This has not been answered yet.")
    stub = cell("answer", "raise NotImplementedError()", "f", answered=False)
    failed = cell("test", "", "test_f", points=2, checks=(check("t", "failed", unanswered),))
    page = read(standing_of(stub, failed))
    assert words(page.select_one(".first h2")) == "Still to do"
    assert unanswered.message in words(page.select_one("#exercise-1"))


def test_functions_under_one_heading_are_told_apart_by_their_names():
    cells = [cell("given", "# Lab", kind="markdown")]
    for name, code in (("rate", "def rate(y): ..."), ("cell-1a", "x = 1")):
        cells += [cell("answer", code, name), cell("test", "", f"test_{name}")]
    titles = [each.title for each in exercises(NotebookResult(name="n", cells=tuple(cells)))]
    assert titles == ["Lab (`rate`)", "Lab (part 2)"]
