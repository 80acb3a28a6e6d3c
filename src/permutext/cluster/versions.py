"""The check that every process of a cluster runs the same code as the client."""

import unicodedata
from functools import cache
from pathlib import Path

import xxhash

import permutext


@cache
def _hash_source_files() -> str:
    checksum = xxhash.xxh3_64()
    paths = Path(permutext.__file__).parent.rglob("*.py")
    for path in sorted(paths, key=Path.as_posix):
        checksum.update(path.read_bytes().replace(b"\r\n", b"\n"))
    return checksum.hexdigest()[:8]


def describe_build() -> str:
    """Return a description of this process's code that differs wherever its results may differ."""
    return (
        f"permutext {permutext.__version__} "
        f"(source {_hash_source_files()}, Unicode {unicodedata.unidata_version})"
    )
