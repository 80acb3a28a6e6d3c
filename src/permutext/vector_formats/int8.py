"""int8 vectors in a safetensors container, which opens by memory mapping.

The container is a little-endian uint64 length, a JSON header of that length, and the tensors.
"""

import io
import json
from typing import IO

import numpy as np

from permutext.errors import InputError
from permutext.linalg.int8_matrix import Int8Matrix, quantize_int8
from permutext.linalg.normalization import compute_row_norms
from permutext.vector_formats.base import VectorFile, VectorFormat, WordVectors
from permutext.vector_formats.rows import read_exactly

_FORMAT_ID = "permutext-int8-1"
_DTYPES = {"F64": "<f8", "I64": "<i8", "F32": "<f4", "I8": "i1", "U8": "u1"}
_MIN_NORM = 1e-30  # a smaller norm counts as zero, as in a search


def _detect_int8(head: bytes) -> bool:
    return head.startswith(b'{"__metadata__":{"format":"%s"' % _FORMAT_ID.encode(), 8)


def _write_int8(data: WordVectors, stream: IO[bytes]) -> None:
    row_count = len(data.words)
    codes, steps = np.empty((row_count, data.dimensions), np.int8), np.empty(row_count, "<f4")
    norms = np.empty(row_count, "<f8")
    for rows, block in data.iter_dense_blocks():
        codes[rows], steps[rows] = quantize_int8(block)
        norms[rows] = compute_row_norms(codes[rows].astype(np.float64)) * steps[rows]
    inverse_norms = np.divide(1, norms, out=np.zeros_like(norms), where=norms > _MIN_NORM)
    words = json.dumps(data.words, ensure_ascii=False, separators=(",", ":")).encode()
    tensors = {"inverse_norms": ("F64", inverse_norms)}  # by descending item size, for alignment
    if data.counts is not None:
        tensors["counts"] = ("F64" if data.counts.dtype.kind == "f" else "I64", data.counts)
    tensors |= {"steps": ("F32", steps), "codes": ("I8", codes)}
    tensors["words"] = ("U8", np.frombuffer(words, np.uint8))

    header: dict[str, object] = {
        "__metadata__": {"format": _FORMAT_ID, "about": json.dumps(data.metadata)}
    }
    arrays, offset = [], 0
    for name, (dtype, tensor) in tensors.items():
        arrays.append(array := np.ascontiguousarray(tensor, _DTYPES[dtype]))
        header[name] = {
            "dtype": dtype,
            "shape": array.shape,
            "data_offsets": [offset, offset + array.nbytes],
        }
        offset += array.nbytes
    encoded = json.dumps(header, separators=(",", ":")).encode()
    encoded += b" " * (-len(encoded) % 8)
    stream.writelines(
        [len(encoded).to_bytes(8, "little"), encoded, *(a.data.cast("B") for a in arrays)]
    )


def _read_int8(file: VectorFile) -> WordVectors:
    header_size = int.from_bytes(read_exactly(file.stream, 8), "little")
    header = json.loads(read_exactly(file.stream, header_size))
    try:
        content = np.asarray(np.memmap(file.stream, np.uint8, "r", 8 + header_size))
    except io.UnsupportedOperation:  # the file is compressed, or a pipe
        content = np.frombuffer(file.stream.read(), np.uint8)
    try:
        metadata = json.loads(header.pop("__metadata__")["about"])
        tensors = {
            name: content[slice(*spec["data_offsets"])]
            .view(_DTYPES[spec["dtype"]])
            .reshape(spec["shape"])
            for name, spec in header.items()
        }
        words = json.loads(tensors["words"].tobytes())
        matrix = Int8Matrix(tensors["codes"], tensors["steps"], tensors["inverse_norms"])
    except (KeyError, TypeError, ValueError) as error:
        raise InputError("it is truncated or corrupt") from error
    vectors = [
        matrix.steps,
        matrix.inverse_norms,
        *([tensors["counts"]] if "counts" in tensors else []),
    ]
    is_consistent = (
        isinstance(words, list)
        and all(type(word) is str for word in words)
        and isinstance(metadata, dict)
        and (matrix.codes.dtype, matrix.steps.dtype) == (np.int8, np.float32)
        and matrix.codes.shape[:-1] == (len(words),)
        and matrix.size > 0
        and all(vector.shape == (len(words),) and np.isfinite(vector).all() for vector in vectors)
    )
    if not is_consistent:
        raise InputError("it is corrupt: its tensors do not have a finite row for each word")
    return WordVectors(words, matrix, tensors.get("counts"), metadata)


INT8 = VectorFormat("int8", ".int8", _detect_int8, _read_int8, _write_int8)
