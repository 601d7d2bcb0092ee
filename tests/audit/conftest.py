from functools import partial

import pytest

from autograder.audit import audit
from autograder.model import Limits
from autograder.tracing.records import Code
from tests.audit.corpus import HERE

DATA = {path.name: path for path in HERE.glob("examples/*.csv")}


@pytest.fixture
def opener(sandbox):
    return partial(sandbox.open, DATA, Limits(memory_mb=4096))


@pytest.fixture
def audit_script(opener):
    return lambda source, **options: audit([Code(source, 1)], opener, script="a.py", **options)
