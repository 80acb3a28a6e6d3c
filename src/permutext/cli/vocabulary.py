"""The command that counts words."""

from permutext.cli.input_options import DEFAULT_INPUT_OPTIONS, InputOptions, Inputs
from permutext.cli.model_options import (
    DEFAULT_RESOURCE_OPTIONS,
    DEFAULT_TEXT_OPTIONS,
    ResourceOptions,
    TextOptions,
)
from permutext.cli.table_output import DEFAULT_TABLE_OUTPUT, TableOutputOptions
from permutext.io import model_directory
from permutext.results import Table


def run_vocabulary(
    *inputs: Inputs,
    top: int | None = None,
    min_count: int = 1,
    destination: TableOutputOptions = DEFAULT_TABLE_OUTPUT,
    text: TextOptions = DEFAULT_TEXT_OPTIONS,
    reading: InputOptions = DEFAULT_INPUT_OPTIONS,
    resources: ResourceOptions = DEFAULT_RESOURCE_OPTIONS,
) -> None:
    """Count the words of texts or of a model.

    The table serves as a stop list or vocabulary that shards share.

    Parameters
    ----------
    top
        Only this many of the most frequent words.
    min_count
        Only words seen at least this often.
    """
    from permutext.tokenization.tokenizer import Tokenizer
    from permutext.training.vocabulary import count_vocabulary

    def build_table() -> Table:
        with resources.apply_limits():
            is_model = len(inputs) == 1 and model_directory.is_model(inputs[0])
            source = inputs[0] if is_model else reading.read(*inputs)
            return count_vocabulary(source, Tokenizer(**text.get_provided()), top, min_count)

    destination.emit_table(build_table)
