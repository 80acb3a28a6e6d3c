"""Resolution of paths, directories, globs, URLs and standard input to input files."""

# pathlib would triple the time spent on each file of a directory.
# ruff: noqa: PTH100, PTH111, PTH113, PTH116, PTH118, PTH119, PTH207

import glob
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from permutext.corpus.detection import NotTextError, report_skipped_files, validate_file_name
from permutext.corpus.options import ReadOptions
from permutext.corpus.remote import Download, parse_url, redact_url, strip_credentials
from permutext.errors import InputError
from permutext.io.hidden_files import is_hidden
from permutext.io.streams import ByteRangeStream, ByteStream, open_file_stream

MAX_PATH_LENGTH = 4096
CHECKSUM_BLOCK_BYTES = 1 << 20
# The lengths of a file's head that are hashed. A shorter head could be recovered from its hash.
HEAD_SIZES = tuple(1 << exponent for exponent in range(8, 21))
HEAD_HASH_LENGTH = 8  # hexadecimal digits


class DownloadCache:
    """The checksum of the last complete download of a URL, if there was one."""

    checksum: str | None = None


@dataclass
class ReadReport:
    """What a pass has found in a file, once it has read all of it.

    Attributes:
        is_empty: Whether the file was skipped, or contains no word.
        member_checksums: For an archive, those of the members that were read as text.
    """

    is_empty: bool = False
    member_checksums: tuple[str, ...] = ()


class InputFile(NamedTuple):
    """One file of a corpus.

    Attributes:
        name: The name for messages, without the credentials of a URL.
        location: An absolute path, a URL, or "-" for standard input.
        size: The stored size in bytes, if known.
        is_explicit: Whether the user named it, rather than a directory or glob that contains it.
        rereadable: Whether it can be read more than once.
        real_path: The identity of the file: `location` with symbolic links resolved, or a URL
            without its password. A URL's query can be secret, so store only a hash of this.
        start, stop: The byte range to read, for a local file. `start` must be an offset at which
            `corpus.ranges` allows a split.
        count_lines: Whether messages number the lines of a range from the start of the file.
        download_cache: None for a local file.
        inode: Identifies a file that has several hard links; otherwise empty.
        skipped_members: For an archive, the indices of the members not to read.
        includes_spark_files: For an archive, whether to read the members that Spark left.
        report: Filled in by each pass, if it is not None.
    """

    name: str
    location: str
    size: int | None
    is_explicit: bool = True
    rereadable: bool = True
    real_path: str = ""
    start: int = 0
    stop: int | None = None
    count_lines: bool = True
    download_cache: DownloadCache | None = None
    inode: str = ""
    skipped_members: tuple[int, ...] = ()
    includes_spark_files: bool = False
    report: ReadReport | None = None

    @property
    def identity(self) -> str:
        """A key that is equal for all the paths and links to one file."""
        return self.inode or self.real_path

    @property
    def range_size(self) -> int | None:
        """The number of stored bytes to read, if known."""
        stop = self.size if self.stop is None else self.stop
        return None if stop is None else stop - self.start


def resolve_inputs(
    inputs: Iterable[str | os.PathLike[str]],
    options: ReadOptions | None = None,
    spark_files: list[str] | None = None,
) -> list[InputFile]:
    """Return the files that `inputs` name. Directories are read recursively, in sorted order.

    A file occurs once for each path to it; `deduplicate_files` keeps the first. The paths of
    Spark's leftovers, which are not read, are appended to `spark_files`.

    Raises:
        InputError: If an input does not exist, is unreadable, or contains no text file.
    """
    resolver = _Resolver(options or ReadOptions())
    files: list[InputFile] = []
    for source in inputs:
        if not (matches := list(resolver.resolve_input(os.fspath(source)))):
            report_skipped_files(resolver.skipped)
            raise InputError(f"{source} contains no text files.")
        files += matches
    report_skipped_files(resolver.skipped)
    if spark_files is not None:
        spark_files += resolver.spark_files
    return files


