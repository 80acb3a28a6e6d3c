"""The text layer of PDF files."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from itertools import pairwise
from statistics import median

from permutext.corpus.detection import NotTextError
from permutext.corpus.formats.lines import make_text_stream
from permutext.corpus.formats.pdf_process import extract_pdf_text
from permutext.corpus.options import ReadOptions
from permutext.corpus.records import Record
from permutext.corpus.wrap_detection import (
    MIN_WIDTH,
    WIDTH_TOLERANCE,
    LineLayout,
    ends_sentence,
    is_split_word,
)
from permutext.corpus.wrapping import Unwrapper, may_unwrap
from permutext.errors import import_extra
from permutext.io.streams import ByteStream, make_corrupt_file_error, open_seekable

_LINE_END_HYPHEN = "\ufffe"  # PDFium replaces such a hyphen and the line end with this.
_CONTROL_CHARACTER = re.compile(r"[\0-\x08\r]")
_PAGE_NUMBER = re.compile(r"\W*(?:page )?(?:\d+|[ivxl]+)(?: ?(?:of|/) ?\d+)?\W*", re.IGNORECASE)
_MIN_HEADER_PAGE_COUNT = 3


def read_pdf(stream: ByteStream, options: ReadOptions) -> Iterator[Record]:
    """Yield the pages as one text, with lines joined and without running heads or page numbers."""
    if find_spec("pypdfium2") is None:
        import_extra("pypdfium2", "pdf")
    if not stream.peek_head():
        raise make_corrupt_file_error(stream.name, "at its start", "it is empty")
    with open_seekable(stream) as file:
        text = extract_pdf_text(file, stream.name)
    text = _CONTROL_CHARACTER.sub("", text).replace(_LINE_END_HYPHEN, "-\n")
    pages = _remove_margins([page.strip().split("\n") for page in text.split("\f")])
    text = "".join(
        "\n".join(lines) + ("\n\n" if ends_sentence(lines[-1].rstrip()) else "\n")
        for lines in pages
        if any(lines)
    )
    if not text:
        raise NotTextError(stream.name, "a PDF without a text layer")
    if may_unwrap(options.rules):
        is_soft_break = (
            LineLayout().is_soft_break if options.rules.wrapped else _make_break_test(text)
        )
        text = Unwrapper(is_soft_break, text).unwrap_text(text)
    yield make_text_stream(stream.name, [text])


def _make_break_test(text: str) -> Callable[[str, str], bool]:
    """Return a test for soft breaks. Typeset prose is always wrapped, at several widths."""

    def is_continued(line: str, next_line: str) -> bool:
        return next_line[:1].isalpha() and not (next_line[0].isupper() or ends_sentence(line))

    lines = list(map(str.strip, text.split("\n")))
    lengths = [len(line) for line, next_line in pairwise(lines) if is_continued(line, next_line)]
    lengths = [length for length in lengths if length >= MIN_WIDTH]
    if not (lengths and any(map(ends_sentence, lines))):
        return is_split_word
    width = median(lengths)

    def is_soft_break(line: str, next_line: str) -> bool:
        if is_split_word(line, next_line):
            return True
        length = len(line) + 1 + len(next_line.partition(" ")[0])
        if is_continued(line, next_line):
            return length >= 0.6 * width
        return length >= (1 - WIDTH_TOLERANCE) * width and not next_line.startswith("•")

    return is_soft_break


def _remove_margins(pages: list[list[str]]) -> list[list[str]]:
    """Remove page numbers, and the lines that recur at the top or bottom of many pages."""

    def mask_digits(line: str) -> str:
        return re.sub(r"\d+", "0", line.strip())

    counts = Counter(
        key for lines in pages for key in set(map(mask_digits, lines[:2] + lines[-2:]))
    )
    min_count = max(_MIN_HEADER_PAGE_COUNT, len(pages) // 3)

    def is_margin(line: str) -> bool:
        is_running_head = counts[mask_digits(line)] >= min_count and not ends_sentence(line.strip())
        return is_running_head or (len(line) < 30 and _PAGE_NUMBER.fullmatch(line) is not None)

    for lines in pages:
        for edge in (0, 0, -1, -1):
            if lines and is_margin(lines[edge]):
                del lines[edge]
    return pages
