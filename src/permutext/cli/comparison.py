"""Commands that compare models."""

import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from permutext import plots
from permutext.cli.corpus_options import DEFAULT_INTERVAL_OPTIONS, IntervalOptions
from permutext.cli.model_options import DEFAULT_RESOURCE_OPTIONS, Force, ResourceOptions
from permutext.cli.output import JsonFlag, print_table
from permutext.errors import SettingError
from permutext.io import model_directory
from permutext.plots.figures import validate_plot_path

if TYPE_CHECKING:
    from permutext.comparison import Comparison
    from permutext.comparison.intervals import Corpora

Count = Annotated[int | None, Parameter(name=["-n", "--n"], help="The number of results.")]


@Parameter(name="*", group="Choice of space")
@dataclass(frozen=True, kw_only=True)
class SharedBasisOptions:
    """Which vectors to compare.

    Parameters
    ----------
    channel
        What the vectors encode: context, order or composite.
    size
        Dimensions of the shared basis.
    min_count
        Exclude words with a lower count.
    """

    channel: str | None = None
    size: int | None = None
    min_count: int | None = None


DEFAULT_BASIS_OPTIONS = SharedBasisOptions()

By = Annotated[
    str | None,
    Parameter(
        help="The column that train --by grouped --corpus by. Without it, give one corpus for each "
        "model, in order.",
        group="Intervals",
    ),
]
Period = Annotated[int | None, Parameter(help="The --period of train.", group="Intervals")]


def _open_comparison(
    models: list[Path],
    basis_options: SharedBasisOptions,
    intervals: IntervalOptions,
    by: str | None,
    period: int | None,
) -> Comparison:
    from permutext.comparison import Comparison

    corpus: Corpora | None = None
    if intervals.corpus:
        corpus = intervals.read_corpus() if by else list(map(intervals.read, intervals.corpus))
    return Comparison(
        models,
        **asdict(basis_options),
        corpus=corpus,
        by=by,
        period=period,
        confidence=intervals.confidence,
        samples=intervals.samples,
        seed=intervals.seed,
    )


def run_compare(
    model: Path,
    /,
    *more: str,
    n: Count = None,
    least: int = 20,
    json: JsonFlag = False,
    basis_options: SharedBasisOptions = DEFAULT_BASIS_OPTIONS,
    intervals: IntervalOptions = DEFAULT_INTERVAL_OPTIONS,
    by: By = None,
    period: Period = None,
    resources: ResourceOptions = DEFAULT_RESOURCE_OPTIONS,
) -> None:
    """Compare neighbours in models, or rank changes of use.

    With words, list their neighbours in each model. Without, list the words whose use changed most.

    Parameters
    ----------
    model
        A model, or a directory of them from train --by.
    more
        More models, then any words to look up.
    least
        The minimum count, in two models, of a ranked word.
    """
    models, words = [model], list(more)
    while words and _is_model_argument(words[0]):
        models.append(Path(words.pop(0)))
    with resources.apply_limits():
        comparison = _open_comparison(models, basis_options, intervals, by, period)
        if words:
            table = comparison.tabulate_neighbors(words, 10 if n is None else n)
        else:
            table = comparison.changes(20 if n is None else n, least=least)
    print_table(table, json)


def _is_model_argument(argument: str) -> bool:
    from permutext.training.groups import is_group_directory

    if argument.endswith(".ptx") or is_group_directory(argument):
        return True
    if os.path.isdir(argument):  # noqa: PTH112 (never raises)
        return model_directory.is_model(argument)
    return os.path.isfile(argument) and not argument.isalpha()  # noqa: PTH113


def run_drift(
    model: Path,
    /,
    *more: str,
    n: Count = 5,
    plot: Path | None = None,
    against: Annotated[list[str] | None, Parameter(consume_multiple=True)] = None,
    force: Force = False,
    json: JsonFlag = False,
    basis_options: SharedBasisOptions = DEFAULT_BASIS_OPTIONS,
    intervals: IntervalOptions = DEFAULT_INTERVAL_OPTIONS,
    by: By = None,
    period: Period = None,
    resources: ResourceOptions = DEFAULT_RESOURCE_OPTIONS,
) -> None:
    """Follow one word through several models.

    Parameters
    ----------
    model
        A model, or a directory of them from train --by.
    more
        More models, in order, and then the word.
    plot
        Also draw it, to this .png, .svg or .pdf file.
    against
        The words to draw it against; by default, neighbours that it lost and gained.
    """
    if not more or more[-1].endswith(".ptx"):
        raise SettingError("Give the word to follow, after the models.")
    if against and not plot:
        raise SettingError("--against chooses the lines of a plot; add --plot FILE.")
    if plot:
        validate_plot_path(plot, force)
    *models, word = more
    with resources.apply_limits():
        paths = [model, *map(Path, models)]
        comparison = _open_comparison(paths, basis_options, intervals, by, period)
        table = comparison.drift(word, 5 if n is None else n)
        if plot:
            plots.save(plots.drift(comparison, word, against), plot, force=force)
    print_table(table, json)
