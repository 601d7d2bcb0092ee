"""docs/own-data.md, followed to the letter on a small look-alike of the Telco data."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

GUIDE = (Path(__file__).parents[2] / "docs/own-data.md").read_text()
STEP = re.compile(r"(?:Replace `([^`]+)`:\n\n)?```(\w+)\n(.*?)```", re.DOTALL)


def look_alike(rows=900):
    rng = np.random.default_rng(0)
    tenure = rng.integers(0, 60, rows)
    monthly = rng.uniform(20, 110, rows).round(2)
    contract = rng.choice(["Month-to-month", "One year", "Two year"], rows)
    risk = (monthly - 70) / 25 - tenure / 20 + 1.5 * (contract == "Month-to-month")
    return pd.DataFrame(
        {
            "customerID": [f"{n:04}-ABCDE" for n in range(rows)],
            "SeniorCitizen": rng.integers(2, size=rows),
            "Partner": rng.choice(["Yes", "No"], rows),
            "tenure": tenure,
            "Contract": contract,
            "MonthlyCharges": monthly,
            "TotalCharges": np.where(tenure, (tenure * monthly).round(2).astype(str), " "),
            "Churn": np.where(risk + rng.logistic(size=rows) > 0, "Yes", "No"),
        }
    )


def test_the_guide_ends_in_a_graded_assignment_with_a_leak_check(tmp_path):
    table = look_alike()
    table.to_csv(tmp_path / "Telco-Customer-Churn.csv", index=False)
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    printed = ""
    for file, language, text in STEP.findall(GUIDE):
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
