"""Bundling, and the two ways to bind: circular convolution and permutation."""

import numpy as np
from numpy.typing import ArrayLike

from permutext.algebra.vectors import (
    MAX_DIMENSIONS,
    MAX_SEED,
    PERMUTATION_STREAM,
    generate_random_bits,
)
from permutext.errors import SettingError, check_range


def as_vectors(vectors: ArrayLike, dimensions: int | None = None) -> np.ndarray:
    """Convert `vectors` to a real array, and check that its last axis has `dimensions`, if set."""
    try:
        array = np.asarray(vectors)
    except ValueError as error:
        raise SettingError("The vectors must all have the same length.") from error
    if array.ndim == 0 or array.shape[-1] == 0 or array.dtype.kind not in "iuf":
        raise SettingError("Expected a vector of real numbers, or an array of such vectors.")
    if dimensions not in (None, array.shape[-1]):
        raise SettingError(f"Expected vectors of {dimensions} dimensions, not {array.shape[-1]}.")
    return array


def _validate_batch_shapes(first: tuple[int, ...], second: tuple[int, ...]) -> None:
    try:
        np.broadcast_shapes(first, second)
    except ValueError as error:
        raise SettingError(
            f"Batches of shape {first} and {second} cannot be broadcast together."
        ) from error


def bundle(vectors: ArrayLike) -> np.ndarray:
    """Superpose vectors.

    Args:
        vectors: The vectors, along the first axis.

    Returns:
        Their sum.

    Raises:
        SettingError: An argument is not an array of real vectors.
    """
    return np.atleast_2d(as_vectors(vectors)).sum(axis=0)


def normalize(vectors: ArrayLike) -> np.ndarray:
    """Scale vectors to unit length.

    Args:
        vectors: One vector, or an array of vectors.

    Returns:
        An array of the same shape. A zero vector stays zero.

    Raises:
        SettingError: An argument is not an array of real vectors.
    """
    array = as_vectors(vectors)
    norms = np.linalg.norm(array, axis=-1, keepdims=True)
    return array / np.where(norms == 0, 1, norms)


def convolve(a: ArrayLike, b: ArrayLike) -> np.ndarray:
    """Bind vectors by circular convolution.

    Args:
        a: Vectors of length D.
        b: Vectors of length D, which are broadcast against `a`.

    Returns:
        Vectors whose element i is the sum over j of a[j] b[(i - j) mod D].

    Raises:
        SettingError: An argument is not an array of real vectors, or the shapes differ.
    """
    a = as_vectors(a)
    b = as_vectors(b, a.shape[-1])
    _validate_batch_shapes(a.shape[:-1], b.shape[:-1])
    return np.fft.irfft(np.fft.rfft(a) * np.fft.rfft(b), a.shape[-1])


def involution(vectors: ArrayLike) -> np.ndarray:
    """Compute the approximate inverse under convolution.

    Args:
        vectors: Vectors of length D.

    Returns:
        The vectors with element i moved to -i mod D.

    Raises:
        SettingError: An argument is not an array of real vectors.
    """
    return rotate(as_vectors(vectors)[..., ::-1])


def correlate(probe: ArrayLike, trace: ArrayLike) -> np.ndarray:
    """Unbind vectors by circular correlation.

    Args:
        probe: Vectors of length D.
        trace: Vectors of length D, which are broadcast against `probe`.

    Returns:
        A noisy copy of the vector that is convolved with `probe` in `trace`.

    Raises:
        SettingError: An argument is not an array of real vectors, or the shapes differ.
    """
    return convolve(involution(probe), trace)


def rotate(vectors: ArrayLike, steps: ArrayLike = 1) -> np.ndarray:
    """Rotate the elements of vectors.

    Args:
        vectors: Vectors of length D.
        steps: One integer, or one for each vector.

    Returns:
        The vectors with element i moved to (i + steps) mod D.

    Raises:
        SettingError: `steps` is not integral, or cannot be broadcast against `vectors`.
    """
    array, steps = as_vectors(vectors), np.asarray(steps)
    if steps.dtype.kind not in "iu":
        raise SettingError("steps must be integers.")
    _validate_batch_shapes(array.shape[:-1], steps.shape)
    dimensions = array.shape[-1]
    source_indices = (np.arange(dimensions) - steps.astype(np.int64)[..., None]) % dimensions
    array, source_indices = np.broadcast_arrays(array, source_indices)
    return np.take_along_axis(array, source_indices, axis=-1)


class Permutation:
    """A permutation of coordinates: `p(x)` is `x[..., p.indices]`.

    Args:
        indices: Each integer from 0 to D - 1, once.

    Raises:
        SettingError: `indices` is not a permutation.
    """

    def __init__(self, indices: ArrayLike) -> None:
        order = np.asarray(indices)
        if order.ndim != 1 or not np.array_equal(np.sort(order), np.arange(max(len(order), 1))):
            raise SettingError("A permutation must list each index from 0 to D - 1 once.")
        self.indices = order.astype(np.int64)
        self.indices.flags.writeable = False

    @classmethod
    def random(cls, dimensions: int, *, seed: int = 0) -> Permutation:
        """Sample a permutation uniformly.

        Args:
            dimensions: The number of coordinates.
            seed: Selects the permutation.

        Returns:
            The permutation.

        Raises:
            SettingError: An argument is out of range.
        """
        dimensions = check_range("dimensions", dimensions, 1, MAX_DIMENSIONS)
        seed = check_range("seed", seed, 0, MAX_SEED)
        (bits,) = generate_random_bits(np.zeros(1, np.int64), dimensions, seed, PERMUTATION_STREAM)
        return cls(np.argsort(bits))

    def __call__(self, vectors: ArrayLike) -> np.ndarray:
        return as_vectors(vectors, len(self.indices))[..., self.indices]

    @property
    def inverse(self) -> Permutation:
        """The inverse permutation."""
        return Permutation(np.argsort(self.indices))

    def __pow__(self, power: int) -> Permutation:
        """Compose this permutation `power` times. A negative power composes its inverse."""
        power = check_range("power", power, -(2**63), 2**63)
        square = (self.inverse if power < 0 else self).indices
        result = np.arange(len(square))
        for bit in reversed(f"{abs(power):b}"):
            result = result[square] if bit == "1" else result
            square = square[square]
        return Permutation(result)

    def __repr__(self) -> str:
        return f"Permutation({np.array2string(self.indices, threshold=8, separator=', ')})"
