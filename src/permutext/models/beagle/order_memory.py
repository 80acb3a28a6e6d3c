"""The order vectors of BEAGLE's vocabulary, prepared for matching against many probes.

A dot product with an order vector estimates how often a term occurred, with the vector's other
terms as noise. Much of that noise is shared by all words ("the Φ", "Φ of"), so the shared principal
components are shrunk first. This is the matched filter for coloured noise.
"""

from collections.abc import Callable
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from permutext.models.beagle.bindings import Binding
from permutext.runtime.jit import kernel
from permutext.runtime.limits import get_available_memory
from permutext.runtime.parallel import parallel_for, parallel_map, split_range
from permutext.state.state import State

BLOCK_ENTRIES = 1 << 19
MAX_COMPONENTS = 128
SAMPLE_ENTRIES = 1 << 22  # of the most frequent words' vectors, from which components are fitted
MIN_WORDS_PER_COMPONENT = 32
MIN_SAMPLE_SIZE = 256  # With fewer words, the components are those words' own terms.
ITERATIONS = 2


class Block(NamedTuple):
    """Consecutive candidates, in stored coordinates."""

    memories: np.ndarray  # (words, dimensions) order vectors, in the narrowest dtype that fits
    environment: np.ndarray  # int8 (words, dimensions)


class OrderMemory:
    """The order and environment vectors of the words at `indices`, by descending count.

    Vectors that are passed in or returned are not in stored coordinates.
    """

    def __init__(self, binding: Binding, state: State, indices: np.ndarray) -> None:
        self.binding, self.state, self.indices = binding, state, indices
        dimensions = binding.dimensions
        # Multiplying stored coordinates by these makes them orthonormal.
        self._scales = (np.sqrt(binding.weights) / binding.unit_norm).astype(np.float32)
        self._spans = split_range(len(indices), 1 + BLOCK_ENTRIES // dimensions)
        self._cache_capacity = get_available_memory() // (12 * dimensions)
        self._blocks: dict[int, Block] = {}
        self._components = self._fit_components()
        norms = np.hstack(list(parallel_map(self._compute_norms, self._spans)))
        self.norms, self.whitened_norms, self.environment_norms = norms.clip(1e-6)
        self.whitening_gain = 1 - float(np.square(self._components).sum()) / dimensions
        """What whitening leaves of the squared norm of a random unit vector."""

    def read_vectors(self, indices: np.ndarray) -> np.ndarray:
        """Return the order vectors of the words at `indices` of the state."""
        rows = self.state.get_rows("order", indices)
        return self.binding.to_vectors(rows.to_dense(self.binding.dimensions, np.float64))

    def whiten(self, vectors: np.ndarray) -> np.ndarray:
        """Multiply `vectors` by the inverse covariance of order vectors."""
        shared = self._to_orthonormal(vectors) @ self._components.T @ self._components
        return np.asarray(vectors - self.binding.to_vectors(shared / self._scales))

    def match_memories(self, probes: np.ndarray) -> np.ndarray:
        """Return the (probes, words) dot products with the order vectors."""
        return self._match_blocks(probes, attrgetter("memories"))

    def match_environment(self, probes: np.ndarray) -> np.ndarray:
        """Return the (probes, words) dot products with the environment vectors."""
        return self._match_blocks(probes, attrgetter("environment"))

    def _match_blocks(
        self, probes: np.ndarray, get_rows: Callable[[Block], np.ndarray]
    ) -> np.ndarray:
        weighted = self._to_orthonormal(probes) * self._scales
        dots = np.empty((len(probes), len(self.indices)), np.float32)
        parallel_for(
            lambda span: _compute_dots(weighted, get_rows(self._get_block(span)), span.start, dots),
            self._spans,
        )
        return dots

    def _to_orthonormal(self, vectors: np.ndarray) -> np.ndarray:
        return np.asarray(self.binding.to_stored(vectors) * self._scales, np.float32, order="C")

    def _get_block(self, span: slice) -> Block:
        if block := self._blocks.get(span.start):
            return block
        indices = self.indices[span]
        rows = self.state.get_rows("order", indices).to_dense(self.binding.dimensions, np.float32)
        magnitude = max(rows.max(), -rows.min())
        dtype = np.int8 if magnitude < 2**7 else np.int16 if magnitude < 2**15 else np.float32
        environment = self.binding.generate_environment(self.state.words.keys[indices])
        block = Block(rows.astype(dtype), environment)
        if span.stop <= self._cache_capacity:
            self._blocks[span.start] = block
        return block

    def _compute_norms(self, span: slice) -> np.ndarray:
        memories, environment = (rows * self._scales for rows in self._get_block(span))
        shared = memories @ self._components.T
        squares = np.vecdot(memories, memories)
        whitened_squares = (squares - np.vecdot(shared, shared)).clip(0)
        return np.sqrt([squares, whitened_squares, np.vecdot(environment, environment)])

    def _fit_components(self) -> np.ndarray:
        """Return rows C such that I - CᵀC reduces the top principal components to the next one."""
        dimensions = self.binding.dimensions
        sample_size = min(len(self.indices), max(SAMPLE_ENTRIES // dimensions, MIN_SAMPLE_SIZE))
        count = min(MAX_COMPONENTS, dimensions // 8, sample_size // MIN_WORDS_PER_COMPONENT)
        if sample_size < MIN_SAMPLE_SIZE or not count:
            return np.empty((0, dimensions), np.float32)
        spans = [span for span in self._spans if span.start < sample_size]
        sample = np.vstack([block.memories for block in parallel_map(self._get_block, spans)])
        sample = sample[:sample_size].astype(np.float32) * self._scales
        sample /= np.linalg.norm(sample, axis=1, keepdims=True).clip(1e-6)
        # Subspace iteration, started from the most frequent words.
        basis = sample[: count + 1].T
        for _ in range(ITERATIONS):
            basis = np.linalg.qr(sample.T @ (sample @ basis)).Q
        projected = sample @ basis
        variances, rotation = np.linalg.eigh(projected.T @ projected)
        variances = variances.clip(variances[-1] * 1e-4 + 1e-30)
        return np.asarray((basis @ rotation * np.sqrt(1 - variances[0] / variances)).T)


@kernel(fastmath={"reassoc", "contract"})
def _compute_dots(
    probes: np.ndarray,  # float32 (probes, dimensions)
    rows: np.ndarray,  # int8, int16 or float32 (rows, dimensions)
    first_column: int,
    out: np.ndarray,  # float32 (probes, at least first_column + rows)
) -> None:
    """Multiply without a float copy of `rows`, which BLAS would need."""
    for row in range(len(rows)):
        for first in range(0, len(probes), 2):
            second = min(first + 1, len(probes) - 1)
            first_dot = second_dot = np.float32(0)
            for i in range(rows.shape[1]):
                value = np.float32(rows[row, i])
                first_dot += value * probes[first, i]
                second_dot += value * probes[second, i]
            out[first, first_column + row], out[second, first_column + row] = first_dot, second_dot
