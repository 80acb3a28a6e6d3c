"""The `demo` command."""

from itertools import zip_longest
from pathlib import Path
from time import perf_counter
from typing import Annotated

from cyclopts import Parameter

from permutext.cli.model_options import Force
from permutext.cli.output import render_table
from permutext.io import model_directory
from permutext.results import Table
from permutext.runtime.logging import log
from permutext.sample import SPEECHES

NEXT_STEPS = """
Next, try it on your own text:
  permutext train my-texts/ -o my.ptx
  permutext neighbors my.ptx WORD
  permutext before my.ptx WORD
  permutext evaluate my.ptx"""


def run_demo(
    *,
    output: Annotated[
        Path | None, Parameter(name=["-o", "--output"], help="Also save the model here.")
    ] = None,
    force: Force = False,
) -> None:
    """Learn from the bundled speeches, and show some results."""
    start_time = perf_counter()
    from permutext.models.random_indexing import RandomIndexing

    if output:
        model_directory.validate_target(output, force)
    log.info("Reading the State of the Union addresses, 1790 to 2021.")
    model = RandomIndexing().update(SPEECHES)
    space = model.space()
    seconds = perf_counter() - start_time
    if output:  # Before printing, which ends the command if the pipe is closed.
        model.save(output, force=force)
    print(f"Learned {len(space):,} word vectors from {model.tokens:,} words in {seconds:.1f} s.\n")

    words = ["war", "economy", "schools", "freedom", "railroad"]
    _print_rankings(
        "Nearest in meaning", dict(zip(words, space.neighbors_many(words, 5), strict=True))
    )
    print()
    order_rankings = {
        "_ president": model.before("president", 5),
        "_ war": model.before("war", 5),
        "nuclear _": model.after("nuclear", 5),
        "health _": model.after("health", 5),
        "secretary of _": model.fill("secretary of _", 5),
    }
    _print_rankings("Word order", order_rankings)
    print(NEXT_STEPS)


def _print_rankings(title: str, rankings: dict[str, Table]) -> None:
    word_lists = (ranking.column("word") for ranking in rankings.values())
    render_table(Table(zip_longest(*word_lists), list(rankings)), title)
