"""Find collocations of two to four words, without any resource for a particular language."""

from collections.abc import Iterator
from dataclasses import replace
from numbers import Real
from typing import Unpack

import numpy as np

from permutext.algebra.hashing import GOLDEN_GAMMA
from permutext.corpus.reader import Corpus, CorpusSource, as_corpus
from permutext.errors import InputError, SettingError, check_range
from permutext.results import Table
from permutext.runtime.logging import log
from permutext.runtime.progress import track_progress
from permutext.state.word_table import find_key_indices
from permutext.tokenization.character_classes import UNSPACED, ScanMode, get_class_table
from permutext.tokenization.config import (
    AUTO_PHRASES,
    MAX_WORD_LENGTH,
    TokenizerConfig,
    TokenizerOptions,
)
from permutext.tokenization.ngram_counts import (
    BOUNDARY,
    MAX_LENGTH,
    RARE_WORD,
    NgramCounts,
    count_ngrams,
    spool_tokens,
)
from permutext.tokenization.normalization import hash_words, normalize_words
from permutext.tokenization.pipeline import TokenizedChunk, split_into_chunks, tokenize_chunks

DEFAULT_THRESHOLD = 0.5
MIN_DEFAULT_COUNT, TOKENS_PER_DEFAULT_COUNT = 5, 2_000_000

# Function words are frequent, and rarely stand before punctuation. These are shares of all tokens,
# and a word's rate of standing before punctuation, relative to the mean.
FREQUENT_SHARE, VERY_FREQUENT_SHARE = 1e-4, 2e-3
MAX_FUNCTION_WORD_FINAL_RATE = 0.65
# The scores that a phrase needs if such a word is at its edge.
VERY_FREQUENT_EDGE_SCORE, FUNCTION_WORD_START_SCORE, FUNCTION_WORD_END_SCORE = 0.7, 0.8, 0.9
# An n-gram is a fragment if this share of its occurrences is inside one longer n-gram.
FRAGMENT_SHARE = 0.8


def find_phrases(
    text: CorpusSource,
    *,
    min_count: int | None = None,
    threshold: float = DEFAULT_THRESHOLD,
    top: int | None = None,
    **options: Unpack[TokenizerOptions],
) -> Table:
    """Find the collocations of a corpus, such as "new york" and "world war ii".

    The corpus is read once, and the result does not depend on the thread or memory limits.

    Args:
        text: A path, directory, glob or URL, `read(...)`, or an iterable of texts or token lists.
        min_count: The minimum number of occurrences. By default 5, or one in 2 million tokens.
        threshold: The minimum score, from 0 to 1.
        top: Return only this many phrases.
        options: Settings of `Tokenizer`, which should equal those of the model.

    Returns:
        A table of `phrase`, `count` and `score` by descending count, to pass as `phrases`. The
        score is the normalized pointwise mutual information of a phrase's weakest split.

    Raises:
        InputError: If the corpus cannot be read, or contains no words.
        SettingError: If an argument is invalid.
    """
    if unknown := options.keys() - TokenizerOptions.__optional_keys__:
        raise SettingError(f"find_phrases has no setting {min(unknown)!r}.")
    if not (isinstance(threshold, Real) and 0 <= float(threshold) <= 1):
        raise SettingError(f"threshold must be a number from 0 to 1, not {threshold!r}.")
    min_count = None if min_count is None else check_range("min_count", min_count, 2)
    top = None if top is None else check_range("top", top, 1)
    table = _find_collocations(as_corpus(text), TokenizerConfig(**options), min_count, threshold)
    return Table(table[:top], table.columns)


def resolve_auto_phrases[Config: TokenizerConfig](corpus: Corpus, config: Config) -> Config:
    """Return `config`, with the phrases of `corpus` in place of "auto"."""
    if config.phrases != AUTO_PHRASES:
        return config
    if not corpus.rereadable:
        raise InputError(
            "phrases='auto' needs a pass of its own, and this input can be read only once. Pass "
            "the file that `permutext phrases` writes for a sample of the text."
        )
    phrases = _find_collocations(corpus, config).column("phrase")
    log.info(f"Found {len(phrases):,} phrases.")
    return replace(config, phrases=tuple(phrases))


