"""Reading lesson.py."""

import pytest

from autograder.authoring.lesson import read_lesson
from autograder.model import UserError

PAIR = '# %% answer="f"\nf = 1\n# %% test="f"\nassert f\n'


def read(tmp_path, text):
    (tmp_path / "lesson.py").write_bytes(text.encode())
    return read_lesson(tmp_path / "lesson.py")


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_cells(tmp_path, line_end):
    text = (
        '\ufeff"""For the author."""\n# %% [markdown]\n# # Title\n#\n# Text\n\n'
        '# %%\n# %matplotlib inline\ntext = """\n# %% not a marker\n"""\n\n\n'
        f'{PAIR}# %% [markdown] written="why" points=1.5\n# Because.\n'
    )
    cells = read(tmp_path, text.replace("\n", line_end))
    assert [(c.cell_type, c.kind, c.grade_id, c.points, c.source) for c in cells] == [
        ("markdown", "given", "", None, "# Title\n\nText"),
        ("code", "given", "", None, '%matplotlib inline\ntext = """\n# %% not a marker\n"""'),
        ("code", "answer", "f", None, "f = 1"),
        ("code", "test", "test_f", None, "assert f"),
        ("markdown", "written", "why", 1.5, "Because."),
    ]


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("x = 1\n", 1, "no cells"),
        ("# Notes\nx = 1\n# %%\n", 2, "above the first"),
        ("# %%\nx = 1\ndef f(:\n", 3, "invalid syntax"),
        ("# %%\n\n# %% answer f\nf = 1\n", 3, "cannot read this marker"),
        ("# %% answer=f\nf = 1\n", 1, "cannot read this marker"),
        ('# %% anwser="f"\nf = 1\n', 1, "cannot read this marker"),
        ('# %%\nx = 1\n#%%answer="f"\nf = 1\n', 3, "cannot read this marker"),
        ('# %%\nx = 1\n# % answer="f"\nf = 1\n', 3, "cannot read this marker"),
        ('# %% [markdown]\n# Why?\n# written="w" points=1\n# So.\n', 3, "cannot read this marker"),
        ('# %% answer="a b"\n', 1, "letters, digits"),
        ('# %% [markdown] answer="f"\n', 1, "only a code cell"),
        ('# %% [markdown] written="w"\n', 1, "worth"),
        ('# %% [markdown] written="w" points=-1\n', 1, "0 or more"),
        ('# %% answer="f" points=1\n', 1, "`points` belongs"),
        (PAIR + PAIR, 5, "already has the id `f`"),
        ('# %% answer="f"\nf = 1\n', 1, "no cell below"),
        ('# %% test="f"\n# %% answer="f"\n', 1, "no cell above"),
        ("# %%\n### BEGIN SOLUTION\n### END SOLUTION\n", 2, "belongs in a cell marked `answer`"),
        ('# %% answer="f"\n### BEGIN SOLUTION\nf = 1\n', 2, "has no END"),
        ('# %% answer="f"\nf = 1\n### END SOLUTION\n', 3, "has no BEGIN"),
        (PAIR + "### begin hidden tests\n", 5, "BEGIN HIDDEN TESTS"),
        ("# %% [markdown]\n# === BEGIN MARK SCHEME ===\n", 2, "rubric"),
    ],
)
def test_a_mistake_is_reported_with_its_line(tmp_path, text, line, words):
    with pytest.raises(UserError, match=rf"lesson\.py, line {line}: .*{words}"):
        read(tmp_path, text)
