"""A test file as a grid of cells, with its header and column types."""

import re
from collections.abc import Callable, Iterable
from itertools import filterfalse
from pathlib import Path
from typing import NamedTuple

from permutext.errors import InputError
from permutext.io.tables.header import (
    MAX_PREAMBLE_ROWS,
    SAMPLE_ROWS,
    detect_header,
    infer_column_count,
    infer_column_types,
    trim_row,
)
from permutext.runtime.logging import log

# Patterns for column names, in the form of `Grid.names`.
FIRST, SECOND, THIRD = (
    rf"(word|w|term|item|concept)({suffix})" for suffix in ("1|a|one", "2|b|two", "3|c|three")
)
STEM = r"stem|question|prompt|probe|cue"
ANSWER = r"(correct|right|gold)?answer|correct|key|expected"
CHOICE = r"(choice|option|alternative|distractor|foil)s?(\d*|[a-h])"
LABEL = r"\d+|[a-h]"
SECTION = r"section|category|relation|type"
ANALOGY_SECTION = rf"{SECTION}|label|group|class"
WORD = r"words?|item|concept|noun|lemma|term|token"
CATEGORY = r"category|class|label|cluster|group|type"
CUE, RESPONSE, STRENGTH = r"cue", r"response|associate|target", r"fsg|forward.*|.*strength"
PART_OF_SPEECH = r"[nvjars]|adj|adv|noun|verb|adjective|adverb|nn|vb|jj|rb"

NO_ITEMS_MESSAGE = (
    "found no test items. A row contains two words and a rating, the four words of an analogy, a "
    "stem with its answer and distractors, or a word and its norm or category. For free "
    "association, pass --kind associations."
)

_KNOWN_NAME_PAIR = re.compile(rf"({WORD}) ({CATEGORY})|({CATEGORY}) ({WORD})|{CUE} ({RESPONSE})")
_KNOWN_NAME = re.compile(
    rf"{STEM}|{ANSWER}|{CHOICE}|{LABEL}|{SECTION}|(word|w)\d*|target|label|id|score|similarity|mean|sd"
)


class Row(NamedTuple):
    """A row's line number, its cells without trailing blanks, and its section."""

    line: int
    cells: list[str]
    section: str

    def get_cell(self, index: int) -> str:
        return self.cells[index] if index < len(self.cells) else ""


