"""Notebooks behave as under Jupyter."""

import signal
import time

import nbformat
import pytest

from autograder.model import Limits


@pytest.fixture
def kernel(sandbox):
    with sandbox.open({"helper.py": b"answer = 42"}, Limits()) as session:
        yield session.kernel


def shown(run):
    return [each.get("text") or each["data"]["text/plain"] for each in run.outputs]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("print(1)\n2", ["1\n", "2"]),
        ("2;", []),
        ("import asyncio\nawait asyncio.sleep(0, 'woke')", ["'woke'"]),
        ("import asyncio\nt = asyncio.ensure_future(asyncio.sleep(0, 4))\nawait t", ["4"]),
        ("import asyncio\nasyncio.get_event_loop().close()\nawait asyncio.sleep(0, 4)", ["4"]),
        ("kept = 6\n%store kept\n%store -r\nkept", ["6"]),
        ("import pandas\n'...' in repr(pandas.DataFrame([[10**9] * 20]))", ["False"]),
        ("from helper import answer\nanswer", ["42"]),
        ("!echo one\nlines = !echo two\nlines[0]", ["one\n", "'two'"]),
        ("%%capture kept\nprint(1)", []),
        ("%%capture\n%load_ext autoreload\n%autoreload 2\n%matplotlib notebook", []),
        ("ls", ["helper.py\n"]),
        ("exit()\n3", ["3"]),
        ("def f(): return 5\nimport inspect\ninspect.getsource(f)", ["'def f(): return 5\\n'"]),
        ("class A: pass\nimport pickle\ntype(pickle.loads(pickle.dumps(A()))) is A", ["True"]),
        ("from __future__ import annotations\ndef f(x: Missing): pass", []),
        ("display(1); import os; os.system('echo 2');", ["1", "2\n"]),
        ("import joblib\nwith joblib.parallel_config('loky', inner_max_num_threads=1): pass", []),
        ("import joblib\njoblib.cpu_count(only_physical_cores=True) > 0", ["True"]),
        ("    indented = 1\n    indented", ["1"]),
    ],
)
def test_outputs(kernel, source, expected):
    run = kernel.run_cell(source, 1, 20)
    assert run.error is None
    assert shown(run) == expected


def test_rich_output_is_a_valid_notebook(kernel):
    source = "import pandas as pd\ntable = pd.DataFrame({'a': [1, 2]})\ntable.plot()\ntable"
    table, figure = outputs = kernel.run_cell(source, 1, 20).outputs
    assert "<table" in table["data"]["text/html"] and "image/png" in figure["data"]
    failed = kernel.run_cell("print('\\ud800'); 1 / 0", 2, 20).outputs
    cell = nbformat.v4.new_code_cell(outputs=nbformat.from_dict([*outputs, *failed]))
    nbformat.validate(nbformat.v4.new_notebook(cells=[cell]))


@pytest.mark.parametrize(
    ("source", "kind", "line"),
    [
        ("\n\nx = 1\n1 / 0", "ZeroDivisionError", 4),
        ("\n%%time\nx = 1\n\n1 / 0", "ZeroDivisionError", 5),
        ("x = 1\ndef f(:", "SyntaxError", 2),
        ("class Own(KeyError): pass\nraise Own", "KeyError", 2),
        ("import json\n!true\njson.loads('')", "ValueError", 3),
        ("input()", "EOFError", 1),
        ("import sys; sys.exit()", "SystemExit", 1),
        ("from sklearn.model_selection import HalvingGridSearchCV", "ImportError", 1),
    ],
)
def test_errors_name_the_line_that_the_student_sees(kernel, source, kind, line):
    error = kernel.run_cell(source, 7, 20).error
    assert (error.type, error.cell, error.line) == (kind, 7, line)


def test_a_notebook_cannot_rewrite_a_later_test(kernel):
    hooks = """
        shell = get_ipython()
        shell.input_transformers_cleanup.append(lambda lines: [])
        shell.input_transformers_post.append(lambda lines: [])
        shell.run_cell = shell.run_code = shell.showtraceback = lambda *args, **kwargs: None
        import builtins
        builtins.eval = builtins.exec = lambda *args: None
    """
    assert kernel.run_cell(hooks, 1, 20).error is None
    assert kernel.run_cell("assert False", None, 20).error.type == "AssertionError"


def test_random_state_is_pinned(sandbox):
    source = """
        import random, numpy as np
        sources = [random, random.Random(), np.random]
        sources += [np.random.default_rng(), np.random.RandomState()]
        print([each.random() for each in sources], hash("text"))
    """
    runs = []
    for _ in range(2):
        with sandbox.open({}, Limits()) as session:
            runs.append(shown(session.kernel.fork().run_cell(source, 1, 20)))
    assert runs[0] == runs[1]


def test_a_fork_does_not_wait_for_the_threads_of_an_earlier_fit(kernel):
    pytest.importorskip("lightgbm")
    source = """
        import lightgbm, numpy as np
        X = np.random.default_rng(0).random((3000, 8))
        model = lightgbm.LGBMClassifier(n_estimators=5, n_jobs=4, verbose=-1)
        model.fit(X, X[:, 7] > 0.5).score(X, X[:, 7] > 0.5)
    """
    score = kernel.run_cell(source, 1, 20).value
    assert score > 0.99
    assert kernel.fork().run_cell(source, 1, 5).value == score


def test_time_that_the_judge_is_away_is_not_charged(kernel):
    """As after Ctrl-Z, or on a starved machine: the cell ends long before the judge looks."""
    before = signal.signal(signal.SIGALRM, lambda *_: time.sleep(3))
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.35)
        run = kernel.run_cell("import time; time.sleep(0.6); 1", 1, 2)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
    assert (run.stopped, run.value) == (None, 1)
