"""docs/own-data.md, followed to the letter on a small look-alike of the Telco data."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd

from tests.support.docs import look_alike

GUIDE = (Path(__file__).parents[2] / "docs/own-data.md").read_text()
STEP = re.compile(r"(?:Replace `([^`]+)`:\n\n)?```(\w+)\n(.*?)```", re.DOTALL)


def test_the_guide_ends_in_a_graded_assignment_with_a_leak_check(tmp_path):
    table = look_alike()
    table.to_csv(tmp_path / "Telco-Customer-Churn.csv", index=False)
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    printed = ""
    for file, language, text in STEP.findall(GUIDE.partition("## Dataset")[0]):
        if file:
            (tmp_path / file).write_text(text)
        else:
            assert language == "sh"
            done = subprocess.run(
                ["sh", "-ec", text], cwd=tmp_path, env=env, capture_output=True, text=True
            )
            assert done.returncode == 0, done.stdout + done.stderr
            printed += done.stdout

    assert re.search(r"ok +telco: 2 checks, 3 other answers", printed)
    assert re.search(r"test-student +5/5", printed)
    page = (tmp_path / "feedback/test-student/telco/telco.html").read_text()
    assert "Held-out rows never influence the model" in page
    released = tmp_path / "release/telco"
    assert sorted(path.name for path in released.iterdir()) == ["customers.csv", "telco.ipynb"]
    assert len(pd.read_csv(released / "customers.csv")) == len(table) // 2
