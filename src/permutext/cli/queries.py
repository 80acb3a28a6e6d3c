"""Commands that query a space."""

from typing import Annotated

from cyclopts import Parameter

from permutext.cli.corpus_options import DEFAULT_INTERVAL_OPTIONS, IntervalOptions
from permutext.cli.model_options import Flag
from permutext.cli.output import JsonFlag, print_table
from permutext.cli.space_options import (
    DEFAULT_SPACE_OPTIONS,
    ModelPath,
    SpaceOptionGroup,
    VectorEncoding,
)
from permutext.errors import SettingError
from permutext.results import Table
from permutext.runtime.logging import log

Count = Annotated[int, Parameter(name="-n", help="The number of results.")]
Word = Annotated[str, Parameter(help="A word.")]
Words = Annotated[tuple[str, ...], Parameter(consume_multiple=True)]


def run_neighbors(
    model: ModelPath,
    /,
    *words: str,
    n: Count = 10,
    positive: Words = (),
    negative: Words = (),
    exclude: Words = (),
    guess: Flag = False,
    json: JsonFlag = False,
    intervals: IntervalOptions = DEFAULT_INTERVAL_OPTIONS,
    options: SpaceOptionGroup = DEFAULT_SPACE_OPTIONS,
) -> None:
    """List the words nearest to each word.

    With --corpus, also list how stable each neighbour is.

    Parameters
    ----------
    words
        The words to look up.
    positive
        Words to add to each word, at unit length. Without a word, their sum is looked up.
    negative
        Words to subtract from each word.
    exclude
        Words to leave out of the results.
    guess
        Guess an unknown word's vector from its spelling.
    """
    if not (words or positive or negative):
        raise SettingError("Give a word to look up, or words to add with --positive.")
    if guess and (intervals.corpus or positive or negative):
        raise SettingError(
            "--guess cannot be combined with --positive, --negative or --corpus; see embed-target."
        )
    if not intervals.corpus:
        space = options.load_space(model, intervals.encoding)
        if positive or negative:
            tables = [
                space.neighbors(each, n, positive=positive, negative=negative, exclude=exclude)
                for each in words or [None]
            ]
        else:
            tables = space.neighbors_many(words, n, exclude=exclude, guess=guess)
    elif positive or negative or exclude:
        raise SettingError("--positive, --negative and --exclude cannot be combined with --corpus.")
    else:
        analysis = intervals.open_analysis(model, options)
        tables = [analysis.estimate_neighbors(each, n, samples=intervals.samples) for each in words]
    results = list(zip(words or [" + ".join(positive)], tables, strict=True))
    for query, table in results:
        if not table:
            log.warning("%r has no neighbours: its vector is zero, or the only one.", query)
    rows = [(query, *row) for query, table in results for row in table]
    print_table(Table(rows, ["query", *tables[0].columns]) if len(words) > 1 else tables[0], json)


def run_similarity(
    model: ModelPath,
    first: Word,
    second: Word,
    /,
    *,
    json: JsonFlag = False,
    intervals: IntervalOptions = DEFAULT_INTERVAL_OPTIONS,
    options: SpaceOptionGroup = DEFAULT_SPACE_OPTIONS,
) -> None:
    """Print the cosine of two words.

    With --corpus, also print its standard error and interval.
    """
    score = options.load_space(model, intervals.encoding).similarity(first, second)
    table = Table([(first, second, score)], ["word1", "word2", "similarity"])
    if intervals.corpus:
        table = intervals.open_analysis(model, options).estimate_similarities(
            Table([(first, second)], table.columns[:2]),
            confidence=intervals.confidence,
            samples=intervals.samples,
            columns=table.columns[:2],
        )
    print_table(table, json)


def run_analogy(
    model: ModelPath,
    a: Annotated[str, Parameter(help="The first word of the example, such as man.")],
    b: Annotated[str, Parameter(help="The second word of the example, such as king.")],
    c: Annotated[str, Parameter(help="The word to complete a pair for, such as woman.")],
    /,
    *,
    n: Count = 10,
    json: JsonFlag = False,
    encoding: VectorEncoding = "utf-8",
    options: SpaceOptionGroup = DEFAULT_SPACE_OPTIONS,
) -> None:
    """Complete the analogy: A is to B as C is to which word?"""
    print_table(options.load_space(model, encoding).analogy(a, b, c, n), json)
