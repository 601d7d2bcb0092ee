"""The examples in the docs, and a small look-alike of the Telco data that they use."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]


class Example(NamedTuple):
    page: str
    line: int
    code: str


def python_examples():
    return [
        Example(page.relative_to(ROOT).as_posix(), token.map[0] + 1, token.content)
        for page in (ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md")))
        for token in MarkdownIt().parse(page.read_text())
        if token.type == "fence" and token.info.strip().lower().startswith(("py", "ipython"))
    ]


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
