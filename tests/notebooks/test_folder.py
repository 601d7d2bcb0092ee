import os

import pytest

from autograder.model import Ungradable
from autograder.notebooks import folder, read_submission


def write(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("x")


def test_only_the_students_own_regular_files_are_read(tmp_path):
    write(tmp_path, "source/data/big.csv", "s/a.ipynb", "s/data/big.csv", "s/data/mine.csv")
    write(tmp_path, "s/x.pyc", "s/timestamp.txt", "s/env/pyvenv.cfg", "s/env/a.py", "s/.git/HEAD")
    (tmp_path / "s/link").symlink_to(tmp_path / "source")
    os.mkfifo(tmp_path / "s/pipe")
    supplied = {"data": tmp_path / "source/data"}
    submission = read_submission(tmp_path / "s", "s", ignore=["*.pyc"], supplied=supplied)
    assert sorted(submission.files) == ["a.ipynb", "data/mine.csv"]
    assert submission.repairs == (
        "`link` is a symbolic link and was left out.",
        "`pipe` is not a regular file and was left out.",
    )


def test_the_students_folder_may_not_be_a_link_either(tmp_path):
    write(tmp_path, "ana/ps1/a.ipynb")
    (tmp_path / "bo").symlink_to("ana")
    with pytest.raises(Ungradable, match="symbolic link"):
        read_submission(tmp_path / "bo/ps1", "bo")


@pytest.mark.parametrize(
    ("limit", "cause"),
    [("MAX_BYTES", "over the limit"), ("MAX_FILES", "1 files"), ("MAX_DEPTH", "nested")],
)
def test_limits(tmp_path, monkeypatch, limit, cause):
    write(tmp_path, "a", "b/c/d")
    monkeypatch.setattr(folder, limit, 1)
    with pytest.raises(Ungradable, match=cause):
        read_submission(tmp_path, "s")


def test_a_folder_that_is_gone(tmp_path):
    with pytest.raises(Ungradable, match="`ps1` cannot be read"):
        read_submission(tmp_path / "ps1", "s")
