"""Words and their hash keys, as flat arrays."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from permutext.state.ragged_bytes import RaggedBytes

ALL_KEYS = range(1 << 63)


@dataclass(frozen=True, eq=False)
class WordTable:
    """A sequence of words, each with the key that identifies it."""

    keys: np.ndarray  # int64
    text: RaggedBytes  # UTF-8, each word followed by a NUL

    def __len__(self) -> int:
        return len(self.keys)

    def take(self, indices: np.ndarray) -> WordTable:
        """Return the words at `indices`."""
        return WordTable(self.keys[indices], self.text.take(indices))

    def find_key_range(self, key_range: range) -> slice:
        """Return the span of the words whose keys are in `key_range`, if they are sorted by key."""
        # The end of a range can be 2**63, which is not an int64.
        return slice(*self.keys.searchsorted([key_range.start - 1, key_range.stop - 1], "right"))

    def to_strings(self) -> list[str]:
        """Decode the words."""
        return str(self.text.data.data, "utf-8", "replace").split("\0")[:-1]

    @staticmethod
    def concatenate(tables: Sequence[WordTable]) -> WordTable:
        """Join `tables` in order, without removing duplicates."""
        keys = np.concatenate([np.empty(0, np.int64), *(words.keys for words in tables)])
        return WordTable(keys, RaggedBytes.concatenate(words.text for words in tables))


def find_key_indices(sorted_keys: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Return the index of each of `keys` in `sorted_keys`, or -1."""
    if not len(sorted_keys):
        return np.full(len(keys), -1)
    indices = np.minimum(np.searchsorted(sorted_keys, keys), len(sorted_keys) - 1)
    return np.where(sorted_keys[indices] == keys, indices, -1)
