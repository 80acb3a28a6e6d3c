"""The `explore` command."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from permutext.cli.input_options import DEFAULT_INPUT_OPTIONS, InputOptions
from permutext.cli.space_options import DEFAULT_SPACE_OPTIONS, SpaceOptionGroup


def run_explore(
    model: Path,
    /,
    *more: Path,
    corpus: Annotated[tuple[str, ...], Parameter(consume_multiple=True, show_default=False)] = (),
    port: int = 0,
    browser: bool = True,
    reading: InputOptions = DEFAULT_INPUT_OPTIONS,
    options: SpaceOptionGroup = DEFAULT_SPACE_OPTIONS,
) -> None:
    """Browse models on a local web page.

    Parameters
    ----------
    model
        A model, a document index, a file of word vectors, or a directory of models from train --by.
    more
        More of them, to see side by side.
    corpus
        The text that the model learned. Adds senses, shared contexts and occurrences.
    port
        The port to listen on; 0 takes any free one.
    browser
        Open the page in the default browser.
    """
    from permutext import explorer

    text = reading.read(*corpus) if corpus else None
    explorer.explore(
        [model, *more], corpus=text, port=port, browser=browser, **options.get_provided()
    )
