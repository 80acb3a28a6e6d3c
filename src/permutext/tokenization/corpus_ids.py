"""Word ids that are shared by all the chunks of a corpus, for holding it as one array."""

import numpy as np

from permutext.errors import InputError
from permutext.runtime.parallel import split_range
from permutext.state.word_table import WordTable
from permutext.tokenization.id_table import KeyToIdTable, remap_ids
from permutext.tokenization.pipeline import TokenizedChunk

MAX_POSITIONS = 2_000_000_000  # tokens and boundary markers; positions are int32
COUNT_BLOCK_TOKENS = 1 << 22


class CorpusIdTable:
    """Numbers the words of consecutive chunks in order of first appearance."""

    def __init__(self) -> None:
        self._id_table = KeyToIdTable(1 << 12)
        self._new_words: list[WordTable] = []
        self._position_count = 0

    def remap_chunk(self, chunk: TokenizedChunk) -> np.ndarray:
        """Return the int32 corpus ids of the tokens of `chunk`. Markers are unchanged."""
        self._position_count += len(chunk.ids)
        if self._position_count > MAX_POSITIONS:
            raise InputError(
                f"A corpus analysis or an experiment takes at most {MAX_POSITIONS:,} tokens."
            )
        corpus_ids, new_indices = self._id_table.assign_ids(chunk.words.keys)
        self._new_words.append(chunk.words.take(new_indices))
        ids = np.empty(len(chunk.ids), np.int32)
        remap_ids(chunk.ids, corpus_ids, ids)
        return ids

    def build_word_table(self) -> WordTable:
        """Return the word of each id that has been assigned."""
        return WordTable.concatenate(self._new_words)


def count_word_ids(ids: np.ndarray, word_count: int) -> np.ndarray:
    """Return the int64 number of occurrences of each word in `ids`, skipping markers."""
    counts = np.zeros(word_count, np.int64)
    for span in split_range(len(ids), COUNT_BLOCK_TOKENS):
        block = ids[span]
        counts += np.bincount(block[block >= 0], minlength=word_count)
    return counts
