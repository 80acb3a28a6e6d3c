"""Commands for the standard analyses of word lists: projection, WEAT, norms and fluency."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from permutext.cli.model_options import Flag
from permutext.cli.space_options import ModelPath
from permutext.cli.workbench import (
    DEFAULT_ITEM_FILE,
    DEFAULT_WORKBENCH_OPTIONS,
    ItemFileOptions,
    Texts,
    WorkbenchOptions,
    select_item_source,
)
from permutext.results import Table

WordList = Annotated[list[str], Parameter(consume_multiple=True)]
TwoNames = Annotated[tuple[str, str], Parameter(negative="")]


def run_project(
    model: ModelPath,
    /,
    *words: Texts,
    positive: WordList,
    negative: WordList,
    plot: Path | None = None,
    item_file: ItemFileOptions = DEFAULT_ITEM_FILE,
    options: WorkbenchOptions = DEFAULT_WORKBENCH_OPTIONS,
) -> None:
    """Score words on an axis, such as small to big.

    Parameters
    ----------
    positive
        The words of the pole that scores high.
    negative
        The words of the pole that scores low.
    plot
        Also draw the scores, to this .png, .svg or .pdf file.
    """

    def build_table() -> Table:
        bench = options.open_workbench(model)
        if plot:
            from permutext import plots

            source = select_item_source(words, item_file.file)
            items = bench.read_column(source, "word", item_file.column, item_file.header)
            axes = plots.projection(
                bench, *items.item_columns, positive=positive, negative=negative
            )
            plots.save(axes, plot, force=options.force)
        return item_file.call_with_items(
            bench.project_words, words, positive=positive, negative=negative
        )

    options.emit_table(build_table)


def run_weat(
    model: ModelPath,
    lists: Path,
    /,
    *,
    targets: TwoNames,
    attributes: TwoNames,
    permutations: int = 99_999,
    seed: int = 0,
    per_word: Flag = False,
    options: WorkbenchOptions = DEFAULT_WORKBENCH_OPTIONS,
) -> None:
    """Run the word embedding association test (WEAT).

    Parameters
    ----------
    lists
        A table with the columns list and word, or with one column for each list.
    targets
        The names of the two target lists, such as flowers insects.
    attributes
        The names of the two attribute lists, such as pleasant unpleasant.
    permutations
        The maximum number of permutations of the targets.
    seed
        Seeds the permutations.
    per_word
        List each target word's association, instead of the test's result.
    """

    def build_table() -> Table:
        result = options.open_workbench(model).compute_weat(
            targets, attributes, lists=lists, permutations=permutations, seed=seed
        )
        return result.associations if per_word else result.to_table()

    options.emit_table(build_table)


def run_predict_norms(
    model: ModelPath,
    norms: Path,
    /,
    *words: Annotated[str, Parameter(help="The words to predict; by default, the vocabulary.")],
    score_column: str | None = None,
    file: Path | None = None,
    options: WorkbenchOptions = DEFAULT_WORKBENCH_OPTIONS,
) -> None:
    """Extrapolate word norms to unrated words.

    The cross-validated r goes to standard error.

    Parameters
    ----------
    norms
        A table of words and their ratings.
    score_column
        The name or number of the column of ratings.
    file
        A file of the words to predict.
    """
    source = select_item_source(words, file) if words or file else None
    options.emit_table(
        lambda: (
            options.open_workbench(model)
            .predict_norms(norms, source, score_column=score_column)
            .predictions
        )
    )


def run_score_lists(
    model: ModelPath,
    table: Path,
    /,
    *,
    by: Annotated[list[str] | None, Parameter(consume_multiple=True)] = None,
    column: str | None = None,
    threshold: float | None = None,
    per_item: Flag = False,
    options: WorkbenchOptions = DEFAULT_WORKBENCH_OPTIONS,
) -> None:
    """Score verbal fluency lists for clusters and switches.

    Parameters
    ----------
    table
        A table with a response on each row, in the order in which they were given.
    by
        The columns that identify a list, such as id listnum. Without them, all rows are one list.
    column
        The column of responses; by default "item".
    threshold
        A switch is a similarity below this; by default, one below the previous and the next.
    per_item
        List every response with its similarity and cluster, instead of a row for each list.
    """
    names = [name for value in by or () for name in value.split(",")]
    options.emit_table(
        lambda: options.open_workbench(model).score_lists(
            table, by=names, column=column, threshold=threshold, per_item=per_item
        )
    )
