"""Features: the association-weighted, pruned columns of all channels, concatenated."""

from collections.abc import Callable, Mapping
from functools import partial
from itertools import batched
from typing import Any, NamedTuple

import numpy as np

from permutext.linalg.sparse_matmul import CsrBlock
from permutext.runtime.parallel import parallel_map
from permutext.transforms.association import (
    AssociationWeighting,
    add_column_totals,
    compute_context_probabilities,
    convert_to_counts,
    prune_small_entries,
)
from permutext.transforms.blocks import BLOCK_NONZEROS, read_block
from permutext.transforms.row_source import RowSource

type Observer = Callable[[str, CsrBlock], None]

MAX_PRUNING_LOSS = 0.02  # the fraction of a row's squared norm that is dropped
MAX_COLUMNS = (65_536, 8192)  # of the first channel, and of the second


class FeatureSettings(NamedTuple):
    """The parameters of the weighting, which are stored with a basis.

    Attributes:
        count_exponent: The exponent for `convert_to_counts`, or None to keep signed entries.
        expectation_factor: The factor k of association weighting.
        channel_weights: The weight of the first channel, and of the second.
    """

    count_exponent: float | None
    expectation_factor: float
    channel_weights: tuple[float, ...]

    @property
    def columns_per_sum(self) -> int:
        """The number of columns that `convert_sums` gives for each raw column."""
        return 1 if self.count_exponent is None else 2

    def convert_sums(self, sums: CsrBlock) -> CsrBlock:
        """Return the input of association weighting."""
        return sums if self.count_exponent is None else convert_to_counts(sums, self.count_exponent)

    def to_json(self) -> dict[str, Any]:
        """Return the stored form. Its keys are part of the basis format."""
        return {
            "count_exponent": self.count_exponent,
            "expectation_factor": self.expectation_factor,
            "channel_weights": self.channel_weights,
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> FeatureSettings:
        """Return the settings that `to_json` serialized."""
        weights = tuple(stored["channel_weights"])
        return cls(stored["count_exponent"], stored["expectation_factor"], weights)


# An exponent below 1 discounts repeated co-occurrences, which mostly come from a single document.
COUNTS = FeatureSettings(0.6, 5.0, (1.0, 0.7))
# For overlapping index vectors. Every basis of format 1 has these values, so they must not change.
SIGNED_SUMS = FeatureSettings(None, 3.0, (1.0, 0.6))


class ChannelColumns(NamedTuple):
    """The columns of one channel that a basis uses, and their probabilities in the fitted text."""

    indices: np.ndarray  # (columns,) int32, after `FeatureSettings.convert_sums`
    probabilities: np.ndarray  # (columns,) float32


class FeatureMap:
    """Maps raw sums of `column_count` columns to features.

    Attributes:
        offsets: The index of each channel's first feature.
    """

    def __init__(
        self, channels: Mapping[str, ChannelColumns], column_count: int, settings: FeatureSettings
    ) -> None:
        self.channels, self.settings = channels, settings
        self.offsets, self._weightings, self.feature_count = {}, {}, 0
        for (name, columns), weight in zip(
            channels.items(), settings.channel_weights, strict=False
        ):
            self.offsets[name] = self.feature_count
            self._weightings[name] = AssociationWeighting(
                column_count * settings.columns_per_sum,
                *columns,
                self.feature_count,
                weight,
                settings.expectation_factor,
            )
            self.feature_count += len(columns.indices)

    def compute_features(
        self, channel: str, sums: CsrBlock, observer: Observer | None = None
    ) -> CsrBlock:
        """Return the features of one channel's raw sums. `observer` gets them before pruning."""
        features = self._weightings[channel](self.settings.convert_sums(sums))
        if observer is not None:
            observer(channel, features)
        return prune_small_entries(features, MAX_PRUNING_LOSS)

    def read_features(
        self, source: RowSource, span: slice, observer: Observer | None = None
    ) -> list[CsrBlock]:
        """Return the features of the rows in `span`, in one block for each channel."""
        return [
            self.compute_features(name, read_block(source, name, span), observer)
            for name in self.channels
        ]

    def get_raw_columns(self, channel: str, features: np.ndarray) -> np.ndarray:
        """Return the column of the raw sums from which each of a channel's features comes."""
        columns: np.ndarray = self.channels[channel].indices[features - self.offsets[channel]]
        return columns // self.settings.columns_per_sum


def select_features(source: RowSource, spans: list[slice]) -> FeatureMap:
    """Select each channel's columns with the highest totals in `spans`, by descending total."""
    settings, channels = COUNTS if source.has_count_columns else SIGNED_SUMS, {}

    def sum_columns(channel: str, group: tuple[slice, ...]) -> np.ndarray:
        totals = np.zeros(source.column_count * settings.columns_per_sum, np.float32)
        for span in group:
            block = settings.convert_sums(read_block(source, channel, span))
            add_column_totals(block.columns, block.values, totals)
        return totals

    # A group must have more entries than columns, to amortize its array of totals.
    groups = list(batched(spans, 4 + 2 * source.column_count // BLOCK_NONZEROS, strict=False))
    for name, max_columns in zip(source.channels, MAX_COLUMNS, strict=False):
        totals = np.zeros(source.column_count * settings.columns_per_sum)
        for group_totals in parallel_map(partial(sum_columns, name), groups, buffer_per_thread=1):
            totals += group_totals
        probabilities = compute_context_probabilities(totals)
        if source.find_duplicate_columns is not None:
            totals[source.find_duplicate_columns(name)] = 0
        nonzero = np.flatnonzero(totals)
        if len(nonzero) > max_columns:  # Only the candidates are sorted.
            threshold = np.partition(totals[nonzero], -max_columns)[-max_columns]
            nonzero = nonzero[totals[nonzero] >= threshold]
        selected = nonzero[np.argsort(-totals[nonzero], kind="stable")[:max_columns]]
        channels[name] = ChannelColumns(selected.astype(np.int32), probabilities[selected])
    return FeatureMap(channels, source.column_count, settings)
