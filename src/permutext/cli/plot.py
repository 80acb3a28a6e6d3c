"""The command that draws words."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from permutext import plots
from permutext.cli.model_options import Force
from permutext.cli.space_options import (
    DEFAULT_SPACE_OPTIONS,
    ModelPath,
    SpaceOptionGroup,
    VectorEncoding,
)
from permutext.errors import SettingError
from permutext.plots.figures import validate_plot_path
from permutext.runtime.logging import log


def run_plot(
    kind: Literal["map", "heat", "graph"],
    model: ModelPath,
    word: str,
    /,
    *more: str,
    output: Annotated[Path, Parameter(name=["-o", "--output"])],
    n: Annotated[int | None, Parameter(name=["-n", "--n"])] = None,
    force: Force = False,
    encoding: VectorEncoding = "utf-8",
    options: SpaceOptionGroup = DEFAULT_SPACE_OPTIONS,
) -> None:
    """Draw a word map, a heat map or a neighbourhood graph.

    Parameters
    ----------
    kind
        What to draw.
    word
        The word to draw.
    more
        More words, for a map or a heat map. A heat map also takes quoted texts.
    output
        The .png, .svg or .pdf file to write.
    n
        Neighbours to add for each word: by default 20 for a single word, else none.
    """
    if kind == "graph" and more:
        raise SettingError("A graph is drawn around one word.")
    if kind == "heat" and (n is not None or not more):
        raise SettingError("A heat map takes two words or more, and no -n.")
    validate_plot_path(output, force)
    n = (0 if more else 20) if n is None else n
    if kind == "heat":
        options = replace(options, spelling=bool(options.spelling))  # as in `matrix`
        axes = plots.heat_map(options.load_space(model, encoding), [word, *more])
    elif kind == "map":
        axes = plots.word_map(options.load_space(model, encoding), [word, *more], n)
    else:
        axes = plots.neighborhood(options.load_space(model, encoding), word, n)
    plots.save(axes, output, force=force)
    log.info(f"Saved {output}.")
