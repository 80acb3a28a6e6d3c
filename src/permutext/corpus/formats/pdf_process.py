"""Running `pdf_worker` under limits. A process is reused, since starting one takes 0.1 s."""

import atexit
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from typing import IO, cast

import psutil

from permutext.corpus.detection import NotTextError
from permutext.corpus.formats import pdf_worker
from permutext.errors import InputError
from permutext.io import encoding
from permutext.io.streams import make_corrupt_file_error

MAX_MEMORY_BYTES = 500_000_000
MAX_IDLE_MEMORY_BYTES = 100_000_000  # A larger process is not reused.
MAX_PAGE_CPU_SECONDS = 10
POLL_SECONDS = 0.02


class _Worker:
    """One process, for one thread at a time."""

    def __init__(self) -> None:
        command, pipe = [sys.executable, "-P", pdf_worker.__file__], subprocess.PIPE
        self._resources = resources = ExitStack()
        self._output = resources.enter_context(tempfile.TemporaryFile(buffering=0))  # noqa: SIM115
        self._process = resources.enter_context(
            subprocess.Popen(command, stdin=pipe, stdout=self._output, stderr=pipe)
        )
        self._owner_id = os.getpid()

    @property
    def is_usable(self) -> bool:
        """Whether the process is running, and was not inherited through a fork."""
        return self._owner_id == os.getpid() and self._process.poll() is None

    def close(self) -> None:
        if self._owner_id == os.getpid():
            self._process.kill()
            with suppress(OSError):  # Part of a request may be unsent.
                self._resources.close()

    def measure_usage(self) -> tuple[int, float]:
        """Return the resident bytes and the CPU seconds of the process."""
        with suppress(psutil.NoSuchProcess):
            # On Windows, a virtual environment's python.exe is a launcher with one child.
            launcher = psutil.Process(self._process.pid)
            worker = (launcher.children() or [launcher])[0] if os.name == "nt" else launcher
            return worker.memory_info().rss, sum(worker.cpu_times()[:2])
        return 0, 0.0

    def extract_text(self, file: IO[bytes], name: str) -> tuple[str, str]:
        """Return the text and any error message. Raise `InputError` if a limit is exceeded."""
        output_size, page_start_seconds = 0, self.measure_usage()[1]
        with ThreadPoolExecutor(1) as pool:
            reply = pool.submit(self._send_request, file)
            try:
                while wait([reply], POLL_SECONDS).not_done:
                    memory_bytes, cpu_seconds = self.measure_usage()
                    size = os.fstat(self._output.fileno()).st_size
                    if size > output_size:
                        output_size, page_start_seconds = size, cpu_seconds
                    _validate_usage(name, size, memory_bytes, cpu_seconds - page_start_seconds)
            except BaseException:
                self._process.kill()  # This also ends the pool's thread.
                raise
        self._output.seek(0)  # The two processes share this position.
        text = self._output.read().decode(errors="replace")
        self._output.seek(0)
        self._output.truncate()
        return text, reply.result()

    def _send_request(self, file: IO[bytes]) -> str:
        requests, replies = cast(list[IO[bytes]], [self._process.stdin, self._process.stderr])
        size = file.seek(0, os.SEEK_END)
        file.seek(0)
        with suppress(BrokenPipeError):  # The reason follows on standard error.
            requests.write(b"%d\n" % size)
            for remaining in range(size, 0, -pdf_worker.BLOCK_BYTES):
                length = min(remaining, pdf_worker.BLOCK_BYTES)
                requests.write(file.read(length).ljust(length))  # The file may have shrunk.
            requests.flush()
        last_line = ""
        for line in replies:
            last_line = line.decode(errors="replace").strip()
            if last_line.startswith(pdf_worker.REPLY_PREFIX):
                return last_line.removeprefix(pdf_worker.REPLY_PREFIX)
        status = self._process.wait()
        return last_line or f"the parser exited with status {status}"


def _validate_usage(name: str, text_bytes: int, memory_bytes: int, page_seconds: float) -> None:
    if text_bytes > encoding.MAX_RECORD_LENGTH:
        raise encoding.make_record_size_error(name, "its text")
    if memory_bytes > MAX_MEMORY_BYTES or page_seconds > MAX_PAGE_CPU_SECONDS:
        raise InputError(
            f"{name} expands past the limit for a PDF: {MAX_MEMORY_BYTES:,} bytes of memory, "
            f"and {MAX_PAGE_CPU_SECONDS} seconds for a page."
        )


_idle_workers: list[_Worker] = []


@atexit.register
def close_idle_workers() -> None:
    """End the processes that are waiting for a request."""
    while _idle_workers:
        _idle_workers.pop().close()


def _acquire_worker() -> _Worker:
    with suppress(IndexError):
        while not (worker := _idle_workers.pop()).is_usable:
            worker.close()
        return worker
    return _Worker()


def extract_pdf_text(file: IO[bytes], name: str) -> str:
    """Return the text of a PDF, with a form feed after each page."""
    worker = _acquire_worker()
    with ExitStack() as cleanup:
        cleanup.callback(worker.close)
        text, cause = worker.extract_text(file, name)
        if "password" in cause.lower():
            raise NotTextError(name, "an encrypted PDF")
        if cause:
            raise make_corrupt_file_error(name, f"at page {text.count('\f') + 1:,}", cause)
        if worker.measure_usage()[0] <= MAX_IDLE_MEMORY_BYTES:
            cleanup.pop_all()
            _idle_workers.append(worker)
    return text
