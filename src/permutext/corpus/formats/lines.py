"""Line and block iteration for the readers of text-based formats."""

from collections.abc import Iterable, Iterator

from permutext.corpus.options import ReadOptions
from permutext.corpus.records import TextStream
from permutext.io import encoding
from permutext.io.streams import ByteStream, IterableReader


def iter_numbered_lines(stream: ByteStream, options: ReadOptions) -> Iterator[tuple[int, str]]:
    """Return an iterator of (line number, decoded line without its line end)."""
    lines = encoding.read_lines(
        stream, stream.name, options.encoding, options.errors, stream.first_line
    )
    return enumerate(lines, stream.first_line)


def iter_decoded_blocks(stream: ByteStream, options: ReadOptions) -> Iterator[str]:
    """Return an iterator over the text of a stream, in blocks that may end anywhere."""
    return encoding.decode_stream(
        stream, stream.name, options.encoding, options.errors, stream.first_line
    )


def iter_line_blocks(
    stream: ByteStream, options: ReadOptions, delimiter: str = "\n"
) -> Iterator[str]:
    """Yield the text of a stream in blocks of complete lines. Each block ends with a line end.

    A block ends only at the last line end of an occurrence of `delimiter`, or with the stream.
    """
    pending: list[str] = []
    pending_length, line = 0, stream.first_line
    for text in iter_decoded_blocks(stream, options):
        if (offset := text.rfind(delimiter)) >= 0:
            offset += delimiter.rindex("\n") + 1
            yield (block := "".join([*pending, text[:offset]]))
            pending, pending_length, text, line = [], 0, text[offset:], line + block.count("\n")
        pending.append(text)
        if (pending_length := pending_length + len(text)) > encoding.MAX_RECORD_LENGTH:
            raise encoding.make_record_size_error(stream.name, f"line {line:,}")
    if pending_length:
        yield "".join(pending).removesuffix("\n") + "\n"


def encode_blocks(name: str, blocks: Iterable[str]) -> ByteStream:
    """Return a UTF-8 stream of the text that a reader extracts."""
    return ByteStream(IterableReader(block.encode(errors="replace") for block in blocks), name)


def make_text_stream(name: str, blocks: Iterable[str]) -> TextStream:
    """Return extracted text as a record that is tokenized as a plain file would be."""
    return TextStream(name, encode_blocks(name, blocks), "utf-8", "strict", is_extracted=True)
