import msgspec
import numpy as np
import pytest

from autograder.model import Bars, Finding


def test_numpy_scores_can_be_stored():
    bars = Bars("MAE", (("With the leak", np.float64(1.5)), ("On fresh days", np.int64(2))))
    stored = msgspec.msgpack.decode(msgspec.msgpack.encode(bars), type=Bars)
    assert stored.bars == (("With the leak", 1.5), ("On fresh days", 2.0))


def test_a_new_leak_needs_its_experiment_but_a_stored_one_opens():
    fields = {"kind": "target-leak", "message": "The labels reach the model."}
    with pytest.raises(ValueError, match="Experiment"):
        Finding(**fields)
    assert msgspec.msgpack.decode(msgspec.msgpack.encode(fields), type=Finding).is_leak
