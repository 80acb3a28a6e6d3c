"""The pipeline from raw sums to a `Space`: the registered steps of a configuration, in order."""

from __future__ import annotations

import pkgutil
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from permutext.errors import ModelError
from permutext.space.first_order import FirstOrderSpace
from permutext.space.space import Space
from permutext.transforms.config import SpaceConfig
from permutext.transforms.memory import estimate_step_bytes, require_memory
from permutext.transforms.registry import STEPS
from permutext.transforms.rounding import round_unit_rows
from permutext.transforms.row_source import CSR_BYTES_PER_NONZERO, Matrix, RowSource

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from permutext.transforms.basis import Basis


@dataclass
class PipelineState:
    """The argument of every step.

    Attributes:
        source: The raw sums. A step may stream them instead of calling `get_matrix`.
        config: The options of the space.
        matrix: The output of the previous step, or None before the first.
        basis: The basis to project through. Refinement fits and sets it if it is None.
    """

    source: RowSource
    config: SpaceConfig
    matrix: Matrix | None = None
    basis: Basis | None = None

    def run_steps(self, names: Iterable[str]) -> None:
        """Replace `matrix` by the output of each of the named steps in turn."""
        for name in names:
            self.matrix = pkgutil.resolve_name(f"permutext.transforms.{STEPS[name].target}")(self)

    def get_matrix(self) -> Matrix:
        """Return the output of the previous step, or else all the raw sums."""
        if self.matrix is None:
            if self.source.matrix is None:
                self._validate_memory()
            self.matrix = self.source.read_matrix(self.config.channel)
        return self.matrix

    def _validate_memory(self) -> None:
        source, config = self.source, self.config
        shape = len(source.words), source.column_count
        if source.is_dense:
            # Converting a dense matrix to CSR creates two int64 coordinates for each entry.
            nonzero_count, read_bytes = shape[0] * shape[1], 40 if config.step_names else 4
        else:  # The blocks and their concatenation coexist.
            nonzero_count = source.estimate_nonzero_count(config.channel)
            read_bytes = 2 * CSR_BYTES_PER_NONZERO
        step_bytes = estimate_step_bytes(config, shape, nonzero_count)
        require_memory(max(read_bytes * nonzero_count, step_bytes), shape[0])

    def get_sparse_matrix(self) -> csr_array:
        """Return `get_matrix()` as a float32 CSR array, which the step may modify."""
        from scipy.sparse import csr_array

        self.matrix = csr_array(self.get_matrix())
        return self.matrix

    def require_counts(self, step_label: str) -> csr_array:
        """Return `get_sparse_matrix()`, or raise `ModelError` if an entry is negative."""
        matrix = self.get_sparse_matrix()
        if matrix.data.min(initial=0) < 0:
            raise ModelError(
                f"{step_label} needs counts, and sums of random vectors are not counts. "
                "Train one of the presets hal, lsa, pmi or ppmi-svd."
            )
        return matrix

    def require_nonzero_matrix(self) -> csr_array:
        """Return `get_sparse_matrix()`, or raise `ModelError` if every entry is zero."""
        matrix = self.get_sparse_matrix()
        if not matrix.nnz:
            raise ModelError("The weighted matrix is all zeros, so there is nothing to reduce.")
        return matrix

    def to_space(self) -> Space:
        """Return the current matrix as a space. Refined vectors are rounded to int8."""
        source, config, vectors = self.source, self.config, self.get_matrix()
        description = {
            "channel": source.channels[0] if len(source.channels) == 1 else "composite",
            "refined": config.refine,
            "spelling": "spelling" in config.step_names,
            "size": vectors.shape[1],
            "min_count": source.min_count,
        }
        if config.center:
            description["centered"] = True
        if (config.weighting, config.reduction) != ("none", "none"):
            description |= {"weighting": config.weighting, "reduction": config.reduction}
        return (FirstOrderSpace if source.is_first_order else Space)(
            source.words,
            round_unit_rows(np.asarray(vectors)) if config.refine else vectors,
            counts=source.counts,
            tokenizer=source.tokenizer,
            description=description,
        )
