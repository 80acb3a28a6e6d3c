"""Random vectors, each a pure function of a name and a seed."""

from collections.abc import Iterable
from functools import cache
from statistics import NormalDist

import numpy as np

from permutext.algebra import hashing
from permutext.algebra.hashing import derive_stream_seed, generate_uint64
from permutext.algebra.ternary import generate_index_entries, unpack_index_entries
from permutext.errors import SettingError, check_range
from permutext.runtime.jit import noalloc_kernel

# Streams of the hash. They are part of the stored format; ternary vectors have stream 0.
GAUSSIAN_STREAM, UNITARY_STREAM, PERMUTATION_STREAM, TENSOR_AXIS_STREAM = 16, 17, 18, 19

LEVEL_COUNT = 1 << 16
MAX_SEED = 2**63 - 1
MAX_DIMENSIONS = 1 << 24
MAX_NONZEROS = 1024

type Items = int | str | Iterable[str]


def gaussian_vectors(items: Items, dimensions: int, *, seed: int = 0) -> np.ndarray:
    """Generate vectors whose elements are drawn from N(0, 1/D).

    Args:
        items: A number of vectors, one name, or an iterable of names.
        dimensions: The length D of each vector.
        seed: Selects the vectors.

    Returns:
        A float64 array of shape (D,) for one name, and otherwise (items, D).

    Raises:
        SettingError: An argument is out of range, or a name is not a string.
    """
    keys, shape, seed = _resolve_items(items, dimensions, seed)
    levels = generate_random_levels(keys, dimensions, seed, GAUSSIAN_STREAM)[:, :dimensions]
    return get_normal_quantiles()[levels].reshape(shape) / np.sqrt(dimensions)


def unitary_vectors(
    items: Items, dimensions: int, *, seed: int = 0, phases: int = LEVEL_COUNT
) -> np.ndarray:
    """Generate unit vectors with a flat spectrum, for which `correlate` inverts `convolve`.

    Args:
        items: A number of vectors, one name, or an iterable of names.
        dimensions: The length D of each vector.
        seed: Selects the vectors.
        phases: The number of evenly spaced angles that each frequency can take.

    Returns:
        A float64 array of shape (D,) for one name, and otherwise (items, D).

    Raises:
        SettingError: An argument is out of range, or a name is not a string.
    """
    keys, shape, seed = _resolve_items(items, dimensions, seed)
    phases = check_range("phases", phases, 2, LEVEL_COUNT)
    bin_count = dimensions // 2 + 1
    levels = generate_random_levels(keys, bin_count, seed, UNITARY_STREAM)[:, :bin_count].astype(
        np.int64
    )
    spectra = np.exp(2j * np.pi / phases * (levels * phases // LEVEL_COUNT))
    real_bins = [0] if dimensions % 2 else [0, -1]
    spectra[:, real_bins] = 1 - 2 * (levels[:, real_bins] * 2 // LEVEL_COUNT)
    return np.fft.irfft(spectra, dimensions).reshape(shape)


def ternary_vectors(
    items: Items, dimensions: int, *, nonzeros: int = 8, seed: int = 0
) -> np.ndarray:
    """Generate Random Indexing's sparse index vectors.

    Args:
        items: A number of vectors, one name, or an iterable of names.
        dimensions: The length D of each vector.
        nonzeros: The number of nonzero elements, half +1 and half -1.
        seed: Selects the vectors.

    Returns:
        A float64 array of shape (D,) for one name, and otherwise (items, D).

    Raises:
        SettingError: An argument is out of range, or a name is not a string.
    """
    keys, shape, seed = _resolve_items(items, dimensions, seed)
    nonzeros = check_range("nonzeros", nonzeros, 1, min(dimensions, MAX_NONZEROS))
    columns, signs = unpack_index_entries(generate_index_entries(keys, dimensions, nonzeros, seed))
    vectors = np.zeros((len(keys), dimensions))
    np.put_along_axis(vectors, columns, signs, axis=1)
    return vectors.reshape(shape)


def _resolve_items(
    items: Items, dimensions: int, seed: int
) -> tuple[np.ndarray, tuple[int, ...], int]:
    """Validate the arguments. Return the items' keys, the shape of the result, and the seed."""
    dimensions = check_range("dimensions", dimensions, 1, MAX_DIMENSIONS)
    seed = check_range("seed", seed, 0, MAX_SEED)
    if isinstance(items, str):
        return hashing.hash_strings([items]), (dimensions,), seed
    if isinstance(items, Iterable):
        keys = hash_names(list(items))
    else:
        keys = np.arange(check_range("The number of vectors", items, 0))
    return keys, (len(keys), dimensions), seed


def hash_names(names: list[str]) -> np.ndarray:
    """Return the key of each name, or raise `SettingError` if one is not a string."""
    for name in names:
        if not isinstance(name, str):
            raise SettingError(f"A name must be a string, not {name!r}.")
    return hashing.hash_strings(names)


@cache
def get_normal_quantiles() -> np.ndarray:
    """Return the standard normal value of each of the LEVEL_COUNT random levels."""
    lower = np.fromiter(
        map(NormalDist().inv_cdf, (np.arange(LEVEL_COUNT // 2) + 0.5) / LEVEL_COUNT), float
    )
    return np.concatenate([lower, -lower[::-1]])


def generate_random_levels(keys: np.ndarray, count: int, seed: int, stream: int) -> np.ndarray:
    """Return uniform uint16 values for each key: `count`, rounded up to a multiple of 4."""
    return generate_random_bits(keys, -(-count // 4), seed, stream).view(np.uint16)


def generate_random_bits(keys: np.ndarray, count: int, seed: int, stream: int) -> np.ndarray:
    """Return `count` uniform uint64 values for each key."""
    bits = np.empty((len(keys), count), np.uint64)
    _fill_random_bits(np.array(keys, np.int64), seed, stream, bits)
    return bits


@noalloc_kernel
def _fill_random_bits(
    keys: np.ndarray,  # (keys,) int64
    seed: int,
    stream: int,
    bits: np.ndarray,  # (keys, count) uint64, output
) -> None:
    for row in range(len(keys)):
        stream_seed = derive_stream_seed(keys[row], seed, stream)
        for index in range(bits.shape[1]):
            bits[row, index] = generate_uint64(stream_seed, index)
