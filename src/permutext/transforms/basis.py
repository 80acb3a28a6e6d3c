"""The basis of a refined space: the map from a row of raw sums to its vector."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from permutext.errors import ModelError
from permutext.linalg import sparse_matmul
from permutext.linalg.centering import center_rows
from permutext.linalg.normalization import normalize_rows
from permutext.linalg.random_projection import project_randomly
from permutext.linalg.sparse_matmul import CsrBlock
from permutext.runtime.parallel import parallel_map
from permutext.transforms.features import SIGNED_SUMS, ChannelColumns, FeatureMap, FeatureSettings
from permutext.transforms.row_source import Matrix


@dataclass(frozen=True, repr=False, eq=False)
class Basis:
    """Column weights and components. Vectors projected through one basis are comparable.

    Attributes:
        coordinates: A checksum of the settings that determine the meaning of the columns.
        channels: The columns used, for each channel.
        codes: The quantized components, (features, size) int8. The features are the columns of
            all channels, concatenated.
        steps: The quantization step of each row of `codes`, (features,) float32.
        feature_settings: How raw sums are weighted before the components are applied.
        mean_directions: For dense sums, (channels, columns) float32. The features are then each
            channel's centred unit vector, and `feature_settings` does not apply.
    """

    coordinates: str
    channels: Mapping[str, ChannelColumns]
    codes: np.ndarray
    steps: np.ndarray
    feature_settings: FeatureSettings
    mean_directions: np.ndarray | None = None
    _feature_maps: dict[int, FeatureMap] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        feature_count = sum(len(columns.indices) for columns in self.channels.values())
        if self.codes.ndim != 2 or not feature_count == len(self.codes) == len(self.steps):
            raise ModelError("The basis is corrupt: its arrays differ in length.")

    @property
    def size(self) -> int:
        """The number of dimensions of the vectors."""
        return int(self.codes.shape[1])

    def __repr__(self) -> str:
        return f"<Basis of {self.size:,} dimensions over {' and '.join(self.channels)}>"

    def validate_source(self, coordinates: str, channels: Sequence[str]) -> None:
        """Check that rows with these `coordinates` and `channels` can be projected.

        Raises:
            ModelError: The basis was fitted on other settings or other channels.
        """
        if coordinates != self.coordinates:
            raise ModelError("This basis was fitted on a model with other settings.")
        if list(channels) != list(self.channels):
            raise ModelError(
                f"This basis is for {' and '.join(self.channels)}, not {' and '.join(channels)}. "
                "Choose the same channel for both."
            )

    def project(self, sums: Mapping[str, Matrix]) -> np.ndarray:
        """Map rows of raw sums to vectors. Each row's result is independent of the other rows.

        Args:
            sums: For each of `channels`, a dense or CSR matrix with one row for each vector.

        Returns:
            Unit vectors, (rows, size) float32. An empty row gives a zero vector. A row whose
            contexts are all unknown to the basis gives a random projection of its sums.
        """
        if self.mean_directions is not None:
            pairs = zip(self.channels, self.mean_directions, strict=True)
            features = np.hstack([center_rows(sums[name], direction) for name, direction in pairs])
            return normalize_rows((features * self.steps) @ self.codes.astype(np.float32))
        matrices = {name: csr_array(sums[name]) for name in self.channels}
        vectors = self.apply_components(self._compute_features(matrices))
        if len(zero_rows := np.flatnonzero(~vectors.any(axis=1))):
            for matrix in matrices.values():
                vectors[zero_rows] += project_randomly(matrix[zero_rows], self.size)
        return normalize_rows(vectors)

    def attribute(self, sums: Mapping[str, Matrix], direction: np.ndarray) -> dict[str, np.ndarray]:
        """Split `project(sums)[0] @ direction` into one term for each column of the raw sums.

        Args:
            sums: For each of `channels`, a matrix of one row.
            direction: A vector of `size` dimensions.

        Returns:
            For each channel, a float64 array with the term of each column. All the terms are zero
            if the basis knows none of the row's contexts.
        """
        matrices = {name: csr_array(sums[name]) for name in self.channels}
        blocks = self._compute_features(matrices)
        norm = np.linalg.norm(self.apply_components(blocks)) or 1
        terms = {}
        for (name, matrix), block in zip(matrices.items(), blocks, strict=True):
            scores = self.codes[block.columns] @ direction.astype(np.float64)
            scores *= self.steps[block.columns] * block.values / norm
            feature_map = self.get_feature_map(matrix.shape[1])
            raw_columns = feature_map.get_raw_columns(name, block.columns)
            terms[name] = np.bincount(raw_columns, scores, matrix.shape[1])
        return terms

    def apply_components(self, blocks: Sequence[CsrBlock]) -> np.ndarray:
        """Return the unnormalized vectors of the consecutive rows that blocks of features cover."""
        start, stop = blocks[0].first_row, blocks[-1].first_row + blocks[-1].row_count
        vectors = np.zeros((stop - start, sparse_matmul.get_padded_size(self.size)), np.float32)

        def scale_block(block: CsrBlock) -> CsrBlock:
            # The product reads the int8 codes directly, so the steps are applied to the features.
            values = self.steps.take(block.columns)
            values *= block.values
            return block._replace(first_row=block.first_row - start, values=values)

        # `project` passes one block for each channel, often of a few rows, and needs no threads.
        if len(blocks) > len(self.channels):
            scaled = parallel_map(scale_block, blocks, buffer_per_thread=len(blocks))
        else:
            scaled = map(scale_block, blocks)
        sparse_matmul.multiply(scaled, self._panels, vectors)
        return vectors[:, : self.size]

    def _compute_features(self, matrices: Mapping[str, csr_array]) -> list[CsrBlock]:
        return [
            self.get_feature_map(matrix.shape[1]).compute_features(name, CsrBlock.from_csr(matrix))
            for name, matrix in matrices.items()
        ]

    def get_feature_map(self, column_count: int) -> FeatureMap:
        """Return the weighting that precedes the components, for sums of this many columns."""
        if column_count not in self._feature_maps:
            feature_map = FeatureMap(self.channels, column_count, self.feature_settings)
            self._feature_maps[column_count] = feature_map
        return self._feature_maps[column_count]

    @cached_property
    def _panels(self) -> np.ndarray:
        panels = sparse_matmul.allocate_panels(len(self.codes), self.size, np.int8)
        sparse_matmul.write_rows(panels, slice(None), self.codes)
        return panels

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Serialize the basis.

        Returns:
            Named arrays for `np.savez`, from which `from_arrays` restores it.
        """
        settings = self.feature_settings.to_json()
        header = json.dumps([self.coordinates, list(self.channels), settings]).encode()
        arrays = {"heading": np.frombuffer(header, np.uint8)}
        for name, columns in self.channels.items():
            arrays |= {f"{name}-columns": columns.indices, f"{name}-shares": columns.probabilities}
        if self.mean_directions is not None:
            arrays["mean-directions"] = self.mean_directions
        return arrays | {"codes": self.codes, "steps": self.steps}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Basis:
        """Restore a basis.

        Args:
            arrays: The result of `to_arrays`, or an `.npz` file of it opened by `np.load`.

        Returns:
            The basis.

        Raises:
            ModelError: An array is missing or has the wrong length.
        """
        try:
            # A basis of format 1 stores no feature settings.
            coordinates, names, *stored = json.loads(arrays["heading"].tobytes())
            settings = FeatureSettings.from_json(stored[0]) if stored else SIGNED_SUMS
            channels = {
                name: ChannelColumns(arrays[f"{name}-columns"], arrays[f"{name}-shares"])
                for name in names
            }
            codes, steps = arrays["codes"], arrays["steps"].reshape(-1)
            return cls(coordinates, channels, codes, steps, settings, arrays.get("mean-directions"))
        except (KeyError, ValueError) as error:
            raise ModelError("These arrays do not hold a basis.") from error
