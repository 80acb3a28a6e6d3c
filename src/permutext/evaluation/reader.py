"""Reading a test file, and detecting its kind."""

import re
from collections import Counter
from dataclasses import replace
from itertools import chain
from pathlib import Path

from permutext.evaluation.grid import (
    ANALOGY_SECTION,
    ANSWER,
    CATEGORY,
    CHOICE,
    CUE,
    NO_ITEMS_MESSAGE,
    PART_OF_SPEECH,
    RESPONSE,
    STEM,
    STRENGTH,
    THIRD,
    Grid,
)
from permutext.evaluation.items import ItemSet, Kind
from permutext.evaluation.kinds.registry import KINDS
from permutext.io.frames import Frame, format_frame_rows
from permutext.io.tables import open_table
from permutext.io.tables.header import SAMPLE_ROWS

_TAGGED_WORD = re.compile(rf"(.+)[-_./](?:{PART_OF_SPEECH})", re.IGNORECASE)
_MIN_TAGGED_FRACTION = 0.8
_KIND_ADVICE = "Select one with --kind (kind= in read_test)."


def read_test_file(
    path: Path,
    kind: Kind | None = None,
    score_column: str | int | None = None,
    encoding: str = "utf-8",
) -> ItemSet:
    """Read the test in a file. The options are those of `read_test`."""
    with open_table(
        path, header=False, spaces=True, ragged=True, min_columns=2, encoding=encoding
    ) as table:
        return _parse_grid(Grid(path, chain(table.preamble, table)), kind, score_column)


def read_test_frame(frame: Frame, kind: Kind | None, score_column: str | int | None) -> ItemSet:
    """Read the test in a DataFrame or `Table`. The options are those of `read_test`."""
    return _parse_grid(Grid(Path("table"), format_frame_rows(frame), True), kind, score_column)


def _parse_grid(grid: Grid, kind: Kind | None, score_column: str | int | None) -> ItemSet:
    test = KINDS[kind or _detect_kind(grid)].parse_items(grid, score_column)
    return _strip_tags(replace(test, sections=test.sections if any(test.sections) else ()))


def _detect_kind(grid: Grid) -> Kind:
    is_cued = grid.find_columns(CUE) and grid.find_columns(RESPONSE)
    if is_cued and (
        grid.find_columns(STRENGTH) or (len(grid.text_columns) == 2 and not grid.has_values)
    ):
        return "associations"
    has_answers = bool(grid.find_columns(ANSWER))
    has_choices = grid.find_columns(CHOICE) or (grid.find_columns(STEM) and has_answers)
    if has_choices and len(grid.text_columns) > 2:
        return "synonyms"
    if kind := _detect_single_word_kind(grid):
        return kind
    columns = [i for i in grid.find_word_columns() if i not in grid.find_columns(ANALOGY_SECTION)]
    if len(columns) < 4:
        return "ratings"
    value_columns = set(grid.numeric_columns) - set(grid.index_columns)
    if value_columns - set(grid.find_columns(ANALOGY_SECTION + "|id")) and not has_answers:
        if len(columns) == 4 and (grid.find_columns(THIRD) or not _starts_with_pair(grid, columns)):
            raise grid.make_error(
                "the rows have four words and a number, so these may be analogies or ratings. "
                + _KIND_ADVICE
            )
        return "ratings"
    rows = grid.rows[:SAMPLE_ROWS]
    word_counts = Counter(sum(map(bool, map(row.get_cell, columns))) for row in rows)
    word_count = word_counts.most_common(1)[0][0]
    stems = grid.get_column(columns[0])
    if word_count == 5 and not grid.header and 4 * len(set(stems)) <= len(stems):
        raise grid.make_error(
            "the first column repeats, so these may be analogies after their section, or synonym "
            "questions. " + _KIND_ADVICE
        )
    return "analogies" if word_count <= 4 else "synonyms"


def _detect_single_word_kind(grid: Grid) -> Kind | None:
    """Return the kind of a file that has one word on each row, or None for any other file."""
    columns = grid.find_word_columns()
    categories = grid.find_columns(CATEGORY)
    has_other_values = set(grid.numeric_columns) - {*grid.index_columns, *categories}
    if len(set(columns) - set(categories)) == 1 and categories and not has_other_values:
        return "categories"
    if grid.has_values:
        return "norms" if len(columns) == 1 and len(grid.find_pair_columns()) == 1 else None
    if len(grid.text_columns) == 2:
        fewer, more = sorted(len(set(grid.get_column(index))) for index in grid.text_columns)
        if 2 * fewer <= len(grid.rows) < 1.25 * more:
            return "categories"
    if grid.column_count == 2:
        raise grid.make_error(NO_ITEMS_MESSAGE)
    return None


def _starts_with_pair(grid: Grid, word_columns: list[int]) -> bool:
    """Return whether two of `word_columns` are named as a pair, or alone precede the numbers."""
    first_value = min(set(grid.numeric_columns) - set(grid.index_columns))
    return len(grid.find_pair_columns()) == 2 or word_columns[1] < first_value < word_columns[2]


def _strip_tags(test: ItemSet) -> ItemSet:
    """Remove part-of-speech suffixes (sun-n) if nearly every word has one."""
    words = {*chain.from_iterable(test.items), *test.candidates}
    stems = {word: match[1] for word in words if (match := _TAGGED_WORD.fullmatch(word))}
    if len(stems) < _MIN_TAGGED_FRACTION * len(words):
        return test
    *items, candidates = (
        [stems.get(w, w) for w in item] for item in (*test.items, test.candidates)
    )
    return replace(test, items=items, candidates=candidates or ())
