"""Positive PMI with smoothed context counts, reduced by SVD."""

from typing import Unpack

from permutext.models.baselines.cooccurrence import Cooccurrence
from permutext.models.settings import ModelOptions
from permutext.transforms.config import SpaceConfig


class PpmiSvd(Cooccurrence):
    """U·√S of max(0, log₂ P(c | w) / P(c)), where P(c) comes from counts raised to 0.75."""

    kind = "ppmi-svd"
    default_space_config = SpaceConfig(refine=False, weighting="ppmi", reduction="svd", power=0.5)

    def __init__(
        self, *, window: int = 5, weights: str = "linear", **options: Unpack[ModelOptions]
    ) -> None:
        super().__init__(window, weights, **options)
