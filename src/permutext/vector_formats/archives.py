"""Selecting the vector file inside a zip or tar archive."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from permutext.errors import InputError
from permutext.io.streams import ByteStream, decompress_stream, open_decompressed
from permutext.io.tables.xlsx import ZIP_MAGIC

_DOCUMENTATION = re.compile(r"readme|licen[cs]e|copying|\.(md|json|html|pdf)$", re.IGNORECASE)


def is_archive(head: bytes) -> bool:
    """Return whether content that starts with `head` is a zip or tar archive."""
    return head.startswith(ZIP_MAGIC) or head[257:262] == b"ustar"


def split_archive_path(path: Path) -> tuple[Path, str | None]:
    """Split a path such as glove.zip/300d.txt into the existing file and the member's name."""
    if not path.exists():
        for parent in path.parents:
            if parent.is_file():
                return parent, path.relative_to(parent).as_posix()
    return path, None


@contextmanager
def open_member(
    path: Path, member_name: str | None, is_vector_file: Callable[[ByteStream], bool]
) -> Iterator[ByteStream]:
    """Open the member `member_name`, or if it is None, the archive's only vector file.

    Members that differ only in their suffix, such as model.bin and model.txt, count as one.
    """
    if member_name is None:
        names = [
            name
            for name, member in _iter_members(path)
            if not _DOCUMENTATION.search(PurePosixPath(name).name) and is_vector_file(member)
        ]
        if not names:
            raise InputError("the archive contains no vector file")
        if len({PurePosixPath(name).with_suffix("") for name in names}) > 1:
            raise InputError(
                f"the archive contains {len(names):,} vector files ({', '.join(names[:10])}). "
                f"Select one by its path, such as {path / names[0]}"
            )
        member_name = names[0]
    members = _iter_members(path)
    for name, member in members:
        if name == member_name:
            yield member
            for _ in members:  # a compressed tar archive has its checksum at the end
                pass
            return
    raise InputError(f"the archive has no member {member_name!r}")


def _iter_members(path: Path) -> Iterator[tuple[str, ByteStream]]:
    from permutext.io.archives import iter_tar_members, iter_zip_members

    with open_decompressed(path) as archive:
        if not is_archive(head := archive.peek_head()):
            raise InputError(f"{path} is not a zip or tar archive")
        iter_members = iter_zip_members if head.startswith(ZIP_MAGIC) else iter_tar_members
        for member in iter_members(archive, []):
            name = PurePosixPath(member.name.removeprefix(f"{archive.name}/")).as_posix()
            yield name, decompress_stream(member)