def resolve_spark_files(path: str, options: ReadOptions) -> list[InputFile]:
    """Return the text files at one of the `spark_files` of `resolve_inputs`."""
    return list(_Resolver(options, True).walk_path(path, _resolve_links(path), False, ()))


def deduplicate_files(files: Iterable[InputFile]) -> list[InputFile]:
    """Return the first occurrence of each file, however it was named or linked."""
    unique: dict[str, InputFile] = {}
    for file in files:
        unique.setdefault(file.identity, file)
    return list(unique.values())


class _Resolver:
    """Expands inputs to files, and collects in `skipped` those that have no reader."""

    def __init__(self, options: ReadOptions, include_spark_files: bool = False) -> None:
        self._options, self._include_spark_files = options, include_spark_files
        self.spark_files: list[str] = []
        self.skipped: list[tuple[str, str]] = []

    def resolve_input(self, source: str) -> Iterable[InputFile]:
        if source == "-":
            return [InputFile("standard input", "-", None, rereadable=False, real_path="-")]
        if url := parse_url(source):
            return [self._resolve_url(url)]
        path = source if os.path.lexists(source) else os.path.expanduser(source)
        if os.path.lexists(path):
            return self.walk_path(path, _resolve_links(path), True, ())
        is_text = len(source) > MAX_PATH_LENGTH or "\n" in source or "\0" in source
        if matches := [] if is_text else sorted(glob.glob(path, recursive=True)):
            return self._walk_glob_matches(matches, path)
        quoted = f"{source[:60]!r}…" if is_text else repr(source)
        advice = " To learn from a text itself, put it in a list." * (source.count(" ") > 2)
        raise InputError(f"No file or directory matches {quoted}.{advice}")

    def _resolve_url(self, url: str) -> InputFile:
        name = redact_url(url)
        validate_file_name(name, self._options)
        with closing(Download(url)) as download:
            return InputFile(
                name,
                url,
                download.size,
                real_path=strip_credentials(url),
                download_cache=DownloadCache(),
            )

    def _walk_glob_matches(self, matches: list[str], pattern: str) -> Iterator[InputFile]:
        seen: set[str] = set()  # "**" matches both a directory and its files.
        for match in matches:
            if _count_hidden_components(match) <= _count_hidden_components(pattern):
                for file in self.walk_path(match, _resolve_links(match), False, ()):
                    if file.location not in seen:
                        seen.add(file.location)
                        yield file
            elif not is_hidden(os.path.basename(match), True) and os.path.isfile(match):
                self.spark_files.append(match)

    def walk_path(
        self, path: str, real_path: str, is_explicit: bool, ancestors: tuple[str, ...]
    ) -> Iterator[InputFile]:
        try:
            # Inode numbers cannot identify directories: some network file systems report 0.
            status = os.stat(path)
            if not stat.S_ISDIR(status.st_mode):
                yield self._describe_file(path, real_path, status, is_explicit)
            elif real_path not in ancestors:  # Otherwise a link leads back to an ancestor.
                prefix = os.path.join(real_path, "")
                for entry in self._list_directory(path):
                    target = prefix + os.path.normcase(entry.name)
                    if entry.is_symlink() or entry.is_junction():
                        target = _resolve_links(target)
                    yield from self.walk_path(entry.path, target, False, (*ancestors, real_path))
        except NotTextError as error:
            if is_explicit:
                raise
            self.skipped.append(error.args)
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from error

    def _describe_file(
        self, path: str, real_path: str, status: os.stat_result, is_explicit: bool
    ) -> InputFile:
        is_regular = stat.S_ISREG(status.st_mode)
        if not (is_regular or is_explicit):
            raise NotTextError(path, "a pipe or device")
        validate_file_name(path, self._options)
        if not os.access(path, os.R_OK):
            raise InputError(f"Cannot read {path}: permission denied.")
        size = status.st_size if is_regular else None
        rereadable = is_regular and not path.startswith(("/dev/stdin", "/dev/fd/"))
        file = InputFile(path, os.path.abspath(path), size, is_explicit, rereadable, real_path)
        if is_regular and status.st_nlink > 1 and status.st_ino:
            # The size and time guard against file systems whose inode numbers are not unique.
            identity = status.st_dev, status.st_ino, size, status.st_mtime_ns
            return file._replace(inode=repr(identity))
        return file

    def _list_directory(self, path: str) -> Iterator[os.DirEntry[str]]:
        entries = {entry.name: entry for entry in os.scandir(path)}
        if "manifest.json" in entries and any(name.endswith(".npy") for name in entries):
            raise NotTextError(path, "a model")
        for name in sorted(entries):
            if not is_hidden(name, self._include_spark_files):
                yield entries[name]
            elif not is_hidden(name, True):
                self.spark_files.append(entries[name].path)


