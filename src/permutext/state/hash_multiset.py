"""A multiset of 58-bit hashes that adds and subtracts exactly, in about 8 bytes a distinct hash.

An entry is a uint64 whose high 58 bits are a hash and whose low 6 bits are an exponent e: it stands
for 2**e occurrences. A segment is a sorted array with one entry for each set bit of each count, so
equal multisets have equal segments. Segments are compacted like those of the state.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from permutext.io.model_directory import CorruptModelError, MappedArray, as_array
from permutext.runtime.jit import noalloc_kernel
from permutext.runtime.limits import get_available_memory
from permutext.runtime.memory import get_memory_map, release_pages
from permutext.state.compaction import select_full_tier
from permutext.state.ragged_bytes import RaggedBytes, as_readonly

EXPONENT_MASK = np.uint64(63)
HASH_MASK = ~EXPONENT_MASK
BLOCK_ENTRIES = 1 << 17
MEMORY_SHARE = 32  # Resident segments take at most 1 / MEMORY_SHARE of the available memory.

type _Segment = np.ndarray | MappedArray

_NO_ENTRIES = np.empty(0, np.uint64)


@dataclass(frozen=True, eq=False)
class HashMultiset:
    """The sum of `segments`. Operations return a new multiset."""

    segments: tuple[_Segment, ...] = ()

    def add_hashes(self, hashes: np.ndarray) -> HashMultiset:
        """Return this multiset plus uint64 hashes, whose array is overwritten."""
        hashes &= HASH_MASK
        hashes.sort()
        entries, _ = _subtract_sorted(hashes, _NO_ENTRIES)
        return self + HashMultiset(self._store_blocks(iter([entries])))

    def __add__(self, other: HashMultiset) -> HashMultiset:
        total = HashMultiset(self.segments + other.segments)
        while tier := select_full_tier([segment.nbytes for segment in total.segments]):
            total = total._merge_segments(tier)
        return total

    def subtract(self, other: HashMultiset) -> tuple[HashMultiset, int]:
        """Return the difference as one segment, and how many occurrences of `other` were absent."""
        absent_count = 0

        def iter_differences() -> Iterator[np.ndarray]:
            nonlocal absent_count
            for low, high in _split_hash_range(self.segments + other.segments):
                entries, count = _subtract_sorted(
                    _gather_range(self.segments, low, high),
                    _gather_range(other.segments, low, high),
                )
                absent_count += count
                yield entries

        difference = HashMultiset(self._store_blocks(iter_differences()))
        return difference, absent_count

    def compact(self, only_unstored: bool = False) -> HashMultiset:
        """Return an equal multiset with all segments, or all that are not yet stored, merged."""
        return self._merge_segments(
            [
                index
                for index, segment in enumerate(self.segments)
                if not (only_unstored and isinstance(segment, MappedArray))
            ]
        )

    def count_shared(self, other: HashMultiset) -> tuple[int, int]:
        """Return how many distinct hashes of `other` occur here, and how many it has.

        The time is logarithmic in the size of this multiset.
        """
        shared_count = distinct_count = 0
        for low, high in _split_hash_range(other.segments):
            hashes = np.unique(_gather_range(other.segments, low, high) & HASH_MASK)
            is_shared = np.zeros(len(hashes), bool)
            for entries in map(_get_entries, self.segments):
                nearest = entries.take(entries.searchsorted(hashes), mode="clip")
                is_shared |= nearest & HASH_MASK == hashes
                release_pages(entries)
            shared_count += int(is_shared.sum())
            distinct_count += len(hashes)
        return shared_count, distinct_count

    def split(self, count: int) -> list[HashMultiset]:
        """Return `count` multisets of disjoint hash ranges, whose sum is this one."""
        parts = (_sum_range(self.segments, *bounds) for bounds in _get_ranges(count))
        return [HashMultiset((entries,) if len(entries) else ()) for entries in parts]

    @staticmethod
    def concatenate(parts: Iterable[HashMultiset]) -> HashMultiset:
        """Invert `split`. The parts are consumed one at a time, so they need not fit in memory."""
        blocks = (_get_entries(segment) for part in parts for segment in part.compact().segments)
        return HashMultiset(HashMultiset()._store_blocks(blocks))

    def _merge_segments(self, indices: Sequence[int]) -> HashMultiset:
        if len(indices) < 2:
            return self
        selected = [self.segments[index] for index in indices]
        others = (segment for index, segment in enumerate(self.segments) if index not in indices)
        blocks = (_sum_range(selected, *bounds) for bounds in _split_hash_range(selected))
        return HashMultiset((*others, *self._store_blocks(blocks)))

    def _store_blocks(self, blocks: Iterator[np.ndarray]) -> tuple[np.ndarray, ...]:
        """Return consecutive blocks as zero or one segment, on disk if it exceeds the budget."""
        arrays = (segment for segment in self.segments if isinstance(segment, np.ndarray))
        resident_bytes = sum(array.nbytes for array in arrays if get_memory_map(array) is None)
        items = (RaggedBytes(block.view(np.uint8), np.array([0, block.nbytes])) for block in blocks)
        budget = get_available_memory() // MEMORY_SHARE - resident_bytes
        entries = RaggedBytes.concatenate(items, budget).data.view(np.uint64)
        return (entries,) if len(entries) else ()


def _get_entries(segment: _Segment) -> np.ndarray:
    entries = as_array(segment)
    if isinstance(segment, MappedArray) and not (
        entries.dtype == np.uint64 and entries.ndim == 1 and len(entries)
    ):
        raise CorruptModelError(segment.path.parent, f"{segment.path.name} is not a list of hashes")
    return entries


def _get_ranges(count: int) -> list[tuple[np.uint64, np.uint64]]:
    """Return the inclusive bounds of `count` equal ranges of entries."""
    edges = [((index << 58) // count) << 6 for index in range(count + 1)]
    return [(np.uint64(start), np.uint64(stop - 1)) for start, stop in pairwise(edges)]


def _split_hash_range(segments: Sequence[_Segment]) -> list[tuple[np.uint64, np.uint64]]:
    """Return ranges of about BLOCK_ENTRIES entries each, given that hashes are uniform."""
    return _get_ranges(1 + sum(segment.nbytes for segment in segments) // (8 * BLOCK_ENTRIES))


def _gather_range(segments: Sequence[_Segment], low: np.uint64, high: np.uint64) -> np.ndarray:
    """Return the segments' entries from `low` to `high` inclusive, sorted."""
    parts = []
    for array in map(_get_entries, segments):
        parts.append(array[array.searchsorted(low) : array.searchsorted(high, "right")].copy())
        release_pages(array)  # A binary search can map megabytes around each probe.
    entries = np.concatenate([_NO_ENTRIES, *parts])
    if len(parts) > 1:
        entries.sort()
    return entries


