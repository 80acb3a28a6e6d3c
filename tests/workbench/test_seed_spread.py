"""`spread` summarizes a similarity over models."""

import numpy as np
from workbench_reference import (
    COMMON_WORDS,
    approx_score,
)

import permutext as pt


def test_spread_summarizes_the_spaces_that_score_a_pair():
    rng = np.random.default_rng(1)
    spaces = [pt.Space(COMMON_WORDS[:size], rng.normal(size=(size, 4))) for size in (3, 3, 4)]
    scores = [space.similarity("cat", "dog") for space in spaces]
    table = pt.spread(spaces, iter([("cat", "dog"), ("cat", "sun")]))
    summary = [np.mean(scores), np.std(scores, ddof=1), min(scores), max(scores), 3]
    assert table[0][2:-1] == approx_score(summary)
    assert table[1][3] is None and table[1][-2:] == (1, "unknown: sun")
