"""Termination signals as a request to stop, which training honors at its next safe point."""

import math
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from time import monotonic
from types import FrameType

from permutext.io.streams import ReadInterrupted
from permutext.runtime.logging import log

SHUTDOWN_GRACE_SECONDS = 0.5  # How long a stream may still deliver buffered data after a signal.
SIGNAL_DEBOUNCE_SECONDS = 1.0  # Signals this close together are one request: `timeout` sends two.


class Stopped(KeyboardInterrupt):
    """Training was stopped by a signal, and the text read so far is saved.

    Attributes:
        resumable: Whether files remain to be read, with `resume=True`.
    """

    def __init__(self, message: str, resumable: bool = False) -> None:
        super().__init__(message)
        self.resumable = resumable


class ShutdownHandler:
    """Records a stop request, and interrupts a blocked read after a grace period."""

    def __init__(self) -> None:
        self._request_time = math.inf
        self._grace_timer = threading.Timer(SHUTDOWN_GRACE_SECONDS, self._on_grace_timeout)
        self._is_installed = self._is_reading = self._is_interrupting = False

    @property
    def is_requested(self) -> bool:
        """Whether a termination signal has arrived."""
        return self._request_time < math.inf

    @contextmanager
    def install_handlers(self) -> Iterator[None]:
        """Handle the signals within this block. Python permits that only on the main thread."""
        if threading.current_thread() is not threading.main_thread():
            yield
            return
        numbers = [signal.SIGINT, signal.SIGTERM]
        if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
            numbers.append(signal.SIGHUP)  # Under nohup it stays ignored.
        previous = {number: signal.signal(number, self._handle_signal) for number in numbers}
        self._is_installed = True
        try:
            yield
        finally:
            self._is_installed = False
            self._grace_timer.cancel()
            if self._grace_timer.is_alive():
                self._grace_timer.join()
            for number, handler in previous.items():
                signal.signal(number, handler or signal.SIG_DFL)

    @contextmanager
    def allow_interruption(self) -> Iterator[None]:
        """Let `interrupt_read` end this block or, if it is blocked on a pipe, that pipe."""
        with suppress(ReadInterrupted):
            self._is_reading = True
            try:
                yield
            finally:
                self._is_reading = False

    def interrupt_read(self) -> None:
        """From another thread, interrupt the main thread's `allow_interruption` block."""
        if self._is_installed and self._is_reading:
            self._is_interrupting = True
            if hasattr(signal, "pthread_kill"):
                signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
            else:  # Windows
                signal.raise_signal(signal.SIGINT)

    def _on_grace_timeout(self) -> None:
        log.info("Saving the text read so far. To discard it, press Ctrl-C again.")
        self.interrupt_read()

    def _handle_signal(self, number: int, frame: FrameType | None) -> None:
        if self._is_interrupting:
            self._is_interrupting = False
            if self._is_reading:
                raise ReadInterrupted
        elif not self.is_requested:
            self._request_time = monotonic()
            if self._is_installed:
                self._grace_timer.start()
        elif number == signal.SIGINT and monotonic() > self._request_time + SIGNAL_DEBOUNCE_SECONDS:
            raise KeyboardInterrupt
