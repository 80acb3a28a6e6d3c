"""Half-samples of a corpus's documents, and the vectors that each of them gives.

An estimate varies between random halves of a sample about as much as the estimate from the whole
sample varies between samples (the delete-half jackknife). Unlike the bootstrap it duplicates no
document, which would distort the weighting of counts.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.special import stdtrit

from permutext.analysis.target_embedding import BLOCK_OCCURRENCES, create_embedder
from permutext.analysis.tokenized_corpus import Postings, TokenizedCorpus, find_postings
from permutext.errors import InputError, SettingError, check_range
from permutext.runtime.limits import get_thread_count
from permutext.runtime.logging import log
from permutext.runtime.parallel import split_by_cost, split_range
from permutext.runtime.progress import track_progress
from permutext.space.space import Space
from permutext.state.word_table import find_key_indices
from permutext.tokenization.pipeline import TokenizedChunk
from permutext.tokenization.scanner import SENTENCE_END

if TYPE_CHECKING:
    from permutext.models.base import Model
    from permutext.transforms.basis import Basis
    from permutext.transforms.config import SpaceConfig

DEFAULT_SAMPLES, MAX_SAMPLES = 32, 10_000
MIN_BLOCKS = 8
BLOCK_TOKENS, SMALL_CORPUS_BLOCKS = 1000, 200  # Shorter documents are joined into blocks.
MAX_COUNT_MISMATCH = 0.05  # between the corpus and the model, as a share of the tokens
TRAINING_CHUNK_TOKENS = 1 << 22


class Intervals(NamedTuple):
    """Parallel arrays of standard errors and confidence limits."""

    standard_error: np.ndarray
    lower: np.ndarray
    upper: np.ndarray


def validate_sampling(samples: int, confidence: float) -> None:
    """Raise `SettingError` unless the arguments of an interval are in range."""
    check_range("samples", samples, 4, MAX_SAMPLES)
    if not 0 < confidence < 1:
        raise SettingError(f"confidence must be between 0 and 1, such as 0.95, not {confidence}.")


def compute_intervals(
    estimates: np.ndarray,
    variances: np.ndarray,
    degrees_of_freedom: int,
    confidence: float,
    bound: float = 1.0,
) -> Intervals:
    """Return Student's t intervals around `estimates`, clipped to ±`bound`."""
    standard_errors = np.sqrt(variances)
    margins = stdtrit(degrees_of_freedom, (1 + confidence) / 2) * standard_errors
    lower, upper = (estimates - margins).clip(-bound), (estimates + margins).clip(max=bound)
    return Intervals(standard_errors, np.minimum(lower, estimates), np.maximum(upper, estimates))