class Grid:
    """The rows of a test file, without titles, comments and ": section" lines.

    Args:
        path: The file, or a placeholder for a frame.
        raw_rows: The line number and cells of each row.
        has_header: Whether the first row is known to be the header.

    Attributes:
        rows: The data rows.
        header: The column names as written; empty if the file has no header.
        names: The column names in lower case, without punctuation and spaces.
        column_count: The length of the longest sampled row.
        numeric_columns: Indices of the columns of numbers.
        text_columns: Indices of the other nonempty columns.
        index_columns: Indices of the leading numeric columns that number the rows.
    """

    def __init__(
        self, path: Path, raw_rows: Iterable[tuple[int, list[str]]], has_header: bool = False
    ) -> None:
        self.path = path
        rows, comments = _separate_comments(raw_rows)
        min_length = 2 if infer_column_count(row.cells for row in rows)[0] == 2 else 3
        title_count = next((i for i, row in enumerate(rows) if len(row.cells) >= min_length), None)
        if title_count is None:
            raise self.make_error(NO_ITEMS_MESSAGE)
        titles, rows = rows[:title_count], rows[title_count:]
        full_rows = [row.cells for row in rows if len(row.cells) > 1]
        sample = full_rows[len(full_rows) // 2 :][:SAMPLE_ROWS]
        self.column_count = max(map(len, sample))
        self.numeric_columns, self.text_columns = infer_column_types(sample)

        start = 1 if has_header else self._find_first_item(rows)
        if start == len(rows):
            raise self.make_error("found a header, but no test items.")
        headers = rows[start - 1 : start] or [
            row for row in comments if row.line < rows[0].line and _has_known_names(row)
        ]
        self.header = headers[-1].cells if headers else []
        if not start and titles and [len(cell.split()) for cell in titles[-1].cells] == [1, 1]:
            rows.insert(0, titles[-1])  # an incomplete item, not a title
        self.rows = [row for row in rows[start:] if row.cells != self.header]
        if headers and len(self.header) == self.column_count - 1 and self._is_row_number(0):
            self.header = ["", *self.header]  # R omits the heading of its row numbers
        self.names = list(map(_simplify_name, self.header))
        if self._is_row_number(0):  # pandas writes the number of an empty row
            self.rows = [row for row in self.rows if len(row.cells) > 1] or self.rows
        first_text_column = min(self.text_columns, default=0)
        self.index_columns = [
            index
            for index in self.numeric_columns
            if index < first_text_column and self._is_row_number(index)
        ]

    def _find_first_item(self, rows: list[Row]) -> int:
        """Return the index of the first row that is neither a title nor the header."""
        follows_header = False
        for index, row in enumerate(rows[:MAX_PREAMBLE_ROWS]):
            is_named = self._names_columns(rows, index)
            is_header = detect_header(row.cells, self.numeric_columns, is_named)
            if is_header is False or (is_header is None and follows_header):
                return index
            follows_header = bool(is_header) and len(row.cells) == self.column_count
            if is_named:
                return index + 1
            if not self.numeric_columns and len(row.cells) == self.column_count and all(row.cells):
                break  # without numbers, a complete row that has no known names is an item
        return 0

    def _names_columns(self, rows: list[Row], index: int) -> bool:
        """Synthetic words such as w1 and w2 resemble names, but then so does the next row."""
        if not _has_known_names(rows[index]):
            return False
        names = map(_simplify_name, rows[index].cells)
        if any(re.fullmatch(f"{STEM}|{ANSWER}|{SECTION}", name) for name in names):
            return True
        may_be_header = index == 0 or bool(self.numeric_columns)
        return may_be_header and not any(map(_has_known_names, rows[index + 1 : index + 2]))

    def _is_row_number(self, index: int) -> bool:
        cells = self.get_column(index)
        return len(set(cells)) == len(cells) and all(cell.rstrip(".").isdigit() for cell in cells)

    @property
    def has_values(self) -> bool:
        """Whether any numeric column is not a row number."""
        return self.numeric_columns != self.index_columns

    def get_column(self, index: int) -> list[str]:
        """Return the cells of one column."""
        return [row.get_cell(index) for row in self.rows]

    def find_columns(self, pattern: str) -> list[int]:
        """Return the indices of the columns whose entry in `names` matches `pattern` in full."""
        return [index for index, name in enumerate(self.names) if re.fullmatch(pattern, name)]

    def find_word_columns(self) -> list[int]:
        """Return the text columns, without those of sections, notes and parts of speech."""
        annotations = self.find_columns(rf"{SECTION}|id|(dom)?pos\d?|(note|comment|remark)s?")
        is_tag = re.compile(PART_OF_SPEECH, re.IGNORECASE).fullmatch
        columns = [index for index in self.text_columns if index not in annotations]
        word_columns = [
            index for index in columns if not all(is_tag(row.get_cell(index)) for row in self.rows)
        ]
        return word_columns if len(word_columns) > 1 and self.has_values else columns

    def find_pair_columns(self) -> list[int]:
        """Return the columns named like word1 and word2, or else all columns of words."""
        columns = self.find_columns(FIRST) + self.find_columns(SECOND)
        return columns if len(columns) == 2 else self.find_word_columns()

    def skip_rows(self, predicate: Callable[[Row], bool], reason: str) -> None:
        """Remove the rows that satisfy `predicate`, and log that they have `reason`."""
        if skipped := list(filter(predicate, self.rows)):
            if len(skipped) == len(self.rows):
                raise self.make_error(f"every row has {reason}.")
            log.warning(
                f"{self.path.name}: skipped {len(skipped):,} row(s) with {reason}, the first at "
                f"line {skipped[0].line:,}."
            )
            self.rows = list(filterfalse(predicate, self.rows))

    def get_sections(self, pattern: str = "section") -> list[str]:
        """Return each row's section: from a column that matches `pattern`, or ": section" lines."""
        for index in self.find_columns(pattern):
            return self.get_column(index)
        return [row.section for row in self.rows]

    def describe_column(self, index: int) -> str:
        """Return a column's number and name, for messages."""
        name = self.header[index] if index < len(self.header) else ""
        return f"{index + 1} ({name[:40]!r})" if name else str(index + 1)

    def make_error(self, problem: str, row: Row | None = None) -> InputError:
        """Build an error that names the file, and the line of `row` if it is provided."""
        return InputError(f"{self.path}{f', line {row.line:,}' if row else ''}: {problem}")

    def make_row_error(self, expected: str, row: Row) -> InputError:
        """Build the error for a row that does not contain the `expected` cells."""
        return self.make_error(f"expected {expected}, not {' | '.join(row.cells)[:80]!r}.", row)


def _separate_comments(raw_rows: Iterable[tuple[int, list[str]]]) -> tuple[list[Row], list[Row]]:
    """Return the ordinary rows and the comment rows."""
    rows, section = [], ""
    for line, raw_cells in raw_rows:
        cells = trim_row([cell.strip().strip('"') for cell in raw_cells])
        if not cells:
            continue
        if cells[0] == ":" or (len(cells) == 1 and cells[0][0] == ":"):
            section = " ".join(cells)[1:].strip()
        else:
            rows.append(Row(line, cells, section))
    comments = [row for row in rows if row.cells[0][:1] == "#"]
    if comments and any(re.match(r"#\w", row.get_cell(1)) for row in rows):  # words are hashtags
        comments = [row for row in comments if re.match(r"#(?!\w)", row.cells[0])]
    comment_lines = {row.line for row in comments}
    return [row for row in rows if row.line not in comment_lines], comments


def _simplify_name(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell.casefold())


def _has_known_names(row: Row) -> bool:
    """Return whether most cells of `row` are known column names."""
    names = [name for name in map(_simplify_name, row.cells) if name]
    if len(names) == 2:
        return bool(_KNOWN_NAME_PAIR.fullmatch(" ".join(names)))
    return 2 * sum(bool(_KNOWN_NAME.fullmatch(name)) for name in names) > len(names) > 2
