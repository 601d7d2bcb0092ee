"""No verdict rests on a name: every column, variable, function and class gets a misleading one."""

from functools import partial

import pytest

from autograder.audit import audit
from autograder.model import Limits
from autograder.tracing.records import Code
from tests.audit import corpus
from tests.audit.conftest import DATA
from tests.support.leaks import skip_without_libraries
from tests.support.renaming import renamed

TABLES = {name: path.read_text().partition("\n") for name, path in DATA.items()}
COLUMNS = {column for header, _, _ in TABLES.values() for column in header.split(",")}


@pytest.mark.parametrize("name", corpus.sample())
def test_renaming_changes_no_verdict(name, sandbox):
    skip_without_libraries(source := corpus.script(name))
    text, rename = renamed(source, COLUMNS, name)
    files = {n: f"{rename(header)}\n{rows}".encode() for n, (header, _, rows) in TABLES.items()}
    assert text != source
    found = audit(
        [Code(text, 1)], partial(sandbox.open, files, Limits(memory_mb=4096)), script="a.py"
    )
    assert (found.verdict, {f.line: f.kind for f in found.findings}) == corpus.expected(source)
