"""The evaluate command."""

import math
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from permutext.cli.model_options import Flag
from permutext.cli.output import JsonFlag, print_table, render_table
from permutext.cli.space_options import DEFAULT_SPACE_OPTIONS, ModelPath, SpaceOptionGroup
from permutext.errors import InputError
from permutext.results import Table, format_cell
from permutext.runtime.logging import log

_MEASURE_SYMBOLS = {"spearman": "ρ", "pearson": "r", "mrr": "MRR"}
_POLICY_NOTES = {
    "skip": "Items with an unknown word are left out.",
    "wrong": "Items with an unknown word count as wrong answers, or as cosines of 0.",
}


def run_evaluate(
    model: ModelPath,
    /,
    *tests: str,
    against: Annotated[tuple[Path, ...], Parameter(show_default=False)] = (),
    unknown: Literal["skip", "wrong"] = "skip",
    download: Flag = False,
    kind: Literal["ratings", "synonyms", "analogies", "norms", "associations", "categories"]
    | None = None,
    score_column: str | None = None,
    encoding: str = "utf-8",
    options: SpaceOptionGroup = DEFAULT_SPACE_OPTIONS,
    json: JsonFlag = False,
) -> None:
    """Score vectors on human ratings and other tests.

    A test has ratings, synonyms, analogies, norms, associations or categories.

    Parameters
    ----------
    tests
        Files, or names such as ws353 and simlex999. By default, every named set that is available.
    against
        Another model, scored on the same items with a paired test. May be repeated.
    unknown
        Skip an item with an unknown word, or count it as wrong (for a pair, as a cosine of 0).
    download
        Fetch the named test sets that are not in the cache.
    kind
        The kind of test in the files, if it cannot be detected.
    score_column
        The name or number of the column of ratings, norms or strengths, if a file has several.
    encoding
        The files' encoding.
    """
    from permutext.evaluation.suite import evaluate_suite

    table, unavailable = evaluate_suite(
        [model, *against],
        tests,
        options.load_space,
        unknown=unknown,
        download=download,
        kind=kind,
        score_column=score_column,
        encoding=encoding,
    )
    is_comparison = len(set(table.column("model"))) > 1
    _print_results(table, json, is_comparison)
    log.info(_POLICY_NOTES[unknown] + " All models are scored on the same items." * is_comparison)
    if unavailable and tests:
        raise InputError(unavailable)
    if unavailable:
        log.warning(unavailable)


def _print_results(table: Table, as_json: bool, is_comparison: bool) -> None:
    rows = table.to_dicts()
    if as_json:
        print_table(table, as_json)
    elif sys.stdout.isatty():
        lines = [line for row in rows for line in _format_row(row, rows[0]["model"], is_comparison)]
        render_table(Table(lines, ["test", "score", "95% CI", "p", "coverage", "scored"]))
    else:  # small p-values need an exponent
        formatted = (row | {"p_value": f"{row['p_value']:.6g}"} for row in rows)
        print_table(Table([tuple(row.values()) for row in formatted], table.columns))


def _format_row(
    row: dict[str, Any], first_model: str, is_comparison: bool
) -> list[tuple[object, ...]]:
    """Format a result for a terminal. In a comparison, a title line precedes the first model."""
    measure = _MEASURE_SYMBOLS.get(row["measure"], row["measure"])
    title = f"  {row['section']}" if row["section"] else f"{row['test']} ({measure})"
    cells: tuple[object, ...] = (None, None, None)
    if not math.isnan(row["score"]):
        p_value = "<0.001" if row["p_value"] < 0.001 else format_cell(row["p_value"])
        cells = (row["score"], f"{row['low']:.2f}, {row['high']:.2f}", f"{p_value:>6}")
    coverage = None if row["coverage"] is None else f"{math.floor(row['coverage'] * 100):7}%"
    cells += (coverage, row["scored"])
    if not is_comparison:
        return [(title, *cells)]
    line = ("  " * (1 + bool(row["section"])) + row["model"], *cells)
    return [(title, *[None] * len(cells)), line] if row["model"] == first_model else [line]
