"""Categories: the purity of a Ward clustering of the words, with one cluster per category."""

from collections.abc import Sequence

import numpy as np

from permutext.evaluation import statistics
from permutext.evaluation.estimators import Estimator, ProportionEstimator
from permutext.evaluation.grid import CATEGORY, WORD, Grid
from permutext.evaluation.items import ItemSet
from permutext.evaluation.kinds.base import KindSpec
from permutext.evaluation.lookup import ItemLookup
from permutext.io.tables.header import normalize_column_name

MAX_WORDS = 10_000  # clustering takes memory that is quadratic in the number of words


def _parse_categories(grid: Grid, score_column: str | int | None) -> ItemSet:
    word_column, category_column = _select_columns(grid)
    grid.skip_rows(lambda row: not row.get_cell(word_column), "no word")
    for row in grid.rows:
        if not row.get_cell(category_column):
            raise grid.make_row_error("a word and its category", row)
    categories = list(map(normalize_column_name, grid.get_column(category_column)))
    if len(categories) > MAX_WORDS:
        raise grid.make_error(
            f"at most {MAX_WORDS:,} words can be clustered, not {len(categories):,}."
        )
    if not grid.header and categories.count(categories[0]) == 1:
        raise grid.make_error(
            f"the category {categories[0]!r} occurs only in this row, which may be a header. "
            "Start the file with a header that names the columns word and category.",
            grid.rows[0],
        )
    words = [[word] for word in grid.get_column(word_column)]
    return ItemSet(grid.path.name, "categories", words, categories=categories)


def _select_columns(grid: Grid) -> tuple[int, int]:
    """Return the indices of the columns of words and of categories."""
    named_words, named_categories = grid.find_columns(WORD), grid.find_columns(CATEGORY)
    columns = sorted({*grid.text_columns, *grid.numeric_columns} - {*grid.index_columns})
    if len(named_words) == len(named_categories) == 1:
        return named_words[0], named_categories[0]
    if len(columns) != 2:
        raise grid.make_error("expected two columns, or a header that names word and category.")
    category_column, word_column = sorted(columns, key=lambda i: len(set(grid.get_column(i))))
    return word_column, category_column


def _cluster_words(lookup: ItemLookup, items: np.ndarray) -> np.ndarray:
    """Return each word's cluster, numbered from 1."""
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    if len(items) == 1:
        return np.ones(1)
    order = np.argsort(lookup.rows[items, 0], kind="stable")  # ties ignore the order of the file
    rows = lookup.rows[items[order], 0]
    cosines = squareform(lookup.space.cosine_index.compute_cosine_matrix(rows, rows), checks=False)
    tree = linkage(np.sqrt(np.maximum(2 - 2 * cosines, 0)), "ward")
    clusters = np.empty(len(items))
    cluster_count = len({lookup.test.categories[index] for index in items.tolist()})
    clusters[order] = fcluster(tree, cluster_count, "maxclust")
    return clusters


def _mark_majorities(clusters: np.ndarray, categories: np.ndarray) -> np.ndarray:
    """Return whether each word is clustered, and has the most frequent category of its cluster."""
    category_count = categories.max() + 1
    size = (clusters.max() + 1) * category_count
    counts = np.bincount(clusters * category_count + categories, minlength=size)
    return (counts.reshape(-1, category_count).argmax(axis=1)[clusters] == categories) & (
        clusters > 0
    )


def _build_estimator(
    lookups: Sequence[ItemLookup], items: np.ndarray, responses: np.ndarray
) -> Estimator:
    categories = np.unique(np.asarray(lookups[0].test.categories)[items], return_inverse=True)[1]
    outcomes, p_values = [], []
    for clusters in responses.astype(np.intp):
        outcomes.append(_mark_majorities(clusters, categories))
        rng, clusters, pool = np.random.default_rng(0), np.sort(clusters), np.sort(categories)
        null_scores = [
            _mark_majorities(clusters, rng.permutation(pool)).sum()
            for _ in range(statistics.RESAMPLE_COUNT)
        ]
        p_values.append(statistics.compute_monte_carlo_p(outcomes[-1].sum(), np.array(null_scores)))
    return ProportionEstimator(np.array(outcomes), p_values)


SPEC = KindSpec("purity", _parse_categories, _cluster_words, _build_estimator)
