"""A segment: the immutable sums learned from one part of a corpus."""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from itertools import chain, islice

import numpy as np

from permutext.io.model_directory import CorruptModelError, MappedArray, as_array
from permutext.runtime.memory import get_memory_map
from permutext.state.bit_plane_rows import BitPlaneRows
from permutext.state.encoded_rows import EncodedRows
from permutext.state.ragged_bytes import RaggedBytes, as_readonly
from permutext.state.rice_rows import RiceRows
from permutext.state.varint_rows import VarintRows
from permutext.state.word_table import WordTable


class Segment:
    """Words sorted by key, their counts, and a row for each word in every channel.

    The names in `arrays` are part of the stored format. Each array is validated on first use.
    """

    def __init__(self, arrays: Mapping[str, np.ndarray | MappedArray]) -> None:
        self.arrays = dict(arrays)
        self._rows: dict[str, EncodedRows] = {}

    @classmethod
    def build(
        cls,
        words: WordTable,
        counts: np.ndarray,
        channels: Iterable[str],
        blocks: Callable[[str], Iterable[EncodedRows]],
        memory_budget: float,
    ) -> Segment:
        """Build a segment from `blocks(channel)`. Rows beyond `memory_budget` bytes go to disk."""
        arrays = {
            "keys": words.keys,
            "counts": counts,
            "words": words.text.data,
            "words.bounds": words.text.offsets,
        }
        for channel in channels:
            remaining_budget = memory_budget - cls(arrays).resident_bytes
            head = list(islice(tail := iter(blocks(channel)), 1))
            rows = RaggedBytes.concatenate(chain(head, tail), remaining_budget)
            name = channel + (head[0] if head else RiceRows).array_suffix
            arrays |= {name: rows.data, f"{name}.bounds": rows.offsets}
        return cls(arrays)

    def to_tree(self) -> dict[str, np.ndarray | MappedArray]:
        """Return the arrays to store, with counts and offsets as uint32 where they fit."""
        arrays = dict(self.arrays)
        for name, array in arrays.items():
            is_narrowable = name == "counts" or name.endswith(".bounds")
            if is_narrowable and isinstance(array, np.ndarray) and array.max(initial=0) < 2**32:
                arrays[name] = array.astype(np.uint32)
        return arrays

    @cached_property
    def total_bytes(self) -> int:
        """The size of all arrays."""
        return sum(array.nbytes for array in self.arrays.values())

    @cached_property
    def resident_bytes(self) -> int:
        """The size of the arrays that are not memory-mapped."""
        loaded = (array for array in self.arrays.values() if isinstance(array, np.ndarray))
        return sum(array.nbytes for array in loaded if get_memory_map(array) is None)

    @property
    def is_stored(self) -> bool:
        """Whether this segment was read from a model directory."""
        return isinstance(self.arrays["keys"], MappedArray)

    @cached_property
    def keys(self) -> np.ndarray:
        """The int64 key of each word, strictly ascending."""
        keys = self.get_array("keys")
        is_valid = keys.dtype == np.int64 and keys.ndim == 1 and bool((keys[1:] > keys[:-1]).all())
        self._require_valid("keys", is_valid)
        return keys

    @cached_property
    def counts(self) -> np.ndarray:
        """The int64 number of occurrences of each word."""
        counts = self.get_array("counts")
        self._require_valid("counts", (counts.dtype, counts.shape) == (np.int64, self.keys.shape))
        return counts

    @cached_property
    def words(self) -> WordTable:
        """The words, in the order of `keys`."""
        text = RaggedBytes(self.get_array("words"), self.get_array("words.bounds"))
        nul_count = len(text.data) - np.count_nonzero(text.data)
        self._require_valid("words", text.is_valid(len(self.keys)) and nul_count == len(self.keys))
        return WordTable(self.keys, text)

    def get_array_name(self, channel: str) -> str:
        """Return the name of the array that holds the rows of `channel`."""
        return channel + self._get_encoding(channel).array_suffix

    def _get_encoding(self, channel: str) -> type[EncodedRows]:
        for encoding in RiceRows, BitPlaneRows:
            if channel + encoding.array_suffix in self.arrays:
                return encoding
        return VarintRows

    def get_rows(self, channel: str) -> EncodedRows:
        """Return all rows of `channel`."""
        if channel not in self._rows:
            name, encoding = self.get_array_name(channel), self._get_encoding(channel)
            rows = encoding(self.get_array(name), self.get_array(f"{name}.bounds"))
            self._require_valid(name, rows.is_valid(len(self.keys)))
            self._rows[channel] = rows
        return self._rows[channel]

    def get_array(self, name: str) -> np.ndarray:
        """Return the array `name`, with the narrowing of `to_tree` undone."""
        self._require_valid(name, name in self.arrays)
        array = as_array(self.arrays[name])
        return as_readonly(array.astype(np.int64)) if array.dtype == np.uint32 else array

    def _require_valid(self, name: str, is_valid: bool) -> None:
        if not is_valid:
            mapped = (array for array in self.arrays.values() if isinstance(array, MappedArray))
            directory = next((array.path.parent for array in mapped), "in memory")
            raise CorruptModelError(directory, f"its array {name!r} is missing or inconsistent")
