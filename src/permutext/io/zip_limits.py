"""Limits on zip containers of XML, such as workbooks, whose parsers buffer whole values."""

import zipfile
from typing import IO

from permutext.errors import InputError
from permutext.io.run_limit import RunLimitedReader
from permutext.io.streams import BUFFER_BYTES, MAX_EXPANSION_RATIO, UNLIMITED_EXPANSION_BYTES

MAX_VALUE_BYTES = 1 << 24


def validate_xml_container(file: IO[bytes], name: str) -> None:
    """Raise `InputError` if a zip file expands too much, or has an oversized XML value."""
    with zipfile.ZipFile(file) as archive:
        size = sum(info.file_size for info in archive.infolist())  # zipfile never reads more
        if size > max(UNLIMITED_EXPANSION_BYTES, MAX_EXPANSION_RATIO * file.seek(0, 2)):
            raise InputError(
                f"{name} expands to {size:,} bytes. The limit is {MAX_EXPANSION_RATIO} times its "
                "compressed size."
            )
        message = f"{name} contains a value of more than {MAX_VALUE_BYTES:,} bytes."
        for info in archive.infolist():
            if info.file_size > MAX_VALUE_BYTES:
                with archive.open(info) as member:
                    reader = RunLimitedReader(member, b"<", MAX_VALUE_BYTES, message)
                    while reader.read(BUFFER_BYTES):
                        pass
