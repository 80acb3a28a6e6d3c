"""Incremental decoding of byte streams, with the line number of any decoding error."""

import codecs
import io
from collections.abc import Iterator
from itertools import chain

from permutext.errors import InputError, SettingError
from permutext.io.streams import HEAD_BYTES, ByteStream, Readable
from permutext.runtime.logging import log

MAX_RECORD_LENGTH = 100_000_000  # characters in one line, field or article
BLOCK_BYTES = 1 << 18

_ERROR_MARKER = "\udfff"  # a lone surrogate, which well-formed text never contains
codecs.register_error("permutext.mark", lambda error: (_ERROR_MARKER, error.end))


def normalize_encoding(encoding: str) -> str:
    """Return Python's canonical name for a text encoding, or raise `SettingError`."""
    try:
        "".encode(encoding)
        return codecs.lookup(encoding).name
    except LookupError, ValueError:
        raise SettingError(
            f"Unknown encoding {encoding!r}. Common ones are utf-8, utf-16, cp1252 and latin-1."
        ) from None


class DecodeError(InputError):
    """Bytes are invalid in the file's encoding. `problem` lacks the advice on `--errors`."""

    def __init__(self, problem: str, can_replace: bool = False) -> None:
        super().__init__(problem, can_replace)
        self.problem = problem

    def __str__(self) -> str:
        problem, can_replace = self.args
        return str(problem) + " For a noisy corpus, --errors replace continues." * can_replace


def suggest_wide_encoding(head: bytes) -> str | None:
    """Return the form of UTF-16 or UTF-32 to recommend for a file that starts with `head`."""
    if head.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    # The high byte of a space, a line end or any other ASCII character is 0.
    even_count, odd_count = head[::2].count(0), head[1::2].count(0)
    if max(even_count, odd_count) <= max(len(head) / 20, 2, 10 * min(even_count, odd_count)):
        return None
    encoding = "utf-16-be" if even_count > odd_count else "utf-16-le"
    return encoding if "".join(head.decode(encoding, "ignore").split()).isprintable() else None


def make_decode_error(name: str, location: str, encoding: str, head: bytes = b"") -> DecodeError:
    """Return the error for bytes that are invalid in `encoding`, at a location like "line 3".

    `head`, the start of the file, makes the advice specific.
    """
    problem = f"{name}, {location}: these bytes are not {encoding} text."
    if (suggestion := suggest_wide_encoding(head)) not in (None, encoding):
        return DecodeError(f"{problem} Pass --encoding {suggestion}.")
    if head and not suggestion and encoding in ("utf-16", "utf-32"):
        return DecodeError(
            f"{problem} It has no byte-order mark, so pass --encoding {encoding}-le or "
            f"{encoding}-be, or utf-8 if it is not {encoding}."
        )
    advice = "Give the file's encoding with --encoding, such as cp1252 or utf-16-le."
    return DecodeError(f"{problem} {advice}", can_replace=True)


def report_replaced_bytes(name: str, count: int, encoding: str) -> None:
    """Log a warning if `count` invalid byte sequences were replaced in a file."""
    if count:
        log.warning(f"{name}: replaced {count:,} byte sequence(s) that are not {encoding} text.")


def make_record_size_error(name: str, location: str) -> InputError:
    """Return the error for a record longer than `MAX_RECORD_LENGTH`."""
    return InputError(
        f"{name}, {location}: a record may contain at most {MAX_RECORD_LENGTH:,} characters."
    )


def decode_stream(
    stream: Readable, name: str, encoding: str, errors: str, line: int = 1
) -> Iterator[str]:
    """Yield blocks of text, without a byte-order mark and with every line end as "\\n".

    A NUL counts as an invalid byte. `line` is the number of the first line, for messages.
    """
    codec = codecs.getincrementaldecoder(normalize_encoding(encoding))("permutext.mark")
    decoder = io.IncrementalNewlineDecoder(codec, translate=True)
    read = getattr(stream, "read1", stream.read)
    replaced_count, is_first_block, is_final, head = 0, True, False, b""
    while not is_final:
        data = read(BLOCK_BYTES)
        is_final, head = not data, head or data[:HEAD_BYTES]
        try:
            text = decoder.decode(data, is_final)
        except UnicodeError:
            raise make_decode_error(name, f"line {line:,}", encoding, head) from None
        if is_first_block and text:
            text, is_first_block = text.removeprefix("\ufeff"), False
        for invalid in filter(text.__contains__, (_ERROR_MARKER, "\0")):
            if errors == "strict":
                line += text.count("\n", 0, text.index(invalid))
                location = f"line {line:,}" + " (a NUL)" * (invalid == "\0")
                raise make_decode_error(name, location, encoding, head)
            replaced_count += text.count(invalid)
            text = text.replace(invalid, "\ufffd")
        line += text.count("\n")
        yield text
    report_replaced_bytes(name, replaced_count, encoding)


def decode_sample(stream: ByteStream, encoding: str, size: int) -> str:
    """Return the complete lines in the first `size` bytes, without consuming or validating them."""
    head = stream.peek_head(size)
    text = head.decode(encoding, "ignore").removeprefix("\ufeff")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    is_truncated = len(head) == size and "\n" in text
    return text[: text.rindex("\n") + 1] if is_truncated else text


def read_lines(
    stream: Readable, name: str, encoding: str, errors: str, line: int = 1
) -> Iterator[str]:
    """Return an iterator over the decoded lines of a stream, without their line ends."""

    def iter_line_batches() -> Iterator[list[str]]:
        pending: list[str] = []  # fragments of the incomplete last line
        line_count, pending_length = line - 1, 0
        for text in decode_stream(stream, name, encoding, errors, line):
            *lines, remainder = text.split("\n")
            if pending_length + len(lines[0] if lines else remainder) > MAX_RECORD_LENGTH:
                raise make_record_size_error(name, f"line {line_count + 1:,}")
            if lines:
                lines[0] = "".join([*pending, lines[0]])
                pending, pending_length, line_count = [], 0, line_count + len(lines)
                yield lines
            pending.append(remainder)
            pending_length += len(remainder)
        if pending_length:
            yield ["".join(pending)]

    return chain.from_iterable(iter_line_batches())
