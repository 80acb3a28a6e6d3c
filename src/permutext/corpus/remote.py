"""Files at URLs. A failed request is retried, and an interrupted download is resumed."""

import re
from collections.abc import Callable
from time import sleep
from typing import IO

from permutext.errors import InputError, MissingExtraError, PermutextError
from permutext.io.streams import make_corrupt_file_error
from permutext.runtime.logging import log

TIMEOUT_SECONDS = 60  # without data from a web server
OPEN_RETRY_COUNT, READ_RETRY_COUNT = 3, 6
FIRST_RETRY_DELAY_SECONDS = 0.25  # doubles with each consecutive failure
READ_BYTES = 1 << 14  # A failed read discards at most about this much.

_TRANSIENT_CLIENT_ERRORS = (408, 429)
# pathlib collapses the two slashes of a URL into one.
_URL_SCHEME = re.compile(r"([a-z][a-z0-9]+)://|(https?|s3|gs):[/\\]", re.IGNORECASE)


def parse_url(location: str) -> str | None:
    """Return `location` as a URL, restoring a slash that pathlib removed; None for a path."""
    if not (match := _URL_SCHEME.match(location)):
        return None
    return location if match[1] else location.replace("\\", "/").replace(":/", "://", 1)


def strip_credentials(url: str) -> str:
    """Return `url` without its user name and password."""
    return re.sub(r"(?<=://)[^/]*@", "", url, count=1)


def redact_url(url: str) -> str:
    """Return `url` without its credentials, query and fragment."""
    return re.sub(r"[?#].*", "", strip_credentials(url))


class Download:
    """The stored bytes of one version of a remote file. Error messages contain no credentials.

    Attributes:
        size: The length that the server declares, if any.
        is_complete: Whether the end of the file has been reached.
    """

    def __init__(self, url: str) -> None:
        import xxhash

        self._url, self._name = url, redact_url(url)
        self._position, self._checksum = 0, xxhash.xxh3_128()
        self._is_broken = self.is_complete = False
        try:
            self._file = call_with_retries(self._open_file, OPEN_RETRY_COUNT)
        except ImportError as error:
            raise MissingExtraError(f"Cannot read {self._name}. {error}") from error
        except Exception as error:  # Each transport has its own error classes.
            raise InputError(f"Cannot read {self._name}: {self._describe_error(error)}") from None
        size = getattr(self._file, "content_length", -1)
        self.size: int | None = size if size >= 0 else None
        headers = getattr(getattr(self._file, "response", None), "headers", {})
        self._has_validator = "Last-Modified" in headers or headers.get("ETag", "").startswith('"')

    @property
    def checksum(self) -> str:
        """The XXH3-128 checksum of the bytes read so far."""
        return self._checksum.hexdigest()

    def close(self) -> None:
        self._file.close()

    def read(self, size: int) -> bytes:
        try:
            data = call_with_retries(lambda: self._read_once(size), READ_RETRY_COUNT)
        except PermutextError:
            raise
        except Exception as error:
            location = f"after {self._position:,} bytes of the download"
            cause = self._describe_error(error)
            raise make_corrupt_file_error(self._name, location, cause) from None
        self._position += len(data)
        self.is_complete |= bool(size) and not data
        self._checksum.update(data)
        return data

    def _open_file(self) -> IO[bytes]:
        import smart_open

        is_http = self._url.lower().startswith("http")
        parameters = {"timeout": TIMEOUT_SECONDS, "buffer_size": READ_BYTES} if is_http else None
        return smart_open.open(self._url, "rb", compression="disable", transport_params=parameters)

    def _read_once(self, size: int) -> bytes:
        if self._is_broken:
            log.info(f"{self._name}: resuming the download after {self._position:,} bytes.")
            self._resume_download()
        self._is_broken = True
        data = self._file.read(min(size, READ_BYTES))
        if size and not data and self.size not in (None, self._position):
            raise OSError(f"the server declared {self.size:,} bytes")
        self._is_broken = False
        return data

    def _resume_download(self) -> None:
        """Continue at the current position, unless the file has changed on the server."""
        import xxhash

        if self._has_validator:
            # This sends a range request on condition that the file is unchanged.
            try:
                self._file.seek(self._position)
                return
            except OSError as error:
                if _is_transient(error):
                    raise
        # Without range requests, download the prefix again and compare it.
        self._has_validator = False
        self._file.close()
        self._file = self._open_file()
        checksum, remaining = xxhash.xxh3_128(), self._position
        while remaining and (data := self._file.read(min(remaining, 1 << 20))):
            checksum.update(data)
            remaining -= len(data)
        if checksum.digest() != self._checksum.digest():
            raise InputError(f"{self._name} changed on the server during the download.")
        size = getattr(self._file, "content_length", -1)
        self.size = size if size >= 0 else None

    def _describe_error(self, error: Exception) -> str:
        if response := _get_http_status(error):
            return f"the server responded with {response[0]} {response[1]}"
        return re.sub(r"\?\S+", "", str(error).replace(self._url, self._name))


def _get_http_status(error: Exception) -> tuple[int, str] | None:
    response = getattr(error, "response", None)
    if response is not None and hasattr(response, "status_code"):
        return response.status_code, response.reason
    return None


def _is_transient(error: Exception) -> bool:
    if status := _get_http_status(error):
        return status[0] >= 500 or status[0] in _TRANSIENT_CLIENT_ERRORS
    return not isinstance(error, ImportError | ValueError | NotImplementedError | MemoryError)


def call_with_retries[T](request: Callable[[], T], retry_count: int) -> T:
    """Call `request`, repeating it with exponential backoff after a transient failure."""
    for attempt in range(retry_count):
        try:
            return request()
        except Exception as error:
            if not _is_transient(error):
                raise
        sleep(FIRST_RETRY_DELAY_SECONDS * 2**attempt)
    return request()
