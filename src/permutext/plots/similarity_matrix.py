"""A similarity matrix as a heat map."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Unpack

import numpy as np

from permutext.errors import check_range
from permutext.plots.figures import LITERAL_TEXT, resolve_axes, truncate_label
from permutext.runtime.logging import log
from permutext.space.arguments import require_list
from permutext.workbench.workbench import Frequencies, TextWeights, Workbench

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from permutext.loading import ModelSource
    from permutext.transforms.config import SpaceOptions

MAX_ITEMS = 100
MAX_ANNOTATED_ITEMS = 15


def heat_map(
    source: ModelSource,
    items: Iterable[str],
    *,
    ax: Axes | None = None,
    frequencies: Frequencies | None = None,
    text_weights: TextWeights = "frequency",
    strict: bool = False,
    **options: Unpack[SpaceOptions],
) -> Axes:
    """Draw the similarity matrix of words or texts. An item with no vector has grey cells.

    Args:
        source: A model, a `Space`, or the path of a model or vector file.
        items: From 2 to 100 words or texts.
        ax: The axes to draw on; by default, those of a new figure.
        frequencies: As for `Workbench`.
        text_weights: As for `Workbench`.
        strict: As for `Workbench`.
        **options: The options of `Model.space`.

    Returns:
        The axes.
    """
    items = require_list("items", items)
    check_range("The number of items in a heat map", len(items), 2, MAX_ITEMS)
    table = Workbench(
        source, frequencies=frequencies, text_weights=text_weights, strict=strict, **options
    ).matrix(items)
    for note in filter(None, dict.fromkeys(row[-1] for row in table)):
        log.warning(f"In the heat map, {note}.")
    scores = np.array([row[1:-1] for row in table], float)
    labels = [truncate_label(item) for item in items]
    side = np.clip(0.45 * len(items), 3.5, 7) + max(len(items) - 35, 0) * 0.17
    margin = 0.08 * max(map(len, labels))
    ax = resolve_axes(ax, side + margin + 1.3, side + 0.7 * margin + 0.3)
    ax.set_facecolor("#bbbbbb")
    max_score = np.nanmax(np.abs(scores), initial=1)  # PMI is unbounded.
    image = ax.imshow(scores, cmap="RdBu", vmin=-max_score, vmax=max_score)
    ax.figure.colorbar(image, ax=ax, label="similarity", shrink=0.8)
    ticks = range(len(items))
    ax.set_xticks(ticks, labels, rotation=45, ha="right", rotation_mode="anchor", **LITERAL_TEXT)
    ax.set_yticks(ticks, labels, **LITERAL_TEXT)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    if len(items) <= MAX_ANNOTATED_ITEMS:
        for row, column in np.argwhere(np.isfinite(scores)):
            score = scores[row, column]
            color = "white" if abs(score) > 0.6 * max_score else "black"
            ax.text(column, row, f"{score:z.2f}", ha="center", va="center", color=color, size=8)
    return ax
