"""The Containerfile and the systemd unit agree with the code. Neither is started here."""

import configparser
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from autograder.portal.stopping import STOP_SECONDS

ROOT = Path(__file__).parents[1]
UNIT = (ROOT / "deploy/autograder.service").read_text()


def test_the_image_gets_all_that_the_wheel_needs_and_nothing_private():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    wheel = project["tool"]["hatch"]["build"]["targets"]["wheel"]
    needed = {*wheel["packages"], *wheel["force-include"], project["project"]["readme"]}
    lines = re.findall(r"^COPY (.+) \S+$", (ROOT / "Containerfile").read_text(), re.MULTILINE)
    copied = set(" ".join(lines).split())
    ignored = (ROOT / ".dockerignore").read_text().splitlines()
    assert needed <= copied == {line[1:] for line in ignored if line.startswith("!")}
    assert "*" in ignored


def test_the_unit_lets_the_portal_stop_by_itself():
    unit = configparser.ConfigParser()
    unit.read_string(UNIT)
    assert unit["Service"]["KillMode"] == "mixed"
    assert unit["Service"].getint("TimeoutStopSec") > STOP_SECONDS + 15  # its threads get 5 each


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")
def test_systemd_accepts_the_unit(tmp_path):
    text = UNIT.replace("/opt/autograder/bin/autograder", sys.executable)
    (unit := tmp_path / "autograder.service").write_text(text.replace("=curl", "=true"))
    done = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert "autograder.service" not in done.stderr
