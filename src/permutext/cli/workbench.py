"""Commands that compare words and texts, and that select stimuli."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from permutext.cli.corpus_options import DEFAULT_PAIR_INTERVAL_OPTIONS, PairIntervalOptions
from permutext.cli.model_options import Flag
from permutext.cli.queries import Count
from permutext.cli.space_options import DEFAULT_SPACE_OPTIONS, ModelPath, SpaceOptionGroup
from permutext.cli.table_output import TableOutputOptions
from permutext.errors import SettingError
from permutext.results import Table
from permutext.workbench import Workbench, spread

Words = Annotated[str, Parameter(help="Words; or give --file.")]
Texts = Annotated[str, Parameter(help="Words or quoted texts; or give --file.")]
Column = Annotated[str | None, Parameter(help="The table's column to read.")]
Columns = Annotated[
    tuple[str, str] | None, Parameter(help="The two columns to compare.", negative="")
]
Header = Annotated[bool | None, Parameter(help="Whether the first row names the columns.")]
Among = Annotated[Path | None, Parameter(help="A file that lists the words to choose from.")]
Channels = Annotated[
    str, Parameter(help="Report these apart, as in context,order,composite.", show_default=False)
]


@Parameter(name="*", group="Workbench")
@dataclass(frozen=True, kw_only=True)
class WorkbenchOptions(TableOutputOptions):
    """The options of every workbench command.

    Parameters
    ----------
    frequencies
        A table of words and counts, to replace the model's own.
    text_weights
        In a text, down-weight frequent words, or use the plain sum.
    strict
        Give no score to a text with any unknown word.
    encoding
        The encoding of the tables, lists and texts that the command reads.
    """

    frequencies: Path | None = None
    text_weights: Literal["frequency", "sum"] = "frequency"
    strict: Flag = False
    encoding: str = "utf-8"
    space: SpaceOptionGroup = DEFAULT_SPACE_OPTIONS

    def get_arguments(self) -> dict[str, Any]:
        """Return the keyword arguments for `Workbench`."""
        names = "frequencies", "text_weights", "strict", "encoding"
        return {**{name: getattr(self, name) for name in names}, **self.space.get_provided()}

    def open_workbench(self, model: Path) -> Workbench:
        return Workbench(model, **self.get_arguments())


@Parameter(name="*", group="Items from a file")
@dataclass(frozen=True, kw_only=True)
class ItemFileOptions:
    """The source of items that are not on the command line.

    Parameters
    ----------
    file
        A file with an item on each line, or a CSV, TSV or xlsx table.
    """

    file: Path | None = None
    column: Column = None
    header: Header = None

    def call_with_items(
        self, method: Callable[..., Table], items: Sequence[str], **arguments: object
    ) -> Table:
        """Call a `Workbench` method on `items`, or on the file if there are none."""
        source = select_item_source(items, self.file)
        return method(source, column=self.column, header=self.header, **arguments)


DEFAULT_WORKBENCH_OPTIONS, DEFAULT_ITEM_FILE = WorkbenchOptions(), ItemFileOptions()


def select_item_source[T](items: Sequence[T], file: Path | None) -> Sequence[T] | Path:
    """Return whichever of `items` and `file` was provided; exactly one must be."""
    if bool(items) == bool(file):
        raise SettingError("Give the items either on the command line or with --file.")
    return file or items


def _parse_channels(channels: str) -> list[str]:
    return channels.replace(",", " ").split()


def run_pairs(
    model: ModelPath,
    table: Annotated[Path, Parameter(help="A CSV, TSV or xlsx table with a pair on each row.")],
    /,
    *,
    columns: Columns = None,
    header: Header = None,
    channels: Channels = "",
    intervals: PairIntervalOptions = DEFAULT_PAIR_INTERVAL_OPTIONS,
    options: WorkbenchOptions = DEFAULT_WORKBENCH_OPTIONS,
) -> None:
    """Score each pair of words or texts in a table.

    With --corpus, also give each pair of words an interval.
    """
    if intervals.corpus:
        if channels or options.frequencies or options.strict or options.text_weights != "frequency":
            raise SettingError(
                "--corpus gives intervals for words in one space, so it cannot be combined with "
                "--channels (use --channel), --frequencies, --text-weights or --strict."
            )
        intervals = replace(intervals, encoding=intervals.encoding or options.encoding)
        return options.emit_table(
            lambda: intervals.open_analysis(model, options.space).estimate_similarities(
                table,
                confidence=intervals.confidence,
                samples=intervals.samples,
                columns=columns,
                header=header,
                encoding=options.encoding,
            )
        )
    options.emit_table(
        lambda: options.open_workbench(model).pairs(
            table, columns=columns, header=header, channels=_parse_channels(channels)
        )
    )


def run_one_to_many(
    model: ModelPath,
    item: Annotated[str, Parameter(help="The word or text to compare the others with.")],
    /,
    *others: Texts,
    item_file: ItemFileOptions = DEFAULT_ITEM_FILE,
    channels: Channels = "",
    options: WorkbenchOptions = DEFAULT_WORKBENCH_OPTIONS,
) -> None:
    """Compare one word or text with many."""
    options.emit_table(
        lambda: item_file.call_with_items(
            partial(options.open_workbench(model).one_to_many, item),
            others,
            channels=_parse_channels(channels),
        )
    )


def run_matrix(
    model: ModelPath,
    /,
    *items: Texts,
    item_file: ItemFileOptions = DEFAULT_ITEM_FILE,
    options: WorkbenchOptions = DEFAULT_WORKBENCH_OPTIONS,
) -> None:
    """Compare every word or text with every other."""
    options.emit_table(
        lambda: item_file.call_with_items(options.open_workbench(model).matrix, items)
    )


def run_coherence(
    model: ModelPath,
    file: Annotated[Path, Parameter(help="A text file. Hard-wrapped lines are joined.")],
    /,
    *,
    channels: Channels = "",
    options: WorkbenchOptions = DEFAULT_WORKBENCH_OPTIONS,
) -> None:
    """Compare each sentence of a text with the next."""
    options.emit_table(
        lambda: options.open_workbench(model).coherence(file, channels=_parse_channels(channels))
    )


def run_nearest_documents(
    model: ModelPath,
    text: Annotated[str, Parameter(help="The word or text to search for.")],
    documents: Annotated[
        Path,
        Parameter(help="A directory of text files, a table, or a file with a text on each line."),
    ],
    /,
    *,
    n: Count = 10,
    column: Column = None,
    header: Header = None,
    options: WorkbenchOptions = DEFAULT_WORKBENCH_OPTIONS,
) -> None:
    """List the documents nearest to a text."""
    options.emit_table(
        lambda: options.open_workbench(model).nearest_documents(
            text, documents, n, column=column, header=header
        )
    )


def run_density(
    model: ModelPath,
    /,
    *words: Words,
    n: Annotated[Count, Parameter(help="The number of neighbours to average.")] = 10,
    threshold: Annotated[
        float | None,
        Parameter(help="Count the words at least this similar; by default, chosen for the space."),
    ] = None,
    item_file: ItemFileOptions = DEFAULT_ITEM_FILE,
    options: WorkbenchOptions = DEFAULT_WORKBENCH_OPTIONS,
) -> None:
    """Measure each word's neighbourhood density."""
    options.emit_table(
        lambda: item_file.call_with_items(
            options.open_workbench(model).density, words, n=n, threshold=threshold
        )
    )


