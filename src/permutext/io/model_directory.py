"""The model directory: a JSON manifest, and `.npy` files named by their checksums.

The stored value is a tree of JSON values with arrays among its leaves. New files are written and
synced first and the manifest is replaced last, so a directory always contains one complete model.
"""

import io
import json
import mmap
import os
import re
import stat
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np
import xxhash

from permutext.errors import ModelError
from permutext.io.migration import CURRENT_VERSION, migrate_content
from permutext.runtime.memory import iter_byte_chunks
from permutext.runtime.parallel import parallel_for, parallel_map

FORMAT, INDEX_KIND = "permutext", "document-index"
MANIFEST, LOCK, PARTIAL = "manifest.json", ".lock", ".partial"
ARRAY_FILE = re.compile(r"[0-9a-f]{32}\.npy")
PARTIAL_FILE = re.compile(r"([0-9a-f]{32})?\.partial")
EAGER_CHECK_BYTES = 1 << 24  # Larger files are verified on first access.

type StrPath = str | os.PathLike[str]
type Tree = dict[str, Any]  # JSON values, and arrays.


class CorruptModelError(ModelError):
    """A stored model differs from what was written."""

    def __init__(self, directory: StrPath, cause: str) -> None:
        super().__init__(directory, cause)

    def __str__(self) -> str:
        return "The model {} is corrupt: {}.".format(*self.args)


def map_file(file: IO[bytes]) -> mmap.mmap:
    """Map a whole file read-only. The mapping holds no file descriptor open."""
    # Windows has no small limit on handles, and accepts `trackfd` only from Python 3.15.
    if sys.platform == "win32":
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ, trackfd=False)


def compute_checksum(parts: Iterable[bytes | memoryview]) -> str:
    """Return the 128-bit XXH3 checksum of the concatenated parts, in hexadecimal."""
    checksum = xxhash.xxh3_128()
    for part in parts:
        checksum.update(part)
    return checksum.hexdigest()


def encode_canonical_json(value: object) -> bytes:
    """Encode a value as ASCII JSON with sorted keys and no spaces."""
    return json.dumps(value, sort_keys=True, separators=(",", ":")).encode()


def compute_json_checksum(value: object) -> str:
    """Return the checksum of a value's canonical JSON."""
    return compute_checksum([encode_canonical_json(value)])


class MappedArray:
    """An array file. It is mapped on construction, so it survives deletion by another writer."""

    def __init__(self, path: Path, size: int) -> None:
        self.path, self.nbytes = path, size
        self._array: np.ndarray | None = None
        self._lock = threading.Lock()
        with path.open("rb") as file:
            if not size or os.fstat(file.fileno()).st_size != size:
                raise CorruptModelError(path.parent, f"{path.name} is truncated or has grown")
            self._mapping = map_file(file)
        if size <= EAGER_CHECK_BYTES:
            as_array(self)

    @property
    def array(self) -> np.ndarray:
        """The read-only array. The first access verifies its checksum, while other threads wait."""
        with self._lock:
            if self._array is None:
                self._array = self._read_verified_array()
            return self._array

    def _read_verified_array(self) -> np.ndarray:
        directory, name = self.path.parent, self.path.name
        data = np.frombuffer(self._mapping, np.uint8)
        if compute_checksum(iter_byte_chunks(data)) != self.path.stem:
            raise CorruptModelError(directory, f"{name} does not match its checksum")
        try:
            header = io.BytesIO(self._mapping[:4096])
            np.lib.format.read_magic(header)
            shape, _, dtype = np.lib.format.read_array_header_1_0(header)
            return np.frombuffer(self._mapping, dtype, offset=header.tell()).reshape(shape)
        except ValueError as error:
            raise CorruptModelError(directory, f"{name} is not an array") from error

    def __reduce__(self) -> tuple[object, ...]:
        return np.asarray, (self.array,)


def as_array(leaf: np.ndarray | MappedArray) -> np.ndarray:
    """Return the array at a leaf of a tree, whether it is mapped or in memory."""
    return leaf.array if isinstance(leaf, MappedArray) else leaf


def is_model(path: StrPath) -> bool:
    """Return whether a directory contains a model of any version, intact or corrupt."""
    manifest = Path(path, MANIFEST)
    if not manifest.is_file():
        return False
    return _has_header_field(manifest, "format", FORMAT) or any(
        ARRAY_FILE.fullmatch(entry.name) for entry in Path(path).iterdir()
    )


def is_index(path: StrPath) -> bool:
    """Return whether a directory contains a document index, which is stored as models are."""
    manifest = Path(path, MANIFEST)
    return manifest.is_file() and _has_header_field(manifest, "kind", INDEX_KIND)


