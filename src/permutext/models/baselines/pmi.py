"""Pointwise mutual information (Recchia & Jones 2009)."""

from typing import Unpack

from permutext.models.baselines.cooccurrence import Cooccurrence
from permutext.models.settings import ModelOptions
from permutext.transforms.config import SpaceConfig


class Pmi(Cooccurrence):
    """Two words score max(0, log₂ P(a, b) / (P(a) P(b))): their own association, not a cosine."""

    kind = "pmi"
    default_space_config = SpaceConfig(refine=False, weighting="pmi")

    def __init__(
        self, *, window: int = 10, weights: str = "flat", **options: Unpack[ModelOptions]
    ) -> None:
        super().__init__(window, weights, **options)

    def is_first_order(self, config: SpaceConfig) -> bool:
        return config.weighting == "pmi" and not (config.is_cacheable or config.context_words)
