"""Words on an axis between two poles."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Unpack

from permutext.errors import check_range
from permutext.plots.figures import COLORS, LITERAL_TEXT, resolve_axes, truncate_label
from permutext.space.arguments import require_list
from permutext.workbench.workbench import Workbench

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from permutext.loading import ModelSource
    from permutext.transforms.config import SpaceOptions

MAX_WORDS = 200


def projection(
    source: ModelSource | Workbench,
    words: Iterable[str],
    *,
    positive: Iterable[str],
    negative: Iterable[str],
    ax: Axes | None = None,
    **options: Unpack[SpaceOptions],
) -> Axes:
    """Draw the scores of `Workbench.project_words`, with one word on each row, highest first.

    Args:
        source: A `Workbench`, or anything that one accepts.
        words: At most 200 words or texts. Those without a vector are omitted with a warning.
        positive: The words of the right pole.
        negative: The words of the left pole.
        ax: The axes to draw on; by default, those of a new figure.
        **options: The options of `Model.space`.

    Returns:
        The axes.
    """
    words = list(dict.fromkeys(require_list("words", words)))
    positive, negative = require_list("positive", positive), require_list("negative", negative)
    bench = source if isinstance(source, Workbench) else Workbench(source, **options)
    table = bench.project_words(words, positive=positive, negative=negative)
    rows = sorted((score, word) for word, score in table if score is not None)
    check_range("The number of words with vectors", len(rows), 1, MAX_WORDS)
    scores, positions = [score for score, _ in rows], range(len(rows))
    colors = [COLORS[0] if score >= 0 else COLORS[1] for score in scores]
    ax = resolve_axes(ax, 7, 1.2 + 0.24 * len(rows))
    ax.hlines(positions, 0, scores, colors=colors, linewidth=1.2, alpha=0.5)
    ax.scatter(scores, positions, 30, colors, zorder=3)
    ax.axvline(0, color="#777777", linewidth=0.8)
    ax.set_yticks(positions, [truncate_label(word) for _, word in rows], **LITERAL_TEXT)
    limit = 1.1 * max(map(abs, scores)) or 1
    ax.set(xlim=(-limit, limit), ylim=(-0.7, len(rows) - 0.3), xlabel="cosine with the axis")
    left, right = (truncate_label(", ".join(pole), 32) for pole in (negative, positive))
    ax.set_title(f"← {left}", loc="left", color=COLORS[1], size=10, **LITERAL_TEXT)
    ax.set_title(f"{right} →", loc="right", color=COLORS[0], size=10, **LITERAL_TEXT)
    ax.tick_params(axis="y", length=0)
    ax.grid(axis="y", color="#f0f0f0")
    ax.spines[["top", "right", "left"]].set_visible(False)
    return ax
