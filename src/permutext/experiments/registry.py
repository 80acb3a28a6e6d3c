"""Running an experiment by name, with all arguments validated before training starts."""

import importlib
import os
from collections.abc import Iterable
from pathlib import Path

from permutext.corpus.reader import CorpusSource
from permutext.errors import SettingError, check_choice, check_range
from permutext.experiments.report import Report
from permutext.tokenization.tokenizer import Tokenizer

_SCORING_OPTIONS = ("corpus", "tests")
# The module of each experiment, and the options that it accepts besides the seed
_ACCEPTED_OPTIONS = {
    "capacity": (),
    "binding": (*_SCORING_OPTIONS, "subset"),
    "models": (*_SCORING_OPTIONS, "subset"),
    "windows": _SCORING_OPTIONS,
    "dimensions": _SCORING_OPTIONS,
    "scale": _SCORING_OPTIONS,
    "noise": ("corpus",),
    "decoding": ("corpus",),
    "learning": ("corpus",),
}
NAMES = tuple(_ACCEPTED_OPTIONS)


def run(
    name: str,
    folder: str | os.PathLike[str],
    *,
    corpus: CorpusSource | None = None,
    tests: Iterable[str | os.PathLike[str]] | str | os.PathLike[str] | None = None,
    subset: int | None = None,
    seed: int = 0,
    tokenizer: Tokenizer | None = None,
    force: bool = False,
) -> Path:
    """Write an experiment's tables, figures and report into a directory.

    Args:
        name: One of `NAMES`. It prefixes each file name, so experiments can share a directory.
        folder: The output directory.
        corpus: Anything that `Model.update` takes; by default the bundled sample.
        tests: Files or names of ratings and synonym tests, or "toefl=FILE" to say which of the
            paper's tests a file is. By default, the named sets that are available.
        subset: Tokens in the random subset; by default 6 million, or a quarter of a small corpus.
        seed: The seed of the random vectors and the samples.
        tokenizer: How the corpus is tokenized. Defaults to `Tokenizer()`.
        force: Replace the files of an earlier run.

    Returns:
        The path of the Markdown report.

    Raises:
        SettingError: An option does not apply to the experiment, or an output file exists.
        InputError: The corpus is too small, or contains no word of the tests.
    """
    accepted_options = _ACCEPTED_OPTIONS[check_choice("experiment", name, NAMES)]
    for option, value in {"corpus": corpus, "tests": tests, "subset": subset}.items():
        if value is not None and option not in accepted_options:
            raise SettingError(f"The experiment {name} takes no {option}.")
    seed = check_range("seed", seed, 0, 2**32)
    subset_option = {} if subset is None else {"subset": check_range("subset", subset, 1)}
    report = Report(name, Path(folder), force)
    experiment = importlib.import_module(f"permutext.experiments.{name}").run_experiment
    if accepted_options:
        from permutext.experiments.study import Study
        from permutext.experiments.test_sets import read_test_sets

        test_sets = read_test_sets(tests) if "tests" in accepted_options else {}
        experiment(
            report, Study(corpus, tokenizer or Tokenizer(), test_sets, seed), **subset_option
        )
    else:
        experiment(report, seed)
    return report.write()
