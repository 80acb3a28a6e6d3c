"""Logistic matrix factorization: the expected loss of negative sampling, on summed counts.

For word i and context j, with ρ the ratio of their count to its expectation, the loss is

    row_weight[i] · column_weight[j] · (ρ · softplus(−s) + k · softplus(s))

where s = w[i] · c[j] + row_bias[i] + column_bias[j]. It is minimal at s = log(ρ / k), as in
skip-gram (Levy & Goldberg 2014). Every pair is evaluated, so nothing is sampled.

Rows and columns are each partitioned into `GROUP_COUNT` groups by hash. One step processes a set of
tiles that share no row or column (Gemulla et al. 2011), so the result is independent of the
thread count, and nearly independent of small changes in the words' ranks.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise

import numpy as np

from permutext.linalg.normalization import normalize_rows
from permutext.linalg.sparse_matmul import CsrBlock
from permutext.runtime.jit import kernel
from permutext.runtime.limits import get_thread_count

GROUP_COUNT = 32
WARMUP_STEPS = 4  # These update only the context vectors, which start at zero.
NEGATIVE_WEIGHT = 0.2  # k
INITIAL_NORM = 2.0  # of a word vector
# AdaGrad's rates, which decay linearly to zero. For a vector, the rate is its first step's norm.
CONTEXT_RATE, BIAS_RATE = 1.2, 0.15
WEIGHT_DECAY = 0.35  # of every vector in one pass, at the initial rate

# An association a = log(1 + ρ) is stored in a byte, as CODE_SCALE · √a.
CODE_SCALE = 80.0
RATIOS = np.expm1((np.arange(256) / CODE_SCALE) ** 2).astype(np.float32)


class Partition:
    """The rows or the columns of the matrix, sorted into groups by hash.

    Attributes:
        order: The original index at each position.
        positions: The position of each original index.
        groups: The positions of each group.
        weights: The weight in the loss at each position.
    """

    def __init__(self, hashes: np.ndarray, weights: np.ndarray) -> None:
        group_ids = (hashes % GROUP_COUNT).astype(np.intp)
        self.order = np.argsort(group_ids, kind="stable")
        self.positions = np.argsort(self.order)
        offsets = np.searchsorted(group_ids[self.order], np.arange(GROUP_COUNT + 1))
        self.groups = [slice(start, stop) for start, stop in pairwise(offsets.tolist())]
        self.weights = weights[self.order].astype(np.float32)


class LogisticFactorization:
    """A dense matrix of quantized associations, and the fit of word vectors to it."""

    def __init__(self, rows: Partition, columns: Partition) -> None:
        self._rows, self._columns = rows, columns
        self._codes = np.zeros((len(rows.order), len(columns.order)), np.uint8)

    def store_associations(
        self, block: CsrBlock, features: range, column: int, scale: float
    ) -> None:
        """Store the values of `features` in `block`, divided by `scale`, from `column` on."""
        _store_codes(
            *block[1:],
            features.start,
            CODE_SCALE**2 / scale,
            self._rows.positions[block.first_row : block.first_row + block.row_count],
            self._columns.positions[column : column + len(features)],
            self._codes,
        )

    def fit_word_vectors(
        self, initial: np.ndarray, step_count: int, word_rate: float, on_step: Callable[[], None]
    ) -> np.ndarray:
        """Return the word vectors after `step_count` steps from the directions of `initial`."""
        size = initial.shape[1]
        # The last two columns make one product add both biases: (w, bias, 1) · (c, 1, bias).
        words = np.zeros((len(initial), size + 2), np.float32)
        contexts = np.zeros((len(self._columns.order), size + 2), np.float32)
        words[:, :size] = INITIAL_NORM * normalize_rows(initial)[self._rows.order]
        words[:, size + 1] = contexts[:, size] = 1
        word_squares, context_squares = np.zeros((len(words), 2)), np.zeros((len(contexts), 2))

        def update_tile(step: int, tile: Sequence[slice]) -> None:
            rows, columns = tile
            scores = words[rows] @ contexts[columns].T
            weights = self._rows.weights[rows], self._columns.weights[columns]
            _convert_to_gradients(scores, self._codes[rows], columns.start, RATIOS, *weights)
            context_gradients, decay = scores.T @ words[rows], 1 - step / step_count
            if step >= WARMUP_STEPS:
                gradients = scores @ contexts[columns]
                _apply_adagrad(words[rows], gradients, word_squares[rows], size, word_rate, decay)
            squares = context_squares[columns]
            _apply_adagrad(
                contexts[columns], context_gradients, squares, size + 1, CONTEXT_RATE, decay
            )

        # One pool serves all the steps, since a step is too short to amortize starting threads.
        with ThreadPoolExecutor(min(get_thread_count(), GROUP_COUNT)) as pool:
            for step in range(step_count):
                shift, groups = step % GROUP_COUNT, self._columns.groups
                tiles = zip(self._rows.groups, groups[shift:] + groups[:shift], strict=True)
                list(pool.map(partial(update_tile, step), tiles))
                on_step()
        vectors: np.ndarray = words[self._rows.positions, :size]
        return vectors


@kernel
def _store_codes(
    offsets: np.ndarray,  # (rows + 1,) int64
    features: np.ndarray,  # (nonzeros,) uint32
    values: np.ndarray,  # (nonzeros,) float32, non-negative
    first_feature: int,
    scale: float,
    row_positions: np.ndarray,  # (rows,) int64
    column_positions: np.ndarray,  # (stored features,) int64
    codes: np.ndarray,  # (all rows, all columns) uint8, updated
) -> None:
    for row in range(len(row_positions)):
        row_codes = codes[row_positions[row]]
        for entry in range(offsets[row], offsets[row + 1]):
            column = features[entry] - first_feature
            if column < len(column_positions):
                row_codes[column_positions[column]] = min(np.sqrt(values[entry] * scale) + 0.5, 255)


@kernel(fastmath=True)
def _convert_to_gradients(
    scores: np.ndarray,  # (rows, columns) float32, replaced by the loss's derivatives
    codes: np.ndarray,  # (rows, all columns) uint8
    first_column: int,
    ratios: np.ndarray,  # (256,) float32
    row_weights: np.ndarray,  # (rows,) float32
    column_weights: np.ndarray,  # (columns,) float32
) -> None:
    one, limit, row_ratios = np.float32(1), np.float32(15), np.empty_like(column_weights)
    for row in range(len(row_weights)):
        row_scores, row_codes, row_weight = scores[row], codes[row, first_column:], row_weights[row]
        for column in range(len(column_weights)):
            row_ratios[column] = ratios[row_codes[column]]
        for column in range(len(column_weights)):
            # exp(−s) ≈ (1 − s / 256) ** 256, which vectorizes.
            odds = one - max(min(row_scores[column], limit), -limit) * np.float32(1 / 256)
            for _squaring in range(8):
                odds *= odds
            derivative = (np.float32(NEGATIVE_WEIGHT) - row_ratios[column] * odds) / (one + odds)
            row_scores[column] = row_weight * column_weights[column] * derivative


@kernel(fastmath=True)
def _apply_adagrad(
    parameters: np.ndarray,  # (rows, size + 2) float32, updated
    gradients: np.ndarray,  # like parameters
    squares: np.ndarray,  # (rows, 2) float64, updated: the sums for the vector and for the bias
    bias_column: int,
    rate: float,
    decay: float,
) -> None:
    """Take one step, with one accumulator for each vector, so that rotations commute with it."""
    size = parameters.shape[1] - 2
    retention = np.float32(1 - WEIGHT_DECAY * decay / GROUP_COUNT)
    for row in range(len(parameters)):
        vector, gradient, squared_norm = parameters[row], gradients[row], np.float32(0)
        for column in range(size):
            squared_norm += gradient[column] * gradient[column]
        squares[row, 0] += squared_norm
        step = np.float32(rate * decay / np.sqrt(squares[row, 0] + 1e-30))
        for column in range(size):
            vector[column] = retention * (vector[column] - step * gradient[column])
        squares[row, 1] += gradient[bias_column] ** 2
        bias_step = BIAS_RATE * decay / np.sqrt(squares[row, 1] + 1e-30)
        vector[bias_column] -= bias_step * gradient[bias_column]
