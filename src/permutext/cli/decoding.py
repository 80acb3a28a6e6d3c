"""Commands that read word order back out."""

from typing import Annotated

from cyclopts import Parameter

from permutext.cli.output import JsonFlag, print_table
from permutext.cli.queries import Count, Word
from permutext.cli.space_options import ModelDirectory
from permutext.errors import check_range
from permutext.loading import resolve_order_model

Ranking = Annotated[
    str, Parameter(help="association, or cosine as in the papers, which favours frequent words.")
]
Method = Annotated[
    str,
    Parameter(
        help="decoding reads the vectors of the phrase's words, resonance those of the "
        "candidates, and combined reads both."
    ),
]
MinCount = Annotated[
    int | None,
    Parameter(
        help="Omit pairs that occurred fewer times. By default 3, or less for a word that "
        "occurred under 300 times."
    ),
]
Distance = Annotated[int, Parameter(help="The distance from the word, in tokens.")]


def run_before(
    model: ModelDirectory,
    word: Word,
    /,
    *,
    n: Count = 10,
    distance: Distance = 1,
    min_count: MinCount = None,
    ranking: Ranking = "association",
    json: JsonFlag = False,
) -> None:
    """List the words seen before a word."""
    offset = -check_range("distance", distance, 1)
    table = resolve_order_model(model).at(word, offset, n, ranking=ranking, min_count=min_count)
    print_table(table, json)


def run_after(
    model: ModelDirectory,
    word: Word,
    /,
    *,
    n: Count = 10,
    distance: Distance = 1,
    min_count: MinCount = None,
    ranking: Ranking = "association",
    json: JsonFlag = False,
) -> None:
    """List the words seen after a word."""
    offset = check_range("distance", distance, 1)
    table = resolve_order_model(model).at(word, offset, n, ranking=ranking, min_count=min_count)
    print_table(table, json)


def run_fill(
    model: ModelDirectory,
    phrase: Annotated[str, Parameter(help="Words and one gap, written as _, in quotes.")],
    /,
    *,
    n: Count = 10,
    method: Method = "combined",
    ranking: Ranking = "association",
    json: JsonFlag = False,
) -> None:
    """List the words that fit a gap, as in "martin _ king"."""
    print_table(resolve_order_model(model).fill(phrase, n, ranking=ranking, method=method), json)
