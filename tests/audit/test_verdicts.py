import re
import tomllib

import pytest

from autograder.audit import audit
from autograder.tracing.records import Code
from tests.audit import corpus
from tests.support.leaks import skip_without_libraries

EXAMPLES = corpus.HERE / "examples"
LABELS = tomllib.loads((EXAMPLES / "labels.toml").read_text())


def leaks(found):
    return {finding.line: finding.kind for finding in found.findings}


@pytest.mark.parametrize("name", corpus.CASES)
def test_each_case_gets_its_verdict_kind_and_line(name, audit_script):
    skip_without_libraries(source := corpus.script(name))
    found = audit_script(source)
    assert (found.verdict, leaks(found)) == corpus.expected(source), found.message
    if reason := re.search("# inconclusive: (.*)", source):
        assert reason[1] in found.message


@pytest.mark.parametrize("name", LABELS)
def test_examples_as_scripts_and_as_notebooks(name, audit_script, opener):
    label, source = LABELS[name], (EXAMPLES / f"{name}.py").read_text()
    wanted = {label["line"]: label["label"]} if "line" in label else {}
    found = audit_script(source)
    assert (found.verdict, leaks(found)) == ("leak" if wanted else "clean", wanted)
    assert all(finding.cell is None for finding in found.findings)

    blocks = source.split("\n\n")
    in_cells = audit([Code(block, 2 * n) for n, block in enumerate(blocks, 1)], opener)
    assert in_cells.verdict == found.verdict
    assert [
        (f.kind, blocks[f.cell // 2 - 1].splitlines()[f.line - 1]) for f in in_cells.findings
    ] == [(kind, source.splitlines()[line - 1]) for line, kind in wanted.items()]


def test_magics_and_a_broken_cell_keep_the_line_numbers(opener):
    imports, body = corpus.script("fill_with_mean").split("\n\n")
    cells = [f"%matplotlib inline\n!pip install nothing\n{imports}", "def (", f"\n%%time\n{body}"]
    found = audit([Code(source, n) for n, source in enumerate(cells, 1)], opener)
    assert [(f.cell, f.line) for f in found.findings] == [(3, 5)]
    assert [(each.cell, each.error) for each in found.skipped] == [(2, "SyntaxError")]


def test_features_drawn_by_class_excuse_no_later_leak(audit_script):
    encoded = "df['b'] = df.groupby(df.b.round(1)).y.transform('mean')"
    source = corpus.script("noise_drawn_by_class_in_a_table").replace("X, y", f"{encoded}\nX, y", 1)
    lines = source.splitlines()
    assert [lines[line - 1] for line in leaks(audit_script(source))] == [encoded]


def test_a_failed_drop_of_the_outcome_is_not_called_a_leak(audit_script):
    source = corpus.script("outcome_left_in").replace(
        "y = df.churn", "y = df.churn\nX = X.drop('churn', axes=1)"
    )
    found = audit_script(source)
    assert (found.verdict, found.evaluations) == ("inconclusive", 1)
    assert "on line 10 raised `TypeError`" in found.message


@pytest.mark.parametrize(
    ("case", "verdict"), [("pca_on_all_rows", "leak"), ("pickled_model", "inconclusive")]
)
def test_what_came_before_an_endless_loop_is_judged_but_never_clean(case, verdict, audit_script):
    found = audit_script(corpus.script(case) + "while True:\n    pass\n", seconds=1)
    assert found.verdict == verdict
    assert verdict == "leak" or "out of time" in found.message


def test_print_statements_of_python_2_run(audit_script):
    source = corpus.script("pca_on_all_rows") + "if len(y):\n    print 'rows', len(y)  # all\n"
    found = audit_script(source)
    assert (found.verdict, found.skipped) == ("leak", ())


def test_a_dead_interpreter_is_inconclusive(audit_script):
    found = audit_script("import os\nos._exit(0)")
    assert found.verdict == "inconclusive"
    assert found.message.startswith("Python itself stopped while running it.")


def test_a_syntax_error_names_its_line(audit_script):
    found = audit_script("import math\nif math.pi:\n        print(1)\n    print(2)\n")
    assert found.verdict == "inconclusive"
    assert "syntax error on line 4" in found.message


def test_code_that_draws_gets_real_axes(audit_script):
    drawing = (
        "import matplotlib.pyplot as plt, missingno\nmissingno.matrix(X)\n"
        "plt.plot([0, 10])\nXb = Xb * (plt.gca().get_ylim()[1] > 10) / int(plt.xlim()[1])\n"
    )
    source = corpus.script("pca_on_all_rows").replace("print(", f"{drawing}print(")
    found = audit_script(source)
    assert (found.verdict, found.skipped) == ("leak", ())


@pytest.mark.parametrize(
    ("declared", "kinds"),
    [
        ({}, []),
        ({"group": "postcode"}, ["overlap-leak"]),
        ({"time": "tenure_months"}, ["temporal-leak"]),
        ({"after_outcome": ["support_tickets"]}, ["target-leak"]),
    ],
)
def test_what_only_the_author_knows_can_be_declared(declared, kinds, audit_script):
    source = corpus.script("undersampled_before_the_split").replace("max_depth=3", "")
    found = audit_script(source, **declared)
    assert (found.verdict == "clean", [f.kind for f in found.findings]) == (not kinds, kinds)


def test_a_declared_column_that_is_not_there_is_named(audit_script):
    found = audit_script(corpus.script("row_wise_steps"), group="patient")
    assert (found.verdict, "`patient`" in found.message) == ("inconclusive", True)


def test_irregular_dates_are_a_series_only_when_asked(audit_script):
    source = corpus.script("shuffled_days").replace(
        'df["weekday"]',
        'open("few.csv", "w").write(df.sample(200).sort_index().to_csv())\n'
        'df = pd.read_csv("few.csv", parse_dates=["date"])\ndf["weekday"]',
        1,
    )
    assert audit_script(source).verdict == "clean"
    assert [f.kind for f in audit_script(source, ordered=True).findings] == ["temporal-leak"]
    in_order = source.replace("df.units)", "df.units, shuffle=False)")
    assert audit_script(in_order, ordered=True).verdict == "clean"


def test_models_keep_their_size_for_code_that_needs_it(audit_script):
    source = corpus.script("pickled_model") + (
        "from sklearn.ensemble import RandomForestClassifier\n"
        "print(RandomForestClassifier(20, max_depth=1).fit(Xa, ya).estimators_[19])"
    )
    found = audit_script(source)
    assert (found.verdict, found.skipped) == ("clean", ())


def test_another_failure_costs_no_run_at_full_size(audit_script):
    source = corpus.script("pickled_model") + (
        "from sklearn.ensemble import RandomForestClassifier\n"
        "RandomForestClassifier(20).fit(Xa, ya)\n{}['absent']"
    )
    purposes = []
    assert audit_script(source, on_run=purposes.append).verdict == "clean"
    assert not any("full size" in purpose for purpose in purposes)


def test_followed_code_behaves_as_plain_python_does(audit_script):
    source = """
import dataclasses, pandas as pd
@dataclasses.dataclass
class Base:
    items: list[int] = dataclasses.field(default_factory=list)
    def size(self): return len(self.items)
class Child(Base):
    __secret = 2
    def size(self): return super().size() + self.__secret
child = Child(); child.items += [1]; child.items[0] -= 3
assert (child.size(), child.items) == (3, [-2])
def depth(n): return n and 1 + depth(n - 1)
assert depth(900) == 900 and f"{-depth(2)=:>3}" == "-depth(2)= -2"
match {"a": -1 + 2j}:
    case {"a": -1 + 2j}: pass
    case _: raise ValueError
def above(df, limit): return df.query("a > @limit")
df = pd.DataFrame({"a": range(30)})
df["a"] += 1; df.loc[df.a > 0, "a"] -= 1
assert df.sort_values("a", ascending=False, inplace=True, ignore_index=True) is None
assert above(df, 27).a.to_dict() == {0: 29, 1: 28}
"""
    found = audit_script(source)
    assert (found.skipped, found.runs) == ((), 1)
    assert found.message.startswith("No evaluation was found")


def test_a_removed_name_is_reported_and_runs_only_where_that_is_allowed(audit_script):
    source = corpus.script("removed_settings")
    assert any("`base_estimator` does not work" in each for each in audit_script(source).notes)
    assert audit_script(source, outdated=False).verdict == "inconclusive"
