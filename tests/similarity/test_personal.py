import json

import pytest

from autograder.people.links import invite
from autograder.portal.app import create_app
from autograder.portal.services import Services
from tests.support.copies import MEDIAN
from tests.support.personal import CHECKS, NAME, PersonalCourse, answered
from tests.support.portal import Visitor, words

# Everyone starts from the same long helper, and has a long part of her own to write.
LONGER = f"""{CHECKS.replace("def personal_handout", "def unused")}

def personal_handout(draw):
    terms = " + ".join(f"min(basket, {{draw.seed(n) % 10**5}})" for n in range(30))
    start = {MEDIAN!r} + f"\\ndef fee(basket):\\n    return {{rate(draw)}}"
    fields = dict(rate=rate(draw), basket=draw.seed("basket"), for_markers="")
    return Handout(fields | dict(solution=f"{{start}} + {{terms}}"), dict(fee=start))
"""


@pytest.fixture
def course(tmp_path):
    return PersonalCourse(tmp_path, checks=LONGER)


def pairs(course):
    document = json.loads(course.cli("similar", NAME, "--json").stdout)
    return [(each["a"], each["b"], each["solution"]) for each in document["pairs"]], document


def teacher(course):
    visitor = Visitor(create_app(Services(course.record, None)).test_client())
    visitor.get(invite(course.record, ["dr"], "http://localhost", "dr", "instructor")["dr"])
    return visitor


def test_each_is_compared_without_her_own_handout_and_with_her_own_solution(course):
    for student in ("ana", "ben"):
        own = course.solution(student).partition(" + min(")[0] + " * basket"
        course.hand_in(student, answered(course.handout(student), fee=own))
    course.hand_in("cy", course.solved("cy"))
    assert pairs(course)[0] == [("cy", None, "instructor")]
    page = teacher(course).get(f"/teach/{NAME}/similar/pair?a=cy").text
    assert page.count('<mark class="line"') == 2


def test_a_right_repair_is_not_taken_for_the_solution(tmp_path):
    course = PersonalCourse(tmp_path, checks=LONGER.replace("range(30)", "range(18)"))
    course.hand_in("ana", course.solved("ana"))
    assert not pairs(course)[0]


def test_work_on_anothers_handout_is_a_pair_even_if_its_owner_has_not_handed_in(course):
    course.hand_in("ben", answered(course.handout("ana"), fee="def fee(basket): return 1"))
    found, document = pairs(course)
    assert found == [("ana", "ben", None)]
    assert [each["student"] for each in document["strays"]] == ["ben"]
    said, visitor = "ben: The notebook is the handout of ana.", teacher(course)
    course.hand_in("ben", answered(course.handout("ana"), fee="def fee(basket): return 2"))
    assert course.cli("similar", NAME).stdout.splitlines().count(said) == 1
    pair = f"/teach/{NAME}/similar/pair?a=ana&b=ben"
    for page in (f"/teach/{NAME}/similar", f"/teach/{NAME}/report", pair):
        assert said in words(visitor.get(page))
    assert visitor.submit(pair, verdict="copied").status_code == 303
    assert pairs(course)[1]["pairs"][0]["decision"]["verdict"] == "copied"
