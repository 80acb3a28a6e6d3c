"""Occurrences in their original text, with the file and line of each."""

import re
from dataclasses import dataclass
from itertools import pairwise, starmap
from typing import NamedTuple

import numpy as np

from permutext.analysis.tokenized_corpus import Occurrences, TokenizedCorpus
from permutext.results import Table
from permutext.runtime.parallel import split_range

_SEPARATORS = re.compile(r"[\s\x00-\x03]+")  # The control codes separate listed tokens.


class RecordOrigin(NamedTuple):
    """The input that a record came from."""

    name: str  # empty for a Python value
    number: int | None  # the 1-based row or item number, if the input has several records
    first_line: int | None  # the line at which the record starts, if it is a plain text file


@dataclass(frozen=True, eq=False)
class SourceText:
    """The text of a `TokenizedCorpus`, and the byte span of each of its positions."""

    data: np.ndarray  # uint8: UTF-8, with a NUL after each record
    spans: np.ndarray  # (positions, 2) int32: start and stop, relative to the position's chunk
    chunk_positions: np.ndarray  # the first position of each chunk
    chunk_byte_offsets: np.ndarray  # the offset of each chunk in `data`
    origins: list[RecordOrigin]

    def get_byte_spans(self, positions: np.ndarray) -> np.ndarray:
        """Return the (positions, 2) start and stop offsets in `data`."""
        chunks = np.searchsorted(self.chunk_positions, positions, "right") - 1
        return np.asarray(self.spans[positions] + self.chunk_byte_offsets[chunks, None])

    def decode_span(self, start: int, stop: int) -> str:
        """Return `data[start:stop]` as one line of text."""
        text = self.data[start:stop].tobytes().decode(errors="replace")
        return _SEPARATORS.sub(" ", text).strip()

    def count_line_breaks(self, start: int, stop: int) -> int:
        """Return the number of line feeds in `data[start:stop]`."""
        data = self.data[start:stop]
        spans = split_range(len(data), 1 << 20)
        return sum(int(np.count_nonzero(data[span] == ord("\n"))) for span in spans)


def select_near(
    corpus: TokenizedCorpus, occurrences: Occurrences, others: Occurrences, radius: int
) -> Occurrences:
    """Return the `occurrences` that have all of one of `others` in their left or right window."""
    starts, stops = corpus.compute_windows(occurrences, radius)
    sides = (starts, occurrences.positions), (occurrences.positions + occurrences.length, stops)
    is_near = np.zeros(len(starts), bool)
    for side_starts, side_stops in sides:
        first = np.searchsorted(others.positions, side_starts)
        is_near |= first < np.searchsorted(others.positions, side_stops - others.length, "right")
    return occurrences.take(is_near)


def build_concordance(
    corpus: TokenizedCorpus, text: SourceText, occurrences: Occurrences, radius: int
) -> Table:
    """Return the columns `source`, `left`, `match` and `right`, with a row for each occurrence."""
    starts, stops = corpus.compute_windows(occurrences, radius)
    match_starts = text.get_byte_spans(occurrences.positions)[:, 0]
    bounds = np.column_stack(
        [
            text.get_byte_spans(starts)[:, 0],
            match_starts,
            text.get_byte_spans(occurrences.positions + occurrences.length - 1)[:, 1],
            text.get_byte_spans(stops - 1)[:, 1],
        ]
    )
    sources = _format_sources(corpus, text, occurrences.positions, match_starts)
    return Table(
        [
            (source, *starmap(text.decode_span, pairwise(offsets)))
            for source, offsets in zip(sources, bounds.tolist(), strict=True)
        ],
        ["source", "left", "match", "right"],
    )


def _format_sources(
    corpus: TokenizedCorpus, text: SourceText, positions: np.ndarray, byte_offsets: np.ndarray
) -> list[str]:
    """Return "file:line", "file:row" or "item N" for each of the ascending `positions`."""
    records = corpus.locate_records(positions)
    # A record starts after the NUL that ends the previous one.
    previous_ends = text.get_byte_spans((corpus.record_offsets[records] - 1).clip(0))[:, 0]
    record_starts = np.where(records > 0, previous_ends + 1, 0)
    sources, counted_until, line = [], -1, 0
    for record, record_start, offset in zip(records, record_starts, byte_offsets, strict=True):
        name, number, first_line = text.origins[record]
        if first_line is not None:
            if counted_until < record_start:
                counted_until, line = record_start, first_line
            number = line = line + text.count_line_breaks(counted_until, offset)
            counted_until = offset
        sources.append(f"item {number}" if not name else f"{name}:{number}" if number else name)
    return sources
