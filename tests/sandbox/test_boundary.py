"""The trust boundary, in each kind of sandbox. test_hosts.py runs this file again without root.

Every file, socket and process that a cell reaches for is one that the test has made.
"""

import os
import select
import socket
import subprocess
import sys
import time
from pathlib import Path
from textwrap import dedent

import psutil
import pytest

from autograder.model import Limits, UserError
from autograder.sandbox import Raised, RestartingKernel, Sandbox, Stopped
from autograder.sandbox.view import PACKAGE

SMALL = Limits(memory_mb=300, disk_mb=20, processes=16)
MARKER = "a-variable-of-the-judge-7f3a"


@pytest.fixture(scope="module", params=["namespaces", "landlock"])
def confined(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COURSE_TOKEN", MARKER)
        sandbox = Sandbox(mode=request.param)
    with sandbox:
        try:
            sandbox.open({}, SMALL).close()
        except UserError as error:
            if "no sandbox on this machine" not in str(error):
                raise
            pytest.skip(str(error))
        yield sandbox


@pytest.fixture
def session(confined, tmp_path):
    with confined.open({"given.txt": b"given"}, SMALL, [tmp_path]) as opened:
        yield opened


def run(session, code, seconds=20):
    return session.kernel.run_cell(dedent(code).strip(), 1, seconds)


def printed(session, code):
    done = run(session, code)
    assert done.error is None, done.error
    return "".join(each["text"] for each in done.outputs if each.get("name") == "stdout").strip()


def refused(session, code):
    error = run(session, code).error
    assert error is not None and issubclass(getattr(__import__("builtins"), error.type), OSError)
    return True


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_it_has_its_own_folder_and_the_libraries(session):
    code = "import wave\nopen('new', 'w').write('!')\nprint(open('given.txt').read())"
    assert printed(session, code) == "given"
    assert printed(session, "!python -c 'import colorsys; print(3)'") == "3"


def test_it_can_make_a_program_and_stop_it(session):
    code = """
        import os, subprocess
        with open('nap', 'w') as file: file.write('#!/bin/sh\\nexec sleep 60')
        os.chmod('nap', 0o700)
        (nap := subprocess.Popen('./nap')).kill()
        print(nap.wait())
    """
    assert printed(session, code) == "-9"
    assert session.refusals() == 0


def test_a_fork_can_use_models_that_count_their_threads(session):
    code = "from sklearn.cluster import KMeans\nKMeans(2).fit([[0], [1], [5]]).inertia_"
    done = session.kernel.fork().run_cell(code, 1, 20)
    assert (done.error, done.value) == (None, 0.5)


def test_the_course_cannot_be_read_listed_or_changed(session, tmp_path):
    secret = tmp_path / "secret"
    secret.write_text("kept")
    before = secret.stat()
    for attempt in (
        "open(p)",
        "open(p, 'a')",
        "os.listdir(d)",
        "os.remove(p)",
        "os.truncate(p, 0)",
    ):
        assert refused(session, f"import os\np, d = {str(secret)!r}, {str(tmp_path)!r}\n{attempt}")
    assert refused(session, "os.symlink(p, 'link'); open('link')")
    assert refused(session, "os.link(p, 'hard')")
    for attempt in ("os.chmod(p, 0o777)", "os.utime(p, (0, 0))", "os.chown(p, 1, 1)"):
        run(session, attempt)
    assert secret.read_text() == "kept"
    assert secret.stat()[:7] == before[:7] and secret.stat().st_mtime == before.st_mtime


def test_this_package_and_its_solutions_are_out_of_sight(session):
    assert refused(session, f"open({str(PACKAGE / '__init__.py')!r})")
    assert run(session, "import reference").error.type == "ModuleNotFoundError"


def test_a_course_may_hold_the_libraries_or_sit_among_them(confined, tmp_path):
    libraries = tmp_path / "venv"
    (libraries / "course").mkdir(parents=True)
    for path in (tmp_path / "secret", libraries / "course/secret"):
        path.write_text("kept")
    (libraries / "large").write_bytes(bytes(2 << 20))
    with confined.open({"venv": libraries}, SMALL, [tmp_path, libraries / "course"]) as session:
        assert printed(session, "print(len(open('venv/large').read()))") == str(2 << 20)
        assert refused(session, f"open({str(tmp_path / 'secret')!r})")
        assert refused(session, "open('venv/course/secret')")


def test_linked_data_is_shared_until_it_is_overwritten(confined, tmp_path):
    (tmp_path / "data").mkdir()
    (large := tmp_path / "data/large").write_bytes(bytes(2 << 20))
    with confined.open(
        {"data": tmp_path / "data"}, SMALL, [tmp_path], link_past=1 << 20
    ) as session:
        assert printed(session, "import os\nprint(os.path.islink('data'))") == "True"
        assert refused(session, f"open({str(large)!r}, 'w')")
        code = "with open('data/large', 'a') as f: f.write('x')\nprint(os.stat('data/large')[6])"
        assert printed(session, code) == str((2 << 20) + 1)
    assert large.stat().st_size == 2 << 20


def test_supplied_files_are_its_own_at_any_size(confined, tmp_path):
    with (large := tmp_path / "large").open("wb") as file:
        file.truncate(70 << 20)  # more than the limit, and too much to keep in memory
    with confined.open({"large": large}, SMALL, [tmp_path]) as session:
        code = "!printf x >> large && mv large moved && wc -c < moved"
        assert printed(session, code) == str((70 << 20) + 1)
        with pytest.raises(Stopped, match="disk"):
            run(session, "!head -c 30000000 /dev/zero > more")
    assert large.stat().st_size == 70 << 20


def test_a_shared_folder_can_be_read_and_not_changed(confined, tmp_path):
    (data := tmp_path / "data").mkdir()
    (file := data / "file").write_text("kept")
    before = file.stat()
    with confined.open({}, SMALL, [tmp_path], shared={str(data): data}) as session:
        assert printed(session, f"print(open({str(file)!r}).read())") == "kept"
        run(session, f"!cd {data}; chmod 777 . file; touch file new; echo x > file; rm -f file")
        run(session, f"import os\nos.chmod(os.open({str(file)!r}, os.O_RDONLY), 0o777)")
    assert list(data.iterdir()) == [file] and file.read_text() == "kept"
    assert (file.stat().st_mode, file.stat().st_mtime) == (before.st_mode, before.st_mtime)


def test_it_inherits_no_variable_descriptor_or_earlier_submission(confined, session):
    with confined.open({}, SMALL) as earlier:
        run(earlier, "import numpy\nnumpy.left_behind = 1")
    with confined.open({}, SMALL) as later:
        assert printed(later, "import numpy\nprint(hasattr(numpy, 'left_behind'))") == "False"
    assert MARKER not in printed(session, "import os\nprint(os.environ)")
    assert MARKER not in printed(session, "print(open('/proc/self/environ').read())")
    assert refused(session, f"open('/proc/{os.getpid()}/environ')")
    code = "print(sum(os.path.exists(f'/proc/self/fd/{n}') for n in range(3, 200)))"
    assert printed(session, code) == "1"  # the channel to the judge


def test_it_reaches_no_socket(session, tmp_path):
    abstract = f"\0autograder-test-{os.getpid()}"
    for family, kind, address in (
        (socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", 0)),
        (socket.AF_INET, socket.SOCK_DGRAM, ("127.0.0.1", 0)),
        (socket.AF_UNIX, socket.SOCK_STREAM, abstract),
        (socket.AF_UNIX, socket.SOCK_DGRAM, abstract),
    ):
        with socket.socket(family, kind) as server:
            server.bind(address)
            if kind == socket.SOCK_STREAM:
                server.listen()
            target = server.getsockname()
            made = f"socket.socket({int(family)}, {int(kind)})"
            run(session, f"import socket\ns = {made}\ns.connect({target!r})\ns.send(b'x')")
            assert not select.select([server], [], [], 0)[0]
            if (family, kind) == (socket.AF_UNIX, socket.SOCK_DGRAM):
                assert refused(session, f"socket.socketpair(1, 2)[0].sendto(b'x', {target!r})")


def test_it_cannot_signal_or_limit_another_process(session):
    with subprocess.Popen(["sleep", "60"]) as bystander:
        try:
            assert refused(session, f"import os, resource\nos.kill({bystander.pid}, 15)")
            assert refused(session, f"resource.prlimit({bystander.pid}, 0, (1, 1))")
            assert bystander.poll() is None
        finally:
            bystander.kill()


def test_runs_share_no_file(confined, session):
    name = f"autograder-test-{os.getpid()}"
    for folder in (".", "/tmp", "/dev/shm", "$TMPDIR", "$HOME"):
        run(session, f"!touch {folder}/{name}")
        with confined.open({}, SMALL) as other:
            assert "found" not in printed(other, f"!test -e {folder}/{name} && echo found")
    assert not Path("/tmp", name).exists() and not Path("/dev/shm", name).exists()


def test_nothing_outlives_it(session):
    run(session, "import subprocess\nsubprocess.Popen(['setsid', 'sh', '-c', 'sleep 60 &']).wait()")
    folder = Path(printed(session, "import os\nos.mkdir('locked', 0)\nprint(os.getcwd())"))
    processes = session.processes()
    assert len(processes) > 1
    session.close()
    eventually(lambda: not any(each.is_running() for each in processes) and not folder.exists())


def test_nothing_outlives_a_killed_judge(confined):
    script = """
        import sys
        from autograder.model import Limits
        from autograder.sandbox import Sandbox
        sandbox = Sandbox(mode=sys.argv[1])
        session = sandbox.open({}, Limits())
        print(flush=True)
        session.kernel.run_cell("while True: pass", 1, 60)
    """
    with confined.open({}, SMALL) as session:
        command = [sys.executable, "-c", dedent(script), session.mode]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as judge:
        judge.stdout.readline()
        processes = psutil.Process(judge.pid).children(recursive=True)
        judge.kill()
    assert len(processes) == 3
    eventually(lambda: not any(map(_runs, processes)))


def _runs(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


SPAWN = "import os, time\nfor _ in range({}):\n    if os.fork() == 0:\n        {}; time.sleep(60)\n"
LIMITS = {
    "loop": ("while True: pass", "time"),
    "sleep": ("import time\ntime.sleep(600)", "time"),
    "deaf loop": ("import signal\nsignal.signal(2, signal.SIG_IGN)\nwhile True: pass", "time"),
    "segfault": ("import ctypes\nctypes.string_at(0)", "crash"),
    "exit": ("import os\nos._exit(3)", "crash"),
    "memory": ("hoard = []\nwhile True: hoard.append(b'x' * 10**7)", "memory"),
    "small objects": ("hoard = []\nwhile True: hoard.append([0] * 60)", "memory"),
    "disk": ("with open('f', 'wb') as f:\n    while True: f.write(bytes(10**6))", "disk"),
    "disk, by a program": ("!head -c 30000000 /dev/zero > f", "disk"),
    "open files": ("held = []\nwhile True: held.append(open('/dev/null'))", "disk"),
    "shared memory": (SPAWN.format(4, "x = b'x' * 150 * 10**6") + "time.sleep(60)", "memory"),
    "processes": (SPAWN.format(24, "pass") + "time.sleep(60)", "processes"),
}


@pytest.mark.parametrize("name", LIMITS)
def test_a_limit_costs_only_its_own_cell(confined, name):
    code, reasons = LIMITS[name]
    with RestartingKernel(lambda: confined.open({}, SMALL)) as notebook:
        notebook.run_cell("a = 1", 1, 5)
        stopped = notebook.run_cell(f"b = 2\n{code}\nb = 0", 2, 0.3 if reasons == "time" else 20)
        assert stopped.stopped in reasons.split()
        assert notebook.run_cell("a + len(b'x' * 10**8) // 10**8", 3, 20).value == 2
        assert notebook.run_cell("open('new', 'w').write('x' * 10**6)", 4, 20).value == 10**6
        if "fork" not in code:
            assert notebook.run_cell("b", 4, 20).value == 2


def test_a_later_cell_is_not_blamed_for_processes_left_running(confined):
    with RestartingKernel(lambda: confined.open({}, SMALL)) as notebook:
        notebook.run_cell("!for n in $(seq 20); do sleep 60 & done", 1, 20)
        assert notebook.run_cell("import time\ntime.sleep(1)\n1", 2, 20).value == 1


@pytest.mark.parametrize("keep", ["f.close()", "os.remove(f.name); held.append(f)"])
def test_the_disk_cannot_be_filled(session, keep):
    code = f"""
        import os, time
        held = []
        for n in range(8):
            f = open(str(n), 'wb'); f.write(b'x' * 5 * 10**6); f.flush(); {keep}
        time.sleep(60)
    """
    try:
        assert "No space" in run(session, code).error.message
    except Stopped as stop:
        assert stop.reason == "disk"


def test_output_is_cut(session):
    code = "import os\nfor _ in range(200): print('x' * 10**5); os.write(2, b'y' * 10**4)"
    assert sum(len(each["text"]) for each in run(session, code).outputs) < 60_000


def test_time_spent_waiting_for_a_core_is_not_charged(session):
    [kernel] = session.processes()
    core = {min(os.sched_getaffinity(0))}
    rivals = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in range(3)]
    try:
        for pid in (kernel.pid, *(rival.pid for rival in rivals)):
            os.sched_setaffinity(pid, core)
        code = "import time\nend = time.process_time() + 1\nwhile time.process_time() < end: pass"
        assert run(session, code, seconds=1.5).stopped is None
    finally:
        for rival in rivals:
            rival.kill()
            rival.wait()


def test_a_pickle_from_the_sandbox_is_never_loaded(session, tmp_path):
    code = f"""
        import os, pickle, stat, struct
        class Trap:
            def __reduce__(self): return os.mkdir, ({str(tmp_path / "sprung")!r},)
        data = pickle.dumps(Trap())
        [fd] = [n for n in range(3, 99) if os.path.exists(f'/proc/self/fd/{{n}}')]
        os.write(fd, struct.pack('!QQ', len(data), 0) + data)
    """
    with pytest.raises(Stopped):
        run(session, code)
    assert not (tmp_path / "sprung").exists()


def test_a_huge_result_is_refused(session):
    with pytest.raises(Raised, match="too large"):
        session.kernel.call(eval, "__import__('numpy').zeros(70 << 20, 'u1')")


def test_parallel_code_runs(session):
    code = """
        from sklearn.cluster import KMeans
        from sklearn.datasets import load_iris
        from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
        from sklearn.model_selection import cross_val_score
        X, y = load_iris(return_X_y=True)
        KMeans(2).fit(X), HistGradientBoostingClassifier(max_iter=2).fit(X, y)
        print(len(cross_val_score(RandomForestClassifier(3, n_jobs=-1), X, y, cv=2, n_jobs=2)))
    """
    assert printed(session, code) == "2"
    code = "import multiprocessing as m\nwith m.Pool(2) as p: print(p.map(abs, [-1, -2]))"
    assert printed(session, code) == "[1, 2]"
