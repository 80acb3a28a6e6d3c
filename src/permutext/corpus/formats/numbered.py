"""Sentences that each follow a serial number, as in the Leipzig Corpora Collection."""

import re
from collections.abc import Iterator
from itertools import pairwise

from permutext.corpus.detection import make_ambiguity_error
from permutext.corpus.formats.lines import iter_line_blocks, make_text_stream
from permutext.corpus.options import ReadOptions
from permutext.corpus.records import Record
from permutext.corpus.wrap_detection import ends_sentence
from permutext.io.streams import ByteStream

_ROW = re.compile(r" *([0-9]{1,8})\t([^\t]*)")
_NUMBER = re.compile(r"\n *+\d++[.:)]?(?:[\t ]|(?=\n))")
_SPACED_ROW = re.compile(r" *([0-9]{1,8})[.):]? +(\S[^\t]*)")
_MIN_SPACED_ROW_COUNT = 20  # A shorter run of such lines may be an ordinary list.
_MAX_MEAN_STEP = 10  # Corpora from which sentences were removed have gaps in their numbers.


def is_numbered(sample: str, name: str, options: ReadOptions) -> bool:
    """Return whether every line is a serial number, a separator and a sentence."""
    if not _ROW.match(sample.lstrip()):
        return _has_spaced_numbers(sample)
    lines = [
        line.rstrip() + "\t" * ("\t" not in line.rstrip())
        for line in sample.split("\n")
        if line.strip()
    ]
    rows = [match for line in lines if (match := _ROW.fullmatch(line))]
    if len(rows) < max(0.95 * len(lines), 2):
        return False
    sentence_count = sum(
        any(map(str.isalpha, row[2])) and (" " in row[2] or not row[2].isascii()) for row in rows
    )
    if sentence_count < 0.5 * len(rows):
        return False
    steps = [second - first for first, second in pairwise(int(row[1]) for row in rows)]
    if min(steps) > 0 and (max(steps) == 1 or int(rows[-1][1]) <= _MAX_MEAN_STEP * len(rows)):
        return True
    evidence = f"each line starts with a number that may be an id or label, as in {lines[0][:40]!r}"
    raise make_ambiguity_error(name, evidence, "numbered")


def _has_spaced_numbers(sample: str) -> bool:
    """Return whether all lines are like "1. A sentence.", with consecutive numbers."""
    rows: list[re.Match[str]] = []
    for line in filter(None, map(str.rstrip, sample.split("\n"))):
        row = _SPACED_ROW.fullmatch(line)
        if not row or (rows and int(row[1]) != int(rows[-1][1]) + 1):
            return False
        rows.append(row)
    sentence_count = sum(ends_sentence(row[2]) for row in rows)
    return len(rows) >= _MIN_SPACED_ROW_COUNT and 2 * sentence_count >= len(rows)


def read_numbered(stream: ByteStream, options: ReadOptions) -> Iterator[Record]:
    """Yield the file as one text, without the number that starts each line."""
    blocks = iter_line_blocks(stream, options)
    yield make_text_stream(stream.name, (_NUMBER.sub("\n", "\n" + block)[1:] for block in blocks))
