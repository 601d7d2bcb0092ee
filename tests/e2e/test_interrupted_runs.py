"""Runs that are killed, interrupted, out of disk space, or at the same time."""

import json
import os
import shlex
import signal
import subprocess
import time

import psutil
import pytest

from tests.support.plain_course import PlainCourse, command, fresh

STUDENTS = [f"s{number}" for number in range(8)]
GRADE = command("autograder", "grade", "ps1", "--json", "--jobs", "1")


@pytest.fixture
def plain(tmp_path):
    course = PlainCourse(tmp_path / "course", "c.Execute.timeout = 300")
    course.hand_in(*STUDENTS, wrong=["vowels"])
    return course


def start(plain):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    # A shell that runs the tests in the background has them ignore Ctrl-C.
    line = ["env", "--default-signal=INT", *GRADE]
    return subprocess.Popen(line, cwd=plain.root, text=True, start_new_session=True, **pipes)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def assert_complete(plain):
    with plain.gradebook() as book:
        assert [book.find_submission("ps1", student).score for student in STUDENTS] == [4] * 8
    assert all(plain.page(student).rstrip().endswith("</html>") for student in STUDENTS)


@pytest.mark.parametrize("how", ["kill -9", "Ctrl-C"])
def test_a_stopped_run_leaves_no_process_and_a_rerun_finishes(plain, pool, how):
    plain.hand_in("s4", square="import subprocess\nsubprocess.run(['sleep', '250'])")
    record = plain.record()
    with start(plain) as running:
        try:
            family = psutil.Process(running.pid)
            wait_until(lambda: record.grade("ps1", "s3").score)
            wait_until(lambda: "sleep" in [each.name() for each in family.children(recursive=True)])
            children = family.children(recursive=True)
            if how == "Ctrl-C":
                os.killpg(running.pid, signal.SIGINT)
                _, errors = running.communicate(timeout=120)
                assert (running.returncode, "Traceback" in errors) == (130, False), errors
        finally:
            running.kill()
    wait_until(lambda: not any(map(alive, children)))
    plain.hand_in("s4", wrong=["vowels"])
    assert {"s4"} <= fresh(plain.grade(pool)) <= set(STUDENTS[4:])
    assert_complete(plain)


def test_two_first_runs_at_once(plain, pool):
    for running in [start(plain), start(plain)]:
        output, errors = running.communicate(timeout=400)
        assert running.returncode == 0, errors
        assert [each["score"] for each in json.loads(output)["submissions"]] == [4] * 8
    assert_complete(plain)
    assert fresh(plain.grade(pool)) == set()


def test_a_full_disk_stops_the_run_and_a_rerun_finishes(plain, pool, tmp_path):
    own_mounts = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*own_mounts, "true"], capture_output=True).returncode:
        pytest.skip("needs user namespaces, to mount a small disk")
    (tmp_path / "small").mkdir()
    script = f"""
        mount -t tmpfs -o size=800k tmpfs small && cp -r course/. small && cd small || exit 99
        {shlex.join(GRADE)}; status=$?
        cp -a . ../course && exit $status
    """
    done = subprocess.run(
        [*own_mounts, "sh", "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.returncode, "Traceback" in done.stderr) == (1, False), done.stderr
    assert "No space left" in done.stderr or "disk is full" in done.stderr
    assert len(fresh(plain.grade(pool))) < len(STUDENTS), "what was finished had been saved"
    assert_complete(plain)
