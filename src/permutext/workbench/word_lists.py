"""Named lists of words or responses, from tables and from Python values."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING
from unicodedata import normalize

from permutext.errors import InputError, SettingError
from permutext.io.frames import is_frame
from permutext.io.tables.header import normalize_column_name
from permutext.results import Table
from permutext.space.arguments import require_list
from permutext.workbench.inputs import ItemTable, convert_item, read_items

if TYPE_CHECKING:
    from permutext.workbench.inputs import ItemSource

type ResponseLists = ItemSource | Mapping[str, Iterable[str]]


def read_named_lists(source: ItemSource, names: Sequence[str], encoding: str) -> list[list[str]]:
    """Return the lists `names` from a table of `list` and `word`, or with a column for each."""
    try:
        items = read_items(source, ["list", "word"], ["list", "word"], encoding=encoding)
    except InputError as long_form_error:
        try:
            columns = read_items(source, names, names, encoding=encoding).item_columns
        except InputError as error:
            if str(error) == str(long_form_error):
                raise
            raise InputError(
                f"{error} It needs a column for each list, or the columns 'list' and 'word'."
            ) from error
        return [[word for word in column if word.strip()] for column in columns]
    words_by_name: dict[str, list[str]] = {}
    for name, word in zip(*items.item_columns, strict=True):
        if word.strip():
            words_by_name.setdefault(normalize_column_name(name), []).append(word)
    if missing := [name for name in names if normalize_column_name(name) not in words_by_name]:
        known = ", ".join(map(repr, list(words_by_name)[:20]))
        raise InputError(f"There is no list {missing[0]!r}. The lists include {known}.")
    return [words_by_name[normalize_column_name(name)] for name in names]


def _normalize_keys(columns: list[list[str]], by: Sequence[str]) -> list[list[str]]:
    """Normalize the key columns, which precede the responses and must have no gap beside one."""
    *key_columns, responses = columns
    key_columns = [[normalize("NFKC", cell).strip() for cell in cells] for cells in key_columns]
    for name, cells in zip(by, key_columns, strict=True):
        for cell, response in zip(cells, responses, strict=True):
            if response.strip() and not cell:
                raise InputError(
                    f"The response {response!r} has an empty cell in column {name!r}. Fill that "
                    "column on every row; unmerge any merged cells."
                )
    return [*key_columns, responses]


def read_responses(
    source: ResponseLists, by: Sequence[str], column: str | None, encoding: str
) -> tuple[ItemTable, Sequence[str]]:
    """Return a table whose item columns are the keys and then the responses, and the key names."""
    if isinstance(source, str | os.PathLike | Table) or is_frame(source):
        names = [*by, column or "item"]
        columns = names if by or column else None
        items = read_items(source, names, columns, encoding=encoding)
        return items._replace(item_columns=_normalize_keys(items.item_columns, by)), by
    if by or column:
        raise SettingError("by and column name the columns of a table, not of a list of lists.")
    lists = source.items() if isinstance(source, Mapping) else enumerate(source, 1)
    # As in a table, an empty list is one row with an empty response.
    rows = [
        (key, item) for key, items in lists for item in require_list("Each list", items) or [""]
    ]
    table = Table(rows, ["list", "item"])
    return ItemTable(
        table, [table.column("list"), list(map(convert_item, table.column("item")))]
    ), ["list"]
