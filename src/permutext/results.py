"""Query results: plain lists that also display as tables."""

import html
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from permutext.errors import check_choice, import_extra

if TYPE_CHECKING:
    import pandas

MAX_HTML_ROWS = 60


class Match(NamedTuple):
    """A row of a ranking.

    Attributes:
        word: The word.
        score: Its cosine, or the score that the query defines.
    """

    word: str
    score: float


class Table(list[Any]):
    """A list of rows with named columns. `None` is an empty cell.

    Args:
        rows: The rows, each a sequence of cells.
        columns: The column names.

    Attributes:
        columns: The column names.
    """

    def __init__(self, rows: Iterable[Sequence[object]] = (), columns: Sequence[str] = ()) -> None:
        super().__init__(rows)
        self.columns = list(columns)

    def column(self, name: str) -> list[Any]:
        """Return the cells of the column `name`.

        Args:
            name: One of `columns`.

        Returns:
            A cell for each row.

        Raises:
            SettingError: The table has no such column.
        """
        index = self.columns.index(check_choice("name", name, self.columns))
        return [row[index] for row in self]

    def to_pandas(self) -> pandas.DataFrame:
        """Return the rows as a DataFrame.

        Raises:
            MissingExtraError: The `pandas` extra is not installed.
        """
        return import_extra("pandas", "pandas").DataFrame(map(tuple, self), columns=self.columns)

    def to_dicts(self) -> list[dict[str, Any]]:
        """Return each row as a dictionary from column name to cell."""
        return [dict(zip(self.columns, row, strict=True)) for row in self]

    def _repr_html_(self) -> str:
        def render_row(tag: str, cells: Iterable[object]) -> str:
            inner = "".join(f"<{tag}>{html.escape(format_cell(cell))}</{tag}>" for cell in cells)
            return f"<tr>{inner}</tr>"

        head = render_row("th", self.columns)
        body = "".join(render_row("td", row) for row in self[:MAX_HTML_ROWS])
        footer = f"<p>{len(self):,} rows in all</p>" if len(self) > MAX_HTML_ROWS else ""
        return f"<table><thead>{head}</thead><tbody>{body}</tbody></table>{footer}"


def build_match_table(words: Iterable[str], scores: Iterable[float]) -> Table:
    """Build a table of `Match` rows."""
    return Table(map(Match, words, map(float, scores), strict=True), Match._fields)


def format_cell(cell: object, digits: int = 3) -> str:
    """Format a cell for display: a float with `digits` decimals, and `None` as an empty string."""
    if isinstance(cell, float):
        return f"{cell:.{digits}f}"
    return "" if cell is None else str(cell)
