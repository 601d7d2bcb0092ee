"""One submission, graded by stock nbgrader in a real kernel and by the judge in each sandbox."""

import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from nbgrader.api import Gradebook

from autograder.judge import grade
from autograder.notebooks import read_submission
from tests.support.small_course import SmallCourse, answer, cell, filled, graded, scores

pytestmark = pytest.mark.slow

CONFIG = """
c.CourseDirectory.autograded_directory = "marked"
c.Autograde.exclude_overwriting = {"ps1": ["mine.py", "absent.py"]}
c.Execute.timeout = 1
c.Execute.timeout_func = lambda cell: 1 if "# quick" in cell.source else 120
"""
# Each is an answer and its test.
WORKS = {
    "history": ("squares = [n * n for n in (1, 2)]", "assert 'for n' in In[-2] and 'for n' in _i"),
    "numbered": ("x = 1", "n = len(In) - 2\nassert globals()[f'_i{n}'] == _ih[n] == 'x = 1'"),
    "earlier": ("y = 2", "assert _ii.startswith('n = len') and _iii == 'x = 1'"),
    "magic_in_history": ("%time z = 3", "assert 'run_line_magic' in In[-2] and _i[0] == '%'"),
    "outputs": ("6 * 7", "assert _ == Out[len(In) - 2] == 42"),
    "source": ("def f(): return 1", "import inspect\nassert 'return 1' in inspect.getsource(f)"),
    "source_of_a_test": ("pass", "def g(): return 2\nassert 'return 2' in inspect.getsource(g)"),
    "tail": ("t = 1", "assert [*get_ipython().history_manager.get_tail(1)][0][2] == 't = 1'"),
    "shell": ("name = type(get_ipython()).__name__", "assert name == 'ZMQInteractiveShell'"),
    "last_error": ("1 / 0", "import sys\nassert sys.last_type is ZeroDivisionError"),
    "task": (
        "import asyncio\ntask = asyncio.create_task(asyncio.sleep(0, 2))",
        "assert await task == 2",
    ),
    "own_file": (
        "import json, os, sys",
        "cells = json.load(open('p.ipynb'))['cells']\n"
        "assert any('import json, os, sys' == ''.join(c['source']) for c in cells)",
    ),
    "folder": (
        "here = os.getcwd()",
        "assert here.endswith('/marked/ana/ps1') and str(_dh[0]) == here",
    ),
    "user": (
        "import getpass, grp, pwd\nwho = !whoami",
        "assert who == [pwd.getpwuid(os.getuid()).pw_name] and getpass.getuser()\n"
        "assert grp.getgrgid(os.getgid()) and os.path.isdir(os.path.expanduser('~'))",
    ),
    "localhost": ("import socket", "assert socket.gethostbyname('localhost') == '127.0.0.1'"),
    "streams": (
        "said = !echo a > /dev/stderr && echo b >> /dev/stdout",
        "assert said[-1:] == ['b'] or sorted(said) == ['a', 'b']",
    ),
    "stderr": ("with open('/dev/stderr', 'w') as f: n = f.write('x')", "assert n == 1"),
    "database": (
        "import sqlite3\ndb = sqlite3.connect('shop.db')\ndb.execute('create view v as select 5')",
        "assert db.execute('select * from v').fetchall() == [(5,)]",
    ),
    "edited_by_a_program": ("!sed -i s/1/2/ data/n.txt", "assert open('data/n.txt').read() == '2'"),
    "supplied_program": ("out = !./supplied.sh", "assert out == ['supplied']"),
    "own_program": ("out = !./own.sh", "assert out == ['own']"),
    "new_program": (
        "open('new.sh', 'w').write('echo new')\n!chmod +x new.sh\nout = !./new.sh",
        "assert out == ['new']",
    ),
    "times": ("os.utime('new.sh', (5, 7))", "assert os.path.getmtime('new.sh') == 7"),
    "own_module": ("import mine", "assert mine.WHOSE == 'student'"),
    "writefile": ("%%writefile made.py\nVALUE = 4", "import made\nassert made.VALUE == 4"),
    "bash": ("%%bash --out shouted\necho $((2 ** 3))", "assert shouted.strip() == '8'"),
    "temporary": (
        "import tempfile\nt = tempfile.NamedTemporaryFile()",
        "assert os.path.exists(t.name)",
    ),
    "pool": (
        "import multiprocessing as mp\nwith mp.Pool(2) as p: got = p.map(abs, [-1, -2])",
        "assert got == [1, 2]",
    ),
    "executor": (
        "from concurrent.futures import ProcessPoolExecutor as E\n"
        "with E(2) as e: got = list(e.map(abs, [-3]))",
        "assert got == [3]",
    ),
    "shared_value": (
        "v = mp.Value('i', 0)\ndef put(): v.value = 9\n"
        "(p := mp.Process(target=put)).start()\np.join()",
        "assert v.value == 9",
    ),
    "signals": (
        "import subprocess\n(p := subprocess.Popen(['sleep', '60'])).terminate()",
        "assert p.wait() == -15",
    ),
    "given_time": ("import time\ntime.sleep(1.6)\nwoke = True", "assert woke"),
    "wildcard": ("pair = [1, 2]", "from unittest.mock import ANY\nassert pair == [1, ANY]"),
    "carried": ("os.mkdir('out')\nos.remove('gone.txt')", "assert os.path.isdir('out')"),
}
FAILS = {
    "absent_module": ("import absent", "assert absent"),
    "too_slow": ("# quick\ntime.sleep(20)\nlate = True", "assert late"),
}
# Landlock cannot give these, so there they wait for a person.
NEED_NAMESPACES = {
    "tmp": (
        "with tempfile.TemporaryDirectory(dir='/tmp') as d: made = os.path.isdir(d)",
        "assert made is True",
    ),
    "server": (
        "server = socket.create_server(('localhost', 0))\n"
        "socket.create_connection(server.getsockname()).sendall(b'hi')",
        "assert server.accept()[0].recv(2) == b'hi'",
    ),
}
LATER = """
    import os, sqlite3
    assert os.path.isdir('out') and not os.path.exists('gone.txt') and os.access('new.sh', os.X_OK)
    assert sqlite3.connect('shop.db').execute('select * from v').fetchall() == [(5,)]
"""


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    pairs = WORKS | FAILS | NEED_NAMESPACES
    cells = [
        each
        for name, (work, test) in pairs.items()
        for each in (answer(f"do_{name}", work), graded(name, test))
    ]
    course = SmallCourse(tmp_path_factory.mktemp("course"), cells, CONFIG)
    later = [cell("# Part two", "markdown"), graded("later", LATER)]
    course.write("source/ps1/q.ipynb", later)
    for name, text in {"data/n.txt": "1", "gone.txt": "", "mine.py": "", "absent.py": ""}.items():
        course.write(f"source/ps1/{name}", text)
    course.write("source/ps1/supplied.sh", "#!/bin/sh\necho supplied").chmod(0o755)
    with closing(sqlite3.connect(course.root / "source/ps1/shop.db")) as db, db:
        db.execute("create table t as select zeroblob(2000000)")
    course.write("submitted/ana/ps1/p.ipynb", filled(cells))
    course.write("submitted/ana/ps1/q.ipynb", later)
    course.write("submitted/ana/ps1/mine.py", "WHOSE = 'student'")
    course.write("submitted/ana/ps1/own.sh", "#!/bin/sh\necho own").chmod(0o755)
    return course


@pytest.fixture(scope="module")
def stock(course):
    for command in ("generate_assignment", "autograde"):
        program = Path(sys.executable).with_name("nbgrader")
        subprocess.run([program, command, "ps1"], cwd=course.root, check=True, capture_output=True)
    with Gradebook(f"sqlite:///{course.root}/gradebook.db") as book:
        notebooks = book.find_submission("ps1", "ana").notebooks
        return {grade.name: grade.score for each in notebooks for grade in each.grades}


def test_the_cases_mean_what_they_say(stock):
    assert {name for name, score in stock.items() if score != 1} == set(FAILS)


@pytest.mark.parametrize("kind", ["sandbox", "landlock"])
def test_each_cell_scores_as_under_nbgrader(course, stock, kind, request):
    submission = read_submission(course.root / "submitted/ana/ps1", "ana")
    result = grade(course.assignment, submission, request.getfixturevalue(kind))
    waiting = dict.fromkeys(NEED_NAMESPACES if result.sandbox == "landlock" else ())
    assert scores(result) == stock | waiting