def _sum_range(segments: Sequence[_Segment], low: np.uint64, high: np.uint64) -> np.ndarray:
    return _subtract_sorted(_gather_range(segments, low, high), _NO_ENTRIES)[0]


def _subtract_sorted(added: np.ndarray, removed: np.ndarray) -> tuple[np.ndarray, int]:
    """Return the entries of `added` - `removed`, and the occurrences that `added` lacked."""
    capacity = len(added)
    while True:  # A difference can have more set bits than its operands; then retry once.
        out = np.empty(capacity, np.uint64)
        length, absent_count = _subtract_entries(as_readonly(added), as_readonly(removed), out)
        if length <= capacity:
            return out[:length], absent_count
        capacity = length


@noalloc_kernel
def _subtract_entries(
    added: np.ndarray,  # (a,) uint64, sorted; a hash may have any number of entries
    removed: np.ndarray,  # (r,) uint64, likewise
    out: np.ndarray,  # (capacity,) uint64, output; entries beyond the capacity are only counted
) -> tuple[int, int]:
    one = np.uint64(1)
    i = j = length = absent_count = 0
    while i < len(added) or j < len(removed):
        is_added_next = j == len(removed) or (i < len(added) and added[i] < removed[j])
        current = (added[i] if is_added_next else removed[j]) & HASH_MASK
        count = 0
        while i < len(added) and added[i] & HASH_MASK == current:
            count += 1 << int(np.int64(added[i] & EXPONENT_MASK))
            i += 1
        while j < len(removed) and removed[j] & HASH_MASK == current:
            count -= 1 << int(np.int64(removed[j] & EXPONENT_MASK))
            j += 1
        absent_count += max(-count, 0)
        while count > 0:
            if count & 1:
                if length < len(out):
                    out[length] = current
                length += 1
            count >>= 1
            current += one
    return length, absent_count