def split_into_blocks(corpus: TokenizedCorpus) -> np.ndarray:
    """Return the offsets of the blocks of text that are resampled.

    A block is a record. If there are too few records it is a document of the tokenizer, and if
    there are too few of those, a run of sentences. Consecutive short ones are joined.
    """
    min_length = min(BLOCK_TOKENS, len(corpus.ids) // SMALL_CORPUS_BLOCKS + 1)

    def join_short_blocks(offsets: np.ndarray) -> np.ndarray | None:
        first_in_bin = np.flatnonzero(np.diff(offsets[:-1] // min_length, prepend=-1))
        offsets = np.append(offsets[first_in_bin], offsets[-1])
        lengths = np.diff(offsets).astype(float)
        effective_count = lengths.sum() ** 2 / (lengths @ lengths)
        return offsets if effective_count > MIN_BLOCKS - 1 else None

    if (offsets := join_short_blocks(corpus.record_offsets)) is not None:
        return offsets
    if (offsets := join_short_blocks(corpus.document_offsets)) is not None:
        return offsets
    min_length = len(corpus.ids) // SMALL_CORPUS_BLOCKS + 1
    if (offsets := join_short_blocks(corpus.find_boundaries(SENTENCE_END))) is None:
        raise InputError(f"Resampling needs at least {MIN_BLOCKS} documents or sentences.")
    log.info("The corpus has too few documents to resample, so runs of sentences are resampled.")
    return offsets


class Resampler:
    """Recomputes the vectors of some words on random halves of the corpus that a model learned.

    Args:
        model: The model.
        corpus: The text that it learned.
        config: Selects the space.
        rng_seed: Seeds the halves.
        basis: A basis that all halves share, instead of the model's own.

    Raises:
        InputError: If the corpus is not the model's, or is too short.
    """

    def __init__(
        self,
        model: Model,
        corpus: TokenizedCorpus,
        config: SpaceConfig,
        rng_seed: Sequence[int],
        basis: Basis | None = None,
    ) -> None:
        _validate_corpus(model, corpus)
        self._model, self._corpus, self._config, self._basis = model, corpus, config, basis
        self._rng_seed, self._block_offsets = rng_seed, split_into_blocks(corpus)
        self.block_count = len(self._block_offsets) - 1
        self.embedder = create_embedder(model, corpus, config, basis)

    def get_degrees_of_freedom(self, samples: int) -> int:
        """Return the degrees of freedom of a variance over `samples` halves."""
        return min(samples, self.block_count) - 1

    def create_rng(self, *stream: int) -> np.random.Generator:
        """Return the random number generator of one purpose, which `stream` identifies."""
        return np.random.default_rng([*self._rng_seed, *stream])

    def count_blocks(self, words: Sequence[str]) -> np.ndarray:
        """Return the number of blocks in which each of the distinct `words` occurs."""
        postings, blocks = self._find_postings(words)
        is_first = np.diff(blocks, prepend=-1, append=-1) != 0
        is_first[postings.offsets] = True
        return np.diff(postings.select_positions(is_first[:-1]).offsets)

    def iter_spaces(self, words: Sequence[str], samples: int) -> Iterator[Space]:
        """Yield a space of the distinct `words` for each half. An absent word's vector is zero."""
        with track_progress("Resampling", samples) as advance:
            if self.embedder:
                spaces = self._iter_projected_spaces(words, samples)
            else:
                log.info(f"This space has no basis to reuse, so it is trained {samples} times.")
                spaces = (self.train_space(sample) for sample in range(samples))
            for space in spaces:
                yield space
                advance()

    def train_space(self, sample: int) -> Space:
        """Learn the half with index `sample` as a new model, and build its space."""
        mask, offsets = self._select_half(sample), self._block_offsets
        lengths, chunks = np.diff(offsets), []
        for span in split_by_cost(lengths, TRAINING_CHUNK_TOKENS):
            ids = self._corpus.ids[offsets[span.start] : offsets[span.stop]]
            selected = ids[np.repeat(mask[span], lengths[span])]
            chunks.append(TokenizedChunk(self._corpus.words, selected))
        half = self._model.clone_with_state().update_tokenized(chunks, partial=True)
        min_count = (self._config.resolve_min_count(self._model.tokens) + 1) // 2
        max_count = int(half.materialize_state().counts.max())
        half.space_config = replace(self._config, min_count=min(min_count, max_count))
        return half.space(basis=self._basis)

    def _select_half(self, sample: int) -> np.ndarray:
        return self.create_rng(0, sample).permutation(self.block_count) < self.block_count // 2

    def _find_postings(self, words: Sequence[str]) -> tuple[Postings, np.ndarray]:
        """Return the postings of `words`, and the block of each position in them."""
        corpus = self._corpus
        postings = find_postings(corpus.ids, len(corpus.words), corpus.find_word_ids(words))
        return postings, np.searchsorted(self._block_offsets, postings.positions, "right") - 1

    def _iter_projected_spaces(self, words: Sequence[str], samples: int) -> Iterator[Space]:
        assert self.embedder
        postings, blocks = self._find_postings(words)
        # Halves are embedded together until there is enough work for every thread.
        batch_occurrences = 8 * BLOCK_OCCURRENCES * get_thread_count()
        batch_size = max(batch_occurrences // (len(blocks) + 64 * len(words)), 1)
        for batch in split_range(samples, batch_size):
            halves = [
                postings.select_positions(self._select_half(sample)[blocks])
                for sample in range(batch.start, batch.stop)
            ]
            lengths = np.concatenate([np.diff(half.offsets) for half in halves])
            positions = np.concatenate([half.positions for half in halves])
            vectors = self.embedder.embed_postings(
                Postings(positions, np.append(0, np.cumsum(lengths)))
            )
            for span in split_range(len(lengths), len(words)):
                yield Space(words, vectors[span])


def score_word_pairs(
    space: Space, words: Sequence[str], first: np.ndarray, second: np.ndarray
) -> np.ndarray:
    """Return the similarity of pairs of indices into `words`; 0 if `space` lacks a word."""
    rows = space.find_indices(words)
    is_known = (rows[first] >= 0) & (rows[second] >= 0)
    scores = np.zeros(len(first))
    scores[is_known] = space.compute_cosines(rows[first[is_known]], rows[second[is_known]])
    return scores


def _validate_corpus(model: Model, corpus: TokenizedCorpus) -> None:
    state = model.materialize_state()
    indices = find_key_indices(state.words.keys, corpus.words.keys)
    shared_count = np.minimum(corpus.counts, state.counts[indices])[indices >= 0].sum()
    token_count = int(corpus.counts.sum())
    if shared_count < (1 - MAX_COUNT_MISMATCH) * max(token_count, model.tokens):
        raise InputError(
            f"Resampling needs the text that the model learned. The model has {model.tokens:,} "
            f"tokens and this corpus has {token_count:,}, of which {shared_count:,} match. Pass "
            "all the training inputs, with the same reading options."
        )
