"""Axes, colours, labels and output files that all plots share."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from permutext.errors import import_extra
from permutext.io.output import atomic_write, validate_output_path

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The Okabe-Ito palette, which is distinguishable under every kind of colour blindness
COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333")
MARKERS = "osD^v"
# Text properties that stop Matplotlib from parsing "$" in a word as a formula
LITERAL_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}


def resolve_axes(ax: Axes | None, width: float, height: float) -> Axes:
    """Return `ax`, or new axes on a figure of `width` by `height` inches if it is None."""
    if ax is not None:
        return ax
    pyplot = import_extra("matplotlib.pyplot", "plot")
    return pyplot.subplots(figsize=(width, height), layout="constrained")[1]


def truncate_label(text: str, max_length: int = 30) -> str:
    """Return `text` as one printable line of at most `max_length` characters."""
    text = "".join(char if char.isprintable() else " " for char in text)
    return text if len(text) <= max_length else text[: max_length - 1] + "…"


def validate_plot_path(path: str | os.PathLike[str], force: bool = False) -> Path:
    """Raise the errors that `save` would raise for `path`, before any expensive work."""
    import_extra("matplotlib", "plot")
    return validate_output_path(path, force, suffixes=(".png", ".svg", ".pdf"))


def save(ax: Axes, path: str | os.PathLike[str], *, force: bool = False) -> None:
    """Write the figure that contains `ax` atomically, and close it.

    Args:
        ax: The axes that a plot function returned.
        path: The output file. Its suffix selects PNG, SVG or PDF.
        force: Replace an existing file.

    Raises:
        SettingError: If the suffix is unsupported, or the file exists and `force` is false.
    """
    path, pyplot = validate_plot_path(path, force), import_extra("matplotlib.pyplot", "plot")
    figure = ax.get_figure(root=True)
    assert figure is not None
    with atomic_write(path, force) as stream, pyplot.rc_context({"svg.fonttype": "none"}):
        figure.savefig(stream, format=path.suffix[1:].lower(), dpi=150)
    pyplot.close(figure)
