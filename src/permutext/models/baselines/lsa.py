"""Latent Semantic Analysis (Landauer & Dumais 1997)."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import DTypeLike

from permutext.io.model_directory import Tree
from permutext.models.baselines.exact_counts import (
    ExactCounts,
    count_cooccurrences,
    iter_stored_blocks,
    read_stored_matrix,
)
from permutext.models.contexts import index_documents
from permutext.models.superposition import WindowTerm
from permutext.state.rice_rows import RiceRows
from permutext.tokenization.batches import Batch
from permutext.tokenization.scanner import DOCUMENT_END
from permutext.transforms.config import SpaceConfig

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True)
class Settings:
    """LSA has no settings; the tokenizer defines the document boundaries."""

    def to_json(self) -> Tree:
        """Return the stored form, whose keys are keywords of the constructor."""
        return {}


class Lsa(ExactCounts):
    """The SVD of words by documents, with entries log₂(1 + tf) · (1 + Σ p log p / log N).

    Each document is first scaled to unit length, or the longest would dominate the dimensions, and
    a word is its row of U·√S. For the paper's U·S, choose weighting="log-entropy" and power=1.
    """

    kind = "lsa"
    settings = Settings()
    default_space_config = SpaceConfig(
        refine=False, weighting="log-entropy-unit", reduction="svd", power=0.5
    )
    _boundary_marker = DOCUMENT_END

    def _compute_rows(self, batch: Batch, channel: str) -> Iterator[RiceRows]:
        return count_cooccurrences(batch, *index_documents(batch), [WindowTerm(0)])

    def _select_contexts(self, config: SpaceConfig | None) -> np.ndarray:
        """Return the keys of all documents, ascending."""
        state = self.materialize_state()
        parts = [np.zeros(0, np.int64)]
        for block in iter_stored_blocks(state, np.arange(len(state.words))):
            parts.append(np.unique(block.keys))
            if sum(map(len, parts)) > 4 * len(parts[0]):  # Memory stays linear in the documents.
                parts = [np.unique(np.concatenate(parts))]
        return np.unique(np.concatenate(parts))

    def _build_count_matrix(
        self, indices: np.ndarray, contexts: np.ndarray, dtype: DTypeLike
    ) -> csr_array:
        return read_stored_matrix(self.materialize_state(), indices, contexts, dtype)
