"""Project Gutenberg books, without the header and the licence."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from permutext.corpus.detection import read_sample
from permutext.corpus.formats.lines import encode_blocks, iter_line_blocks
from permutext.corpus.formats.text import read_plain_text
from permutext.corpus.options import ReadOptions
from permutext.corpus.records import Record
from permutext.io.streams import ByteStream

# The title in a marker can continue on a second line. Older books end their header in small print.
_START_MARKER = re.compile(
    r"\n[ \ufeff]*+(?:\*\*\* ?START OF (?:TH(?:E|IS) )?(?:COPYRIGHTED )?PROJECT GUTENBERG"
    r"(?:[^\n*]*+\n[^\n*]*+\*\*\*|[^\n]*+)|\*END\*? ?THE SMALL PRINT[^\n]*+)",
    re.IGNORECASE,
)
_END_MARKER = re.compile(
    r"\n *+(?:\*\*\* ?END OF (?:TH(?:E|IS) )?(?:COPYRIGHTED )?PROJECT GUTENBERG"
    r"|End of (?:the |this )?Project Gutenberg(?:'s|’s| e-?(?:book|text)))",
    re.IGNORECASE,
)


def has_start_marker(text: str) -> bool:
    """Return whether `text` contains the line that ends Project Gutenberg's header."""
    return _START_MARKER.search("\n" + text) is not None


def is_gutenberg(sample: str, name: str, options: ReadOptions) -> bool:
    """Return whether the sample contains Project Gutenberg's header."""
    return has_start_marker(sample)


def strip_boilerplate(blocks: Iterable[str]) -> Iterator[str]:
    """Yield the text between each pair of markers. Each block consists of whole paragraphs."""
    is_in_book = False
    for block in blocks:
        text, offset = "\n" + block, 0
        while marker := (_END_MARKER if is_in_book else _START_MARKER).search(text, offset):
            if is_in_book:
                yield text[max(offset, 1) : marker.start()] + "\n\n"
            is_in_book, offset = not is_in_book, marker.end()
        if is_in_book:
            yield text[max(offset, 1) :]


def read_gutenberg(stream: ByteStream, options: ReadOptions) -> Iterator[Record]:
    """Yield the books of a file as one plain text."""
    blocks: Iterable[str] = iter_line_blocks(stream, options, "\n\n")
    if options.format != "gutenberg" or has_start_marker(read_sample(stream, options)):
        blocks = strip_boilerplate(blocks)
    body = encode_blocks(stream.name, blocks)
    return read_plain_text(body, replace(options, encoding="utf-8", errors="strict"))
