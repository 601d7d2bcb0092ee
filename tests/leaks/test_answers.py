"""Whole answer cells, judged as labelled. AUTOGRADER_TEST_SECRET picks other hidden data."""

import os
import tomllib
from pathlib import Path

import pytest

from autograder.checks import Untested
from reference import mercafresh
from tests.support.leaks import CELL, answer, finding_of, hidden, properties, skip_without_libraries
from tests.support.renaming import renamed

ANSWERS = [
    pytest.param(path.stem, each, id=f"{path.parent.name}-{path.stem}-{each['name']}")
    for path in sorted((Path(__file__).parent / "answers").glob("*/*.toml"))
    for each in tomllib.loads(path.read_text())["answer"]
]


@pytest.mark.parametrize(("function", "example"), ANSWERS)
def test_is_judged_as_labelled(sandbox, function, example):
    judge(sandbox, function, example, example["code"])


@pytest.mark.parametrize(
    ("function", "example"), ANSWERS[:: 1 if os.environ.get("AUTOGRADER_TEST_EVERY_CASE") else 8]
)
def test_renaming_changes_no_verdict(sandbox, function, example):
    columns = {*mercafresh.churn(1), *mercafresh.demand(1, 420)}
    code, rename = renamed(example["code"], columns, example["name"], kept=[function])
    judge(sandbox, function, example, code, rename)


def judge(sandbox, function, example, code, rename=str):
    """An answer that could not be tested raises `Untested`, and so fails here."""
    skip_without_libraries(code)
    if function in ("nested_scores", "tune_and_test"):  # the same search in 10 fits, not 26
        code = code.replace("2, 3, 5, 8, 12", "2, 5, 12").replace("KFold(5", "KFold(3")
    with answer(sandbox, code, function) as student:
        tests = properties(student, hidden(), rename)
        tests = tests[:1] if example["label"].endswith("-leak") else tests
        if example["label"] == "untested":
            with pytest.raises(Untested):
                tests[0]()
            return
        leak, *others = map(finding_of, tests)
    findings = [finding for finding in (leak, *others) if finding]
    if example["label"] == "correct":
        assert findings == []
    elif example["label"] == "wrong":
        assert not any(finding.is_leak for finding in findings)
        if "fails" in example:  # the others differ only from the reference
            assert example["fails"] in [finding.kind for finding in findings]
    else:
        assert leak is not None
        assert leak.kind in (example["label"], *example.get("also", ()))
        assert (leak.cell, leak.line) == (CELL, example.get("line"))
        assert leak.message.startswith(f"Line {leak.line} " if leak.line else "Your code ")
        assert leak.advice and leak.experiment.picture
