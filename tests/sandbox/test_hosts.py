"""The sandbox on other kinds of machine: without root, without namespaces, and with nothing."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from textwrap import dedent

import pytest

from autograder.sandbox.walls import seccomp
from autograder.sandbox.walls.remedies import remedy

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
NOBODY = 65534

WITHOUT = """
    import errno, sys, pyseccomp
    from autograder.model import Limits, UserError
    from autograder.sandbox import Sandbox
    rules = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
    for call in sys.argv[2:]:
        rules.add_rule(pyseccomp.ERRNO(errno.EPERM), int(call) if call.isdigit() else call)
    rules.load()
    try:
        with Sandbox(sys.argv[1] == "unconfined") as sandbox, sandbox.open({}, Limits()) as session:
            print(session.mode, session.kernel.run_cell("6 * 7", 1, 10).value)
    except UserError as error:
        print(error)
"""
LANDLOCK = "444"


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["default", "unshare"], "landlock 42"),
        (["default", "unshare", LANDLOCK], "pass --unconfined"),
        (["unconfined", "unshare", LANDLOCK], "unconfined 42"),
    ],
)
def test_it_falls_back_and_then_refuses(arguments, said):
    command = [sys.executable, "-c", dedent(WITHOUT), *arguments]
    assert said in subprocess.run(command, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize(
    ("denied", "kind"), [(["unshare"], "landlock"), (["unshare", LANDLOCK], None)]
)
def test_the_doctor_names_the_sandbox_and_the_remedy(denied, kind):
    script = dedent(WITHOUT).partition("try:")[0] + "from autograder.__main__ import main\n"
    script += "sys.argv[1:] = ['doctor', '--json']\nmain()"
    done = subprocess.run([sys.executable, "-c", script, "default", *denied], capture_output=True)
    said = json.loads(done.stdout)
    assert (said["sandbox"], done.returncode) == (kind, kind is None)
    assert "unshare" in said["cause"] and "seccomp=unconfined" in said["remedy"]


@pytest.mark.parametrize(
    ("name", "value", "step"),
    [
        ("sys/kernel/apparmor_restrict_unprivileged_userns", "1", "apparmor_parser -r"),
        ("sys/kernel/unprivileged_userns_clone", "0", "kernel.unprivileged_userns_clone=1"),
        ("sys/user/max_user_namespaces", "0", "user.max_user_namespaces=15000"),
        ("sys/kernel/osrelease", "4.18.0-553.el8", "5.12 or later"),
        ("self/mounts", "tmpfs /proc/kcore tmpfs rw 0 0", "systempaths=unconfined"),
    ],
)
def test_the_remedy_fits_the_machine(tmp_path, name, value, step):
    (tmp_path / name).parent.mkdir(parents=True)
    assert step not in remedy({}, tmp_path)
    (tmp_path / name).write_text(f"{value}\n")
    assert step in remedy({}, tmp_path)


def test_it_needs_nothing_that_condas_python_lacks(monkeypatch):
    monkeypatch.delattr(os, "memfd_create", raising=False)
    assert seccomp.program(in_namespaces=True)


@pytest.mark.skipif(os.geteuid() != 0, reason="the other tests already run without root")
def test_the_boundary_holds_for_an_ordinary_user():
    if not shutil.which("setpriv") or subprocess.run(["unshare", "-m", "true"]).returncode:
        pytest.skip("needs setpriv and a mount namespace, to show Python to another user")
    with tempfile.TemporaryDirectory() as home:
        os.chown(home, NOBODY, NOBODY)
        needed = [Path(each).resolve() for each in (sys.base_prefix, sys.prefix, ROOT)]
        test = "-m pytest -q -p no:cacheprovider tests/sandbox/test_boundary.py"
        user = f"setpriv --reuid {NOBODY} --regid {NOBODY} --clear-groups"
        script = [
            *_opening(needed, Path(home)),
            f"cd '{ROOT}'",
            f"{user} '{sys.executable}' {test}",
        ]
        done = subprocess.run(
            ["unshare", "-m", "sh", "-ec", "\n".join(script)],
            env={"HOME": home, "TMPDIR": home, "PATH": os.environ["PATH"]},
            capture_output=True,
            text=True,
        )
    assert done.returncode == 0 and " passed" in done.stdout, done.stdout + done.stderr


def _opening(needed, scratch):
    """Commands that, in our own mount namespace, bare these paths from under root's folders."""
    closed = {up for path in needed for up in path.parents if not up.stat().st_mode & 0o001}
    for number, path in enumerate(needed):
        yield f"mkdir {scratch}/{number}; mount --bind '{path}' {scratch}/{number}"
    for folder in sorted(closed):
        yield f"mkdir -p '{folder}'; mount -t tmpfs -o mode=755 tmpfs '{folder}'"
    for number, path in enumerate(needed):
        yield f"mkdir -p '{path}'; mount --bind {scratch}/{number} '{path}'"
