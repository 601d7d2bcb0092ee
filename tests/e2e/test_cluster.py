"""Grading on real Dask scheduler and worker processes, on loopback."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest

from autograder.model import UserError
from autograder.workers.cluster import Cluster
from tests.support.checked_course import Checked
from tests.support.plain_course import PlainCourse, command
from tests.support.small_course import SmallCourse, answer, graded

pytest.importorskip("distributed", reason="needs the dask extra")


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture
def start(tmp_path):
    """Starts a scheduler and workers. Returns its address and the workers."""
    with ExitStack() as stack:

        def launch(*arguments):
            process = subprocess.Popen(
                command("dask", *arguments, "--no-dashboard", "--dashboard-address", "127.0.0.1:0"),
                cwd=tmp_path,
                stderr=subprocess.DEVNULL,
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        def cluster(workers, protocol):
            where = ("--host", "127.0.0.1", "--protocol", protocol)
            file = tmp_path / "scheduler.json"
            launch("scheduler", *where, "--port", 0, "--scheduler-file", file)
            wait_for(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
            address = json.loads(file.read_text())["address"]
            options = ("--nthreads", 1, "--no-nanny", "--local-directory", tmp_path / "dask")
            return address, [launch("worker", address, *where, *options) for _ in range(workers)]

        yield cluster


def test_a_class_is_graded_though_a_worker_is_killed(tmp_path, start):
    address, workers = start(2, "tcp")
    course = PlainCourse(tmp_path / "course")
    (course.source.parent / "given.txt").write_text("supplied")
    square = f"""
import os, time
time.sleep(0.3)
def square(x):
    try:
        os.listdir({str(tmp_path / "course/source")!r})
    except OSError:
        return x * x if open("given.txt").read() == "supplied" else None
"""
    course.hand_in(*(f"s{n}" for n in range(10)), wrong=["vowels"], square=square)
    grading = subprocess.Popen(
        command("autograder", "grade", "ps1", "--scheduler", address, "--json"),
        cwd=course.root,
        stdout=subprocess.PIPE,
    )
    wait_for(lambda: grading.poll() is not None or any(course.root.glob("feedback/*")))
    workers[0].kill()
    assert grading.poll() is None
    submissions = json.loads(grading.communicate(timeout=200)[0])["submissions"]
    assert [each["score"] for each in submissions] == [4] * 10


def test_a_worker_that_lacks_a_library_stops_the_run(tmp_path, start, monkeypatch):
    address, _ = start(1, "tcp")
    (libraries := tmp_path / "site-packages").mkdir()
    (libraries / "only_here.py").write_text("f = 1")
    monkeypatch.setattr("autograder.workers.libraries.import_path", lambda: (*sys.path, libraries))
    course = SmallCourse(tmp_path / "course", [answer("f", "f = 1"), graded("t", "assert f == 1")])
    with Cluster(address) as cluster:

        def grade(code):
            return cluster.submit(course.assignment, course.submission(f=code)).result(200).score

        assert [grade("f = 1"), grade("import nowhere")] == [1, 0]
        for code in (
            "try: from only_here import f\nexcept ImportError: f = 0",
            "f = __import__('only_' + 'here').f",
        ):
            with pytest.raises(UserError, match="has no only_here, and this machine has only_here"):
                grade(code)


def test_checks_travel_over_tls_with_no_shared_files(tmp_path, start, monkeypatch):
    if not shutil.which("openssl"):
        pytest.skip("needs openssl to make a certificate")
    import dask

    key, certificate = tmp_path / "key.pem", tmp_path / "cert.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=grading"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True)
    monkeypatch.setenv("DASK_DISTRIBUTED__COMM__TLS__CA_FILE", str(certificate))
    for role in ("SCHEDULER", "WORKER", "CLIENT"):
        monkeypatch.setenv(f"DASK_DISTRIBUTED__COMM__TLS__{role}__CERT", str(certificate))
        monkeypatch.setenv(f"DASK_DISTRIBUTED__COMM__TLS__{role}__KEY", str(key))
    address, _ = start(1, "tls")
    checks = """
        @check("f", points=2)
        def right(student, reference):
            "It is right."
            compare(student, reference, [()])
    """
    lab = Checked(tmp_path / "course", None, {"f": "def f(): return 1"}, checks)
    settings = dask.config.merge(dask.config.config, dask.config.collect_env(os.environ))
    with dask.config.set(settings), Cluster(address) as cluster:
        cluster.ready()
        first = cluster.submit(lab.assignment, lab.submission(f="f = lambda: 1"))
        shutil.rmtree(tmp_path / "course")
        second = cluster.submit(lab.assignment, lab.submission(f="f = lambda: 2"))
        assert [each.result(200).score for each in (first, second)] == [2, 0]


@pytest.mark.parametrize("address", ["tcp://cluster.invalid:8786", "cluster.invalid:8786"])
def test_an_unencrypted_address_beyond_loopback_is_refused_before_connecting(address, monkeypatch):
    monkeypatch.setattr("distributed.Client", lambda *_, **__: pytest.fail("it tried to connect"))
    with pytest.raises(UserError, match="TLS"):
        Cluster(address)


@pytest.mark.parametrize("certificate", [None, "missing.pem"])
def test_no_client_is_left_open_for_want_of_a_certificate(certificate, monkeypatch):
    import dask

    monkeypatch.setattr("distributed.Client", lambda *_, **__: pytest.fail("it made a client"))
    tls = {"ca-file": certificate, "client.cert": certificate}
    with (
        dask.config.set({f"distributed.comm.tls.{key}": value for key, value in tls.items()}),
        pytest.raises(UserError, match="certificate settings"),
    ):
        Cluster("tls://127.0.0.1:1")
