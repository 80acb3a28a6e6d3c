"""Space-separated tables with a header or quoted words, from R's write.table or pandas."""

import re
from dataclasses import replace
from itertools import takewhile

from permutext.vector_formats import rows
from permutext.vector_formats.base import VectorFile, VectorFormat, WordVectors

_ROW_NUMBER = re.compile(r'("?)\d+\1 +(?=\S)')
_ESCAPED_QUOTE = re.compile(r'[\\"]"')  # R writes \" and pandas ""


def _infer_layout(head: bytes) -> tuple[bool, int] | None:
    """Return whether there is a header, and the number of dimensions; None for another format."""
    lines = [line.strip() for line in rows.strip_bom(head).lstrip().split(b"\n", 10)[:10]]
    if not lines[0]:
        return None
    dimensions = _count_values(lines[1]) if len(lines) > 1 and b" " in lines[1] else 0
    names = lines[0].decode("latin-1").split()  # a quoted number is a name
    if dimensions and len(names) - dimensions in (0, 1):
        cells = ["", *names][-dimensions - 1 :]
        if cells[-1].endswith('"') or rows.is_table_header(
            cells, lines[1].decode("latin-1").split()
        ):
            return True, dimensions
    is_quoted = all(re.match(rb'".+" ', line) for line in lines if line)
    return (False, dimensions) if is_quoted and (dimensions := _count_values(lines[0])) else None


def _count_values(line: bytes) -> int:
    """Count the numbers at the end of a line, excluding its first field."""
    return len(list(takewhile(rows.is_float, line.split()[:0:-1])))


def _read_table(file: VectorFile) -> WordVectors:
    has_header, dimensions = _infer_layout(file.head) or (False, 0)
    lines = rows.iter_nonblank_lines(file)
    if has_header:
        next(lines)
    data = rows.parse_text_rows(
        file, (_split_label(*line, dimensions) for line in lines), dimensions
    )
    labels = [label.strip() for label in data.words]
    if all(map(_ROW_NUMBER.match, labels)):
        labels = [label.split(None, 1)[1] for label in labels]
    return replace(data, words=list(map(_unquote, labels)))


def _split_label(line_number: int, line: bytes, dimensions: int) -> rows.TextRow:
    label = line.rsplit(None, dimensions)[0]
    if (
        b" " in label.strip()
        and rows.is_float(label.split()[-1])
        and not label.split()[0].strip(b'"').isdigit()
    ):
        label = label.split()[0]  # the row has too many numbers, which parsing reports
    return line_number, label, line[len(label) :]


def _unquote(label: str) -> str:
    is_quoted = len(label) > 2 and label[0] == label[-1] == '"'
    return _ESCAPED_QUOTE.sub('"', label[1:-1]) if is_quoted else label


R_TABLE = VectorFormat("r-table", detect=_infer_layout, read=_read_table)
