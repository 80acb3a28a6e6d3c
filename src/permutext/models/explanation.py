"""Attribution of a similarity to the context words that two words share.

A cosine is a sum over the columns of the raw vectors. A column belongs to the context words whose
index vectors have a nonzero there. Several words can share a column, but co-occurrence is
symmetric: a true context of a word also has that word in its own row.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np

from permutext.algebra.ternary import unpack_index_entries
from permutext.errors import ModelError, check_range
from permutext.models.index_decoding import estimate_counts
from permutext.results import Table
from permutext.runtime.parallel import split_range

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from permutext.models.base import Model
    from permutext.models.random_indexing import RandomIndexing

CANDIDATES_PER_RESULT, MIN_CANDIDATES = 20, 400  # contexts whose own rows are checked


class _Side(NamedTuple):
    """One of the two words, in one channel."""

    word_index: int  # in the state
    sums: np.ndarray  # (dimensions,) its raw vector
    rates: np.ndarray  # (dimensions,) the similarity that one unit in each column contributes


def explain_similarity(model: Model, first: str, second: str, n: int) -> Table:
    """Return the `n` shared contexts that contribute most; see `Model.explain_similarity`."""
    n = check_range("n", n, 1)
    config = model.space_config.with_overrides(spelling=False)
    has_word_contexts = model.kind == "random-indexing" and model.context_unit == "sentence"
    if not has_word_contexts or config.step_names not in ([], ["refine"]):
        raise ModelError(
            "A similarity can be explained only for a Random Indexing model whose contexts are "
            "words, in its refined or raw space."
        )
    model = cast("RandomIndexing", model)
    indices = np.array([model.require_word_index(first), model.require_word_index(second)])
    sums = {
        channel: cast("csr_array", model.read_raw_vectors(channel, indices))
        for channel in model.resolve_channels(config.channel)
    }
    rates = _compute_refined_rates(model, sums) if config.refine else _compute_raw_rates(sums)
    words = model.materialize_state().words
    rows: list[tuple[str, str, float]] = []
    vocabulary = np.setdiff1d(model.select_word_indices(config), indices)
    for channel, matrix in sums.items():
        sides = list(map(_Side, indices, matrix.toarray(), rates[channel], strict=True))
        contexts, contributions = _attribute_channel(model, channel, sides, vocabulary, n)
        names = words.take(contexts).to_strings()
        rows += zip(names, [channel] * len(names), contributions.tolist(), strict=True)
    rows.sort(key=lambda row: (-row[2], row[0]))
    return Table(rows[:n], ["context", "channel", "contribution"])


def _compute_refined_rates(
    model: RandomIndexing, sums: dict[str, csr_array]
) -> dict[str, np.ndarray]:
    """Return (2, dimensions) rates for each channel. Each word accounts for half of the cosine."""
    basis = model.basis()
    vectors = basis.project(sums)
    shares = [
        basis.attribute({name: matrix[[side]] for name, matrix in sums.items()}, vectors[1 - side])
        for side in (0, 1)
    ]
    rates = {}
    for channel, matrix in sums.items():
        values = matrix.toarray()
        rates[channel] = np.array([share[channel] for share in shares]) / 2
        rates[channel] /= np.where(values == 0, 1, values)
    return rates


def _compute_raw_rates(sums: dict[str, csr_array]) -> dict[str, np.ndarray]:
    vectors = np.sum([matrix.toarray() for matrix in sums.values()], axis=0, dtype=np.float64)
    return dict.fromkeys(sums, vectors[::-1] / (2 * np.linalg.norm(vectors, axis=1).prod() or 1))


def _attribute_channel(
    model: RandomIndexing, channel: str, sides: list[_Side], vocabulary: np.ndarray, n: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the best shared contexts in `vocabulary`, and their positive contributions."""
    state, dimensions = model.materialize_state(), model.settings.dimensions
    terms = model.get_window_terms(channel)
    rotations = np.unique([term.rotation for term in terms])

    def locate_entries(indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the (words, rotations, nonzeros) columns of index vectors, and their signs."""
        entries = model.generate_index_entries(state.words.keys[indices], channel)
        columns, signs = unpack_index_entries(entries[:, None])
        return (columns + rotations[:, None]) % dimensions, signs

    def read_counts_and_rates(indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return (sides, words, rotations) weighted counts, and the contribution of one count."""
        columns, signs = locate_entries(indices)
        counts = np.array([estimate_counts(side.sums[columns] * signs, -1) for side in sides])
        max_counts = state.counts[indices, None] * sum(term.weight for term in terms)
        rates = np.array([(side.rates[columns] * signs).sum(axis=-1) for side in sides])
        return counts.clip(0, max_counts), rates

    scores = np.zeros(len(vocabulary))
    for span in split_range(len(vocabulary), 1 << 14):
        scores[span] = _sum_shared(*read_counts_and_rates(vocabulary[span]))
    candidates = np.argsort(-scores, kind="stable")[
        : max(CANDIDATES_PER_RESULT * n, MIN_CANDIDATES)
    ]
    candidates = vocabulary[candidates[scores[candidates] > 0]]
    if not len(candidates):
        return candidates, np.empty(0)

    counts, rates = read_counts_and_rates(candidates)
    candidate_rows = cast("csr_array", model.read_raw_vectors(channel, candidates))
    stop_words = model.settings.stop_words if channel == "context" else ()
    for side_counts, side in zip(counts, sides, strict=True):
        word = state.words.take(np.array([side.word_index])).to_strings()[0]
        if isinstance(stop_words, tuple) and model.tokenizer.normalize(word) in stop_words:
            continue  # A stop word is in no other word's row.
        columns, signs = locate_entries(np.array([side.word_index]))
        # Seen from the context, the offset and so the rotation have the opposite sign.
        values = candidate_rows[:, columns[0, ::-1].ravel()].toarray()
        reverse_counts = estimate_counts(values.reshape(-1, *columns.shape[1:]) * signs, -1)
        np.minimum(side_counts, reverse_counts.clip(0), out=side_counts)
    scores = _sum_shared(counts, rates)
    return candidates[scores > 0], scores[scores > 0]


def _sum_shared(counts: np.ndarray, rates: np.ndarray) -> np.ndarray:
    """Return each word's contribution through the rotations at which both sides have it."""
    return np.asarray((counts * rates * (counts > 0).all(axis=0)).sum(axis=(0, 2)))
