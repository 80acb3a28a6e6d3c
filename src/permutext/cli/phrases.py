"""The command that finds phrases."""

from permutext.cli.input_options import DEFAULT_INPUT_OPTIONS, InputOptions, Inputs
from permutext.cli.model_options import (
    DEFAULT_RESOURCE_OPTIONS,
    DEFAULT_TEXT_OPTIONS,
    ResourceOptions,
    TextOptions,
)
from permutext.cli.table_output import DEFAULT_TABLE_OUTPUT, TableOutputOptions
from permutext.results import Table
from permutext.tokenization.collocations import DEFAULT_THRESHOLD, find_phrases


def run_phrases(
    *inputs: Inputs,
    top: int | None = None,
    min_count: int | None = None,
    threshold: float = DEFAULT_THRESHOLD,
    destination: TableOutputOptions = DEFAULT_TABLE_OUTPUT,
    text: TextOptions = DEFAULT_TEXT_OPTIONS,
    reading: InputOptions = DEFAULT_INPUT_OPTIONS,
    resources: ResourceOptions = DEFAULT_RESOURCE_OPTIONS,
) -> None:
    """Find collocations, as a list for train --phrases.

    A collocation has two to four words.

    Parameters
    ----------
    top
        Only this many of the most frequent phrases.
    min_count
        Only phrases seen at least this often; by default 5, or one in 2 million tokens.
    threshold
        The minimum score, from 0 to 1. A higher one gives fewer phrases.
    """

    def build_table() -> Table:
        with resources.apply_limits():
            corpus, options = reading.read(*inputs), text.get_provided()
            return find_phrases(
                corpus, min_count=min_count, threshold=threshold, top=top, **options
            )

    destination.emit_table(build_table)
