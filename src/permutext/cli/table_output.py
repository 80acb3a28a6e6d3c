"""The options that send a command's table to a file or to standard output."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from permutext.cli.model_options import Flag
from permutext.cli.output import JsonFlag, print_table
from permutext.io import tables
from permutext.results import Table


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class TableOutputOptions:
    """The destination of a table.

    Parameters
    ----------
    output
        Write the table to this .csv, .tsv or .xlsx file.
    force
        Replace output files that exist.
    """

    output: Annotated[Path | None, Parameter(alias="-o")] = None
    force: Flag = False
    json: JsonFlag = False

    def emit_table(self, build_table: Callable[[], Table]) -> None:
        """Print or write the result of `build_table`, after validating the output path."""
        if self.output:
            tables.validate_table_path(self.output, self.force)
            tables.write_table(build_table(), self.output, self.force)
        else:
            print_table(build_table(), self.json)


DEFAULT_TABLE_OUTPUT = TableOutputOptions()
