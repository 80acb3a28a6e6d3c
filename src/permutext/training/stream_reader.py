"""Reading input that may block or never end.

The caller's thread reads, because an iterator may be bound to that thread and only there can a
signal interrupt a read. A second thread learns, so checkpoints continue while the input is idle.
"""

import re
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextvars import copy_context
from queue import Empty, SimpleQueue
from time import monotonic, sleep
from typing import IO, NamedTuple, cast

from permutext.corpus.options import ReadOptions
from permutext.corpus.reader import Corpus
from permutext.corpus.records import Record, TextStream, TokenizedDocument
from permutext.io.encoding import decode_stream
from permutext.models.base import Model
from permutext.tokenization.boundaries import get_boundary_pattern
from permutext.training.signals import ShutdownHandler

MAX_QUEUED_BYTES = 1 << 24
DRAIN_LIMIT_BYTES = 1 << 20  # Still read after a stop request; more than a pipe's capacity.
MAX_PARTIAL_BYTES = 1 << 20  # Buffered while waiting for the end of a line or document.
OBJECT_OVERHEAD_BYTES = 64
IDLE_TIMEOUT_SECONDS = 1.0  # An input that is idle this long triggers a checkpoint.
POLL_SECONDS = 0.05


class _Block(NamedTuple):
    """Valid UTF-8 at byte `offset` of a plain text. The next block continues an incomplete one."""

    name: str
    offset: int
    data: bytes
    is_complete: bool


type _Item = Record | _Block | None  # None marks the end of the input.


class _BlockStream:
    """A binary stream over a block and its continuations."""

    def __init__(self, first: _Block, get_next: Callable[[], _Item]) -> None:
        self._block, self._get_next, self._position = first, get_next, 0

    def read(self, size: int) -> bytes:
        while self._position >= len(self._block.data) and not self._block.is_complete:
            self._block, self._position = cast(_Block, self._get_next()), 0
        data = self._block.data[self._position : self._position + size]
        self._position += len(data)
        return data


class _QueuedCorpus(Corpus):
    """A corpus of records that come from the reader's queue."""

    def __init__(self, records: Iterator[Record]) -> None:
        super().__init__((), ReadOptions())
        self._records, self.size = records, None

    def _read_records(self, options: ReadOptions) -> Iterator[Record]:
        return self._records


class StreamReader:
    """Passes a corpus from the thread that reads it to a thread that learns it.

    Attributes:
        is_idle: Whether the last `read_until` ended on the idle timeout.
        is_exhausted: Whether it ended at the end of the input.
        error: The exception that ended reading, if any.
    """

    def __init__(self, corpus: Corpus, model: Model, shutdown: ShutdownHandler) -> None:
        self._corpus, self._tokenizer, self._shutdown = corpus, model.tokenizer, shutdown
        pattern = get_boundary_pattern(model.tokenizer, model.context_unit)
        self._last_boundary = re.compile(b"(?s).*" + pattern) if pattern else None
        self._queue: SimpleQueue[tuple[_Item, int]] = SimpleQueue()
        self._enqueued_bytes = self._dequeued_bytes = 0
        self._partial: _Block | None = None  # The text after the last boundary read.
        self.is_idle = self.is_exhausted = False
        self.error: Exception | None = None

    def run_consumer(self, consume: Callable[[], None]) -> None:
        """Read until the end or a stop request, while `consume` calls `read_until` in a thread."""
        consumer: Future[None] = Future()

        def run_thread() -> None:
            try:
                consume()
                consumer.set_result(None)
            except BaseException as error:
                consumer.set_exception(error)
                self._shutdown.interrupt_read()

        threading.Thread(target=copy_context().run, args=[run_thread], daemon=True).start()
        try:
            with self._shutdown.allow_interruption():
                self._fill_queue(consumer)
        except Exception as error:
            self.error = error
        if self._partial:
            self._enqueue_item(self._partial._replace(is_complete=True))
        self._enqueue_item(None)
        consumer.result()

    def _fill_queue(self, consumer: Future[None]) -> None:
        drain_limit = None
        for item in self._iter_items():
            self._enqueue_item(item)
            if self._shutdown.is_requested:
                drain_limit = drain_limit or self._enqueued_bytes + DRAIN_LIMIT_BYTES
                if self._enqueued_bytes > drain_limit:
                    if isinstance(item, _Block) and item.is_complete:
                        self._partial = None  # The rest of its line has not been read.
                    return
            while self._enqueued_bytes - self._dequeued_bytes > MAX_QUEUED_BYTES and not (
                self._shutdown.is_requested or consumer.done()
            ):
                sleep(POLL_SECONDS / 10)
            if consumer.done():
                return

    def _iter_items(self) -> Iterator[_Item]:
        for record in self._corpus.iter_records(self._tokenizer):
            if isinstance(record, TextStream):
                yield from self._iter_blocks(record)
            else:  # Copy a list, since a generator may reuse it.
                yield list(record) if isinstance(record, list) else record

    def _iter_blocks(self, record: TextStream) -> Iterator[_Block]:
        rest = _Block(record.name, 0, b"", True)
        for text in decode_stream(record.stream, record.name, record.encoding, record.errors):
            data = rest.data + text.encode()
            match = self._last_boundary and self._last_boundary.match(data)
            end = match.end() if match else len(data) * (len(data) > MAX_PARTIAL_BYTES)
            block = rest._replace(data=data[:end], is_complete=bool(match))
            self._partial = rest = rest._replace(offset=rest.offset + end, data=data[end:])
            if end:
                yield block
        self._partial = None
        yield rest

    def _enqueue_item(self, item: _Item) -> None:
        self._enqueued_bytes += _estimate_size(item)
        self._queue.put((item, self._enqueued_bytes))

    def _dequeue_item(self, timeout: float | None = None) -> _Item:
        item, self._dequeued_bytes = self._queue.get(timeout=timeout)
        return item

    def read_until(self, is_due: Callable[[], bool]) -> Corpus:
        """Return the records that arrive until `is_due()`, the idle timeout or the end."""

        def iter_records() -> Iterator[Record]:
            last_arrival, self.is_idle = None, False
            while True:
                try:
                    item = self._dequeue_item(None if last_arrival is None else POLL_SECONDS)
                except Empty:
                    self.is_idle = (
                        last_arrival is not None
                        and monotonic() > last_arrival + IDLE_TIMEOUT_SECONDS
                    )
                else:
                    if item is None:
                        self.is_exhausted = True
                        return
                    if isinstance(item, _Block):
                        stream = cast(IO[bytes], _BlockStream(item, self._dequeue_item))
                        item = TextStream(item.name, stream, "utf-8", "strict", item.offset)
                    yield item
                    last_arrival = monotonic()
                if self.is_idle or is_due():
                    return

        return _QueuedCorpus(iter_records())


def _estimate_size(item: _Item) -> int:
    """Return the approximate memory of an item, in bytes."""
    if isinstance(item, str):
        return OBJECT_OVERHEAD_BYTES + len(item)
    if isinstance(item, _Block):
        return OBJECT_OVERHEAD_BYTES + len(item.data)
    if isinstance(item, TokenizedDocument):
        return OBJECT_OVERHEAD_BYTES * (1 + sum(map(len, item.sentences)))
    return OBJECT_OVERHEAD_BYTES * (1 + len(item) if isinstance(item, list | tuple) else 1)
