"""The stored form of an index: a model directory of the kind "document-index"."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.sparse import csc_array, csr_array

from permutext.errors import ModelError
from permutext.io import model_directory
from permutext.io.model_directory import CorruptModelError, StrPath, as_array
from permutext.retrieval.documents import (
    DocumentReader,
    DocumentStore,
    decode_strings,
    encode_strings,
)
from permutext.retrieval.state import IndexState
from permutext.space.space import Space
from permutext.state.ragged_bytes import RaggedBytes
from permutext.tokenization.config import Segmenter
from permutext.tokenization.tokenizer import Tokenizer

INDEX_VERSION = 1
_SPARSE_ARRAYS = ("data", "indices", "indptr")


def require_index(path: StrPath) -> None:
    """Raise `ModelError` unless `path` is the directory of an index."""
    if not model_directory.is_index(path):
        raise ModelError(f"{path} is not a document index. Create one with `permutext index`.")


def write_index(path: StrPath, state: IndexState, force: bool, replaces: str | None) -> str:
    """Store `state` atomically over nothing or the revision `replaces`. Return its revision."""
    documents = state.documents
    strings = {"ids": documents.ids, "texts": documents.texts, "terms": encode_strings(state.terms)}
    matrices = {"counts": state.counts, "postings": state.postings}
    arrays = {
        "is_integer": documents.is_integer,
        "term_rows": state.term_rows,
        "inverse_norms": state.inverse_norms,
    }
    for name, ragged in strings.items():
        arrays |= {f"{name}_data": ragged.data, f"{name}_offsets": ragged.offsets}
    for name, matrix in matrices.items():
        arrays |= {f"{name}_{part}": getattr(matrix, part) for part in _SPARSE_ARRAYS}
    tree = {
        "kind": model_directory.INDEX_KIND,
        "index_version": INDEX_VERSION,
        "tokenizer": state.space.tokenizer.to_json(),
        "learns_vectors": state.learns_vectors,
        "change_count": state.change_count,
        "document_unit": state.reader.unit,
        "next_id": state.reader.next_id,
        "space": state.space.to_arrays(),
        "arrays": arrays,
    }
    return model_directory.write_tree(path, tree, force=force, replaces=replaces)


def read_index(path: StrPath, segmenter: Segmenter | None) -> tuple[IndexState, str]:
    """Map a stored index, and return its state and revision."""
    require_index(path)
    tree = model_directory.read_tree(path)
    try:
        if tree["index_version"] > INDEX_VERSION:
            raise ModelError(
                f"The index {path} has the newer format version {tree['index_version']}, and this "
                f"release reads up to {INDEX_VERSION}. Upgrade permutext."
            )
        if segmenter is not None:
            tree["tokenizer"]["segmenter"] = segmenter
        return _build_state(tree), tree["revision"]
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise CorruptModelError(path, f"its arrays are inconsistent ({error!r})") from error


def _build_state(tree: Mapping[str, Any]) -> IndexState:
    arrays, space_arrays = (
        {name: as_array(leaf) for name, leaf in tree[key].items()} for key in ("arrays", "space")
    )
    ids, texts, terms = (
        RaggedBytes(arrays[f"{name}_data"], arrays[f"{name}_offsets"])
        for name in ("ids", "texts", "terms")
    )
    counts, postings = (
        matrix_type(
            tuple(arrays[f"{name}_{part}"] for part in _SPARSE_ARRAYS), (len(ids), len(terms))
        )
        for name, matrix_type in {"counts": csr_array, "postings": csc_array}.items()
    )
    state = IndexState(
        DocumentStore(ids, arrays["is_integer"], texts),
        list(decode_strings(terms)),
        counts,
        Space.from_arrays(space_arrays, Tokenizer.from_json(tree["tokenizer"])),
        arrays["term_rows"],
        arrays["inverse_norms"],
        tree["learns_vectors"],
        tree["change_count"],
        DocumentReader(tree["document_unit"], tree["next_id"]),
    )
    vars(state)["postings"] = postings
    _validate_bounds(state)
    return state


def _validate_bounds(state: IndexState) -> None:
    """Raise ValueError unless the kernels, which do not check bounds, can read `state` safely."""
    state.counts.check_format()
    state.postings.check_format()
    documents = state.documents
    if not (
        documents.ids.is_valid(len(documents))
        and documents.texts.is_valid(len(documents))
        and state.inverse_norms.shape == documents.is_integer.shape == (len(documents),)
        and state.term_rows.shape == (len(state.terms),)
        and state.term_rows.max(initial=-1) < len(state.space)
        and state.counts.dtype == np.uint8
    ):
        raise ValueError("an array has the wrong shape or range")
