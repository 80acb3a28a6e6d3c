"""HAL, the Hyperspace Analogue to Language (Lund & Burgess 1996)."""

from __future__ import annotations

from typing import TYPE_CHECKING, Unpack

from permutext.models.baselines.cooccurrence import Cooccurrence
from permutext.models.settings import ModelOptions
from permutext.transforms.config import SpaceConfig

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class Hal(Cooccurrence):
    """A word's row is the counts of its preceding words, concatenated with its following words'."""

    kind = "hal"
    default_space_config = SpaceConfig(refine=False)

    def __init__(
        self, *, window: int = 10, weights: str = "linear", **options: Unpack[ModelOptions]
    ) -> None:
        super().__init__(window, weights, **options)

    def _combine_sides(self, before: csr_array, after: csr_array) -> csr_array:
        from scipy.sparse import hstack

        return hstack([before, after], format="csr")
