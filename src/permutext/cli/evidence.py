"""Commands that show what a result rests on: occurrences, contexts, senses and group tests."""

from typing import Annotated

from cyclopts import Parameter

from permutext.cli.corpus_options import CorpusOptions
from permutext.cli.model_options import Flag
from permutext.cli.queries import Count, Word
from permutext.cli.space_options import DEFAULT_SPACE_OPTIONS, ModelDirectory, SpaceOptionGroup
from permutext.cli.table_output import DEFAULT_TABLE_OUTPUT, TableOutputOptions
from permutext.loading import load
from permutext.results import Table

Target = Annotated[str, Parameter(help="A word, or a phrase in quotes.")]
Window = Annotated[int, Parameter(help="The number of tokens to show on each side.")]
NeighborCount = Annotated[int, Parameter(name="-n", help="The number of neighbours to list.")]


def run_occurrences(
    model: ModelDirectory,
    target: Target,
    /,
    *,
    corpus: CorpusOptions,
    near: str | None = None,
    n: Count = 20,
    window: Window = 12,
    destination: TableOutputOptions = DEFAULT_TABLE_OUTPUT,
) -> None:
    """List a word or phrase in its context, with file and line.

    Parameters
    ----------
    near
        A word or phrase that must be in the window.
    """
    analysis = corpus.open_analysis(model, DEFAULT_SPACE_OPTIONS)
    destination.emit_table(lambda: analysis.find_occurrences(target, n, near=near, window=window))


def run_explain(
    model: ModelDirectory,
    first: Word,
    second: Word,
    /,
    *,
    n: Count = 10,
    destination: TableOutputOptions = DEFAULT_TABLE_OUTPUT,
) -> None:
    """List the shared contexts that make two words similar."""
    destination.emit_table(lambda: load(model).explain_similarity(first, second, n))


def run_embed_target(
    model: ModelDirectory,
    target: Target,
    /,
    *,
    corpus: CorpusOptions,
    n: NeighborCount = 10,
    vector: Flag = False,
    destination: TableOutputOptions = DEFAULT_TABLE_OUTPUT,
    options: SpaceOptionGroup = DEFAULT_SPACE_OPTIONS,
) -> None:
    """Compute a vector for a phrase or a missing word.

    By default, its neighbours are listed.

    Parameters
    ----------
    vector
        List the vector's coordinates instead of its neighbours.
    """
    analysis = corpus.open_analysis(model, options)

    def build_table() -> Table:
        if vector:
            return Table(enumerate(analysis.embed_target(target).tolist()), ["dimension", "value"])
        return analysis.find_target_neighbors(target, n)

    destination.emit_table(build_table)


def run_senses(
    model: ModelDirectory,
    target: Target,
    /,
    *,
    corpus: CorpusOptions,
    senses: int | None = None,
    n: NeighborCount = 8,
    occurrences: Flag = False,
    destination: TableOutputOptions = DEFAULT_TABLE_OUTPUT,
    options: SpaceOptionGroup = DEFAULT_SPACE_OPTIONS,
) -> None:
    """Cluster the occurrences of a word or phrase into senses.

    Parameters
    ----------
    senses
        The number of senses; by default, as many as are distinct.
    occurrences
        List every occurrence with its sense, instead of a summary.
    """
    analysis = corpus.open_analysis(model, options)
    if occurrences:
        destination.emit_table(lambda: analysis.label_senses(target, senses))
    else:
        destination.emit_table(lambda: analysis.cluster_senses(target, senses, n))


def run_compare_groups(
    model: ModelDirectory,
    target: Target,
    /,
    *more: str,
    corpus: CorpusOptions,
    by: str,
    groups: Annotated[list[str] | None, Parameter(consume_multiple=True)] = None,
    period: int | None = None,
    permutations: int = 999,
    n: NeighborCount = 8,
    destination: TableOutputOptions = DEFAULT_TABLE_OUTPUT,
    options: SpaceOptionGroup = DEFAULT_SPACE_OPTIONS,
) -> None:
    """Test whether groups of documents use a word differently.

    Parameters
    ----------
    more
        More words or phrases, each of which is tested separately.
    by
        The column that names each record's group.
    groups
        The groups to compare; by default, all.
    period
        Join numbers, or the years of dates, into spans of this length.
    permutations
        The number of permutations of the records.
    """
    analysis = corpus.open_analysis(model, options)

    def build_table() -> Table:
        tables = [
            analysis.compare_groups(
                each, by, groups=groups, period=period, permutations=permutations, n=n
            ).to_table()
            for each in (target, *more)
        ]
        return Table((row for table in tables for row in table), tables[0].columns)

    destination.emit_table(build_table)
