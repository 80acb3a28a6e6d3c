"""Training data of fastText classifiers: a text and its __label__ tokens on each line."""

import re
from collections.abc import Iterator

from permutext.corpus.formats.lines import iter_line_blocks, make_text_stream
from permutext.corpus.options import ReadOptions
from permutext.corpus.records import Record
from permutext.io.streams import ByteStream

_LABEL = re.compile(r"__label__(?<!\S__label__)\S*+[ \t]?")


def is_fasttext(sample: str, name: str, options: ReadOptions) -> bool:
    """Return whether nearly every line starts or ends with a label."""
    lines = [tokens for line in sample.split("\n") if (tokens := line.split())]
    labeled_count = sum(bool(_LABEL.match(line[0]) or _LABEL.match(line[-1])) for line in lines)
    return labeled_count >= max(0.8 * len(lines), 1)


def read_fasttext(stream: ByteStream, options: ReadOptions) -> Iterator[Record]:
    """Yield the file as one text, without its labels."""
    blocks = iter_line_blocks(stream, options)
    yield make_text_stream(stream.name, (_LABEL.sub("", block) for block in blocks))
