"""Only a change to what an assignment's grading uses makes its grades out of date."""

import pytest
from nbformat import v4

from tests.support.plain_course import PlainCourse

FILES = {
    "reference/ps1/checks.py": (
        "from ..shared import rows\nfrom ..ps2.tools import tool\n"
        "DATA = ['own.csv', 'folder', f'fold{1}.csv', 'outside/far.csv']\n"
    ),
    "reference/shared.py": "from . import deeper\nrows = 'top.csv'\n",
    "reference/deeper.py": "x = 1\n",
    "reference/ps2/checks.py": "y = 1\n",
    "reference/ps2/tools.py": "tool = '# no comment'\n",
}


@pytest.fixture
def plain(tmp_path):
    course = PlainCourse(tmp_path)
    for name, text in FILES.items():
        append(course, name, text)
    return course


def append(plain, name, text):
    (plain.root / name).parent.mkdir(parents=True, exist_ok=True)
    with (plain.root / name).open("a") as file:
        file.write(text)


def read(plain):
    return plain.open().assignment("ps1")


@pytest.mark.parametrize(
    "name",
    [
        "source/ps1/data/rows.csv",
        "reference/ps1/checks.py",
        "reference/ps1/answers.toml",
        "reference/ps1/own.csv",
        "reference/ps1/fold3.csv",
        "reference/ps1/folder/any.png",
        "reference/top.csv",
        "reference/shared.py",
        "reference/deeper.py",
        "reference/ps2/tools.py",
        "outside/far.csv",
    ],
)
def test_what_grading_uses_changes_it(plain, name):
    before = read(plain).fingerprint
    append(plain, name, "more = 1\n")
    assert read(plain).fingerprint != before


def test_nothing_else_does(plain, monkeypatch):
    before = read(plain)
    strays = ("notes.txt", ".DS_Store", "scratch.py", "ps1/notes.md", "ps1/checks.py~")
    for name in (*strays, "ps1/lesson.py", "ps2/checks.py", "ps2/answers.toml", "ps3/checks.py"):
        append(plain, f"reference/{name}", "more = 1\n")
    for name in FILES:
        append(plain, name, "\n# A comment, with an é.\n")
    with plain.editing() as (named, cells):
        named["square"].outputs = [v4.new_output("stream", text="ran")]
        named["essay"].source = "A better model answer."
        cells.insert(0, v4.new_markdown_cell("Clearer instructions."))
    append(plain, "site/pandas-9.0.dist-info/METADATA", "")
    monkeypatch.syspath_prepend(plain.root / "site")
    after = read(plain)
    assert after.fingerprint == before.fingerprint
    assert after.environment != before.environment


def test_tests_limits_and_the_secret_change_it(plain):
    seen = {read(plain).fingerprint}
    with plain.editing() as (named, _):
        named["test_vowels"].source = named["test_vowels"].source.replace("Ice", "Icy")
    seen.add(read(plain).fingerprint)
    plain.configure("c.Execute.timeout = 5")
    seen.add(read(plain).fingerprint)
    (plain.root / ".autograder/secret").write_text("ab" * 32)
    seen.add(read(plain).fingerprint)
    assert len(seen) == 4
