"""N-way Random Indexing: a sparse tensor of any size, projected to a small dense one."""

import math
from collections.abc import Iterable, Sequence
from typing import TypedDict

import numpy as np
from numpy.typing import ArrayLike

from permutext.algebra.ternary import generate_index_entries, unpack_index_entries
from permutext.algebra.vectors import (
    MAX_DIMENSIONS,
    MAX_NONZEROS,
    MAX_SEED,
    TENSOR_AXIS_STREAM,
    generate_random_bits,
    hash_names,
)
from permutext.errors import InputError, ModelError, SettingError, UnknownWordError, check_range
from permutext.io import model_directory
from permutext.results import Table, build_match_table
from permutext.runtime.jit import noalloc_kernel
from permutext.runtime.limits import get_memory_limit, get_thread_count
from permutext.runtime.parallel import parallel_for, split_range

KIND = "tensor"
WEIGHT_UNIT = 1 << 24  # Weights are rounded to this fraction of 1, so that sums are exact.
MAX_AXES, MAX_ENTRIES_PER_TUPLE = 8, 1 << 16
BLOCK_ENTRIES = 1 << 24


class _TensorSettings(TypedDict):
    """The stored constructor arguments."""

    dimensions: tuple[int, ...]
    nonzeros: tuple[int, ...]
    seed: int


