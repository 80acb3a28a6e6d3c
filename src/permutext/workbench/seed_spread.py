"""Variation of a similarity over models that were trained with different seeds."""

from __future__ import annotations

import statistics
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Unpack

from permutext.errors import SettingError
from permutext.results import Table
from permutext.runtime.logging import log
from permutext.space.arguments import require_list
from permutext.workbench.inputs import read_items
from permutext.workbench.workbench import Frequencies, TextWeights, Workbench

if TYPE_CHECKING:
    from permutext.loading import ModelSource
    from permutext.transforms.config import SpaceOptions
    from permutext.workbench.inputs import ItemSource

SUMMARY_COLUMNS = ("mean", "sd", "min", "max", "models", "note")


def spread(
    sources: Iterable[ModelSource],
    pairs: ItemSource,
    *,
    columns: Sequence[str] | None = None,
    header: bool | None = None,
    frequencies: Frequencies | None = None,
    text_weights: TextWeights = "frequency",
    strict: bool = False,
    encoding: str = "utf-8",
    **options: Unpack[SpaceOptions],
) -> Table:
    """Summarize each pair's similarity over several models, which are loaded one at a time.

    Over models of one corpus with different seeds, this measures only the noise of the random
    vectors. It does not measure the larger variation between samples of text, so it is not a
    standard error; `CorpusAnalysis.estimate_similarities` gives that.

    Args:
        sources: Two or more models, spaces or paths.
        pairs: A list of pairs, or a table with a pair on each row.
        columns: The names of the table's two item columns; inferred by default.
        header: Whether a file's first row is a header; inferred by default.
        frequencies: As for `Workbench`.
        text_weights: As for `Workbench`.
        strict: As for `Workbench`.
        encoding: As for `Workbench`.
        **options: The options of `Model.space`.

    Returns:
        The input's rows followed by `mean`, `sd` (the sample standard deviation), `min`, `max`,
        `models` (the number of models that score the pair) and `note`.

    Raises:
        SettingError: If there are fewer than two sources.
    """
    sources = require_list("sources", sources)
    if len(sources) < 2:
        raise SettingError("A spread needs two models or more, trained with different seeds.")
    items, model_results = None, []
    for source in sources:
        bench = Workbench(
            source,
            frequencies=frequencies,
            text_weights=text_weights,
            strict=strict,
            encoding=encoding,
            **options,
        )
        items = items or read_items(
            pairs, ["first", "second"], columns, header, bench.space, encoding
        )
        table = bench.pairs(zip(*items.item_columns, strict=True))
        model_results.append([row[-2:] for row in table])
    assert items is not None
    log.info(
        "sd is the variation between these models. If they differ only in seed, it omits the "
        "larger variation between samples of text: for a standard error, use pairs --corpus."
    )
    summaries = [
        _summarize_scores(*zip(*pair_results, strict=True))
        for pair_results in zip(*model_results, strict=True)
    ]
    summary_table = Table(summaries, SUMMARY_COLUMNS)
    return items.append_columns({name: summary_table.column(name) for name in SUMMARY_COLUMNS})


def _summarize_scores(
    cells: Sequence[float | None], notes: Sequence[str]
) -> tuple[float | str | None, ...]:
    scores = [score for score in cells if score is not None]
    mean = round(statistics.fmean(scores), 6) if scores else None
    deviation = round(statistics.stdev(scores), 6) if len(scores) > 1 else None
    note = "; ".join(filter(None, dict.fromkeys(notes)))
    return mean, deviation, min(scores, default=None), max(scores, default=None), len(scores), note
