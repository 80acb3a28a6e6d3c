"""A line chart of one word's similarities across the models of a comparison."""

from __future__ import annotations

import math
from collections.abc import Iterable
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np

from permutext.plots.figures import COLORS, LITERAL_TEXT, MARKERS, resolve_axes, truncate_label

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from permutext.comparison import Comparison

MAX_TICKS = 20
MAX_HORIZONTAL_CHARACTERS = 70  # Tick labels are rotated if together they are longer.


def drift(
    comparison: Comparison,
    word: str,
    against: Iterable[str] | None = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """Draw a word's similarity to other words in each model, with its count below each name.

    If the comparison has a corpus, each line has a band that shows its interval.

    Args:
        comparison: The models.
        word: The word to follow.
        against: The words that get a line each; by default, neighbours that it lost and gained.
        ax: The axes to draw on; by default, those of a new figure.

    Returns:
        The axes.
    """
    table = comparison.affinities(word, against)
    ax = resolve_axes(ax, 8.5, 4.8)
    lines = np.array([row[1:] for row in table], float).T
    handles = [
        ax.plot(line, color=color, marker=marker, markersize=5)[0]
        for line, color, marker in zip(lines, cycle(COLORS), cycle(MARKERS))
    ]
    if comparison.has_corpus:
        _draw_intervals(ax, comparison, word, table.columns[1:])
    names = [truncate_label(name) for name in table.columns[1:]]
    legend = ax.legend(handles, names, loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    for text in legend.get_texts():
        text.set(**LITERAL_TEXT)
    _label_models(ax, comparison, word)
    ax.set_ylabel("cosine similarity")
    ax.set_title(f"What “{truncate_label(word)}” is close to", loc="left", **LITERAL_TEXT)
    ax.grid(axis="y", color="#e5e5e5")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _draw_intervals(ax: Axes, comparison: Comparison, word: str, others: list[str]) -> None:
    names = list(comparison.spaces)
    limits = np.full((len(others), 2, len(names)), np.nan)
    for name, other, *_, lower, upper in comparison.estimate_affinities(word, others):
        limits[others.index(other), :, names.index(name)] = lower, upper
    for (lower, upper), color in zip(limits, cycle(COLORS)):
        ax.fill_between(range(len(names)), lower, upper, color=color, alpha=0.15, linewidth=0)
        # A model between two gaps gets no band, so every interval is also drawn as a line.
        ax.vlines(range(len(names)), lower, upper, color=color, alpha=0.4, linewidth=1)


def _label_models(ax: Axes, comparison: Comparison, word: str) -> None:
    labels = []
    for name, space in comparison.spaces.items():
        row = space.find_index(word)
        count = "too rare" if row is None else f"n = {space.require_counts()[row]:,}"
        labels.append(f"{truncate_label(name, 20)}\n{count}")
    step = math.ceil(len(labels) / MAX_TICKS)
    label_width = max(len(line) for label in labels for line in label.split("\n"))
    style = LITERAL_TEXT
    if len(labels) * label_width > MAX_HORIZONTAL_CHARACTERS:
        style = style | {"rotation": 60, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(range(0, len(labels), step), labels[::step], size=9, **style)
    ax.set_xlim(-0.4, len(labels) - 0.6)
