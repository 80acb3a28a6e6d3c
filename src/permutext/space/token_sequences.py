"""Batches of texts as sequences of word ids, and as a sparse matrix of counts."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count, pairwise
from typing import TYPE_CHECKING

import numpy as np

from permutext.errors import InputError
from permutext.space.vocabulary import convert_keys
from permutext.tokenization.config import TokenizerConfig

if TYPE_CHECKING:
    from scipy.sparse import csr_array

type Text = str | Sequence[str | int] | np.ndarray


@dataclass(frozen=True, eq=False)
class TokenSequences:
    """Text i is the tokens `ids[offsets[i]:offsets[i + 1]]`. Some `words` may not occur."""

    words: list[str]
    ids: np.ndarray  # int32 indices into `words`
    offsets: np.ndarray  # int64[text_count + 1]

    def __iter__(self) -> Iterator[list[str]]:
        tokens = np.array(self.words, object)[self.ids].tolist()
        return (tokens[start:stop] for start, stop in pairwise(self.offsets.tolist()))

    def count_tokens(self, columns: np.ndarray, column_count: int) -> csr_array:
        """Count each text's tokens, with word i in column `columns[i]`, or omitted if it is -1."""
        counts = build_count_matrix(self.ids, self.offsets, len(self.words))
        return remap_columns(counts, columns, column_count)


def count_terms(tokens: TokenSequences) -> tuple[list[str], csr_array]:
    """Return the words that occur, by descending count and then spelling, and their counts."""
    totals = np.bincount(tokens.ids, minlength=len(tokens.words))
    order = np.array(sorted(np.flatnonzero(totals).tolist(), key=tokens.words.__getitem__), np.intp)
    order = order[np.argsort(-totals[order], kind="stable")]
    columns = np.full(len(totals), -1)
    columns[order] = np.arange(len(order))
    words = [tokens.words[index] for index in order.tolist()]
    return words, tokens.count_tokens(columns, len(words))


def build_count_matrix(columns: np.ndarray, offsets: np.ndarray, column_count: int) -> csr_array:
    """Return a matrix with an entry of 1 for each of `columns[offsets[i]:offsets[i + 1]]`."""
    from scipy.sparse import csr_array

    # With int32 indices, SciPy does not copy the other factor of a product to widen its indices.
    indptr = offsets.astype(np.int32 if len(columns) < 2**31 else np.int64)
    shape = len(offsets) - 1, column_count
    return csr_array((np.ones(len(columns), np.float32), columns, indptr), shape)


def remap_columns(matrix: csr_array, columns: np.ndarray, column_count: int) -> csr_array:
    """Return a canonical float32 matrix with column i added to `columns[i]`, or omitted if -1."""
    indices = columns.astype(np.int32)[matrix.indices]
    omitted = np.flatnonzero(indices < 0)
    indptr = (matrix.indptr - np.searchsorted(omitted, matrix.indptr)).astype(matrix.indptr.dtype)
    data = np.delete(matrix.data, omitted).astype(np.float32, copy=False)
    shape = matrix.shape[0], column_count
    remapped = type(matrix)((data, np.delete(indices, omitted), indptr), shape)
    remapped.sum_duplicates()  # This also sorts, so token order cannot change a sum's rounding.
    return remapped


def tokenize_texts(tokenizer: TokenizerConfig, texts: Sequence[Text]) -> TokenSequences:
    """Tokenize strings in parallel. Token lists are taken verbatim, with integers in decimal."""
    word_ids: dict[str, int] = defaultdict(count().__next__)
    is_string = np.fromiter((isinstance(text, str) for text in texts), bool, len(texts))
    strings = [text for text in texts if isinstance(text, str)]
    list_indices = np.flatnonzero(~is_string).tolist()
    token_lists = [_convert_tokens(texts[index], index) for index in list_indices]
    lengths = np.zeros(len(texts), np.int64)
    ids = np.empty(0, np.int32)
    if strings:
        ids, lengths[is_string] = _tokenize_strings(tokenizer, strings, word_ids)
    if token_lists:
        lengths[~is_string] = list(map(len, token_lists))
        from_string = np.repeat(is_string, lengths)
        string_ids, ids = ids, np.empty(len(from_string), np.int32)
        ids[from_string] = string_ids
        ids[~from_string] = _look_up_ids(chain.from_iterable(token_lists), word_ids)
    return TokenSequences(list(word_ids), ids, np.append(0, np.cumsum(lengths)))


def _convert_tokens(text: object, index: int) -> list[str]:
    if isinstance(text, list | tuple) or (isinstance(text, np.ndarray) and text.ndim == 1):
        return convert_keys(text)
    raise InputError(
        f"Text {index:,} is {text!r:.60}, but a text must be a string or a list of words. "
        'Replace missing texts with "".'
    )


def _look_up_ids(words: Iterable[str], word_ids: dict[str, int]) -> np.ndarray:
    return np.fromiter(map(word_ids.__getitem__, words), np.int32)


def _tokenize_strings(
    tokenizer: TokenizerConfig, strings: list[str], word_ids: dict[str, int]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the ids of all tokens, and the token count of each string. Extends `word_ids`."""
    from permutext.tokenization.pipeline import tokenize_records
    from permutext.tokenization.scanner import DOCUMENT_END

    id_blocks, end_blocks, token_count = [], [], 0
    for chunk in tokenize_records(strings, replace(tokenizer, documents="file")):
        markers = np.flatnonzero(chunk.ids < 0)
        preceding_counts = token_count + markers - np.arange(len(markers))
        end_blocks.append(preceding_counts[chunk.ids[markers] == DOCUMENT_END])
        id_blocks.append(
            _look_up_ids(chunk.words.to_strings(), word_ids)[chunk.ids[chunk.ids >= 0]]
        )
        token_count += len(id_blocks[-1])
    return np.concatenate(id_blocks), np.diff(np.concatenate(end_blocks), prepend=0)
