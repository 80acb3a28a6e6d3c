"""Spelling: each word is blended with the predictions of its morphological relatives.

An affix rule counts only if the vectors of its pairs are similar far more often than chance, and a
pair counts only if its own vectors are similar. A mere lookalike therefore contributes nothing.
"""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from permutext.linalg.normalization import compute_row_norms, normalize_rows
from permutext.runtime.parallel import parallel_for, parallel_map, split_range
from permutext.runtime.progress import track_progress
from permutext.transforms.affix_rules import MIN_RULE_PAIRS, RulePairs, find_rule_pairs
from permutext.transforms.pipeline import PipelineState

CHANCE_QUANTILE = 0.8  # of the cosines of arbitrary pairs of words
CHANCE_PAIRS = 16_384
MIN_RULE_SUPPORT = 0.5  # the fraction of a rule's pairs whose cosine is above that quantile
COSINE_RAMP = 0.3  # A pair's weight rises from 0 to 1 over this range above the quantile.
REFERENCE_COUNT = 50  # The relatives of a word of count n are weighted by REFERENCE_COUNT / n.
COUNT_HALF_SATURATION = 10  # the count at which a relative has half of its full weight
MAX_ADDED_NORM = 0.35  # of the sum that is added to a word's unit vector
ROWS_PER_TASK = 2048


def apply_spelling(state: PipelineState) -> np.ndarray:
    """Blend the previous step's unit vectors with those of their morphological relatives."""
    with track_progress("Spelling"):
        return blend_relatives(state.source.words, state.source.counts, state.get_matrix())


def blend_relatives(words: Sequence[str], counts: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Return new unit vectors. A relative predicts its own vector plus its rule's mean offset."""
    pairs, pair_weights = _select_supported_pairs(find_rule_pairs(words), vectors)
    # Each pair is used in both directions.
    targets, relatives = np.r_[pairs.second, pairs.first], np.r_[pairs.first, pairs.second]
    rules, signs = np.tile(pairs.rules, 2), np.repeat([1, -1], len(pairs.rules))
    rule_sizes = np.bincount(pairs.rules)
    shape = len(rule_sizes), len(words)
    offsets = _build_matrix(signs / rule_sizes[rules], rules, targets, shape) @ vectors
    weights = np.tile(pair_weights, 2) * REFERENCE_COUNT / counts[targets]
    weights *= counts[relatives] / (counts[relatives] + COUNT_HALF_SATURATION)
    relative_weights = _build_matrix(weights, targets, relatives, (len(words), len(words)))
    offset_weights = _build_matrix(weights * signs, targets, rules, shape[::-1])
    blended = np.empty(vectors.shape, np.float32)

    def blend_span(span: slice) -> None:
        added = relative_weights[span] @ vectors + offset_weights[span] @ offsets
        added *= MAX_ADDED_NORM / np.maximum(compute_row_norms(added), MAX_ADDED_NORM)[:, None]
        normalize_rows(vectors[span] + added, blended[span])

    parallel_for(blend_span, split_range(len(words), ROWS_PER_TASK))
    return blended


def _select_supported_pairs(pairs: RulePairs, vectors: np.ndarray) -> tuple[RulePairs, np.ndarray]:
    """Return the pairs of the rules that the vectors support, and a weight for each pair."""
    arbitrary = np.random.PCG64(0).random_raw((2, CHANCE_PAIRS)) % len(vectors)
    chance = np.quantile(_compute_cosines(vectors, *arbitrary), CHANCE_QUANTILE)
    cosines = _compute_cosines(vectors, pairs.first, pairs.second)
    hits, sizes = np.bincount(pairs.rules, cosines > chance), np.bincount(pairs.rules)
    support = (hits / (sizes + MIN_RULE_PAIRS))[pairs.rules]  # shrunk towards 0 for small rules
    is_supported = support >= MIN_RULE_SUPPORT
    weights = support * np.clip((cosines - chance) / COSINE_RAMP, 0, 1)
    return RulePairs(*(array[is_supported] for array in pairs)), weights[is_supported]


def _compute_cosines(vectors: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    def compute_span(span: slice) -> np.ndarray:
        return np.asarray(np.vecdot(vectors[first[span]], vectors[second[span]]))

    parts = parallel_map(compute_span, split_range(len(first), ROWS_PER_TASK))
    return np.concatenate([np.zeros(0, np.float32), *parts])


def _build_matrix(
    values: np.ndarray, rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]
) -> csr_array:
    return csr_array((values.astype(np.float32), (rows, columns)), shape)
