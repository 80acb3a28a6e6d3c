"""Vectors in a model's space for arbitrary sets of occurrences.

A word's raw vector is a sum over its occurrences, so the same sum over any other set of positions
is a valid raw vector too. The model's basis then maps it to the space, with no new fit.
"""

from __future__ import annotations

from functools import cached_property, reduce
from operator import add
from typing import TYPE_CHECKING

import numpy as np
from scipy.sparse import csr_array, vstack

from permutext.analysis.tokenized_corpus import Postings, TokenizedCorpus
from permutext.models.base import Model, RawVectors
from permutext.models.random_indexing import RandomIndexing
from permutext.models.superposition import Contexts, superpose_contexts
from permutext.runtime.limits import limits
from permutext.runtime.parallel import parallel_map, split_by_cost
from permutext.tokenization.batches import Batch
from permutext.transforms.config import SpaceConfig

if TYPE_CHECKING:
    from permutext.transforms.basis import Basis

BLOCK_OCCURRENCES = 1 << 17  # The rows of about this many occurrences are projected together.
ROW_COST = 16  # in occurrences


class TargetEmbedder:
    """Computes vectors for sets of positions in a corpus.

    Args:
        model: Provides the index vectors and the window.
        corpus: The text.
        config: The space of the vectors, which is raw or refined.
        basis: The basis of a refined space; by default the model's own.
    """

    def __init__(
        self,
        model: RandomIndexing,
        corpus: TokenizedCorpus,
        config: SpaceConfig,
        basis: Basis | None = None,
    ) -> None:
        if basis is None and config.refine:
            basis = model.basis(config.channel, size=config.size, min_count=config.min_count)
        self._model, self._corpus, self._basis = model, corpus, basis
        self._channels = model.resolve_channels(config.channel)

    @cached_property
    def _contexts(self) -> dict[str, Contexts]:
        words, ids = self._corpus.words, self._corpus.ids
        # An empty focus, because the positions to sum over are passed separately.
        zeros = np.zeros(len(words), np.int32)
        batch = Batch(words, ids, slice(0, 0), zeros[None], zeros)
        return {channel: self._model.create_contexts(batch, channel) for channel in self._channels}

    def embed_postings(self, postings: Postings, length: int = 1) -> RawVectors:
        """Return a vector for each set of occurrences, each of which has `length` tokens.

        Refined vectors are dense and of unit length. Raw ones are sparse sums.
        """
        positions, offsets = postings
        contexts = self._contexts

        def embed_block(span: slice) -> RawVectors:
            start, stop = offsets[span.start], offsets[span.stop]
            block = Postings(positions[start:stop], offsets[span.start : span.stop + 1] - start)
            with limits(threads=1):
                sums = {
                    channel: self._sum_windows(block, length, channel, contexts[channel])
                    for channel in self._channels
                }
                return self._basis.project(sums) if self._basis else reduce(add, sums.values())

        spans = split_by_cost(np.diff(offsets) + ROW_COST, BLOCK_OCCURRENCES)
        blocks = list(parallel_map(embed_block, spans))
        return np.concatenate(blocks) if self._basis else vstack(blocks, format="csr")

    def _sum_windows(
        self, postings: Postings, length: int, channel: str, contexts: Contexts
    ) -> csr_array:
        terms = self._model.get_window_terms(channel)
        sides = [(0, terms)]
        if length > 1:  # The right half of a phrase's window starts from its last token.
            sides = [
                (0, [term for term in terms if term.offset <= 0]),
                (length - 1, [term for term in terms if term.offset > 0]),
            ]
        sums = []
        for shift, side_terms in sides:
            if side_terms:
                shifted = postings.positions + np.int32(shift), postings.offsets
                blocks = superpose_contexts(shifted, contexts, side_terms)
                matrices = [rows.to_sparse(contexts.column_count) for rows in blocks]
                sums.append(vstack(matrices, format="csr"))
        return reduce(add, sums)


def create_embedder(
    model: Model, corpus: TokenizedCorpus, config: SpaceConfig, basis: Basis | None = None
) -> TargetEmbedder | None:
    """Return an embedder, or None if this space cannot map a new row of sums to a vector."""
    if isinstance(model, RandomIndexing) and config.step_names in ([], ["refine"]):
        return TargetEmbedder(model, corpus, config, basis)
    return None
