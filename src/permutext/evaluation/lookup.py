"""The rows of a space that correspond to the words of a test."""

from itertools import chain

import numpy as np

from permutext.evaluation.items import ItemSet
from permutext.space.space import Space


class ItemLookup:
    """The items of `test`, resolved to row indices of `space`.

    Attributes:
        rows: int64 (items, longest item); -1 for an unknown word, and 0 as padding.
        is_word: bool, of the same shape; false for padding.
        is_known: bool (items,); whether all words of the item are known.
        unknown_words: The distinct words that have no vector.
        candidate_rows: The distinct rows of `test.candidates`, all of which must be known.
    """

    def __init__(self, space: Space, test: ItemSet) -> None:
        self.space, self.test = space, test
        words = list(chain.from_iterable(test.items))
        distinct = list(dict.fromkeys(words))
        row_by_word = dict(zip(distinct, space.find_indices(distinct).tolist(), strict=True))
        self.unknown_words = [word for word, row in row_by_word.items() if row < 0]
        lengths = np.array([len(item) for item in test.items])
        self.is_word = np.arange(lengths.max()) < lengths[:, None]
        self.rows = np.zeros(self.is_word.shape, np.int64)
        self.rows[self.is_word] = [row_by_word[word] for word in words]
        self.is_known = self.rows.min(axis=1) >= 0
        self.candidate_rows = np.unique(np.array(list(map(space.index, test.candidates)), np.intp))