def _find_collocations(
    corpus: Corpus,
    config: TokenizerConfig,
    min_count: int | None = None,
    threshold: float = DEFAULT_THRESHOLD,
) -> Table:
    """Implement `find_phrases` for validated arguments. `config.phrases` is ignored."""
    tokens = spool_tokens(_iter_clauses(corpus, replace(config, phrases=(), numbers=True)))
    if not (token_count := int(tokens.counts.sum())):
        raise InputError("The input contains no words.")
    min_count = min_count or max(MIN_DEFAULT_COUNT, token_count // TOKENS_PER_DEFAULT_COUNT)
    frequent = np.flatnonzero(tokens.counts >= min_count)
    words, word_counts = tokens.words.take(frequent).to_strings(), tokens.counts[frequent]
    id_map = np.full(len(tokens.words), RARE_WORD, np.int32)
    # In token lists, punctuation is a token.
    is_word = np.array([any(map(str.isalnum, word)) for word in words], bool)
    id_map[frequent] = np.where(is_word, np.arange(len(frequent)), BOUNDARY)
    ngrams = count_ngrams(tokens.ids, id_map, len(frequent), min_count)
    del tokens

    min_scores = _get_min_scores(ngrams, word_counts, token_count)
    scores, is_fragment = _score_ngrams(ngrams, word_counts, token_count, min_scores)
    is_number = np.array([not any(map(str.isalpha, word)) for word in words], bool)
    is_selected = (scores >= np.maximum(min_scores, threshold)) & ~is_fragment
    is_selected &= (ngrams.ids[:, -1] < 0) & ~is_number[ngrams.ids[:, 0]]
    columns = (array[is_selected].tolist() for array in (ngrams.ids, ngrams.counts, scores))
    rows = [
        (_spell_phrase([words[index] for index in ids if index >= 0], config), count, score)
        for ids, count, score in zip(*columns, strict=True)
    ]
    rows = [row for row in rows if len(row[0]) <= MAX_WORD_LENGTH]
    return Table(sorted(rows, key=lambda row: (-row[1], row[0])), ["phrase", "count", "score"])


def _iter_clauses(corpus: Corpus, config: TokenizerConfig) -> Iterator[TokenizedChunk]:
    """Tokenize `corpus` with a boundary at all punctuation, and normalize even listed tokens."""
    chunks, position = split_into_chunks(corpus.iter_records(config), config), 0
    with track_progress("Finding phrases", corpus.size) as advance:
        for chunk in tokenize_chunks(chunks, config, splits_clauses=True):
            advance(corpus.position - position)
            position = corpus.position
            if not chunk.is_normalized:
                chunk = replace(chunk, words=hash_words(normalize_words(chunk.words.text, config)))
            yield chunk


def _score_ngrams(
    ngrams: NgramCounts, word_counts: np.ndarray, token_count: int, min_scores: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each n-gram's NPMI at its weakest split, and a mask of the fragments."""
    keys = _hash_rows(ngrams.ids)
    order = np.argsort(keys)
    sorted_keys = keys[order]
    lengths = np.count_nonzero(ngrams.ids >= 0, axis=1)
    scores, is_fragment = np.zeros(len(keys)), np.zeros(len(keys), bool)
    for length in range(2, MAX_LENGTH + 1):
        rows = np.flatnonzero(lengths == length)
        ids, counts = ngrams.ids[rows, :length], ngrams.counts[rows]
        max_product, parts = np.zeros(len(rows)), []
        for split in range(1, length):
            product = np.ones(len(rows))
            for part in ids[:, :split], ids[:, split:]:
                if part.shape[1] == 1:
                    product *= word_counts[part[:, 0]]
                    continue
                # A part is at least as frequent as the whole, so it has been counted.
                part_rows = order[find_key_indices(sorted_keys, _hash_rows(part))]
                product *= ngrams.counts[part_rows]
                parts.append(part_rows)
            max_product = np.maximum(max_product, product)
        pmi = np.log(counts * float(token_count) / max_product)
        scores[rows] = pmi / np.log(token_count / counts)
        # "united states" is not a fragment of "the united states".
        has_valid_edges = scores[rows] >= min_scores[rows]
        for part_rows in parts:
            is_contained = counts >= FRAGMENT_SHARE * ngrams.counts[part_rows]
            is_fragment[part_rows[is_contained & has_valid_edges]] = True
    return scores, is_fragment


def _get_min_scores(ngrams: NgramCounts, word_counts: np.ndarray, token_count: int) -> np.ndarray:
    """Return the score that each n-gram needs because of its first and last word."""
    shares = word_counts / token_count
    mean_final_rate = ngrams.word_final_counts.sum() / max(word_counts.sum(), 1)
    max_rate = MAX_FUNCTION_WORD_FINAL_RATE * mean_final_rate
    is_rarely_final = ngrams.word_final_counts < max_rate * word_counts
    first = ngrams.ids[:, 0]
    last = ngrams.ids[np.arange(len(first)), np.count_nonzero(ngrams.ids >= 0, axis=1) - 1]
    is_incomplete = ngrams.final_counts < max_rate * ngrams.counts
    return np.select(
        [
            (shares[last] >= FREQUENT_SHARE) & is_rarely_final[last] & is_incomplete,
            (shares[first] >= VERY_FREQUENT_SHARE) & is_rarely_final[first],
            np.maximum(shares[first], shares[last]) >= VERY_FREQUENT_SHARE,
        ],
        [FUNCTION_WORD_END_SCORE, FUNCTION_WORD_START_SCORE, VERY_FREQUENT_EDGE_SCORE],
    )


def _hash_rows(ids: np.ndarray) -> np.ndarray:
    """Return a uint64 hash of each row of word ids, which trailing padding does not change."""
    keys = np.zeros(len(ids), np.uint64)
    for column in ids.T[::-1]:
        keys = (keys + (column + 1).astype(np.uint64)) * GOLDEN_GAMMA
    return keys


def _spell_phrase(words: list[str], config: TokenizerConfig) -> str:
    """Join `words` with spaces, except after an elision and between letters of unspaced scripts."""
    if config.rules == 1 or config.segmenter or config.pretokenized:
        return " ".join(words)
    classes = get_class_table(ScanMode.RAW, config.rules)

    def is_unspaced_letter(word: str) -> bool:
        return len(word) == 1 and ord(word) < len(classes) and classes[ord(word)] == UNSPACED

    if all(map(is_unspaced_letter, words)):
        return "".join(words)
    return " ".join(words).replace("' ", "'")
