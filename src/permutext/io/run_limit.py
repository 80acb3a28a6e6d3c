"""A limit on the distance between delimiters, which bounds the memory of a line or an XML value."""

from permutext.errors import InputError
from permutext.io.streams import Readable


class RunLimitedReader:
    """Reads from `source`, and raises if too many bytes pass without a delimiter.

    A block that is entirely whitespace counts as part of the run, even if it has delimiters.

    Args:
        source: The underlying stream.
        delimiters: The bytes that end a run.
        max_bytes: The longest run allowed.
        message: The message of the `InputError`.
    """

    def __init__(self, source: Readable, delimiters: bytes, max_bytes: int, message: str) -> None:
        self._source, self._delimiters = source, delimiters
        self._max_bytes, self._message = max_bytes, message
        self._run_bytes = 0

    def read(self, size: int, /) -> bytes:
        data = self._source.read(min(size, self._max_bytes))
        last = -1 if data.isspace() else max(map(data.rfind, self._delimiters))
        self._run_bytes = self._run_bytes + len(data) if last < 0 else len(data) - last - 1
        if self._run_bytes > self._max_bytes:
            raise InputError(self._message)
        return data
