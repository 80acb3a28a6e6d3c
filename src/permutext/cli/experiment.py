"""The experiment command."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from permutext.cli.input_options import DEFAULT_INPUT_OPTIONS, InputOptions
from permutext.cli.model_options import (
    DEFAULT_RESOURCE_OPTIONS,
    DEFAULT_TEXT_OPTIONS,
    Force,
    ResourceOptions,
    TextOptions,
)
from permutext.runtime.logging import log

MultipleStrings = Annotated[tuple[str, ...], Parameter(consume_multiple=True)]


def run_experiment(
    name: str,
    /,
    *,
    output: Annotated[Path, Parameter(name=["-o", "--output"])],
    corpus: MultipleStrings | None = None,
    tests: MultipleStrings | None = None,
    subset: int | None = None,
    seed: int = 0,
    force: Force = False,
    text: TextOptions = DEFAULT_TEXT_OPTIONS,
    reading: InputOptions = DEFAULT_INPUT_OPTIONS,
    resources: ResourceOptions = DEFAULT_RESOURCE_OPTIONS,
) -> None:
    """Rerun an experiment of the papers, and write a report.

    Parameters
    ----------
    name
        capacity, binding, models, windows, dimensions, scale, noise, decoding or learning.
    output
        The output directory.
    corpus
        Files, directories or globs; by default the bundled sample.
    tests
        Files or names of ratings and synonym tests; toefl=FILE says which test a file is. By
        default, the named sets that are available.
    subset
        Tokens in the random subset of binding and models; by default 6 million, or a quarter of a
        small corpus.
    seed
        The seed of the random vectors and the samples.
    """
    from permutext.experiments import run
    from permutext.tokenization.tokenizer import Tokenizer

    with resources.apply_limits():
        report = run(
            name,
            output,
            corpus=None if corpus is None else reading.read(*corpus),
            tests=tests,
            subset=subset,
            seed=seed,
            tokenizer=Tokenizer(**text.get_provided()),
            force=force,
        )
    log.info(f"Wrote {report}, with its tables and figures.")
