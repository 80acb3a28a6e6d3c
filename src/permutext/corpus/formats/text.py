"""Plain text."""

from collections.abc import Iterator

from permutext.corpus.formats.lines import iter_decoded_blocks, make_text_stream
from permutext.corpus.options import ReadOptions
from permutext.corpus.records import Record, TextStream
from permutext.corpus.wrapping import create_stream_unwrapper
from permutext.io.streams import ByteStream


def read_plain_text(stream: ByteStream, options: ReadOptions) -> Iterator[Record]:
    """Yield the file as one `TextStream`, with its lines joined if it is hard-wrapped."""
    name = stream.name
    if unwrapper := create_stream_unwrapper(stream, options):
        yield make_text_stream(name, unwrapper.unwrap_blocks(iter_decoded_blocks(stream, options)))
    else:
        yield TextStream(
            name, stream, options.encoding, options.errors, stream.first_byte, stream.first_line
        )
