"""The machine never decides a grade: not by its kind of sandbox, nor by killing a process."""

import threading
from contextlib import contextmanager, suppress

import psutil
import pytest

from autograder.model import Limits
from autograder.sandbox import Sandbox
from tests.support.checked_course import Checked, cell_of
from tests.support.small_course import SmallCourse, answer, graded, scores

pytestmark = pytest.mark.slow

CELLS = [
    answer("f", "f = 1"),
    graded("first", "assert f == 1"),
    answer("g", "g = 2"),
    graded("second", "assert g == 2"),
    answer("h", "h = 3"),
    graded("third", "assert h == 3"),
]
CHECKS = """
    @check("f", points=1)
    def first(student):
        "It is right."
        expect(student()).close_to(1)

    @check("g", points=1)
    @given(n=st.integers(0, 0))
    def second(student, n):
        "It is right."
        expect(student()).close_to(2)
"""
SOLUTIONS = {"f": "def f(): return 1", "g": "def g(): return 2"}


@pytest.mark.parametrize(
    "code",
    [
        "open('/tmp/autograder-test', 'w')\ng = 2",
        "try: open('/var/tmp/autograder-test', 'w'); g = 2\nexcept OSError: g = 0",
        "said = !mkdir /tmp/autograder-test-folder && echo 2\ng = int(said[0])",
        "import multiprocessing\nwith multiprocessing.Manager() as m: g = m.Value('i', 2).value",
    ],
)
def test_what_landlock_refuses_waits_for_a_person(tmp_path, sandbox, landlock, code):
    course = SmallCourse(tmp_path, CELLS)
    result = course.grade(landlock, f="f = 0", g=code)
    assert scores(result) == {"first": 0, "second": None, "third": 1}
    assert result.sandbox == "landlock" and "autograder doctor" in result.faults[0]
    if (result := course.grade(sandbox, f="f = 0", g=code)).sandbox == "namespaces":
        assert scores(result) == {"first": 0, "second": 1, "third": 1}


def test_a_solution_that_landlock_refuses_does_not_stop_the_class(tmp_path, landlock):
    code = "### BEGIN SOLUTION\nopen('/tmp/autograder-test', 'w')\ng = 2\n### END SOLUTION"
    course = SmallCourse(tmp_path, [answer("g", code), CELLS[3]])
    assert "autograder doctor" in course.prove(landlock)[0]


@pytest.mark.parametrize(
    "code", ["open('/tmp/autograder-test', 'w')", "__import__('psutil').Process().memory_info()"]
)
def test_a_call_that_landlock_refuses_waits_for_a_person(tmp_path, landlock, code):
    lab = Checked(tmp_path, landlock, SOLUTIONS, CHECKS)
    result = lab.grade(f=f"def f():\n    {code}\n    return 1", g="def g(): return 0")
    assert scores(result) == {"test_f": None, "test_g": 0}


@pytest.mark.parametrize("kind", ["sandbox", "landlock"])
def test_a_wrong_answer_is_still_wrong(tmp_path, request, kind):
    """Libraries try sockets and semaphores for themselves, and do without."""
    code = """
        import getpass, multiprocessing, socket, tempfile, urllib3
        !python -c "import json" > /dev/null; mkdir -p $PWD/a/b; cp -p p.ipynb a; ls -lR .
        multiprocessing.RLock(), tempfile.mkdtemp(), getpass.getuser()
        g = 0
    """
    result = SmallCourse(tmp_path, CELLS).grade(request.getfixturevalue(kind), g=code)
    assert scores(result) == {"first": 1, "second": 0, "third": 1}


# Code that asks to be killed takes this name, and sleeps for long enough to be found.
VICTIM = (
    "import ctypes, time; ctypes.CDLL(None).prctl(15, b'victim'); time.sleep(0.4); "
    "ctypes.CDLL(None).prctl(15, b'spared')"
)


@contextmanager
def killing(sandbox, whom, times):
    """Kill the victim, or one of its forebears, this many times."""
    done, killed = threading.Event(), []

    def hunt():
        while len(killed) < times and not done.wait(0.03):
            with suppress(psutil.Error):
                zygote = psutil.Process(sandbox._zygote.pid)
                for each in zygote.children(recursive=True):
                    if each.name() == "victim" and each not in killed:
                        line = [each, *each.parents()]
                        line = line[: line.index(zygote) + 1]
                        targets = {"itself": line[:1], "kernel": line[-3:-2], "keeper": line[-2:-1]}
                        killed.append(each)
                        for target in targets.get(whom, line[::-1]):
                            target.kill()

    hunter = threading.Thread(target=hunt)
    hunter.start()
    try:
        yield
    finally:
        done.set()
        hunter.join()
    assert killed


@pytest.mark.parametrize("kind", ["sandbox", "landlock"])
@pytest.mark.parametrize(
    ("whom", "times", "score"), [("itself", 2, 1), ("keeper", 1, 1), ("itself", 99, None)]
)
def test_a_killed_cell_is_tried_again_and_then_waits(tmp_path, request, kind, whom, times, score):
    sandbox = request.getfixturevalue(kind)
    with killing(sandbox, whom, times):
        result = SmallCourse(tmp_path, CELLS).grade(sandbox, f="f = 0", g=f"{VICTIM}\ng = 2")
    assert scores(result) == {"first": 0, "second": score, "third": 1}


@pytest.mark.parametrize(
    ("whom", "times", "score"),
    [("itself", 2, 1), ("kernel", 1, 1), ("keeper", 1, 1), ("itself", 99, None)],
)
def test_a_killed_call_is_tried_again_and_then_waits(tmp_path, sandbox, whom, times, score):
    lab = Checked(tmp_path, sandbox, SOLUTIONS, CHECKS)
    with killing(sandbox, whom, times):
        result = lab.grade(g=f"def g():\n    {VICTIM}\n    return 2")
    assert scores(result) == {"test_f": 1, "test_g": score}


def test_a_killed_warm_interpreter_is_replaced(tmp_path):
    with Sandbox() as sandbox, killing(sandbox, "all", 1):
        result = SmallCourse(tmp_path, CELLS).grade(sandbox, g=f"{VICTIM}\ng = 2")
    assert result.score == 3


@pytest.mark.parametrize("end", ["os.kill(os.getpid(), 9)", "os.abort()", "os._exit(0)"])
def test_code_that_ends_its_own_process_loses_the_mark(tmp_path, sandbox, end):
    result = SmallCourse(tmp_path, CELLS).grade(sandbox, g=f"import os\n{end}\ng = 2")
    assert scores(result) == {"first": 1, "second": 0, "third": 1}


@pytest.mark.parametrize(
    ("code", "kind"),
    [
        ("with open('big', 'wb') as f:\n        while True: f.write(bytes(10**6))", "disk-limit"),
        ("hoard = []\n    while True: hoard.append(b'x' * 10**7)", "memory-limit"),
        ("bytearray(10**11)", "memory-limit"),
    ],
)
def test_a_limit_in_one_call_is_named_and_costs_no_other(tmp_path, sandbox, code, kind):
    lab = Checked(tmp_path, sandbox, SOLUTIONS, CHECKS, limits=Limits(memory_mb=200, disk_mb=5))
    result = lab.grade(f=f"def f():\n    {code}", g="def g(): return open('new', 'w').write('xx')")
    assert scores(result) == {"test_f": 0, "test_g": 1}
    assert [each.kind for each in cell_of(result, "f").findings] == [kind]
