"""Hashing the units of learned text: sentences, documents or tuples.

A model keeps the multiset of these hashes, so that subtraction can reject text it never learned.
The hash functions are part of the stored format.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context

import numpy as np

from permutext.algebra.hashing import GOLDEN_GAMMA, mix_bits
from permutext.models.contexts import TupleBatch
from permutext.runtime.jit import inline_kernel, noalloc_kernel
from permutext.runtime.limits import get_available_memory, get_thread_count
from permutext.runtime.parallel import parallel_map, split_range
from permutext.state.hash_multiset import HashMultiset
from permutext.state.ragged_bytes import as_readonly
from permutext.tokenization.batches import Batch

SPAN_TOKENS = 1 << 18
BUDGET_BYTES_PER_HASH = 512  # Four copies of 8 bytes then take a sixteenth of the memory.


class UnitHasher:
    """Accumulates the hashes of consecutive batches, between which a unit may be split.

    Args:
        markers: The boundary marker of each kind of unit to hash.
    """

    def __init__(self, markers: Sequence[int]) -> None:
        self._multiset = HashMultiset()
        self._open_units = {marker: _create_open_unit() for marker in markers}

    def add_batch(self, batch: Batch) -> None:
        """Hash the units that end in the focus of `batch`."""
        keys = as_readonly(batch.words.keys)
        if isinstance(batch, TupleBatch):
            hashes = np.empty(len(batch.ids), np.uint64)
            contexts = batch.context_keys[batch.context_ids]
            _hash_tuples(keys[batch.ids], contexts, batch.weights, hashes)
            self._multiset = self._multiset.add_hashes(hashes)
        elif len(ids := batch.ids[batch.focus]):
            for marker in self._open_units:
                self._add_ids(ids, keys, marker)

    @contextmanager
    def add_concurrently(self, batch: Batch) -> Iterator[None]:
        """Run `add_batch` beside the block, whose serial steps leave threads idle."""
        if get_thread_count() == 1 or len(batch.ids) < SPAN_TOKENS:
            self.add_batch(batch)
            yield
            return
        with ThreadPoolExecutor(1) as pool:
            future = pool.submit(copy_context().run, self.add_batch, batch)
            yield
            future.result()

    def finish_multiset(self) -> HashMultiset:
        """End the unit that is still open, if any, and return all the hashes."""
        for marker, unit in self._open_units.items():
            if unit[1]:
                self._add_ids(np.array([marker], np.int32), as_readonly(np.empty(0, int)), marker)
        return self._multiset

    def _add_ids(self, ids: np.ndarray, keys: np.ndarray, marker: int) -> None:
        carried, left_open = self._open_units[marker], _create_open_unit()

        def hash_span(span: slice) -> np.ndarray:
            out = np.empty((span.stop - span.start) // 2 + 2, np.uint64)
            count = _hash_units(ids, keys, marker, span.start, span.stop, carried, left_open, out)
            return out[:count].copy()

        # Sorting copies the hashes, so very short sentences must not all be gathered at once.
        max_count = get_available_memory() // BUDGET_BYTES_PER_HASH
        parts: list[np.ndarray] = []
        spans = split_range(len(ids), SPAN_TOKENS)
        for span, hashes in zip(spans, parallel_map(hash_span, spans), strict=True):
            parts.append(hashes)
            if span is spans[-1] or sum(map(len, parts)) >= max_count:
                self._multiset, parts = self._multiset.add_hashes(np.concatenate(parts)), []
        self._open_units[marker] = left_open


def _create_open_unit() -> np.ndarray:
    """Return the hash state and the token count of a unit that has not ended."""
    return np.zeros(2, np.uint64)


@inline_kernel
def _absorb_key(state: np.uint64, key: np.int64) -> np.uint64:
    """Return the next hash state. One multiplication keeps the dependency chain short."""
    rotated = (state << np.uint64(27)) | (state >> np.uint64(37))
    return (rotated ^ np.uint64(key)) * GOLDEN_GAMMA


@noalloc_kernel
def _hash_units(
    ids: np.ndarray,  # (positions,) int32: word indices, and negative markers
    keys: np.ndarray,  # (words,) int64
    marker: int,  # Ids up to this one end a unit.
    start: int,
    stop: int,
    carried: np.ndarray,  # (2,) uint64: the unit that is open at position 0
    left_open: np.ndarray,  # (2,) uint64, output: the unit that is open at the last position
    out: np.ndarray,  # (units,) uint64, output
) -> int:
    """Hash the units that start in `ids[start:stop]`, and return how many of them ended."""
    state, length = (carried[0], carried[1]) if start == 0 else (np.uint64(0), np.uint64(0))
    while 0 < start < stop and ids[start - 1] > marker:
        start += 1
    if start == stop:
        return 0
    count = 0
    for position in range(np.uint64(start), np.uint64(len(ids))):
        index = ids[position]
        if index >= 0:
            state = _absorb_key(state, keys[np.uint64(index)])
            length += np.uint64(1)
        elif index <= marker:
            if length:
                out[count] = mix_bits(state + np.uint64(-marker))
                count += 1
            if np.int64(position) + 1 >= stop:
                return count
            state = length = np.uint64(0)
    left_open[0], left_open[1] = state, length
    return count


@noalloc_kernel
def _hash_tuples(
    word_keys: np.ndarray,  # (tuples,) int64
    context_keys: np.ndarray,  # (tuples,) int64
    weights: np.ndarray,  # (tuples,) int64
    out: np.ndarray,  # (tuples,) uint64, output
) -> None:
    for index in range(len(out)):
        state = _absorb_key(_absorb_key(np.uint64(0), word_keys[index]), context_keys[index])
        out[index] = mix_bits(_absorb_key(state, weights[index]))
