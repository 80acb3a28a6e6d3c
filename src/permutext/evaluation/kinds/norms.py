"""Word norms: Pearson's r between the norms and their cross-validated linear predictions."""

from functools import partial

import numpy as np

from permutext.evaluation import statistics
from permutext.evaluation.estimators import build_correlation_estimator
from permutext.evaluation.grid import WORD, Grid
from permutext.evaluation.items import ItemSet
from permutext.evaluation.kinds.base import KindSpec
from permutext.evaluation.lookup import ItemLookup
from permutext.evaluation.norm_regression import MIN_WORDS, fit_norms
from permutext.evaluation.score_column import read_scored_rows, select_score_column
from permutext.io.tables.header import is_missing
from permutext.io.tables.numbers import ends_with_total


def _parse_norms(grid: Grid, score_column: str | int | None) -> ItemSet:
    word_columns = (grid.find_columns(WORD) or grid.find_word_columns())[:1]
    if not word_columns:
        raise grid.make_error("found no column of words.")
    column = select_score_column(grid, word_columns, score_column)
    grid.skip_rows(
        lambda row: not row.get_cell(word_columns[0]) or is_missing(row.get_cell(column)),
        "no word or no value",
    )
    words, values = read_scored_rows(grid, word_columns, column, "a word and a value")
    if ends_with_total(grid.get_column(word_columns[0]), values):
        del grid.rows[-1], words[-1], values[-1]
    return ItemSet(grid.path.name, "norms", words, values, grid.get_sections())


def _predict_norms(lookup: ItemLookup, items: np.ndarray) -> np.ndarray:
    """Return predictions relative to the mean norm, which an unknown word then receives."""
    words = [lookup.test.items[index][0] for index in items.tolist()]
    if len(set(map(str.casefold, words))) < MIN_WORDS:
        return np.zeros(len(items))
    values = np.asarray(lookup.test.ratings)[items]
    return fit_norms(lookup.space, words, values).cross_validated - values.mean()


def _explain_undefined(test: ItemSet, items: np.ndarray) -> str:
    if len(items) > 1 and len({test.ratings[index] for index in items}) == 1:
        return "every word has the same value"
    return f"fewer than {MIN_WORDS} known words are too few for cross-validation"


_build_estimator = partial(
    build_correlation_estimator, statistics.compute_pearson, statistics.bootstrap_pearson
)
SPEC = KindSpec("pearson", _parse_norms, _predict_norms, _build_estimator, _explain_undefined)
