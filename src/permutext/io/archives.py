"""The members of zip and tar archives, as byte streams."""

import tarfile
import zipfile
from collections.abc import Iterator
from typing import IO, Self, cast

from permutext.errors import InputError
from permutext.io.hidden_files import is_hidden
from permutext.io.streams import ByteStream, make_corrupt_file_error, open_seekable

SkippedFiles = list[tuple[str, str]]  # (file name, description of its type)

_SYMLINK_FILE_TYPE = 0o12  # in the top four bits of a zip entry's external attributes
_ENCRYPTED_FLAG = 1
_MEMBER_COST_BYTES = 1 << 12  # the time to open a member, as an amount of text


def _is_visible(path: str, include_spark_files: bool) -> bool:
    names = (name for name in path.split("/") if name not in (".", ".."))
    return not any(is_hidden(name, include_spark_files) for name in names)


def iter_zip_members(
    stream: ByteStream, skipped: SkippedFiles, include_spark_files: bool = False
) -> Iterator[ByteStream]:
    """Yield the files of a zip archive, sorted by name. Links are appended to `skipped`."""
    with open_seekable(stream) as file:
        location = "in its central directory"
        try:
            archive = zipfile.ZipFile(file)
            # zipfile never reads more than a member's declared size.
            stream.charge_expansion(
                sum(info.file_size + _MEMBER_COST_BYTES for info in archive.infolist())
            )
            for info in sorted(archive.infolist(), key=lambda info: info.filename.split("/")):
                name, location = f"{stream.name}/{info.filename}", f"at {info.filename}"
                if info.filename.endswith("/") or not _is_visible(
                    info.filename, include_spark_files
                ):
                    continue
                if info.external_attr >> 28 == _SYMLINK_FILE_TYPE:
                    skipped.append((name, "a link"))
                elif info.flag_bits & _ENCRYPTED_FLAG:
                    raise InputError(f"{name} is encrypted. Extract the archive first.")
                else:
                    with archive.open(info) as member:
                        yield ByteStream(member, name, parent=stream)
        except InputError:
            raise
        except NotImplementedError as error:
            raise InputError(f"{stream.name}, {location}: {error}. Extract it first.") from error
        except (zipfile.BadZipFile, OSError, EOFError, ValueError, OverflowError) as error:
            raise make_corrupt_file_error(stream.name, location, error) from error


class _StrictTarInfo(tarfile.TarInfo):
    """Rejects a truncated or corrupt header, which tarfile treats as the end of the archive."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if type(error).__name__ == "EOFHeaderError":
                raise
            raise tarfile.ReadError(error) from error


def iter_tar_members(
    stream: ByteStream, skipped: SkippedFiles, include_spark_files: bool = False
) -> Iterator[ByteStream]:
    """Yield the files of a tar archive in stored order. Links and devices go to `skipped`."""
    location, file = "at its start", cast(IO[bytes], stream)
    stream.is_expansion_limited |= stream.is_decompressed
    try:
        with tarfile.open(fileobj=file, mode="r|", bufsize=1 << 16, tarinfo=_StrictTarInfo) as tar:
            while info := tar.next():
                tar.members.clear()  # type: ignore[attr-defined]  # Otherwise headers accumulate.
                name, location = f"{stream.name}/{info.name}", f"in or after {info.name}"
                stream.charge_expansion(info.size, is_forecast=not info.issparse())
                if info.isdir() or not _is_visible(info.name, include_spark_files):
                    continue
                if info.isfile():
                    yield ByteStream(cast(IO[bytes], tar.extractfile(info)), name, parent=stream)
                else:
                    skipped.append((name, "a link or device"))
            while trailer := tar.fileobj.read(1 << 16):  # A compressor's checksum comes last.
                if trailer.strip(b"\0"):
                    raise tarfile.ReadError("data follows the end marker")
    except InputError:
        raise
    except (tarfile.TarError, ValueError, OverflowError) as error:
        raise make_corrupt_file_error(stream.name, location, error) from error
