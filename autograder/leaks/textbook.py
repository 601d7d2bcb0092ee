"""Recognise the plainest evaluation, in which one probe shows all that several would."""

from collections import defaultdict

import numpy as np

from autograder.leaks.reading import Reading
from autograder.tracing.sketch import rows_of, same


def is_textbook(base: Reading) -> bool:
    """Whether every fold fits the same stock models on its training rows as we gave them.

    Each model is then scored once, on its held-out rows as we gave them, and nothing else is
    fitted or scored. No fold is unlike the first, and nothing passes from one to the next.
    """
    trace, labels = base.run.trace, base.run.labels
    scores = [score for score in trace.scores if not score.inner]
    if not scores or len(scores) != sum(not fit.inner for fit in trace.fits):
        return False
    given = rows_of(base.experiment.X).sketch
    models = defaultdict(list)
    for score in scores:
        side = base.side_of(score)
        if not (side and side.held_out and score.key in base.all_sources):
            return False
        made = None if score.prediction is None else trace.predictions[score.prediction]
        if made is None or made.fit is None:
            return False
        fit, train = trace.fits[made.fit], np.setdiff1d(np.arange(len(labels)), side.rows)
        if not (
            fit.stock
            and all(trace.fits[n].order >= fit.order for n in made.fits)
            and not any(len(trace.fits[n].weights) for n in made.fits)
            and same(fit.data.sketch, given[train])
            and same(fit.labels, labels[train])
            and same(made.data.sketch, given[side.rows])
            and same(made.output, score.predicted)
        ):
            return False
        models[side.rows.tobytes()].append(fit.settings)
    return len({tuple(settings) for settings in models.values()}) == 1
