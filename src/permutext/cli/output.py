"""Results on standard output: a table on a terminal, TSV in a pipe, or JSON."""

import json
import math
import sys
from typing import Annotated

from cyclopts import Parameter

from permutext.io.tables import escape_formula
from permutext.results import Table, format_cell

JsonFlag = Annotated[bool, Parameter(help="Print JSON.", negative="")]

_CONTROL_ESCAPES = {code: repr(chr(code))[1:-1] for code in [*range(32), *range(127, 160)]}


def print_table(table: Table, as_json: bool = False, title: str | None = None) -> None:
    """Print a table as JSON, as a rendered table on a terminal, or else as TSV."""
    if as_json:
        print_json(table.to_dicts())
    elif sys.stdout.isatty():
        render_table(table, title)
    else:
        print("\n".join("\t".join(map(_format_tsv_cell, row)) for row in [table.columns, *table]))


def _format_tsv_cell(cell: object) -> str:
    """Format a cell, escaping formulas, since a pipe may end in a spreadsheet."""
    return _escape_controls(escape_formula(cell)) if isinstance(cell, str) else format_cell(cell, 6)


def _escape_controls(text: str) -> str:
    return text if text.isprintable() else text.translate(_CONTROL_ESCAPES)


def print_json(value: object) -> None:
    """Print strict JSON, in which a number that is not finite is null."""
    print(json.dumps(_replace_non_finite(value), ensure_ascii=False))


def _replace_non_finite(value: object) -> object:
    if isinstance(value, dict):
        return {key: _replace_non_finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_replace_non_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def render_table(table: Table, title: str | None = None) -> None:
    """Print a table with aligned columns."""
    from rich import box
    from rich.console import Console
    from rich.table import Table as RichTable
    from rich.text import Text

    def render_cell(cell: object) -> Text:
        return Text(_escape_controls(format_cell(cell)))

    rich_table = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, name in enumerate(table.columns):
        is_numeric = all(isinstance(row[index], int | float | None) for row in table)
        rich_table.add_column(
            render_cell(name), justify="right" if is_numeric else "left", overflow="fold"
        )
    for row in table:
        rich_table.add_row(*map(render_cell, row))
    console = Console()
    if title:
        console.print(render_cell(title), style="bold")
    console.print(rich_table)
