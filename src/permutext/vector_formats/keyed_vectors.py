"""Conversion to gensim's in-memory `KeyedVectors`."""

from typing import TYPE_CHECKING

import numpy as np

from permutext.errors import import_extra
from permutext.vector_formats.base import WordVectors

if TYPE_CHECKING:
    from gensim.models import KeyedVectors


def build_keyed_vectors(data: WordVectors) -> KeyedVectors:
    """Copy `data` into a `KeyedVectors`."""
    data.validate_dense_size()
    keyed_vectors = import_extra("gensim.models", "gensim").KeyedVectors(data.dimensions)
    matrix = data.vectors[:]
    vectors = matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
    keyed_vectors.add_vectors(data.words, vectors)
    counts = range(len(data.words), 0, -1) if data.counts is None else data.counts
    keyed_vectors.expandos["count"] = np.array(counts)  # gensim sorts by count when it saves
    return keyed_vectors
