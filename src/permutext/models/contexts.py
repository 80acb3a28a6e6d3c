"""Contexts other than neighboring words: documents, and (word, context, weight) tuples."""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import batched
from typing import SupportsFloat

import numpy as np

from permutext.algebra.hashing import GOLDEN_GAMMA, hash_strings, mix_bits
from permutext.errors import InputError
from permutext.runtime.jit import noalloc_kernel
from permutext.tokenization.batches import Batch
from permutext.tokenization.config import MAX_WORD_LENGTH
from permutext.tokenization.normalization import build_word_table
from permutext.tokenization.scanner import DOCUMENT_END

WEIGHT_UNIT = 1 << 20  # A tuple's weight is rounded to a multiple of 1 / WEIGHT_UNIT.
MAX_WEIGHT = 1e9
TUPLES_PER_BATCH = 1 << 20


class SingleDocumentError(InputError):
    """A model of documents was given one document, so all words would have the same context."""

    def __str__(self) -> str:
        return (
            "This model takes documents as contexts, and the input is one document. Put a blank "
            "line between documents, give each as a file or string of its own, or pass "
            "--documents line (documents='line')."
        )


def index_documents(batch: Batch) -> tuple[np.ndarray, np.ndarray]:
    """Return the ascending keys of a batch's distinct documents, and each position's key index.

    A document's key is a hash of its words, so identical documents are one context.
    """
    keys, ends = _compute_document_keys(batch)
    distinct_keys, indices = np.unique(keys, return_inverse=True)
    return distinct_keys, np.repeat(indices.astype(np.int32), np.diff(ends, prepend=0))


def require_several_documents(batches: Iterable[Batch]) -> Iterator[Batch]:
    """Yield the batches, and then raise SingleDocumentError if they contained one document."""
    document_count = 0
    for batch in batches:
        if document_count < 2:
            document_count += len(_compute_document_keys(batch)[0])
        yield batch
        del batch
    if document_count == 1:
        raise SingleDocumentError


def _compute_document_keys(batch: Batch) -> tuple[np.ndarray, np.ndarray]:
    """Return the key and the end position of each non-empty document."""
    keys, ends = np.empty((2, np.count_nonzero(batch.ids == DOCUMENT_END) + 1), np.int64)
    count = _hash_documents(batch.ids, batch.words.keys, keys, ends)
    return keys[:count], ends[:count]


@noalloc_kernel
def _hash_documents(
    ids: np.ndarray,  # (positions,) int32
    word_keys: np.ndarray,  # (words,) int64
    keys: np.ndarray,  # (documents,) int64, output
    ends: np.ndarray,  # (documents,) int64, output
) -> int:
    count, state, is_empty = 0, GOLDEN_GAMMA, True
    for position in range(len(ids)):
        if ids[position] >= 0:
            state, is_empty = mix_bits(state ^ np.uint64(word_keys[ids[position]])), False
        if not is_empty and (ids[position] == DOCUMENT_END or position == len(ids) - 1):
            keys[count], ends[count] = state >> np.uint64(1), position + 1
            count, state, is_empty = count + 1, GOLDEN_GAMMA, True
    return count


@dataclass(frozen=True, eq=False)
class TupleBatch(Batch):
    """A batch in which each position is one (word, context, weight)."""

    context_keys: np.ndarray  # (contexts,) int64, ascending
    context_ids: np.ndarray  # (positions,) int32, indices into `context_keys`
    weights: np.ndarray  # (positions,) int64, in units of 1 / WEIGHT_UNIT


def iter_tuple_batches(records: Iterable[object]) -> Iterator[TupleBatch]:
    """Yield batches of (word, context, weight) tuples, whose strings are not normalized."""
    for tuples in batched(map(_validate_tuple, records), TUPLES_PER_BATCH, strict=False):
        words, contexts, weights = zip(*tuples, strict=True)
        if sum(map(abs, weights)) >= 2**62 / WEIGHT_UNIT:
            raise InputError("These weights are too large to be summed exactly; scale them down.")
        table = build_word_table(words)
        _, first_positions, ids, counts = np.unique(table.keys, True, True, True)
        context_keys, context_ids = np.unique(hash_strings(contexts), return_inverse=True)
        yield TupleBatch(
            table.take(first_positions),
            ids.astype(np.int32),
            slice(0, len(ids)),
            counts.astype(np.int32)[None],
            np.full(len(first_positions), len(ids)),
            context_keys,
            context_ids.astype(np.int32),
            np.rint(np.array(weights, np.float64) * WEIGHT_UNIT).astype(np.int64),
        )


def _validate_tuple(record: object) -> tuple[str, str, float]:
    match record:
        case (str(word), str(context), int() | float() | SupportsFloat() as weight) if (
            0 < len(word) <= MAX_WORD_LENGTH
        ):
            with suppress(TypeError, ValueError):
                if b"\0" not in word.encode() and math.fabs(weight) <= MAX_WEIGHT:
                    return word, context, float(weight)
    raise InputError(
        "A model of tuples learns from (word, context, weight): two strings "
        f"and a number within ±{MAX_WEIGHT:,.0f}. It was given {record!r:.80}."
    )
