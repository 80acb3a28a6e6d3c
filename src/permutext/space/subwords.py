"""Subword similarity: the cosine of two words' sets of character 4-grams, with boundary markers."""

import re
from collections.abc import Sequence

import numpy as np

NGRAM_LENGTH = 4
MIN_NGRAM_SIMILARITY = 0.3
COUNT_HALF_SATURATION = 100  # the count at which a word's vector has half of its full weight


def encode_words(words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return the uint32 code points of `words` with boundary markers, and the word of each."""
    text = "".join(f"\x02{word}\x03" for word in words).encode("utf-32-le", "surrogatepass")
    word_indices = np.repeat(np.arange(len(words)), [len(word) + 2 for word in words])
    return np.frombuffer(text, np.uint32), word_indices


def extract_ngrams(words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct pairs of word index and n-gram id, as uint32 arrays sorted by word."""
    code_points, word_indices = encode_words(words)
    alphabet, characters = np.unique(code_points, return_inverse=True)
    starts = np.flatnonzero(word_indices[: 1 - NGRAM_LENGTH] == word_indices[NGRAM_LENGTH - 1 :])
    keys = np.zeros(len(starts), np.int64)
    for offset in range(NGRAM_LENGTH):
        keys = keys * len(alphabet) + characters[starts + offset]
    pairs = np.sort(word_indices[starts] << 32 | np.unique(keys, return_inverse=True)[1])
    pairs = pairs[np.diff(pairs, prepend=-1) != 0]
    return (pairs >> 32).astype(np.uint32), pairs.astype(np.uint32)


def compute_count_confidence(counts: np.ndarray) -> np.ndarray:
    """Return float32 weights from 0 to 1 that saturate as `counts` grow."""
    return (counts / (counts + float(COUNT_HALF_SATURATION))).astype(np.float32)


def _find_words_sharing_ngrams(word: str, vocabulary: Sequence[str]) -> np.ndarray:
    """Return the ascending indices of the words that have an n-gram of `word`."""
    marked, text = f"\x02{word}\x03", "\x02" + "\x03\x02".join(vocabulary) + "\x03"
    ngrams = {marked[i : i + NGRAM_LENGTH] for i in range(len(marked) - NGRAM_LENGTH + 1)}
    offsets = [match.start() for ngram in ngrams for match in re.finditer(re.escape(ngram), text)]
    ends = np.cumsum(np.fromiter(map(len, vocabulary), np.int64, len(vocabulary)) + 2)
    indices: np.ndarray = np.unique(np.searchsorted(ends, offsets, "right"))
    return indices


def find_subword_neighbors(
    word: str, vocabulary: Sequence[str], counts: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices of the `vocabulary` words that are spelled like `word`, and weights."""
    candidates = _find_words_sharing_ngrams(word, vocabulary)
    word_indices, ngram_ids = extract_ngrams([*(vocabulary[i] for i in candidates.tolist()), word])
    ngram_counts = np.bincount(word_indices, minlength=len(candidates) + 1)
    is_query = word_indices == len(candidates)
    postings = word_indices[np.isin(ngram_ids, ngram_ids[is_query]) & ~is_query]
    indices, shared_counts = np.unique(postings, return_counts=True)
    similarities = shared_counts / np.sqrt(ngram_counts[indices] * ngram_counts[-1])
    is_similar = similarities >= MIN_NGRAM_SIMILARITY
    indices, weights = candidates[indices[is_similar]], similarities[is_similar] ** 4
    if counts is not None:
        weights *= np.sqrt(compute_count_confidence(counts[indices]))
    return indices, weights