def _has_header_field(manifest: Path, key: str, value: str) -> bool:
    with manifest.open("rb") as file:
        return bool(re.search(rf'"{key}":\s*"{value}"'.encode(), file.read(4096)))


def read_tree(path: StrPath) -> Tree:
    """Return a directory's tree, with `MappedArray` leaves and an added `revision` key."""
    directory = Path(path)
    while True:
        manifest = _read_manifest(directory)
        try:
            tree: Tree = _map_arrays(manifest["content"], directory)
            return tree | {"revision": _compute_revision(manifest["content"])}
        except FileNotFoundError as error:
            if _read_manifest(directory) == manifest:  # Otherwise a writer intervened: retry.
                name = Path(error.filename).name
                raise CorruptModelError(directory, f"{name} is missing") from error


def verify_checksums(path: StrPath) -> None:
    """Verify every file of a model now, rather than on first access."""
    parallel_for(as_array, list(_iter_arrays(read_tree(path))))


def _iter_arrays(node: object) -> Iterator[np.ndarray | MappedArray]:
    if isinstance(node, dict | list | tuple):
        for child in node.values() if isinstance(node, dict) else node:
            yield from _iter_arrays(child)
    elif isinstance(node, np.ndarray | MappedArray):
        yield node


def _read_manifest(directory: Path) -> Tree:
    """Return the verified manifest, with its content migrated to the current version."""
    if not is_model(directory):
        cause = "is not a model" if directory.exists() else "does not exist"
        raise ModelError(f"{directory} {cause}.")
    with suppress(ValueError, KeyError, TypeError, RecursionError):
        manifest: Tree = json.loads((directory / MANIFEST).read_bytes())
        if manifest["version"] > CURRENT_VERSION:
            raise ModelError(
                f"The model {directory} has the newer format version {manifest['version']}, and "
                f"this release reads up to {CURRENT_VERSION}. Upgrade permutext."
            )
        content, version = manifest["content"], manifest["version"]
        if manifest == _build_manifest(content, version):
            return manifest | {"content": migrate_content(content, version)}
    raise CorruptModelError(directory, f"{MANIFEST} is truncated or does not match its checksum")


def _build_manifest(content: Tree, version: int = CURRENT_VERSION) -> Tree:
    checksum = compute_json_checksum(content)
    return {"format": FORMAT, "version": version, "checksum": checksum, "content": content}


def _compute_revision(content: Tree) -> str:
    """Return a checksum of the content without its `cache`, which can be rebuilt."""
    return compute_json_checksum({key: content[key] for key in content if key != "cache"})


def _map_arrays(node: Any, directory: Path) -> Any:
    if isinstance(node, list):
        return [_map_arrays(item, directory) for item in node]
    if not isinstance(node, dict):
        return node
    if "$file" not in node:
        return {key: _map_arrays(item, directory) for key, item in node.items()}
    if not ARRAY_FILE.fullmatch(str(node["$file"])):
        raise CorruptModelError(directory, f"{MANIFEST} names a file that is not the model's")
    return MappedArray(directory / node["$file"], node.get("bytes", 0))


def validate_target(path: StrPath, force: bool = False, for_index: bool = False) -> None:
    """Raise unless a model or index can be written at `path`. `force` replaces only its like."""
    directory = Path(path)
    if is_model(directory):
        existing, new = ("an index" if each else "a model" for each in (is_index(path), for_index))
        if existing != new:
            raise ModelError(f"{directory} holds {existing}, which {new} never replaces.")
        if not force:
            raise ModelError(
                f"{directory} already holds {existing}. To replace it, pass --force (force=True)."
                + " To add documents to it, pass --add." * for_index
            )
    elif directory.exists() and not (
        directory.is_dir() and all(map(_is_model_file, directory.iterdir()))
    ):
        raise ModelError(f"{directory} exists and is not a model, so it is never replaced.")
    ancestor = next(each for each in [directory, *directory.absolute().parents] if each.exists())
    if not (ancestor.is_dir() and os.access(ancestor, os.W_OK)):
        raise ModelError(f"Cannot write {directory}: {ancestor} is not a writable directory.")


def _is_model_file(entry: Path) -> bool:
    name = entry.name
    return name == LOCK or bool(ARRAY_FILE.fullmatch(name) or PARTIAL_FILE.fullmatch(name))


@contextmanager
def lock_directory(path: StrPath) -> Iterator[None]:
    """Hold a directory's reentrant write lock. Readers never take it."""
    from filelock import FileLock

    try:
        with FileLock(Path(path).resolve() / LOCK, is_singleton=True):
            yield
    except OSError as error:
        raise ModelError(f"Cannot write {path}: {error.strerror or error}.") from error


