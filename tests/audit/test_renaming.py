"""No verdict rests on a name: every column, variable, function and class gets a misleading one."""

import ast
import builtins
import csv
import random
import re
from functools import partial

import pytest

from autograder.audit import audit
from autograder.model import Limits
from autograder.tracing.records import Code
from tests.audit import corpus
from tests.audit.conftest import DATA
from tests.support.leaks import skip_without_libraries

WORDS = "test val best id key index patient customer loss Search Group Imputer tëst 試験 тест"
# Columns whose names a library uses too, so that the text alone does not say which is meant.
AMBIGUOUS = {"date"}


def renamed(source, seed):
    """The script and its files, with its lines where they were."""
    rng, tree = random.Random(seed), ast.parse(source)
    nodes = list(ast.walk(tree))
    own = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    own |= {n.name for n in tree.body if isinstance(n, ast.FunctionDef | ast.ClassDef)}
    # A name that is also a keyword argument, or is read from a query's text, has to stay.
    own -= {n.arg for n in nodes if isinstance(n, ast.keyword)} | set(vars(builtins))
    own -= set(re.findall(r"@(\w+)", source))
    headers = {
        name: next(csv.reader([path.read_text().split("\n")[0]])) for name, path in DATA.items()
    }
    columns = {column for header in headers.values() for column in header if len(column) > 2}
    names = sorted(own | columns - AMBIGUOUS)
    new = {
        old: f"{rng.choice(WORDS.split())}{n}_{rng.choice(WORDS.split())}"
        for n, old in enumerate(names)
    }
    lines = [line.encode() for line in source.splitlines()]
    spots = [(n, n.id) for n in nodes if isinstance(n, ast.Name)]
    spots += [(n, n.arg) for n in nodes if isinstance(n, ast.arg)]
    for node, old in sorted(spots, key=lambda spot: -spot[0].col_offset):
        if old in own - columns:
            line, start = lines[node.lineno - 1], node.col_offset
            lines[node.lineno - 1] = line[:start] + new[old].encode() + line[start + len(old) :]
    text = b"\n".join(lines).decode()
    text = re.sub(
        r"^(def|class) (\w+)", lambda m: f"{m[1]} {new.get(m[2], m[2])}", text, flags=re.M
    )
    pattern = re.compile(rf"\b({'|'.join(columns - AMBIGUOUS)})\b(?!\.csv)")
    rename = partial(pattern.sub, lambda match: new[match[1]])
    files = {}
    for name, path in DATA.items():
        header, _, rows = path.read_text().partition("\n")
        files[name] = f"{rename(header)}\n{rows}".encode()
    return rename(text), files


@pytest.mark.parametrize("name", corpus.sample())
def test_renaming_changes_no_verdict(name, sandbox):
    skip_without_libraries(source := corpus.script(name))
    text, files = renamed(source, name)
    assert text != source
    found = audit(
        [Code(text, 1)], partial(sandbox.open, files, Limits(memory_mb=4096)), script="a.py"
    )
    assert (found.verdict, {f.line: f.kind for f in found.findings}) == corpus.expected(source)
