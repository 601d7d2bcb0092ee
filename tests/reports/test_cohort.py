from bs4 import BeautifulSoup
from hypothesis import given, settings
from hypothesis import strategies as st

from autograder.model import ShownMark
from autograder.reports import class_page
from autograder.reports.cohort import histogram
from tests.support.grades import in_class, lesson, ungradable


def sections(*grades):
    html = class_page("cv_exercises", [in_class(each) for each in grades], 13)
    cards = BeautifulSoup(html, "html.parser").select("section")
    return {card.h2.text if card.h2 else "": " ".join(card.get_text(" ").split()) for card in cards}


def test_the_commonest_mistake_leads_and_counts_each_student_once():
    reteach = sections(
        lesson("ana"), lesson("ben", leak=False), lesson("cy", leak=False, mistake=False)
    )["What to reteach"]
    assert reteach.index("Means only 2 students") < reteach.index("Preprocessing leak 1 student")
    assert "ana , ben" in reteach
    assert "cy" not in reteach


def test_questions_are_ranked_by_the_points_lost_written_ones_included():
    low = {"cv_exercises": {"reply": ShownMark(score=0.5)}}
    others = (lesson(name, leak=False, mistake=False, marks=low) for name in ("b", "c", "d", "e"))
    reteach = sections(lesson("ana", mistake=False), *others)["What to reteach"]
    assert reteach.index("Your reply 10 points lost 4 of 5") < reteach.index(
        "Repair the leak 2 points lost"
    )


def test_an_ungradable_file_is_not_a_zero():
    page = sections(lesson("ana"), ungradable("ben"))
    assert "1 of 2 graded 4 / 13 median" in page[""]
    assert "is not a notebook. ben" in page["Needs a person"]


def test_a_fault_is_shown_and_left_out_of_the_pass_rate():
    page = sections(lesson("ana", fault="KeyError: 'x'"), lesson("ben", leak=False))
    assert "KeyError: 'x' ana" in page["Needs a person"]
    assert "swaps the verdict. 100%" in page["Pass rate per check"]
    assert "influence the model. 50%" in page["Pass rate per check"]


def test_marked_work_no_longer_needs_a_person():
    marks = {"cv_exercises": {"reply": ShownMark(score=1), "test_better_model": ShownMark(score=6)}}
    assert "Needs a person" not in sections(lesson(fault="broken", marks=marks))


def test_hidden_scores_stand_beside_the_baselines():
    chart = sections(lesson())["Scores on hidden data"]
    assert "Baseline 0.330 Reference 0.630 Class, lowest 0.580" in chart


def test_an_empty_class_says_so():
    assert "Nothing has been graded" in sections()[""]


@settings(derandomize=True, database=None, max_examples=50, deadline=None)
@given(st.lists(st.floats(0, 2000)), st.floats(0, 1000))
def test_the_histogram_loses_nobody(scores, out_of):
    bands = histogram(scores, out_of)
    assert sum(count for _, count in bands) == len(scores)
    assert len(bands) <= 12
