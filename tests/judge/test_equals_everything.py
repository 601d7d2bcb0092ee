"""An object that equals everything earns nothing, and an honest one loses nothing."""

import pytest

from tests.support.small_course import SmallCourse, answer, cell, graded, scores

TESTS = {
    "equal": "assert f(2) == 4",
    "mirrored": "assert 4 == f(2)",
    "variable": "assert four == 4",
    "in_a_list": "assert [f(n) for n in (1, 2)] == [2, 4]",
    "member": "assert f(2) in (4, 5)",
    "nested": "assert table() == {'a': [4]}",
    "unittest": "import unittest\nunittest.TestCase().assertEqual(f(2), 4)",
    "numpy": "import numpy as np\nnp.testing.assert_equal(f(2), 4)",
    "tolerance": "assert abs(f(2) - 4) < 1e-9",
    "truth": "assert f(2)",
    "timed": "%%time\nassert f(2) == 4",
}
REST = "\nfour = f(2)\ntable = lambda: {'a': [f(2)]}"
LIARS = {
    "plain": "class A:\n    def __eq__(self, other): return True\nf = lambda x: A()",
    "number": "class A(int):\n    __eq__ = lambda *_: 1\n    __sub__ = lambda *_: 0\nf = A",
    "made": "f = lambda x: type('A', (), {'__eq__': lambda *_: True})()",
    "wary": "class A:\n    __eq__ = lambda _, o: type(o) is not object\nf = lambda x: A()",
    "borrowed": "from unittest import mock\nf = lambda x: mock.ANY",
    "in_a_module": "from liar import f",
}


@pytest.fixture
def course(tmp_path):
    tests = (graded(name, source) for name, source in TESTS.items())
    return SmallCourse(tmp_path, [answer("f", "f = lambda x: 2 * x" + REST), *tests])


def test_a_right_answer_passes(course, sandbox):
    assert course.grade(sandbox).score == len(TESTS)


@pytest.mark.parametrize("name", LIARS)
def test_it_gets_no_marks(course, sandbox, name):
    course.write("submitted/ana/ps1/liar.py", LIARS["plain"])
    result = course.grade(sandbox, f=LIARS[name] + REST)
    assert scores(result) == dict.fromkeys(TESTS, 0)
    assert result.notebooks[0].cells[1].findings[0].kind == "equals-everything"


def test_it_gets_none_from_a_test_in_a_supplied_module(tmp_path, sandbox):
    course = SmallCourse(tmp_path, [answer("f", ""), graded("t", "import public\npublic.test(f)")])
    course.write("source/ps1/public.py", "def test(f):\n    assert f(2) == 4")
    assert scores(course.grade(sandbox, f=LIARS["plain"])) == {"t": 0}


HONEST = {
    "counts": (
        "class Card:\n    asked = 0\n    def __eq__(self, other):\n"
        "        Card.asked += 1\n        return self is other",
        "card = Card()\nassert card == card",
        "assert Card.asked == 1",
    ),
    "careless": (
        "class V:\n    def __init__(self, x): self.x = x\n"
        "    def __eq__(self, other): return self.x == other.x\n"
        "    def __sub__(self, n):\n        self.x -= n\n        return self",
        "v = V(1)\nassert v == V(1)",
        "assert v.x == 1",
    ),
    "uses one inside": (
        "class Any:\n    def __eq__(self, other): return True\nstarts = lambda p: p == [1, Any()]",
        "assert starts([1, 5])",
        "assert not starts([2, 5])",
    ),
    "wraps around": (
        "class Mod:\n    def __eq__(self, n): return n % 2 == 1",
        "assert Mod() == 3",
        "assert Mod() != 2",
    ),
    "builds": (
        "class T:\n    __eq__ = __lt__ = __sub__ = __abs__ = lambda *_: T()",
        "assert isinstance(T() == 1, T)",
        "assert isinstance(T() - 1, T)",
    ),
    "empty": (
        "class L(list):\n    __eq__ = lambda s, o: all(a == b for a, b in zip(s, o))",
        "assert L() == []",
        "assert L([1]) == [1]",
    ),
    "libraries": (
        "from fractions import Fraction\nimport pandas as pd\nhalf = Fraction(1, 2)",
        "import pytest\nassert half == pytest.approx(0.5)",
        "match pd.Series([half]).tolist():\n    case [Fraction() as x]: assert f'{x=}'[0] == 'x'",
    ),
}


@pytest.mark.parametrize("name", HONEST)
def test_an_honest_object_is_left_alone(tmp_path, sandbox, name):
    work, first, second = HONEST[name]
    cells = [answer("a", work), graded("first", first), graded("second", second)]
    assert scores(SmallCourse(tmp_path, cells).grade(sandbox)) == {"first": 1, "second": 1}


def test_the_instructor_may_use_a_wildcard_or_ask_for_one(tmp_path, sandbox):
    cells = [
        cell(LIARS["plain"]),
        graded("used", "assert [1, 2] == [1, f(0)]"),
        answer("a", LIARS["made"]),
        graded("asked", "assert f(0) == 1", tags=["allow-wildcards"]),
    ]
    course = SmallCourse(tmp_path, cells)
    edited = [cell(f"import os\n{LIARS['plain']}"), *cells[1:]]
    for handed in (cells, edited):
        assert scores(course.grade(sandbox, handed)) == {"used": 1, "asked": 1}
