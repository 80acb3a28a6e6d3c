"""A permutation test of whether groups of documents use a word in different contexts."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from permutext.analysis.context_vectors import ContextEncoder, sum_by_label
from permutext.analysis.tokenized_corpus import Occurrences
from permutext.results import Table
from permutext.runtime.parallel import parallel_map, split_range

WINDOW_RADIUS = 10
MIN_GROUP_DOCUMENTS = 2  # The bias correction needs a pair of documents.
MAX_DOCUMENTS = 20_000  # Larger groups are sampled, which leaves the test valid.
PERMUTATION_BLOCK_SIZE = 32


@dataclass(frozen=True)
class GroupComparison:
    """The result of `CorpusAnalysis.compare_groups`.

    Attributes:
        target: The word or phrase.
        distance: An unbiased estimate of the squared distance between the groups' mean context
            vectors, averaged over all pairs of groups. Its expected value is 0 for groups that
            do not differ, whatever their sizes, so it can be slightly negative.
        p_value: The probability of a distance this large if documents were assigned to the groups
            at random.
        neighbors: A row for each group: `group`, `documents` (that contain the target),
            `occurrences`, and `neighbors`, the near words that most distinguish the group.
    """

    target: str
    distance: float
    p_value: float
    neighbors: Table

    def to_table(self) -> Table:
        """Return `neighbors`, preceded by the columns `target`, `distance` and `p_value`."""
        return Table(
            [(self.target, self.distance, self.p_value, *row) for row in self.neighbors],
            ["target", "distance", "p_value", *self.neighbors.columns],
        )


class DocumentVectors(NamedTuple):
    """The mean context vector of a target in each document, and each document's weight."""

    vectors: np.ndarray  # (documents, dimensions) float32
    weights: np.ndarray  # (documents,) float32


def sample_documents(groups: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return a mask of at most about `MAX_DOCUMENTS` documents, given the group of each."""
    quota = max(MAX_DOCUMENTS // (groups.max() + 1), MIN_GROUP_DOCUMENTS)
    mask = np.zeros(len(groups), bool)
    for group in range(groups.max() + 1):
        mask[rng.permutation(np.flatnonzero(groups == group))[:quota]] = True
    return mask


def encode_documents(
    encoder: ContextEncoder, occurrences: Occurrences, documents: np.ndarray
) -> DocumentVectors:
    """Average the occurrences by document. `documents` ascends from 0, parallel to them."""
    counts = np.bincount(documents)
    sums, start = np.zeros((len(counts), encoder.space.dimensions), np.float32), 0
    for block in encoder.iter_vectors(occurrences, WINDOW_RADIUS):
        labels = documents[start : start + len(block)]
        first, stop = labels[0], labels[-1] + 1
        sums[first:stop] += sum_by_label(block, labels - first, stop - first)
        start += len(block)
    # Occurrences within a document are correlated, so its weight grows slower than their number.
    return DocumentVectors(sums / counts[:, None].astype("f4"), np.sqrt(counts, dtype=np.float32))


def compute_distances(documents: DocumentVectors, assignments: np.ndarray) -> np.ndarray:
    """Return the distance for each row of `assignments`, (rows, documents) group indices.

    The squared norm of a group's mean is estimated from pairs of different documents only (a
    U-statistic). That removes the term by which a small group's noise inflates the distance.
    """
    vectors, weights = documents
    row_count, document_count = assignments.shape
    group_count = int(assignments.max()) + 1
    cells = (assignments + group_count * np.arange(row_count)[:, None]).T.ravel()
    selector = csr_array(
        (np.repeat(weights, row_count), cells, np.arange(document_count + 1) * row_count),
        (document_count, row_count * group_count),
    ).T
    sums = (selector @ vectors).astype(np.float64).reshape(row_count, group_count, -1)
    squared_norms = np.einsum("ij,ij->i", vectors, vectors, dtype=np.float64)
    terms = np.column_stack([np.ones(document_count), weights, weights * squared_norms])
    totals, squared_weights, diagonal = (selector @ terms).T.reshape(3, row_count, group_count)
    mean_norms = ((sums**2).sum(axis=2) - diagonal) / (totals**2 - squared_weights)
    means = sums / totals[:, :, None]
    cross_products = (means.sum(axis=1) ** 2).sum(axis=1) - (means**2).sum(axis=(1, 2))
    pair_count = group_count * (group_count - 1)
    return np.asarray(2 * (mean_norms.mean(axis=1) - cross_products / pair_count))


def run_permutation_test(
    documents: DocumentVectors, groups: np.ndarray, permutations: int, rng: np.random.Generator
) -> tuple[float, float]:
    """Return the distance between the `groups` of the documents, and its p-value."""
    distance = float(compute_distances(documents, groups[None])[0])
    blocks = (
        rng.permuted(np.tile(groups, (span.stop - span.start, 1)), axis=1)
        for span in split_range(permutations, PERMUTATION_BLOCK_SIZE)
    )
    null_blocks = parallel_map(lambda block: compute_distances(documents, block), blocks)
    tie_tolerance = 1e-7  # Relabelling the same partition must count as a tie.
    extreme_count = sum(int((block >= distance - tie_tolerance).sum()) for block in null_blocks)
    return distance, (extreme_count + 1) / (permutations + 1)
