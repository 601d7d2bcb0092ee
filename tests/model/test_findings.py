import msgspec
import numpy as np

from autograder.model import Bars


def test_numpy_scores_can_be_stored():
    bars = Bars("MAE", (("With the leak", np.float64(1.5)), ("On fresh days", np.int64(2))))
    stored = msgspec.msgpack.decode(msgspec.msgpack.encode(bars), type=Bars)
    assert stored.bars == (("With the leak", 1.5), ("On fresh days", 2.0))
