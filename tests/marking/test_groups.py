import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autograder.marking.groups import MAX_VERSIONS, Grouper
from autograder.marking.questions import Answer
from autograder.notebooks.code import tidy
from autograder.reports.diagnosis import CellDiagnosis

FIRST = "Depth 5 is best, because its mean is above the others on the same folds."


def grouped(*texts):
    cells = (CellDiagnosis("p", "why", "Why", "why", attempted=True, text=text) for text in texts)
    return Grouper().groups(Answer(number, ("p", "why"), cell) for number, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("other", "alike"),
    [
        (FIRST.upper().replace(",", ""), True),
        (FIRST.replace("because", "becuase"), True),
        (FIRST.replace("5", "3"), False),
        (FIRST.replace("is best", "is not best"), False),
        (FIRST.replace("is best", "isn't best"), False),
        ("Depth 5 overfits.", False),
        (None, False),  # too long, or with a picture
    ],
)
def test_what_is_nearly_the_same(other, alike):
    assert bool(grouped(FIRST, other)) == alike


@settings(derandomize=True, database=None, max_examples=50, deadline=None)
@given(st.lists(st.text("ab \n", max_size=5).map(FIRST.__add__), max_size=80))
def test_no_answer_is_in_a_group_without_its_text_being_shown(texts):
    groups = grouped(*texts)
    members = [answer.score for group in groups for answer in group.answers]
    assert len(members) == len(set(members))
    for group in groups:
        assert len(group.versions) <= MAX_VERSIONS
        for shown, answers in group.versions.items():
            assert {tidy(texts[answer.score]) for answer in answers} == {shown}
