"""Free association: the mean reciprocal rank of each cue's first associate, by cosine."""

from collections.abc import Sequence

import numpy as np

from permutext.evaluation import statistics
from permutext.evaluation.estimators import BootstrapEstimator, Estimator
from permutext.evaluation.grid import CUE, RESPONSE, STRENGTH, Grid
from permutext.evaluation.items import ItemSet
from permutext.evaluation.kinds.base import KindSpec
from permutext.evaluation.lookup import ItemLookup
from permutext.evaluation.score_column import (
    find_value_columns,
    read_scored_rows,
    select_score_column,
)
from permutext.io.tables.header import normalize_column_name
from permutext.runtime.parallel import split_range

_BLOCK_ENTRIES = 1 << 23


def _parse_associations(grid: Grid, score_column: str | int | None) -> ItemSet:
    """Parse rows of a cue, a response and optionally its strength."""
    word_columns = grid.find_columns(CUE) + grid.find_columns(RESPONSE)
    if len(word_columns) != 2:
        word_columns = grid.find_pair_columns()
    if len(word_columns) != 2:
        raise grid.make_error("expected two columns of words. Name them cue and response.")
    grid.skip_rows(lambda row: not all(map(row.get_cell, word_columns)), "no cue or no response")
    if score_column is not None or find_value_columns(grid, word_columns):
        named = grid.find_columns(STRENGTH) if score_column is None else []
        column = (
            named[0] if len(named) == 1 else select_score_column(grid, word_columns, score_column)
        )
        pairs, strengths = read_scored_rows(grid, word_columns, column, "two words and a strength")
    else:  # each cue's responses are in descending order of strength
        pairs = [list(map(row.get_cell, word_columns)) for row in grid.rows]
        strengths = list(range(0, -len(pairs), -1))
    first_associates: dict[str, list[str]] = {}  # by the cue in any case
    for _, (cue, response) in sorted(
        zip([-strength for strength in strengths], pairs, strict=True)
    ):
        if (key := normalize_column_name(cue)) != normalize_column_name(response):
            first_associates.setdefault(key, [cue, response])
    if not first_associates:
        raise grid.make_error("every response equals its cue.")
    items = sorted(first_associates.values())
    candidates = sorted({response for _, response in pairs})
    return ItemSet(grid.path.name, "associations", items, candidates=candidates)


def _compute_reciprocal_ranks(lookup: ItemLookup, items: np.ndarray) -> np.ndarray:
    """A candidate that ties with the first associate ranks above it."""
    candidates = lookup.candidate_rows
    ranks = np.empty(len(items))
    for block in split_range(len(items), max(1, _BLOCK_ENTRIES // max(1, len(candidates)))):
        cues, associates = lookup.rows[items[block]].T
        thresholds = lookup.space.compute_cosines(cues, associates) - statistics.TIE_TOLERANCE
        cosines = lookup.space.cosine_index.compute_cosine_matrix(cues, candidates)
        is_competitor = (candidates != cues[:, None]) & (candidates != associates[:, None])
        ranks[block] = 1 + np.sum((cosines >= thresholds[:, None]) & is_competitor, axis=1)
    return 1 / ranks


def _build_estimator(
    lookups: Sequence[ItemLookup], items: np.ndarray, reciprocal_ranks: np.ndarray
) -> Estimator:
    scores = reciprocal_ranks.mean(axis=1)
    rng, rank_count = np.random.default_rng(0), max(1, len(lookups[0].candidate_rows) - 1)
    null_scores = np.array(
        [
            np.mean(1 / rng.integers(1, rank_count + 1, len(items)))
            for _ in range(statistics.RESAMPLE_COUNT)
        ]
    )
    p_values = [statistics.compute_monte_carlo_p(score, null_scores) for score in scores]
    return BootstrapEstimator(scores, statistics.bootstrap_mean(reciprocal_ranks), p_values)


def _summarize_ranks(lookup: ItemLookup, reciprocal_ranks: np.ndarray) -> dict[str, float]:
    with np.errstate(divide="ignore"):  # an unknown item has an infinite rank
        median_rank = float(np.median(np.round(1 / reciprocal_ranks)))
    return {"median_rank": median_rank, "candidates": len(lookup.candidate_rows)}


SPEC = KindSpec(
    "mrr",
    _parse_associations,
    _compute_reciprocal_ranks,
    _build_estimator,
    compute_details=_summarize_ranks,
)