def _resolve_links(path: str) -> str:
    return os.path.normcase(os.path.realpath(path))


def _count_hidden_components(path: str) -> int:
    return sum(map(is_hidden, path.replace(os.sep, "/").split("/")))


@contextmanager
def open_input_file(file: InputFile) -> Iterator[ByteStream]:
    """Open the stored bytes of `file`, without decompressing them."""
    if file.location == "-":
        yield ByteStream(sys.stdin.buffer, file.name, is_live=True)
    elif parse_url(file.location):
        with closing(Download(file.location)) as download:
            yield ByteStream(download, file.name)
            if download.is_complete and file.download_cache:
                file.download_cache.checksum = download.checksum
    else:
        with open_file_stream(file.location, file.name) as stream:
            if stream.file and (file.start or file.stop is not None):
                stop = file.start + (file.range_size or 0)
                yield ByteRangeStream(stream.file, file.name, file.start, stop, file.count_lines)
            else:
                yield stream


def compute_file_checksum(file: InputFile) -> str:
    """Return the XXH3-128 checksum of the stored bytes of `file`, from offset 0 to `file.stop`.

    A URL that has been read to its end is not downloaded again.
    """
    if file.download_cache is None:
        return hash_local_file(file)[0]
    if file.download_cache.checksum:
        return file.download_cache.checksum
    with open_input_file(file) as stream:
        return ChecksumReader(stream).finish_checksum()


class ChecksumReader:
    """Computes the checksum of the bytes that are read through it."""

    def __init__(self, stream: ByteStream) -> None:
        import xxhash

        self._stream, self._checksum = stream, xxhash.xxh3_128()

    def read(self, size: int, /) -> bytes:
        self._checksum.update(data := self._stream.read1(size))
        return data

    def finish_checksum(self) -> str:
        """Read the rest of the stream, and return the checksum of all of it."""
        while self.read(CHECKSUM_BLOCK_BYTES):
            pass
        return self._checksum.hexdigest()


def hash_local_file(file: InputFile) -> tuple[str, str]:
    """Return a file's checksum, and the joined hashes of its head at each of `HEAD_SIZES`.

    The second result of a file is a prefix of that of any version that has grown from it.
    """
    import xxhash

    checksum, head = xxhash.xxh3_128(), memoryview(b"")
    remaining = sys.maxsize if file.stop is None else file.stop
    try:  # A ByteStream would take several times as long for a small file.
        with open(file.location, "rb", buffering=0) as raw:  # noqa: PTH123
            while remaining and (data := raw.read(min(remaining, CHECKSUM_BLOCK_BYTES))):
                checksum.update(data)
                head, remaining = head or memoryview(data), remaining - len(data)
    except OSError as error:
        raise InputError(f"Cannot read {file.name}: {error.strerror}.") from error
    hashes = [xxhash.xxh3_64_hexdigest(head[:size]) for size in HEAD_SIZES if size <= len(head)]
    return checksum.hexdigest(), "".join([each[:HEAD_HASH_LENGTH] for each in hashes])
