"""Blocks: the parts of a model's contents that lie in equal ranges of word keys and unit hashes."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from permutext.io.model_directory import as_array
from permutext.models.contents import ModelContents
from permutext.runtime.memory import get_memory_map
from permutext.state.encoded_rows import EncodedRows
from permutext.state.hash_multiset import HashMultiset
from permutext.state.segment import Segment
from permutext.state.state import State
from permutext.state.word_table import ALL_KEYS, WordTable


class Block(NamedTuple):
    """Plain containers of arrays, whose size Dask can measure in order to place and spill them.

    Attributes:
        arrays: Those of a segment; empty if no word is in the block's range of keys.
        hash_segments: Those of a compact `HashMultiset`.
    """

    arrays: dict[str, np.ndarray]
    hash_segments: tuple[np.ndarray, ...]

    def to_state(self, channels: tuple[str, ...]) -> State:
        """Return the sums of the block's words."""
        if not self.arrays:
            return State(channels)
        segment = Segment(self.arrays)
        return State(channels, (segment,), int(segment.counts.sum()))

    def get_vocabulary(self) -> tuple[WordTable, np.ndarray]:
        """Return the words and their counts."""
        state = self.to_state(())
        return state.words, state.counts

    def get_rows(self, channel: str) -> EncodedRows:
        """Return the rows of one channel, in the encoding in which the block stores them."""
        return Segment(self.arrays).get_rows(channel)

    def get_hashes(self) -> HashMultiset:
        """Return the hashes of the sentences, documents or tuples."""
        return HashMultiset(self.hash_segments)


def split_contents(contents: ModelContents, block_count: int) -> list[Block]:
    """Split compact contents. The rows of each block are views of those of `contents`."""
    return [
        Block(_slice_state(contents.state, key_range), _get_hash_segments(hashes))
        for key_range, hashes in zip(
            split_keys(block_count), contents.hashes.split(block_count), strict=True
        )
    ]


def split_keys(count: int) -> list[range]:
    """Return equal ranges of keys. Keys are hashes, so each has about equally many words."""
    edges = (ALL_KEYS.stop * index // count for index in range(count + 1))
    return [range(start, stop) for start, stop in pairwise(edges)]


def _slice_state(state: State, key_range: range) -> dict[str, np.ndarray]:
    span = state.words.find_key_range(key_range)
    if span.start == span.stop:
        return {}
    segment = state.segments[0]
    arrays = {"keys": segment.keys[span], "counts": segment.counts[span]}
    ragged = {"words": segment.words.text} | {
        segment.get_array_name(channel): segment.get_rows(channel) for channel in state.channels
    }
    for name, items in ragged.items():
        offsets = items.offsets[span.start : span.stop + 1]
        arrays[name] = items.data[offsets[0] : offsets[-1]]
        arrays[f"{name}.bounds"] = offsets - offsets[0]
    return arrays


def detach_block(block: Block) -> Block:
    """Copy resident views, each of which would keep the whole state in memory."""
    arrays = block.arrays.items()
    return block._replace(
        arrays={name: array if get_memory_map(array) else array.copy() for name, array in arrays}
    )


def add_blocks(channels: tuple[str, ...], blocks: Sequence[Block]) -> Block:
    """Return the sum of blocks that cover the same ranges."""
    state = State(channels, tuple(Segment(block.arrays) for block in blocks if block.arrays))
    segments = state.merge_segments().segments
    hashes = HashMultiset(tuple(each for block in blocks for each in block.hash_segments))
    return Block(
        {name: as_array(array) for segment in segments for name, array in segment.arrays.items()},
        _get_hash_segments(hashes),
    )


def _get_hash_segments(hashes: HashMultiset) -> tuple[np.ndarray, ...]:
    return tuple(map(as_array, hashes.compact().segments))
