"""Vectors for the items of baskets, sessions and playlists."""

from typing import Unpack

from permutext.models.baselines.cooccurrence import Cooccurrence
from permutext.models.settings import ModelOptions
from permutext.transforms.config import SpaceConfig


class Items(Cooccurrence):
    """Exact counts of nearby items, fitted so that items that occur together are neighbors."""

    kind = "items"
    default_space_config = SpaceConfig(refine=False, reduction="softmax")

    def __init__(
        self, *, window: int = 8, weights: str = "power", **options: Unpack[ModelOptions]
    ) -> None:
        super().__init__(window, weights, **options)
