"""Finding the one or two columns of a table that contain words or texts."""

from collections.abc import Sequence

from permutext.errors import InputError
from permutext.io.tables.header import find_named_columns, format_column_names, infer_column_types
from permutext.results import Table

ITEM_NAMES = (
    *("word", "words", "text", "target", "stimulus", "token", "sentence", "document", "term"),
    "phrase",
)
_PAIR_PREFIXES = ("word", "w", "text", "sentence", "item", "term", "stimulus")
PAIR_NAMES = (
    *(
        (f"{prefix}{gap}1", f"{prefix}{gap}2")
        for prefix in _PAIR_PREFIXES
        for gap in ("", " ", "_")
    ),
    *((f"{prefix}_a", f"{prefix}_b") for prefix in _PAIR_PREFIXES),
    ("prime", "target"),
    ("cue", "target"),
    ("cue", "response"),
    ("first", "second"),
    ("left", "right"),
    ("a", "b"),
)


def find_item_columns(columns: Sequence[str], item_count: int) -> list[int]:
    """Return the indices of the `item_count` columns with conventional names, or an empty list."""
    return find_named_columns(columns, PAIR_NAMES if item_count == 2 else zip(ITEM_NAMES))


def infer_item_columns(table: Table, item_count: int, table_name: str, advice: str) -> list[int]:
    """Return the columns with conventional names, or else the only `item_count` text columns.

    Raises:
        InputError: The columns are ambiguous. The message ends with `advice`.
    """
    indices = find_item_columns(table.columns, item_count)
    if not indices:
        has_only_items = len(table.columns) == item_count
        indices = list(range(item_count)) if has_only_items else infer_column_types(table)[1]
    if len(indices) != item_count:
        raise InputError(
            f"{table_name}: cannot determine which {item_count} column(s) to read, among "
            f"{format_column_names(table.columns)}. {advice}"
        )
    return indices