def run_candidates(
    model: ModelPath,
    /,
    *targets: Words,
    n: Count = 10,
    among: Among = None,
    min_frequency: Annotated[float | None, Parameter(help="The minimum count.")] = None,
    max_frequency: Annotated[float | None, Parameter(help="The maximum count.")] = None,
    item_file: ItemFileOptions = DEFAULT_ITEM_FILE,
    options: WorkbenchOptions = DEFAULT_WORKBENCH_OPTIONS,
) -> None:
    """List neighbours within a word list or frequency range."""
    limits = min_frequency, max_frequency
    frequency = None if limits == (None, None) else limits
    options.emit_table(
        lambda: item_file.call_with_items(
            options.open_workbench(model).candidates, targets, n=n, among=among, frequency=frequency
        )
    )


def run_match(
    model: ModelPath,
    /,
    *targets: Words,
    band: Annotated[
        tuple[float, float], Parameter(help="The minimum and maximum similarity.", negative="")
    ],
    n: Count = 1,
    frequency_ratio: Annotated[float, Parameter(help="The maximum ratio of counts.")] = 1.5,
    length_difference: Annotated[int, Parameter(help="The maximum length difference.")] = 1,
    among: Among = None,
    item_file: ItemFileOptions = DEFAULT_ITEM_FILE,
    options: WorkbenchOptions = DEFAULT_WORKBENCH_OPTIONS,
) -> None:
    """Match words on similarity, frequency and length.

    Each is in a band of similarity to its target, and close to it in frequency and length.
    """
    limits = {"frequency_ratio": frequency_ratio, "length_difference": length_difference}
    options.emit_table(
        lambda: item_file.call_with_items(
            options.open_workbench(model).match, targets, band=band, n=n, among=among, **limits
        )
    )


def run_odd_one_out(
    model: ModelPath,
    /,
    *items: Texts,
    item_file: ItemFileOptions = DEFAULT_ITEM_FILE,
    options: WorkbenchOptions = DEFAULT_WORKBENCH_OPTIONS,
) -> None:
    """Find the word or text that is least like the others.

    Items are ranked by their mean similarity to the rest, lowest first.
    """
    options.emit_table(
        lambda: item_file.call_with_items(options.open_workbench(model).odd_one_out, items)
    )


def run_spread(
    *models: Annotated[Path, Parameter(help="Models trained with different seeds.")],
    pair: Annotated[
        tuple[str, str] | None, Parameter(help="Two words or texts; or give --file.", negative="")
    ] = None,
    file: Annotated[Path | None, Parameter(help="A table with a pair on each row.")] = None,
    columns: Columns = None,
    header: Header = None,
    options: WorkbenchOptions = DEFAULT_WORKBENCH_OPTIONS,
) -> None:
    """Show how a similarity varies between seeds.

    For sampling error, use pairs --corpus.
    """
    pairs = select_item_source([pair] if pair else [], file)
    options.emit_table(
        lambda: spread(models, pairs, columns=columns, header=header, **options.get_arguments())
    )
