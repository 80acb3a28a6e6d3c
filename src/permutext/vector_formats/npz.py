"""NumPy's .npz archive, with counts and metadata. Sparse vectors use SciPy's layout."""

import json
from typing import IO, TYPE_CHECKING, Any

import numpy as np

from permutext.errors import InputError
from permutext.io.tables.xlsx import ZIP_MAGIC
from permutext.vector_formats.base import VectorFile, VectorFormat, WordVectors
from permutext.vector_formats.escaping import reject_words

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_CSR_ARRAYS = ("data", "indices", "indptr")
_ARRAYS = ("words", "vectors", "counts", "about", "shape", *_CSR_ARRAYS)


def _detect_npz(head: bytes) -> bool:
    return head.startswith(ZIP_MAGIC) and b".npy" in head[:256]


def _read_npz(file: VectorFile) -> WordVectors:
    try:
        with np.load(file.stream, allow_pickle=False) as archive:
            arrays = {name: np.asarray(archive[name]) for name in _ARRAYS if name in archive}
        vectors = arrays["vectors"] if "indptr" not in arrays else _build_sparse_matrix(arrays)
        vectors = vectors.astype(np.float32, copy=False)
        words, counts = arrays["words"].astype(str).reshape(-1).tolist(), arrays.get("counts")
        metadata = json.loads(str(arrays.get("about", "{}")))
    except KeyError as error:
        raise InputError(f"it lacks the array {error}") from None
    except Exception as error:  # NumPy propagates the errors of the zip and header parsers
        raise InputError(str(error)) from error
    if vectors.ndim != 2 or vectors.shape[0] != len(words):
        raise InputError(f"it has {len(words):,} words, but vectors of shape {vectors.shape}")
    if counts is not None and counts.shape != (len(words),):
        raise InputError(f"it has {len(words):,} words, but counts of shape {counts.shape}")
    return WordVectors(words, vectors, counts, metadata)


def _build_sparse_matrix(arrays: dict[str, np.ndarray]) -> csr_array:
    from scipy.sparse import csr_array

    matrix = csr_array(tuple(arrays[name] for name in _CSR_ARRAYS), shape=tuple(arrays["shape"]))
    matrix.check_format()
    return matrix


def _write_npz(data: WordVectors, stream: IO[bytes]) -> None:
    reject_words(data.words, r"\0\Z", ".npz")
    arrays: dict[str, Any] = {"words": np.array(data.words)}
    if data.counts is not None:
        arrays["counts"] = data.counts
    if isinstance(data.vectors, np.ndarray):
        arrays["vectors"] = data.vectors
    else:
        arrays |= {name: getattr(data.vectors, name) for name in _CSR_ARRAYS}
        arrays |= {"shape": np.array(data.vectors.shape), "format": "csr"}
    np.savez(stream, allow_pickle=False, **arrays, about=json.dumps(data.metadata))


NPZ = VectorFormat("npz", ".npz", _detect_npz, _read_npz, _write_npz, keeps_sparse=True)
