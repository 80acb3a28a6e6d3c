"""DataFrames and Series of any library (pandas, polars, PyArrow and others), through Narwhals."""

from collections.abc import Iterable
from numbers import Real
from typing import Protocol, TypeIs, cast

from permutext.errors import SettingError
from permutext.results import Table


class Frame(Protocol):
    """A DataFrame of any library, or a `Table`."""

    @property
    def columns(self) -> object: ...


def is_frame(value: object) -> TypeIs[Frame]:
    """Return whether `value` is a table with named columns. This imports no library."""
    value_type = type(value)
    return (
        isinstance(value, Table)
        or hasattr(value_type, "columns")
        or hasattr(value_type, "column_names")
    )


def read_frame(frame: Frame) -> Table:
    """Return the rows and column names of a frame. A lazy frame is collected.

    Raises:
        SettingError: The frame's library is not supported, or its column names repeat.
    """
    if isinstance(frame, Table):
        return frame
    import narwhals

    try:
        wrapped = narwhals.from_native(cast("narwhals.typing.IntoFrame", frame))
    except (TypeError, narwhals.exceptions.DuplicateError) as error:
        raise SettingError(
            f"Cannot read this {type(frame).__name__}. Give a pandas, polars or PyArrow table with "
            f"distinct column names. ({str(error).splitlines()[0]})"
        ) from error
    eager = wrapped.collect() if isinstance(wrapped, narwhals.LazyFrame) else wrapped
    return Table(eager.iter_rows(), list(map(str, eager.columns)))


def unwrap_column[T](name: str, items: Iterable[T] | Frame) -> Iterable[T]:
    """Return the items of the argument `name`, where a frame stands for its column of items.

    A missing cell becomes "". Anything but a frame or an Arrow array is returned unchanged.

    Raises:
        InputError: The frame has several columns that could contain the items.
    """
    if is_frame(items):
        from permutext.io.tables.item_columns import infer_item_columns

        table = read_frame(items)
        advice = 'Give one column, such as frame["word"].'
        (index,) = infer_item_columns(table, 1, name, advice)
        return cast(list[T], ["" if is_missing_value(row[index]) else row[index] for row in table])
    return items.to_pylist() if hasattr(items, "to_pylist") else items


def is_missing_value(cell: object) -> bool:
    """Return whether a cell or list item is None, NaN or pandas' NA or NaT."""
    is_nan = not isinstance(cell, str) and isinstance(cell, Real) and bool(cell != cell)
    return cell is None or is_nan or type(cell).__name__ in ("NAType", "NaTType")


def format_key(cell: object) -> str:
    """Return a word, id or label as text, and "" for a missing value.

    A whole float is an integer, since pandas stores a column of integers with gaps as floats.
    """
    if is_missing_value(cell):
        return ""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def format_frame_rows(frame: Frame) -> list[tuple[int, list[str]]]:
    """Return a frame as the numbered rows of a file: its header, then its cells as text."""
    table = read_frame(frame)
    rows = (["" if is_missing_value(cell) else str(cell) for cell in row] for row in table)
    return [row for row in enumerate([table.columns, *rows], 1) if any(row[1])]
