"""BEAGLE's binding operators, each with coordinates in which its vectors are small integers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from functools import cached_property, reduce
from math import gcd

import numpy as np

from permutext.algebra import hashing, vectors
from permutext.algebra.operations import Permutation, convolve, correlate, rotate
from permutext.errors import ModelError
from permutext.models.beagle import kernels
from permutext.models.beagle.kernels import VectorTable
from permutext.models.beagle.row_sums import VECTOR_BYTES, get_total_indices
from permutext.runtime.memory import allocate_mmap_zeros
from permutext.runtime.parallel import parallel_for, split_range

PLACEHOLDER_NAME = "\0"  # The name of Φ, which no word can have
STEPS_PER_SIGMA = 16  # Gaussian elements are rounded to this fraction of their standard deviation.
MAX_CYCLE_LENGTH = 256
BLOCK_BYTES = 1 << 18

type Term = tuple[int, ...]
"""The words of one term of an order vector, as ascending offsets from a gap, without its 0."""

type Phrase = Mapping[int, np.ndarray]
"""The environment vector at each offset from a gap."""


class Binding(ABC):
    """Environment vectors, and how the words around a token are encoded and decoded."""

    order_kind: int  # the sum of `kernels.sum_rows` that encodes order
    min_cached_length: int  # From this many words, a sentence's sum is faster to read than to add.
    unit_norm: float  # the norm of a unit vector, in stored coordinates
    weights: np.ndarray  # int32 (dimensions,): each stored coordinate's weight in a dot product
    max_term_count: int  # vectors that one token adds to its order vector
    table_row_bytes: int  # for each word, in the tables that learning builds
    _stream: int

    def __init__(self, dimensions: int, radius: int, seed: int) -> None:
        self.dimensions, self.radius, self.seed = dimensions, radius, seed

    @abstractmethod
    def generate_environment(self, keys: np.ndarray) -> np.ndarray:
        """Return e(w) for each key in stored coordinates, as int8."""

    @abstractmethod
    def to_vectors(self, stored: np.ndarray) -> np.ndarray:
        """Convert a float matrix of stored coordinates to vectors."""

    @abstractmethod
    def to_stored(self, vectors: np.ndarray) -> np.ndarray:
        """Convert a matrix of vectors to stored coordinates."""

    @abstractmethod
    def build_order_table(self, keys: np.ndarray) -> VectorTable:
        """Build the table for `order_kind`: a row for each key, one for Φ, and the zero row."""

    @abstractmethod
    def build_context_table(self, keys: np.ndarray) -> VectorTable:
        """Build the table for sentence sums: a row for each key, and the zero row."""

    @abstractmethod
    def list_terms(self, offsets: Collection[int]) -> list[Term]:
        """Return the terms that join a gap to the words at `offsets`, shortest first."""

    @abstractmethod
    def encode_term(self, phrase: Phrase, term: Term) -> np.ndarray:
        """Return the vector that `term` adds to the order vector of the word in the gap."""

    @abstractmethod
    def decode_term(self, phrase: Phrase, term: Term, focus: int, memory: np.ndarray) -> np.ndarray:
        """Unbind `term` from `memory`, the order vector of the word at offset `focus`.

        The result is the sum of e(w) over the words seen in the gap, plus noise.
        """

    def generate_vectors(self, keys: np.ndarray) -> np.ndarray:
        """Return e(w) for each key."""
        return self.to_vectors(self.generate_environment(keys).astype(np.float64))

    @cached_property
    def placeholder(self) -> np.ndarray:
        """Φ."""
        return np.asarray(self.generate_vectors(hashing.hash_strings([PLACEHOLDER_NAME]))[0])

    def _draw_values(
        self, keys: np.ndarray, columns: np.ndarray, table_rows: np.ndarray, table: np.ndarray
    ) -> np.ndarray:
        """Apply `kernels.map_levels` to each key's random levels."""
        out = np.empty((len(keys), len(columns)), np.int8)
        count = int(columns.max()) + 1
        levels = vectors.generate_random_levels(keys, count, self.seed, self._stream)
        layout = columns.astype(np.uint32), table_rows.astype(np.uint8), table.astype(np.int8)
        kernels.map_levels(levels, *layout, out)
        return out

    def _fill_table(
        self, keys: np.ndarray, stride: int, generate_rows: Callable[[np.ndarray], np.ndarray]
    ) -> np.ndarray:
        """Return the flat int8 rows of `keys`, followed by a zero row."""
        rows = allocate_mmap_zeros((len(keys) + 1, stride), np.int8)
        spans = split_range(len(keys), 1 + BLOCK_BYTES // self.dimensions)
        parallel_for(lambda span: np.copyto(rows[span], generate_rows(keys[span])), spans)
        return rows.ravel()


class ConvolutionBinding(Binding):
    """bind(a, b) = P₁(a) ⊛ P₂(b), computed on spectra whose values are 1, i, -1 and -i.

    P₂ rotates by one, and P₁ multiplies indices by a constant after rotating the other way. The
    spectrum of bind(a, b) at frequency k is then a's at k / constant (mod D) times b's at k.
    Stored coordinates are the spectrum's real parts, then its imaginary parts that can be nonzero.
    """

    order_kind, min_cached_length, _stream = kernels.NGRAMS, 96, vectors.UNITARY_STREAM

    def __init__(self, dimensions: int, radius: int, seed: int) -> None:
        super().__init__(dimensions, radius, seed)
        self.unit_norm, self.max_term_count = np.sqrt(dimensions), radius * (radius + 3) // 2
        self.table_row_bytes = dimensions // 6
        self._multiplier = _select_multiplier(dimensions)
        indices = np.arange(dimensions)
        self.left = Permutation(self._multiplier * (indices + 1) % dimensions)
        self.right = Permutation(rotate(indices))
        self._bin_count = dimensions // 2 + 1
        self._is_imaginary = indices >= self._bin_count
        self._frequencies = np.where(self._is_imaginary, indices - self._bin_count + 1, indices)
        self.weights = np.where(self._is_real(self._frequencies), 1, 2).astype(np.int32)

    def _is_real(self, frequencies: np.ndarray) -> np.ndarray:
        return np.asarray(2 * frequencies % self.dimensions == 0)

    def generate_environment(self, keys: np.ndarray) -> np.ndarray:
        cosine, sine, sign = [1, 0, -1, 0], [0, 1, 0, -1], [1, 1, -1, -1]
        table_rows = np.where(self._is_real(self._frequencies), 2, self._is_imaginary)
        table = np.array([cosine, sine, sign])
        return self._draw_values(keys, self._frequencies, table_rows, table)

    def to_vectors(self, stored: np.ndarray) -> np.ndarray:
        spectra = stored[:, : self._bin_count].astype(np.result_type(stored, np.complex64))
        spectra.imag[:, 1 : self.dimensions - self._bin_count + 1] = stored[:, self._bin_count :]
        return np.fft.irfft(spectra, self.dimensions)

    def to_stored(self, vectors: np.ndarray) -> np.ndarray:
        spectra = np.fft.rfft(vectors)[:, self._frequencies]
        return np.where(self._is_imaginary, spectra.imag, spectra.real)

    def _order_by_cycles(self) -> tuple[list[int], np.ndarray]:
        """Return the frequencies ordered so that P₁ is a shift by one, and each bin's position.

        Each cycle is extended by `radius` steps. Frequencies k and D - k share a bin.
        """
        dimensions, step = self.dimensions, pow(self._multiplier, -1, self.dimensions)
        sequence: list[int] = []
        positions = [-1] * self._bin_count
        for first in range(self._bin_count):
            frequency, start = first, len(sequence)
            while positions[min(frequency, dimensions - frequency)] < 0:
                positions[min(frequency, dimensions - frequency)] = len(sequence)
                sequence.append(frequency)
                frequency = frequency * step % dimensions
            if len(sequence) > start:
                powers = (pow(step, k, dimensions) for k in range(self.radius))
                sequence += [frequency * power % dimensions for power in powers]
        return sequence, np.array(positions)

    @cached_property
    def _plane_layout(self) -> tuple[np.ndarray, np.ndarray]:
        """The (8, plane bytes) frequencies of a bit plane, and `VectorTable.total_indices`.

        Each of a byte's bits runs along one eighth of the cycle order and `radius` steps beyond it,
        so that P₁ is an offset of one byte.
        """
        sequence, positions = self._order_by_cycles()
        plane_bytes = max(-(-(len(sequence) - self.radius) // 8), VECTOR_BYTES) + self.radius
        plane_bytes += -plane_bytes % (VECTOR_BYTES // 2)
        run_length = plane_bytes - self.radius
        padded = np.pad(sequence, (0, 8 * run_length + self.radius - len(sequence)))
        frequencies = padded[run_length * np.arange(8)[:, None] + np.arange(plane_bytes)]
        bits, offsets = np.divmod(positions[self._frequencies], run_length)
        indices = get_total_indices(offsets + np.array([[0], [plane_bytes]]), bits)
        # The spectrum at D - k is the conjugate of that at k.
        is_conjugate = self._is_imaginary & (2 * frequencies[bits, offsets] > self.dimensions)
        return frequencies, np.where(is_conjugate, indices[::-1], indices).astype(np.uint32)

    def _build_plane_table(self, keys: np.ndarray, phase_codes: list[int]) -> VectorTable:
        """Build a table in which the phase i^n has the two bits of `phase_codes[n]`."""
        layout, total_indices = self._plane_layout
        frequencies, stride = layout.ravel(), 2 * layout.shape[1]
        bins = np.minimum(frequencies, self.dimensions - frequencies)
        table_rows = np.where(self._is_real(frequencies), 2, bins != frequencies)
        table = np.take(phase_codes, [[0, 1, 2, 3], [0, 3, 2, 1], [0, 0, 2, 2]])

        def generate_rows(block_keys: np.ndarray) -> np.ndarray:
            planes = np.zeros((len(block_keys), 2, layout.shape[1]), np.int8)
            codes = self._draw_values(block_keys, bins, table_rows, table)
            kernels.split_bit_planes(codes.reshape(-1, *layout.shape), planes)
            return planes.reshape(-1, stride)

        data = self._fill_table(keys, stride, generate_rows)
        return VectorTable(data, stride, 8 * stride, total_indices, self._bin_count)

    def build_order_table(self, keys: np.ndarray) -> VectorTable:
        return self._build_plane_table(_append_placeholder(keys), [0b00, 0b01, 0b10, 0b11])

    def build_context_table(self, keys: np.ndarray) -> VectorTable:
        return self._build_plane_table(keys, [0b00, 0b01, 0b11, 0b10])  # Gray code

    def list_terms(self, offsets: Collection[int]) -> list[Term]:
        firsts, lasts = range(min(0, *offsets), 1), range(max(0, *offsets) + 1)
        if len(firsts) + len(lasts) - 2 > len(offsets):
            raise ModelError(
                f"Cannot decode distance {max(map(abs, offsets))}: convolution binds a word to all "
                'words between it and the focus word. Pass those to fill, as in "martin luther _".'
            )
        terms = (tuple(filter(None, range(first, last + 1))) for first in firsts for last in lasts)
        return sorted((term for term in terms if 0 < len(term) <= self.radius), key=len)

    def _bind(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return convolve(self.left(first), self.right(second))

    def encode_term(self, phrase: Phrase, term: Term) -> np.ndarray:
        factors = {**phrase, 0: self.placeholder}
        return reduce(self._bind, (factors[offset] for offset in sorted((*term, 0))))

    def decode_term(self, phrase: Phrase, term: Term, focus: int, memory: np.ndarray) -> np.ndarray:
        factors = {**phrase, focus: self.placeholder}
        for offset in range(term[-1], 0, -1):
            memory = self.left.inverse(correlate(self.right(factors[offset]), memory))
        if term[0] > 0:
            return memory
        prefix = reduce(self._bind, (factors[offset] for offset in range(term[0], 0)))
        return self.right.inverse(correlate(self.left(prefix), memory))


class PermutationBinding(Binding):
    """Πʲ e(w) for the word at offset j. Stored coordinates are the quantized elements."""

    order_kind, min_cached_length, _stream = kernels.ROTATIONS, 48, vectors.GAUSSIAN_STREAM

    def __init__(self, dimensions: int, radius: int, seed: int) -> None:
        super().__init__(dimensions, radius, seed)
        self.unit_norm, self.max_term_count = STEPS_PER_SIGMA * np.sqrt(dimensions), 2 * radius
        self.table_row_bytes = dimensions + 2 * radius
        self.weights = np.ones(dimensions, np.int32)
        self._steps = np.rint(STEPS_PER_SIGMA * vectors.get_normal_quantiles()).astype(np.int8)

    def generate_environment(self, keys: np.ndarray, padding: int = 0) -> np.ndarray:
        columns = np.arange(-padding, self.dimensions + padding) % self.dimensions
        return self._draw_values(keys, columns, np.zeros_like(columns), self._steps[None])

    def to_vectors(self, stored: np.ndarray) -> np.ndarray:
        return stored / float(self.unit_norm)

    def to_stored(self, vectors: np.ndarray) -> np.ndarray:
        return vectors * float(self.unit_norm)

    def _build_element_table(self, keys: np.ndarray, padding: int) -> VectorTable:
        stride = self.dimensions + 2 * padding
        data = self._fill_table(keys, stride, lambda keys: self.generate_environment(keys, padding))
        return VectorTable(data, stride, self.dimensions, np.empty((2, 0), np.uint32), 0)

    def build_order_table(self, keys: np.ndarray) -> VectorTable:
        return self._build_element_table(_append_placeholder(keys), self.radius)

    def build_context_table(self, keys: np.ndarray) -> VectorTable:
        return self._build_element_table(keys, 0)

    def list_terms(self, offsets: Collection[int]) -> list[Term]:
        return [(offset,) for offset in offsets]

    def encode_term(self, phrase: Phrase, term: Term) -> np.ndarray:
        return rotate(phrase[term[0]], term[0])

    def decode_term(self, phrase: Phrase, term: Term, focus: int, memory: np.ndarray) -> np.ndarray:
        return rotate(memory, focus)


def _append_placeholder(keys: np.ndarray) -> np.ndarray:
    return np.append(keys, hashing.hash_strings([PLACEHOLDER_NAME]))


def _select_multiplier(dimensions: int) -> int:
    """Return the multiplier of P₁: the smallest with the longest cycle to ±1 (mod D)."""

    def measure_cycle(multiplier: int) -> int:
        powers = (pow(multiplier, n, dimensions) for n in range(1, MAX_CYCLE_LENGTH))
        lengths = (n for n, power in enumerate(powers, 1) if power in (1, dimensions - 1))
        return next(lengths, MAX_CYCLE_LENGTH)

    return max((c for c in range(2, 100) if gcd(c, dimensions) == 1), key=measure_cycle)
