"""Similarity ratings: Spearman's ρ between the ratings and the cosines of word pairs."""

from functools import partial

import numpy as np

from permutext.evaluation import statistics
from permutext.evaluation.estimators import build_correlation_estimator
from permutext.evaluation.grid import Grid
from permutext.evaluation.items import ItemSet
from permutext.evaluation.kinds.base import KindSpec
from permutext.evaluation.lookup import ItemLookup
from permutext.evaluation.score_column import (
    find_value_columns,
    read_scored_rows,
    select_score_column,
)


def _parse_ratings(grid: Grid, score_column: str | int | None) -> ItemSet:
    """Parse rows of two words and a number."""
    word_columns = grid.find_pair_columns()
    value_columns = find_value_columns(grid, word_columns)
    if not value_columns:
        raise grid.make_error(
            "found no column of ratings, and too few words in a row for an analogy (four) or a "
            "synonym question (five or more)."
        )
    if len(word_columns) > 2:
        word_columns = [index for index in word_columns if index < value_columns[0]]
    if len(word_columns) != 2:
        raise grid.make_error(
            "cannot determine which two columns contain the words. Add a header that names them "
            "word1 and word2 (for synonym questions: stem, answer, choice1, choice2...)."
        )
    column = select_score_column(grid, word_columns, score_column)
    pairs, ratings = read_scored_rows(grid, word_columns, column, "two words and a rating")
    return ItemSet(grid.path.name, "ratings", pairs, ratings, grid.get_sections())


def _compute_cosines(lookup: ItemLookup, items: np.ndarray) -> np.ndarray:
    return lookup.space.compute_cosines(*lookup.rows[items].T)


def _explain_undefined(test: ItemSet, items: np.ndarray) -> str:
    if len(items) == 1:
        return "one pair is too few for a correlation"
    if len({test.ratings[index] for index in items}) == 1:
        return "every pair has the same rating"
    return "every pair has the same cosine"


_build_estimator = partial(
    build_correlation_estimator, statistics.compute_spearman, statistics.bootstrap_spearman
)
SPEC = KindSpec("spearman", _parse_ratings, _compute_cosines, _build_estimator, _explain_undefined)
