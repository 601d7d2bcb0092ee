"""How many different reports can code choose between, once it has seen a hidden value?

Each answer below picks one of many ways to fail by a hidden number. The count of reports that
differ is the measure that docs/sandbox.md states.
"""

from msgspec import msgpack

from tests.support.checked_course import Checked
from tests.support.small_course import SmallCourse, answer, cell, filled, graded

ERRORS = "KeyError IndexError OSError TypeError NameError ZeroDivisionError".split()  # noqa: SIM905
PUBLIC = -1
# The line, the type and the text of the error all depend on `n`.
SIGNAL = "def f(n):\n" + "".join(
    f"    if n == {n}: raise {ERRORS[n % 6]}(\"name 'n{n}' is not defined\")\n" for n in range(12)
)
SIGNAL += "    return 0"
# Every way that a call can end, other than at the limits on time and processes.
ENDINGS = [
    *("return 0", "return 1", "return None", "return 'a'", "return [0]", "return float('nan')"),
    *("return 0.001", "return object()", "raise KeyError", "raise NotImplementedError"),
    *("import absent", "from os import absent", "bytearray(10**11)", "__import__('os').abort()"),
]


def report(result):
    """All of a result that a student is shown."""
    return msgpack.encode(
        [
            (each.error, each.checks, each.preview, () if each.outputs_private else each.outputs)
            for each in result.notebooks[0].cells
        ]
    )


def checked(tmp_path, sandbox, n, code, failure="expect(student(n)).close_to(0)"):
    checks = f"""
        @check("f", points=1)
        def right(student, draw):
            "It is right."
            n = {n} if draw.hidden else {PUBLIC}
            {failure}
    """
    return Checked(tmp_path, sandbox, {"f": "def f(n): return 0"}, checks).grade(f=code)


def test_the_place_type_and_text_of_an_error_in_a_check_say_nothing(tmp_path, sandbox):
    assert len({report(checked(tmp_path, sandbox, n, SIGNAL)) for n in range(7)}) == 1


def test_the_place_of_a_leak_says_nothing(tmp_path, sandbox):
    told = "__import__('autograder').model.Experiment(change=str(n), moved='', control='')"
    wrong = f"Wrong('Leak.', kind='target-leak', cell=1, line=n, experiment={told})"
    leak = f"if n := student(n): raise {wrong}"
    code = "def f(n): return n + 1" + "\n#" * 9
    assert len({report(checked(tmp_path, sandbox, n, code, leak)) for n in range(3)}) == 1


def test_a_check_has_few_outcomes(tmp_path, sandbox):
    code = "def f(n):\n" + "".join(f"    if n == {n}: {end}\n" for n, end in enumerate(ENDINGS))
    results = (checked(tmp_path, sandbox, n, code + "    return 0") for n in range(len(ENDINGS)))
    assert len(set(map(report, results))) == 11


def test_no_cell_after_a_hidden_test_says_anything(tmp_path, sandbox):
    reports = set()
    for n in range(7):
        cells = [answer("f", "f = abs"), graded("t", f"f({PUBLIC})", hidden=f"seen = {n}\nf(seen)")]
        own = [cell(f"assert globals().get('seen', 0) & {1 << bit}") for bit in range(3)]
        result = SmallCourse(tmp_path, cells).grade(sandbox, filled(cells, f=SIGNAL) + own)
        reports.add(report(result))
    assert len(reports) == 1


def test_an_error_that_the_visible_tests_also_meet_is_explained_in_full(tmp_path, sandbox):
    cells = [answer("f", "f = abs"), graded("t", "f(1)", hidden="f(2)")]
    result = SmallCourse(tmp_path, cells).grade(sandbox, f=SIGNAL)
    [finding] = result.notebooks[0].cells[1].findings
    assert (finding.cell, finding.line) == (1, 3) and finding.detail.startswith("IndexError")
