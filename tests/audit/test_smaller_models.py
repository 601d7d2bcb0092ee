import numpy as np
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier

from autograder.tracing import smaller_models
from tests.audit import corpus


def test_a_slow_model_learns_from_fewer_rows_but_of_every_class():
    X, y = np.arange(5000.0)[:, None], np.arange(5000) % 2
    y[4321] = 7
    fit = smaller_models.on_fewer_rows(KNeighborsClassifier.fit)
    model = fit(KNeighborsClassifier(), X, y)
    assert model.n_samples_fit_ < 600
    assert list(model.classes_) == [0, 1, 7]
    assert fit(KNeighborsClassifier(), X[:1000], y[:1000]).n_samples_fit_ == 1000


def test_a_network_keeps_its_rounds_only_where_they_may_be_chosen():
    plain, stepwise = MLPClassifier(max_iter=300), MLPClassifier(max_iter=300, warm_start=True)
    assert [smaller_models.shrink(each, {}) for each in (plain, stepwise)] == [300, None]
    assert plain.max_iter < 10 < stepwise.max_iter


def test_a_picture_of_decisions_is_drawn_from_a_coarser_grid(audit_script):
    source = corpus.script("pickled_model") + (
        "across, up = np.meshgrid(np.arange(50), np.arange(100_000))\n"
        "assert across.shape == (300, 50) and up.max() > 99_000\n"
        "assert np.meshgrid(np.arange(2), np.arange(1000))[0].shape == (1000, 2)\n"
    )
    found = audit_script(source)
    assert (found.verdict, found.skipped) == ("clean", ())
