"""Output path validation and atomic file replacement."""

import os
import platform
import re
import secrets
import stat
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from permutext.errors import SettingError

_TEMPORARY_NAME = re.compile(r"\.permutext-(\w+)-(\d+)-[0-9a-f]{16}\.tmp")  # host, process id


def validate_output_path(
    path: str | os.PathLike[str], force: bool = False, *, suffixes: Sequence[str] = ()
) -> Path:
    """Check that a file can be created at `path`. Call this before any long computation.

    Args:
        path: The output file.
        force: Whether an existing file may be replaced.
        suffixes: The allowed suffixes, in lower case. If empty, any suffix is allowed.

    Returns:
        `path` as a `Path`.

    Raises:
        SettingError: The suffix is not allowed, the file exists and `force` is false, or the
            parent directory does not exist.
    """
    path = Path(path)
    if suffixes and path.suffix.lower() not in suffixes:
        raise SettingError(f"Cannot write {path}: the suffix must be one of {', '.join(suffixes)}.")
    if os.path.lexists(path) and not force:
        raise SettingError(f"{path} exists. Choose another name, or replace it with --force.")
    if not path.parent.is_dir():
        raise SettingError(f"Cannot write {path}: there is no directory {path.parent}.")
    return path


@contextmanager
def atomic_write(
    path: str | os.PathLike[str], force: bool = False, sync: bool = True
) -> Iterator[IO[bytes]]:
    """Open a binary stream whose content replaces `path` atomically if the block succeeds.

    A replaced file's permissions and group are preserved. On Linux the content has no name until it
    is complete, so a killed process leaves nothing behind. Elsewhere, the next write to the same
    directory deletes the temporary files of terminated processes.

    Args:
        path: The output file.
        force: Whether an existing file may be replaced.
        sync: Whether to `fsync` the content before the rename.

    Raises:
        SettingError: `validate_output_path` rejects `path`, or writing fails.
    """
    path = validate_output_path(path, force)
    name = f".permutext-{_get_host_id()}-{os.getpid()}-{secrets.token_hex(8)}.tmp"
    temporary_path = path.with_name(name)
    try:
        previous = path.stat() if path.is_file() else None
        mode = 0o600 if previous else 0o666  # private until the previous permissions are copied
        descriptor = _create_unnamed_file(path.parent, mode)
        is_named = descriptor is None
        if descriptor is None:
            _delete_orphaned_files(path.parent)
            flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
            descriptor = os.open(temporary_path, flags, mode)
        with os.fdopen(descriptor, "wb") as stream:
            if previous:
                _copy_permissions(previous, descriptor)
            yield stream
            stream.flush()
            if sync:
                os.fsync(descriptor)
            if not is_named:
                os.link(f"/proc/self/fd/{descriptor}", temporary_path, follow_symlinks=True)
        temporary_path.replace(validate_output_path(path, force))
    except OSError as error:
        raise SettingError(f"Cannot write {path}: {error.strerror}.") from error
    finally:
        with suppress(OSError):
            temporary_path.unlink()


def _create_unnamed_file(directory: Path, mode: int) -> int | None:
    """Return the descriptor of an O_TMPFILE file, or None if the system does not support it."""
    if hasattr(os, "O_TMPFILE") and Path("/proc/self/fd").is_dir():
        with suppress(OSError):
            return os.open(directory, os.O_TMPFILE | os.O_WRONLY, mode)
    return None


def _copy_permissions(previous: os.stat_result, descriptor: int) -> None:
    mode = stat.S_IMODE(previous.st_mode) & 0o777
    if os.fstat(descriptor).st_gid != previous.st_gid:
        try:
            os.fchown(descriptor, -1, previous.st_gid)
        except OSError:
            mode &= ~stat.S_IRWXG  # these permissions were granted to another group
    with suppress(OSError):  # some file systems, such as FAT, have no permissions
        os.fchmod(descriptor, mode)


def _delete_orphaned_files(directory: Path) -> None:
    """Delete the temporary files in `directory` whose process on this host has terminated."""
    import psutil

    for path in directory.glob(".permutext-*.tmp"):
        match = _TEMPORARY_NAME.fullmatch(path.name)
        if match and match[1] == _get_host_id() and not psutil.pid_exists(int(match[2])):
            with suppress(OSError):
                path.unlink()


def _get_host_id() -> str:
    """Return a hash of the host name, since a directory may be shared between hosts."""
    return f"{zlib.crc32(platform.node().encode()):08x}"