def write_tree(
    path: StrPath, tree: Tree, *, force: bool = False, replaces: str | None = None
) -> str:
    """Store a tree atomically, and return its revision.

    An existing model is replaced only with `force`, or if its revision equals `replaces`.
    """
    directory, may_replace = Path(path), force or replaces is not None
    for_index = tree.get("kind") == INDEX_KIND
    validate_target(directory, may_replace, for_index)
    with lock_directory(directory):
        validate_target(directory, may_replace, for_index)
        if (
            not force
            and is_model(directory)
            and _compute_revision(_read_manifest(directory)["content"]) != replaces
        ):
            raise ModelError(
                f"Another writer has changed {directory} since it was read. Save to another "
                "path, or load the model again and repeat the update."
            )
        existing_names = {entry.name for entry in directory.iterdir()}
        try:
            paths = _write_arrays(list(_iter_arrays(tree)), directory)
            content = _insert_references(tree, iter(paths))
            _sync_directory(directory)
            manifest = json.dumps(_build_manifest(content), indent=1).encode()
            _write_synced(directory / PARTIAL, [manifest])
        except BaseException:
            _delete_unreferenced_files(directory, existing_names)
            raise
        (directory / PARTIAL).replace(directory / MANIFEST)
        _sync_directory(directory)
        _delete_unreferenced_files(directory, {path.name for path in paths})
        return _compute_revision(content)


def _insert_references(node: Any, paths: Iterator[Path]) -> Any:
    """Return `node` with its arrays replaced by references to the next of `paths`."""
    if isinstance(node, list | tuple):
        return [_insert_references(item, paths) for item in node]
    if isinstance(node, dict):
        return {key: _insert_references(item, paths) for key, item in node.items()}
    if not isinstance(node, np.ndarray | MappedArray):
        return node
    path = next(paths)
    return {"$file": path.name, "bytes": path.stat().st_size}


def _write_arrays(leaves: list[np.ndarray | MappedArray], directory: Path) -> list[Path]:
    """Return the file of each leaf. New ones are written in parallel, so their syncs overlap."""
    resolved_directory = directory.resolve()
    new_arrays: dict[Path, np.ndarray] = {}

    def compute_path(leaf: np.ndarray | MappedArray) -> Path:
        if (
            isinstance(leaf, MappedArray)
            and leaf.path.parent.resolve() == resolved_directory
            and leaf.path.exists()
        ):
            return leaf.path
        path = directory / f"{compute_checksum(_iter_file_parts(array := as_array(leaf)))}.npy"
        new_arrays[path] = array
        return path

    paths = list(map(compute_path, leaves))
    by_size = sorted(new_arrays.items(), key=lambda item: -item[1].nbytes)
    # Unless every file is submitted at once, a large one would hold back the small ones.
    list(parallel_map(lambda item: _write_array(*item), by_size, len(by_size)))
    return paths


def _format_array_header(array: np.ndarray) -> bytes:
    buffer = io.BytesIO()
    description = {"descr": array.dtype.str, "fortran_order": False, "shape": array.shape}
    np.lib.format.write_array_header_1_0(buffer, description)
    return buffer.getvalue()


def _iter_file_parts(array: np.ndarray) -> Iterator[bytes | memoryview]:
    return chain([_format_array_header(array)], iter_byte_chunks(array))


def _write_array(path: Path, array: np.ndarray) -> None:
    with suppress(FileNotFoundError, ModelError):  # An intact file of this name is reused.
        as_array(MappedArray(path, len(_format_array_header(array)) + array.nbytes))
        return
    _write_synced(partial_path := path.with_suffix(PARTIAL), _iter_file_parts(array))
    partial_path.replace(path)


def _write_synced(path: Path, parts: Iterable[bytes | memoryview]) -> None:
    """Write a new file, with the permissions of its directory's manifest if there is one."""
    manifest = path.parent / MANIFEST
    mode = stat.S_IMODE(manifest.stat().st_mode) if manifest.exists() else None
    path.unlink(missing_ok=True)
    with open(path, "xb", opener=partial(os.open, mode=0o666 if mode is None else mode)) as file:
        if mode is not None:
            path.chmod(mode)  # The umask may have cleared bits.
        file.writelines(parts)
        file.flush()
        os.fsync(file.fileno())


def _sync_directory(directory: Path) -> None:
    if os.name == "posix":  # Windows cannot open a directory, and journals renames itself.
        descriptor = os.open(directory, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _delete_unreferenced_files(directory: Path, referenced_names: set[str]) -> None:
    for entry in directory.iterdir():
        if _is_model_file(entry) and entry.name not in referenced_names | {LOCK}:
            with suppress(OSError):  # Windows cannot delete a mapped file; a later save does.
                entry.unlink()
