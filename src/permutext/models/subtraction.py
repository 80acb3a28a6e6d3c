"""Detection of subtracted text that a Random Indexing model never learned."""

from collections.abc import Sequence

import numpy as np

from permutext.models.superposition import WindowTerm
from permutext.runtime.parallel import parallel_for, split_range
from permutext.state.state import State, SubtractionError


def validate_subtraction(
    rest: State,
    changed: np.ndarray,
    channel: str,
    entries: np.ndarray,
    terms: Sequence[WindowTerm],
    column_count: int,
    has_word_contexts: bool,
) -> None:
    """Raise SubtractionError if a row in `changed` exceeds what the remaining tokens could add.

    `entries` are the remaining words' index vectors; they bound each entry if `has_word_contexts`.
    """
    norm_per_token = float(entries.shape[1] * sum(term.weight for term in terms))
    max_entries = (
        _compute_max_entries(entries, rest.counts, terms, column_count)
        if has_word_contexts
        else None
    )

    def validate_block(span: slice) -> None:
        indices = changed[span]
        values, columns, row_offsets = rest.get_rows(channel, indices).to_csr_arrays(np.float64)
        rows = np.repeat(np.arange(len(indices)), np.diff(row_offsets))
        magnitudes = np.abs(values)
        is_invalid = (
            np.bincount(rows, magnitudes, len(indices)) > norm_per_token * rest.counts[indices]
        )
        if max_entries is not None:
            is_invalid[
                rows[magnitudes > max_entries[columns % column_count, (values < 0).astype(int)]]
            ] = True
        if is_invalid.any():
            raise SubtractionError.from_invalid_row(rest.words, indices[is_invalid.argmax()])

    parallel_for(validate_block, split_range(len(changed), 512))


def _compute_max_entries(
    entries: np.ndarray, counts: np.ndarray, terms: Sequence[WindowTerm], column_count: int
) -> np.ndarray:
    """Return (column_count, 2): the largest positive and negative entry that a row can have."""
    occurrences = np.repeat(counts, entries.shape[1])
    column_totals = np.bincount(entries.ravel(), occurrences, 2 * column_count).reshape(
        column_count, 2
    )
    max_entries = np.zeros_like(column_totals)
    for rotation in {term.rotation for term in terms}:
        weight = sum(term.weight for term in terms if term.rotation == rotation)
        max_entries += weight * np.roll(column_totals, rotation, axis=0)
    return max_entries