class Tensor:
    """Weights of tuples of names, such as word triples.

    Each axis gives every name a ternary index vector. A tuple adds its weight times their outer
    product, and the same contraction reads the weight back, with noise from the other tuples.

    Args:
        dimensions: The length of the index vectors, for each axis.
        nonzeros: Their non-zero entries: one number, or one for each axis.
        seed: Selects the index vectors.

    Raises:
        SettingError: An argument is out of range, or the tensor exceeds the memory limit.
    """

    def __init__(
        self, dimensions: Sequence[int], *, nonzeros: int | Sequence[int] = 4, seed: int = 0
    ) -> None:
        if np.ndim(dimensions) != 1 or not 1 <= len(dimensions) <= MAX_AXES:
            raise SettingError(f"dimensions must list the length of 1 to {MAX_AXES} axes.")
        self.dimensions = tuple(check_range("dimensions", d, 1, MAX_DIMENSIONS) for d in dimensions)
        axis_nonzeros = (
            list(nonzeros) if isinstance(nonzeros, Iterable) else [nonzeros] * len(dimensions)
        )
        if len(axis_nonzeros) != len(dimensions):
            raise SettingError("nonzeros must be one number, or one for each axis.")
        self.nonzeros = tuple(
            check_range("nonzeros", count, 1, min(size, MAX_NONZEROS))
            for count, size in zip(axis_nonzeros, self.dimensions, strict=True)
        )
        check_range("The product of nonzeros", math.prod(self.nonzeros), 1, MAX_ENTRIES_PER_TUPLE)
        self.seed = check_range("seed", seed, 0, MAX_SEED)
        if (size := 8 * math.prod(self.dimensions)) > get_memory_limit():
            raise SettingError(
                f"These dimensions need {size / 1e6:,.0f} MB, and the memory limit is "
                f"{get_memory_limit() / 1e6:,.0f} MB."
            )
        self._sums = np.zeros(self.dimensions, np.int64)
        self._max_magnitude = 0.0  # An upper bound on the absolute value of every sum.
        self._names: list[set[str]] = [set() for _ in self.dimensions]

    def add(self, tuples: Iterable[Sequence[str]], weights: ArrayLike = 1) -> Tensor:
        """Add weighted tuples.

        Args:
            tuples: Each has one name for each axis.
            weights: One weight for all tuples, or one for each.

        Returns:
            This tensor.

        Raises:
            InputError: A tuple or weight is invalid, or a sum could overflow.
        """
        columns = self._transpose_tuples(tuples)
        weights = np.asarray(weights)
        is_valid = weights.dtype.kind in "biuf" and weights.shape in ((), (len(columns[0]),))
        if not (is_valid and np.isfinite(weights).all()):
            raise InputError("weights must be one finite number, or one for each tuple.")
        fixed_point = np.rint(np.broadcast_to(weights, len(columns[0])).astype(float) * WEIGHT_UNIT)
        if len(fixed_point) and weights.any() and not fixed_point.any():
            raise InputError(f"Every weight rounds to 0 in steps of {1 / WEIGHT_UNIT:.0e}.")
        names, encoded = self._encode_tuples(columns)
        self._max_magnitude = self._compute_new_bound(float(np.abs(fixed_point).sum()))
        integer_weights, sums = fixed_point.astype(np.int64), self._sums.reshape(-1)
        # Each thread writes only its own slice of the first axis.
        slice_size = len(sums) // len(self._sums)
        spans = split_range(len(sums), -(-len(self._sums) // get_thread_count()) * slice_size)

        def scatter_span(span: slice) -> None:
            _scatter_weights(
                *encoded, self._allocate_product(), integer_weights, span.start, span.stop, sums
            )

        parallel_for(scatter_span, spans)
        for axis_names, new_names in zip(self._names, names, strict=True):
            axis_names.update(new_names)
        return self

    def weights(self, tuples: Iterable[Sequence[str]]) -> np.ndarray:
        """Estimate the total weight of tuples.

        Args:
            tuples: Each has one name for each axis.

        Returns:
            One float64 estimate for each tuple.

        Raises:
            InputError: A tuple is invalid.
        """
        entries, rows, counts = self._encode_tuples(self._transpose_tuples(tuples))[1]
        totals, sums, entry_count = (
            np.empty(len(rows)),
            self._sums.reshape(-1),
            math.prod(self.nonzeros),
        )
        parallel_for(
            lambda span: _gather_weights(
                entries, rows[span], counts, self._allocate_product(), sums, totals[span]
            ),
            split_range(len(rows), BLOCK_ENTRIES // entry_count),
        )
        return totals / (entry_count * WEIGHT_UNIT)

    def heaviest(self, pattern: Sequence[str | None], n: int = 10) -> Table:
        """Find the names that complete a pattern with the largest weights.

        Args:
            pattern: A name for each axis but one, which is None: `("the", None, "of")`.
            n: The number of names to return.

        Returns:
            A table of `word` and `score`, by descending estimated weight.

        Raises:
            SettingError: `pattern` has the wrong length, or not exactly one None.
            UnknownWordError: A name was never added on its axis.
        """
        n, pattern = check_range("n", n, 1), [] if isinstance(pattern, str) else list(pattern)
        if len(pattern) != len(self.dimensions) or pattern.count(None) != 1:
            raise SettingError(f"pattern must have {len(self.dimensions)} items, one of them None.")
        free_axis = pattern.index(None)
        for name, axis_names in zip(pattern, self._names, strict=True):
            if name is not None and name not in axis_names:
                raise UnknownWordError.from_vocabulary(str(name), axis_names)
        fiber = np.moveaxis(self._sums, free_axis, -1)
        index_vectors = [
            self._generate_index_vectors(axis, [name])
            for axis, name in enumerate(pattern)
            if name is not None
        ]
        fiber = fiber[np.ix_(*(columns[0] for columns, _ in index_vectors))].astype(float)
        for _, signs in index_vectors:
            fiber = np.tensordot(signs[0], fiber, 1)
        names = sorted(self._names[free_axis])
        columns, signs = self._generate_index_vectors(free_axis, names)
        samples = fiber[columns] * signs
        estimates = samples.sum(axis=1) / (math.prod(self.nonzeros) * WEIGHT_UNIT)
        # Ranking by the minimum excludes names that collide with a large weight in some entries.
        best = np.argsort(-samples.min(axis=1), kind="stable")[:n]
        best = best[np.argsort(-estimates[best], kind="stable")]
        return build_match_table([names[index] for index in best], estimates[best])

    def __add__(self, other: Tensor) -> Tensor:
        if not isinstance(other, Tensor):
            return NotImplemented
        for name in self._get_settings():
            if getattr(self, name) != getattr(other, name):
                raise ModelError(f"These tensors cannot be added. They differ in {name}.")
        total = Tensor(**self._get_settings())
        total._max_magnitude = self._compute_new_bound(_get_max_magnitude(other._sums))
        np.add(self._sums, other._sums, out=total._sums)
        total._names = [a | b for a, b in zip(self._names, other._names, strict=True)]
        return total

    def save(self, path: model_directory.StrPath, *, force: bool = False) -> None:
        """Store the tensor atomically.

        Args:
            path: The directory to write.
            force: Replace a model or tensor at `path`.

        Raises:
            ModelError: `path` exists and cannot be replaced, or writing fails.
        """
        names = [sorted(axis_names) for axis_names in self._names]
        tree = {"kind": KIND, "settings": self._get_settings(), "names": names, "sums": self._sums}
        model_directory.write_tree(path, tree, force=force)

    @classmethod
    def load(cls, path: model_directory.StrPath) -> Tensor:
        """Read a stored tensor.

        Args:
            path: A directory that `save` wrote.

        Returns:
            The tensor.

        Raises:
            ModelError: `path` is missing, corrupt, or not a tensor.
        """
        tree = model_directory.read_tree(path)
        if tree.get("kind") != KIND:
            raise ModelError(f"{path} holds a model, not a tensor; open it with pt.load.")
        try:
            tensor = cls(**tree["settings"])
            np.copyto(
                tensor._sums, model_directory.as_array(tree["sums"]).reshape(tensor.dimensions)
            )
            tensor._names = [set(tree["names"][axis]) for axis in range(len(tensor.dimensions))]
        except SettingError:
            raise
        except (LookupError, TypeError, ValueError) as error:
            raise model_directory.CorruptModelError(
                path, "its settings, names and sums are inconsistent"
            ) from error
        tensor._max_magnitude = _get_max_magnitude(tensor._sums)
        return tensor

    def __repr__(self) -> str:
        extent = " by ".join(f"{len(axis_names):,}" for axis_names in self._names)
        return f"<Tensor of {extent} names in {' by '.join(map(str, self.dimensions))} cells>"

    def _get_settings(self) -> _TensorSettings:
        return {"dimensions": self.dimensions, "nonzeros": self.nonzeros, "seed": self.seed}

    def _compute_new_bound(self, amount: float) -> float:
        """Return the bound on all sums after adding `amount`, or raise if they could overflow."""
        if self._max_magnitude + amount >= 2**62:
            self._max_magnitude = _get_max_magnitude(self._sums)
        if self._max_magnitude + amount >= 2**62:
            raise InputError(f"Weights are too large: their sums must stay below {2**38:.1e}.")
        return self._max_magnitude + amount

    def _transpose_tuples(self, tuples: Iterable[Sequence[str]]) -> list[list[str]]:
        rows, axes = list(tuples), len(self.dimensions)
        for row in rows:
            if isinstance(row, str) or not hasattr(row, "__len__") or len(row) != axes:
                raise InputError(f"Expected a list of tuples of {axes} names, not of {row!r:.60}.")
        columns = [[row[axis] for row in rows] for axis in range(axes)]
        for kind in {kind for column in columns for kind in map(type, column)}:
            if not issubclass(kind, str):
                raise InputError(f"A name must be a string, not {kind.__name__}.")
        return columns

    def _generate_index_vectors(self, axis: int, names: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """Return the columns and signs of the names' index vectors on one axis."""
        seed = (
            int(generate_random_bits(np.array([axis]), 1, self.seed, TENSOR_AXIS_STREAM)[0, 0]) >> 1
        )
        size, count = self.dimensions[axis], self.nonzeros[axis]
        return unpack_index_entries(generate_index_entries(hash_names(names), size, count, seed))

    def _encode_tuples(
        self, columns: list[list[str]]
    ) -> tuple[list[list[str]], tuple[np.ndarray, ...]]:
        """Return each axis's distinct names, and the kernels' `entries`, `rows` and `nonzeros`."""
        names, tables, rows, offset = [], [], [], 0
        for axis, column in enumerate(columns):
            name_ids = {name: index for index, name in enumerate(dict.fromkeys(column))}
            names.append(list(name_ids))
            indices, signs = self._generate_index_vectors(axis, names[-1])
            stride = math.prod(self.dimensions[axis + 1 :])
            tables.append(np.column_stack([stride * indices.ravel(), signs.ravel()]))
            ids = np.fromiter(map(name_ids.__getitem__, column), np.int64, len(column))
            rows.append(offset + self.nonzeros[axis] * ids)
            offset += indices.size
        return names, (np.concatenate(tables), np.column_stack(rows), np.array(self.nonzeros))

    def _allocate_product(self) -> np.ndarray:
        return np.empty((math.prod(self.nonzeros), 2), np.int64)


def _get_max_magnitude(sums: np.ndarray) -> float:
    return float(max(sums.max(), -sums.min()))


@noalloc_kernel
def _compute_outer_product(
    entries: np.ndarray,  # (nonzeros of all names, 2) int64: flat offset and sign
    row: np.ndarray,  # (axes,) int64: each name's first index in `entries`
    nonzeros: np.ndarray,  # (axes,) int64
    product: np.ndarray,  # (product of nonzeros, 2) int64, output: flat offset and sign
) -> None:
    """Write the nonzeros of one tuple's outer product to `product`."""
    product[0, 0], product[0, 1], size = 0, 1, 1
    for axis in range(len(row) - 1, -1, -1):
        for k in range(nonzeros[axis] - 1, -1, -1):
            offset, sign = entries[row[axis] + k, 0], entries[row[axis] + k, 1]
            for i in range(size):
                product[k * size + i, 0] = product[i, 0] + offset
                product[k * size + i, 1] = product[i, 1] * sign
        size *= nonzeros[axis]


@noalloc_kernel
def _scatter_weights(
    entries: np.ndarray,  # (nonzeros of all names, 2) int64: flat offset and sign
    rows: np.ndarray,  # (tuples, axes) int64: each name's first index in `entries`
    nonzeros: np.ndarray,  # (axes,) int64
    product: np.ndarray,  # (product of nonzeros, 2) int64, scratch
    integer_weights: np.ndarray,  # (tuples,) int64
    start: int,
    stop: int,
    sums: np.ndarray,  # (size,) int64; only `sums[start:stop]` is written
) -> None:
    for index in range(len(rows)):
        _compute_outer_product(entries, rows[index], nonzeros, product)
        for i in range(len(product)):
            if start <= product[i, 0] < stop:
                sums[product[i, 0]] += product[i, 1] * integer_weights[index]


@noalloc_kernel
def _gather_weights(
    entries: np.ndarray,  # (nonzeros of all names, 2) int64: flat offset and sign
    rows: np.ndarray,  # (tuples, axes) int64: each name's first index in `entries`
    nonzeros: np.ndarray,  # (axes,) int64
    product: np.ndarray,  # (product of nonzeros, 2) int64, scratch
    sums: np.ndarray,  # (size,) int64
    totals: np.ndarray,  # (tuples,) float64, output
) -> None:
    for index in range(len(rows)):
        _compute_outer_product(entries, rows[index], nonzeros, product)
        total = 0.0
        for i in range(len(product)):
            total += product[i, 1] * sums[product[i, 0]]
        totals[index] = total
