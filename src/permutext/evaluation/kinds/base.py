"""The interface of a kind of test."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from permutext.evaluation.estimators import Estimator
from permutext.evaluation.grid import Grid
from permutext.evaluation.items import ItemSet
from permutext.evaluation.lookup import ItemLookup


class KindSpec(NamedTuple):
    """One entry of the registry of kinds.

    Attributes:
        measure: The name of the score.
        parse_items: Builds the test from a grid and the user's `score_column`.
        score_items: Given a lookup and the indices of one or more known items, returns the space's
            response to each of them.
        build_estimator: Given one lookup for each space, the indices of some items and the
            responses to them as (spaces, items), returns the statistics. The response to an
            unknown item is 0.
        explain_undefined: Given the test and the indices of its scored items, says why their
            score is NaN.
        compute_details: Given a lookup and its responses, returns secondary statistics.
    """

    measure: str
    parse_items: Callable[[Grid, str | int | None], ItemSet]
    score_items: Callable[[ItemLookup, np.ndarray], np.ndarray]
    build_estimator: Callable[[Sequence[ItemLookup], np.ndarray, np.ndarray], Estimator]
    explain_undefined: Callable[[ItemSet, np.ndarray], str] = lambda test, items: ""
    compute_details: Callable[[ItemLookup, np.ndarray], dict[str, float]] = lambda *_: {}
