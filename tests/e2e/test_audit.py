import json
import shutil
import subprocess
import sys

import pytest

from tests.audit import corpus


def audit(*arguments):
    command = [sys.executable, "-m", "autograder", "audit", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "work").mkdir()
    shutil.copy(corpus.HERE / "examples" / "churn.csv", tmp_path / "work")
    return tmp_path / "work"


def test_a_leaky_notebook_exits_1_and_leaves_its_files_alone(folder, tmp_path):
    imports, body = corpus.script("overwrites_its_input").split("\n\n")
    cells = [("markdown", "# Churn"), ("code", imports), ("code", body)]
    notebook = {"cells": [{"cell_type": kind, "source": source} for kind, source in cells]}
    (folder / "a.ipynb").write_text(json.dumps(notebook))
    before = {path: path.read_bytes() for path in folder.iterdir()}
    done = audit(folder / "a.ipynb", "--json", "--html", tmp_path / "a.html")
    found = json.loads(done.stdout)
    assert (done.returncode, found["verdict"]) == (1, "leak")
    places = [(each["kind"], each["cell"], each["line"]) for each in found["findings"]]
    assert places == [("preprocessing-leak", 3, 3)]
    assert "Held-out data reaches the model" in (tmp_path / "a.html").read_text()
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_a_clean_script_with_a_module_beside_it_exits_0(folder):
    (folder / "loading.py").write_text(
        "import pandas\ndef load(): return pandas.read_csv('churn.csv')"
    )
    source = corpus.script("row_wise_steps").replace('pd.read_csv("churn.csv")', "load()")
    (folder / "a.py").write_text(f"from loading import load\n{source}")
    done = audit(folder / "a.py", "--unconfined")
    assert (done.returncode, done.stdout.splitlines()[0]) == (0, "a.py: clean")


def test_a_leak_in_a_module_beside_it_is_told_at_the_call(folder):
    (folder / "helpers.py").write_text(
        "import pandas\ndef get():\n    df = pandas.read_csv('churn.csv')\n"
        "    return df.fillna(df.mean(numeric_only=True))"
    )
    source = corpus.script("undersampled_before_the_split")
    source = "from helpers import get\n" + source.replace('pd.read_csv("churn.csv")', "get()")
    (folder / "a.py").write_text(source)
    [finding] = json.loads(audit(folder / "a.py", "--json").stdout)["findings"]
    assert finding["kind"] == "preprocessing-leak"
    assert source.splitlines()[finding["line"] - 1] == "df = get()"


@pytest.mark.parametrize(
    "path", [r"D:\uni\churn.csv", "/content/drive/My Drive/churn.csv", "../data/churn.csv"]
)
def test_a_path_from_elsewhere_is_found_in_the_repository(folder, path):
    for name in (".git", "code", "data"):
        (folder / name).mkdir()
    (folder / "churn.csv").rename(folder / "data" / "churn.csv")
    source = corpus.script("row_wise_steps").replace('"churn.csv"', repr(path))
    (folder / "code" / "a.py").write_text(source)
    found = json.loads(audit(folder / "code" / "a.py", "--json").stdout)
    assert (found["verdict"], found["found_files"]) == ("clean", {path: "data/churn.csv"})


def test_a_missing_file_exits_2(folder):
    done = audit(folder / "absent.py", "--json")
    assert (done.returncode, done.stdout) == (2, "")
    assert "There is no file" in done.stderr
