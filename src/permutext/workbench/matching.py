"""Selection of stimuli that match a target on similarity, frequency and length."""

from dataclasses import dataclass

import numpy as np

from permutext.errors import SettingError, check_range
from permutext.space.arguments import require_bounds
from permutext.space.space import Space


@dataclass(frozen=True)
class MatchCriteria:
    """The conditions that a word must meet; see `Workbench.match`."""

    band: tuple[float, float]
    frequency_ratio: float
    length_difference: int

    def __post_init__(self) -> None:
        check_range("length_difference", self.length_difference, 0)
        low, high = require_bounds("band", self.band)
        if not low <= high:
            raise SettingError(f"The band of similarity from {low} to {high} is empty.")
        if not self.frequency_ratio >= 1:
            raise SettingError(f"frequency_ratio must be at least 1, not {self.frequency_ratio}.")


class StimulusPool:
    """Candidate words, each of which can be selected once."""

    def __init__(self, space: Space, candidate_mask: np.ndarray, criteria: MatchCriteria) -> None:
        self._cosine_index, self._criteria = space.cosine_index, criteria
        self._counts = space.require_counts()
        self._lengths = np.fromiter(map(len, space.words), int)
        self._is_available = candidate_mask & (self._counts > 0)

    def take_matches(self, target_row: int, n: int) -> tuple[np.ndarray, np.ndarray]:
        """Remove the `n` matches that are closest in frequency; return their rows and cosines."""
        counts, criteria, target_count = self._counts, self._criteria, self._counts[target_row]
        ratios = np.maximum(counts, target_count) / np.minimum(counts, target_count).clip(1e-30)
        length_differences = abs(self._lengths - self._lengths[target_row])
        rows = np.flatnonzero(
            self._is_available
            & (ratios <= criteria.frequency_ratio)
            & (length_differences <= criteria.length_difference)
        )
        target_vector = self._cosine_index.get_unit_rows([target_row])[0]
        scores = self._cosine_index.compute_exact_scores(target_vector, rows)
        in_band = (criteria.band[0] <= scores) & (scores <= criteria.band[1])
        rows, scores = rows[in_band], scores[in_band]
        best = np.lexsort((length_differences[rows], ratios[rows]))[:n]
        self._is_available[rows[best]] = False
        return rows[best], scores[best]
