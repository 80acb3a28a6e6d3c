"""The two kinds of figure that experiments draw: curves, and scores with their intervals."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from permutext.errors import import_extra
from permutext.plots.figures import COLORS, LITERAL_TEXT, MARKERS, truncate_label
from permutext.results import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_PANEL_COLUMNS, MAX_TICKS = 3, 8


def create_panels(titles: Sequence[str], height: float = 2.6, **sharing: bool) -> list[Axes]:
    """Create one figure with titled axes, and return the axes."""
    column_count = min(len(titles), MAX_PANEL_COLUMNS)
    row_count = -(-len(titles) // column_count)
    size = max(3.1 * column_count + 0.6, 7), height * row_count + 0.6
    grid = import_extra("matplotlib.pyplot", "plot").subplots(
        row_count, column_count, figsize=size, layout="constrained", squeeze=False, **sharing
    )[1]
    for ax in grid.flat[len(titles) :]:
        ax.remove()
    for ax, title in zip(grid.flat, titles, strict=False):
        ax.set_title(truncate_label(title, 36), fontsize=10, **LITERAL_TEXT)
        ax.spines[["top", "right"]].set_visible(False)
        ax.grid(alpha=0.25)
    return list(grid.flat[: len(titles)])


def group_values(table: Table, value: str, *by: str) -> dict[Any, list[Any]]:
    """Group the column `value` by the columns `by`."""
    groups = defaultdict(list)
    for *key, item in zip(*map(table.column, (*by, value)), strict=True):
        groups[tuple(key)].append(item)
    return dict(groups)


def plot_curves(
    table: Table, panel: str, line: str, x: str, y: str, labels: tuple[str, str], log: str = ""
) -> dict[str, Axes]:
    """Plot the mean and range of `y` against `x`, and return the axes of each panel.

    `log` names the logarithmic axes.
    """
    groups = group_values(table, y, panel, line, x)
    titles, names = (list(dict.fromkeys(key[index] for key in groups)) for index in (0, 1))
    axes = dict(zip(titles, create_panels(titles), strict=True))
    positions = sorted({key[2] for key in groups})
    ticks = positions[:: -(-len(positions) // MAX_TICKS)]
    for title, ax in axes.items():
        for number, name in enumerate(names):
            points = {key[2]: ys for key, ys in groups.items() if key[:2] == (title, name)}
            low, mean, high = ([f(ys) for ys in points.values()] for f in (np.min, np.mean, np.max))
            color, marker = COLORS[number % len(COLORS)], MARKERS[number % len(MARKERS)]
            ax.plot(list(points), mean, color=color, marker=marker, markersize=4, label=name)
            ax.fill_between(list(points), low, high, color=color, alpha=0.15, linewidth=0)
        ax.set(**{f"{axis}scale": "log" for axis in log})
        ax.set_xticks(ticks, map(_format_tick, ticks))
        if "y" in log:
            ax.locator_params("y", subs=(1, 2, 5))
            ax.yaxis.set_major_formatter("{x:g}")
            ax.yaxis.set_minor_formatter("")
        ax.set_xticks([], minor=True)
    ax.figure.supxlabel(labels[0], fontsize=10)
    ax.figure.supylabel(labels[1], fontsize=10)
    return axes


def add_legend(axes: Mapping[str, Axes]) -> Axes:
    """Add a figure legend for the lines of the first axes, and return those axes."""
    ax = next(iter(axes.values()))
    handles, names = ax.get_legend_handles_labels()
    column_count = len(names) if len(names) < 6 else 3
    ax.figure.legend(handles, names, loc="outside upper center", ncols=column_count, frameon=False)
    return ax


def plot_intervals(table: Table) -> Axes:
    """Plot each model's score and interval, on each test and corpus."""
    scores, lows, highs = (
        group_values(table, y, "test", "corpus", "model") for y in ("score", "low", "high")
    )
    tests, corpora, models = (
        list(dict.fromkeys(key[index] for key in scores)) for index in range(3)
    )
    axes = dict(
        zip(tests, create_panels(tests, 0.7 + 0.22 * len(models), sharey=True), strict=True)
    )
    for test, ax in axes.items():
        for number, corpus in enumerate(corpora):
            keys = [(test, corpus, model) for model in models]
            score, low, high = ([part[key][0] for key in keys] for part in (scores, lows, highs))
            positions, color = np.arange(len(models)) + 0.3 * number - 0.15, COLORS[number]
            ax.hlines(positions, low, high, color=color, linewidth=1)
            ax.plot(score, positions, MARKERS[number], color=color, markersize=3.5, label=corpus)
        ax.set_yticks(range(len(models)), models, fontsize=8)
        ax.set_ylim(len(models) - 0.4, -0.6)
    ax.figure.supxlabel("Spearman's ρ or accuracy, with its 95% interval", fontsize=10)
    return add_legend(axes)


def _format_tick(number: float) -> str:
    if number < 1e4 or int(number).bit_count() == 1:  # Dimensions are powers of two.
        return f"{number:.0f}"
    unit, suffix = (1e6, "M") if number >= 1e5 else (1e3, "K")
    return f"{float(f'{number / unit:.2g}'):g}{suffix}"
