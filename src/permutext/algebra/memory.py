"""Clean-up memory, and paired-associate memory in a single trace."""

import numpy as np
from numpy.typing import ArrayLike

from permutext.algebra.operations import as_vectors, bundle, convolve, correlate, normalize, rotate
from permutext.errors import SettingError, check_choice, check_range

BINDINGS = ("convolution", "permutation")
NOT_FOUND = -1


class CleanupMemory:
    """A set of known vectors, against which noisy vectors are matched.

    Args:
        vectors: A matrix with one vector in each row.

    Raises:
        SettingError: `vectors` is not a nonempty, finite matrix.
    """

    def __init__(self, vectors: ArrayLike) -> None:
        array = as_vectors(vectors)
        if array.ndim != 2 or not len(array) or not np.isfinite(array).all():
            raise SettingError("A clean-up memory needs a matrix with a finite vector in each row.")
        self._unit_vectors = normalize(array)
        self.dimensions = array.shape[1]

    def cosines(self, noisy: ArrayLike) -> np.ndarray:
        """Compare noisy vectors with every known vector.

        Args:
            noisy: One vector, or an array of vectors.

        Returns:
            The cosines, with one element for each known vector along the last axis.

        Raises:
            SettingError: A vector has the wrong length.
        """
        return normalize(as_vectors(noisy, self.dimensions)) @ self._unit_vectors.T

    def recall(self, noisy: ArrayLike) -> np.ndarray:
        """Find the known vector that is nearest to each noisy vector.

        Args:
            noisy: One vector, or an array of vectors.

        Returns:
            The row index with the highest cosine, or -1 for a zero vector.

        Raises:
            SettingError: A vector has the wrong length.
        """
        cosines = self.cosines(noisy)
        return np.where(np.any(noisy, axis=-1), cosines.argmax(axis=-1), NOT_FOUND)[()]


class PairMemory:
    """Pairs (y, x) of a probe and its associate, summed in one trace.

    convolution: t = y₁ ⊛ x₁ + y₂ ⊛ x₂ + ...
    permutation: t = Π y₁ + Π² x₁ + Π³ y₂ + Π⁴ x₂ + ..., where Π rotates by one

    Args:
        cleanup: The vectors that `recall` selects among.
        binding: "convolution" or "permutation".

    Raises:
        SettingError: `binding` is unknown.
    """

    def __init__(self, cleanup: CleanupMemory, binding: str = "convolution") -> None:
        self.cleanup = cleanup
        self.binding = check_choice("binding", binding, BINDINGS)
        self.trace = np.zeros(cleanup.dimensions)
        self._pair_count = 0

    def __len__(self) -> int:
        return self._pair_count

    def store(self, probes: ArrayLike, associates: ArrayLike) -> PairMemory:
        """Add pairs to the trace.

        Args:
            probes: One vector, or one in each row.
            associates: As many vectors as `probes`.

        Returns:
            This memory.

        Raises:
            SettingError: The shapes differ, a value is not finite, or permutation binding
                would exceed D / 2 pairs.
        """
        dimensions = len(self.trace)
        ys, xs = (
            as_vectors(part, dimensions).reshape(-1, dimensions) for part in (probes, associates)
        )
        if len(ys) != len(xs):
            raise SettingError(f"There are {len(ys)} probes but {len(xs)} associates.")
        pair_count = self._pair_count + len(ys)
        if self.binding == "convolution":
            bound = convolve(ys, xs)
        elif 2 * pair_count <= dimensions:
            rotations = 2 * np.arange(self._pair_count, pair_count) + 1
            bound = rotate(ys, rotations) + rotate(xs, rotations + 1)
        else:
            raise SettingError(
                f"{dimensions} dimensions have rotations for only {dimensions // 2} pairs."
            )
        if not np.isfinite(bound).all():
            raise SettingError("Only finite vectors can be stored.")
        self.trace, self._pair_count = self.trace + bundle(bound), pair_count
        return self

    def decode(
        self, probes: ArrayLike, *, threshold: float | None = None, tries: int | None = None
    ) -> np.ndarray:
        """Retrieve each probe's associate from the trace, without clean-up.

        With permutation binding, the probe is searched for in Π⁻¹t, Π⁻²t, ...

        Args:
            probes: One probe vector, or one in each row.
            threshold: Stop at the first rotation whose cosine with the probe exceeds this,
                in place of selecting the highest cosine. For permutation binding only.
            tries: The number of rotations to search; by default, all that are in use.
                For permutation binding only.

        Returns:
            A noisy copy of each associate, or zeros where the probe is not found.

        Raises:
            SettingError: A probe has the wrong length, or an option does not apply.
        """
        probes = as_vectors(probes, len(self.trace))
        if self.binding == "convolution":
            if threshold is not None or tries is not None:
                raise SettingError("threshold and tries apply only to binding by permutation.")
            return correlate(probes, self.trace)
        if tries is None:
            tries = max(2 * self._pair_count, 1)
        steps = np.arange(1, check_range("tries", tries, 1, len(self.trace)) + 1)
        cosines = CleanupMemory(rotate(self.trace, -steps)).cosines(probes)
        matches = cosines if threshold is None else cosines > threshold
        noisy = rotate(self.trace, -steps[matches.argmax(axis=-1)] - 1)
        return noisy * matches.any(axis=-1, keepdims=True)

    def recall(
        self, probes: ArrayLike, *, threshold: float | None = None, tries: int | None = None
    ) -> np.ndarray:
        """Retrieve each probe's associate, and clean it up.

        Args:
            probes: One probe vector, or one in each row.
            threshold: Stop at the first rotation whose cosine with the probe exceeds this,
                in place of selecting the highest cosine. For permutation binding only.
            tries: The number of rotations to search; by default, all that are in use.
                For permutation binding only.

        Returns:
            Each associate's row index in the clean-up memory, or -1.

        Raises:
            SettingError: A probe has the wrong length, or an option does not apply.
        """
        return self.cleanup.recall(self.decode(probes, threshold=threshold, tries=tries))
