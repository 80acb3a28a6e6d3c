"""The ledger: the files that a model has learned, identified by content.

People share models, so an entry contains no directory, credentials or URL query.
"""

import json
import threading
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from permutext.corpus.sources import HEAD_HASH_LENGTH, HEAD_SIZES
from permutext.errors import ModelError
from permutext.io.model_directory import (
    CorruptModelError,
    MappedArray,
    Tree,
    encode_canonical_json,
)

UNKNOWN_SIZE = UNVERIFIED = -1
MAX_CANDIDATES = 4  # A name or head that more entries share does not identify a file.

type _Index = defaultdict[str, dict[LedgerEntry, None]]  # Ordered sets of entries, by key.

# One thread may plan an update, and so parse or index a ledger, while another changes it.
_LOCK = threading.RLock()


class LedgerEntry(NamedTuple):
    """One learned file.

    Attributes:
        name: The file's base name.
        size: The number of bytes learned.
        checksum: Of those bytes. It is empty while an unfinished run is still downloading them.
        selection: What was read from the file, such as a column; empty for the default.
        path_hash: A hash of the resolved path, by which a changed file is recognized.
        prefixes: The size and checksum of each earlier version of a file that grew.
        run: The key of the unfinished run that is learning the file; otherwise empty.
        verified_at: The ledger's `subtraction_count` when all the text was known to be present.
        head: The hashes of the file's head, from `hash_local_file`; empty for a URL.
        members: For an archive, the checksums of the members that were learned.
        skipped_members: The indices of the members that the model had learned before.
    """

    name: str
    size: int
    checksum: str
    selection: str
    path_hash: str
    prefixes: tuple[tuple[int, str], ...] = ()
    run: str = ""
    verified_at: int = 0
    head: str = ""
    members: tuple[str, ...] = ()
    skipped_members: tuple[int, ...] = ()

    @property
    def checksums(self) -> list[str]:
        """The checksums of all the versions and members of the file that the entry covers."""
        versions = (checksum for _, checksum in self.prefixes)
        return list(filter(None, [*versions, self.checksum, *self.members]))

    def to_json(self) -> Tree:
        """Return the stored form."""
        is_archive = self.members or self.skipped_members
        return {
            "name": self.name,
            "bytes": self.size,
            "checksum": self.checksum,
            "selection": self.selection,
            "path": self.path_hash,
            "prefixes": self.prefixes,
            "run": self.run,
            "verified": self.verified_at,
            "head": self.head,
        } | ({"members": self.members, "skipped": self.skipped_members} if is_archive else {})

    @classmethod
    def from_json(cls, stored: Tree) -> LedgerEntry:
        """Invert `to_json`."""
        return cls(
            str(stored["name"]),
            int(stored["bytes"]),
            str(stored["checksum"]),
            str(stored["selection"]),
            str(stored["path"]),
            tuple((int(size), str(checksum)) for size, checksum in stored["prefixes"]),
            str(stored["run"]),
            int(stored["verified"]),
            str(stored.get("head", "")),
            tuple(map(str, stored.get("members", ()))),
            tuple(map(int, stored.get("skipped", ()))),
        )


class Ledger:
    """A mutable multiset of entries. Stored entries are parsed on first use.

    Attributes:
        subtraction_count: How many subtractions removed text that no entry accounted for. Such
            text may have been part of any file, so each one makes all entries unverified.
        has_unlisted_text: Whether the model has learned from a stream or from Python values.
    """

    def __init__(self) -> None:
        self.subtraction_count, self.has_unlisted_text = 0, False
        self._stored: MappedArray | None = None  # The stored entries, until one changes.
        self._parsed_counts: Counter[LedgerEntry] | None = Counter()
        self._built_index: _Index | None = None

    @property
    def _counts(self) -> Counter[LedgerEntry]:
        with _LOCK:
            if self._parsed_counts is None:
                self._parsed_counts = _parse_entries(self._stored)
            return self._parsed_counts

    @property
    def _index(self) -> _Index:
        with _LOCK:
            if self._built_index is None:
                index: _Index = defaultdict(dict)
                for entry in self._counts:
                    for key in _get_index_keys(entry):
                        index[key][entry] = None
                self._built_index = index
            return self._built_index

    @property
    def is_empty(self) -> bool:
        """Whether there is no entry."""
        return self._stored is None and not self._parsed_counts

    def __iter__(self) -> Iterator[LedgerEntry]:
        with _LOCK:
            return iter(list(self._counts.elements()))

    def find_entries(self, key: str) -> list[LedgerEntry]:
        """Return the non-empty files' entries with `key` as checksum, path hash, name or head."""
        return list(self._index.get(key, ()))

    def count_entries(self, key: str) -> int:
        """Return the length of `find_entries(key)`, in constant time."""
        return len(self._index.get(key, ()))

    def find_shorter_versions(self, entry: LedgerEntry) -> list[LedgerEntry]:
        """Return the entries of shorter files whose hashed head is the start of `entry`'s file."""
        ends = range(HEAD_HASH_LENGTH, len(entry.head) + 1, HEAD_HASH_LENGTH)
        groups = (self._index.get(entry.head[:end], ()) for end in ends)
        matches = (match for group in groups if len(group) <= MAX_CANDIDATES for match in group)
        return [match for match in matches if match.size < entry.size]

    def find_version(self, entry: LedgerEntry) -> LedgerEntry | None:
        """Return a finished entry with the checksum and selection of `entry`, by its path first."""
        for key in (entry.path_hash, entry.checksum):
            for match in self._index.get(key, ()):
                is_equal = (match.checksum, match.selection) == (entry.checksum, entry.selection)
                if is_equal and not match.run:
                    return match
        return None

    def is_verified(self, entry: LedgerEntry) -> bool:
        """Return whether all the text of `entry` is known to be in the model."""
        return not entry.run and entry.verified_at == self.subtraction_count

    def add_entry(self, entry: LedgerEntry) -> None:
        """Add one occurrence of `entry`."""
        with _LOCK:
            counts = self._counts
            counts[entry], self._stored = counts.get(entry, 0) + 1, None
            if self._built_index is not None:
                for key in _get_index_keys(entry):
                    self._built_index[key][entry] = None

    def remove_entry(self, entry: LedgerEntry) -> bool:
        """Remove one occurrence of `entry`, and return whether there was one."""
        with _LOCK:
            if not (counts := self._counts)[entry]:
                return False
            counts[entry], self._stored = counts[entry] - 1, None
            if not counts[entry]:
                del counts[entry]
                if self._built_index is not None:
                    for key in _get_index_keys(entry):
                        del self._built_index[key][entry]
            return True

    def copy(self) -> Ledger:
        """Return an independent ledger with the same entries."""
        ledger = Ledger()
        ledger.subtraction_count = self.subtraction_count
        ledger.has_unlisted_text = self.has_unlisted_text
        ledger._stored = self._stored
        ledger._parsed_counts = self._counts.copy() if self._stored is None else None
        return ledger

    def merge(self, other: Ledger, allow_duplicates: bool) -> Ledger:
        """Return the ledger of the sum of two models. Raise ModelError if they share a file."""
        total = self.copy()
        total.has_unlisted_text |= other.has_unlisted_text
        if not allow_duplicates and (overlap := self._describe_overlap(other)):
            raise ModelError(
                f"{overlap}, so their sum would count it twice. Forget it in one of them, or "
                "pass --allow-duplicates (a.merge(b, allow_duplicates=True))."
            )
        for entry in other:
            is_verified = other.is_verified(entry)
            verified_at = total.subtraction_count if is_verified else UNVERIFIED
            total.add_entry(entry._replace(verified_at=verified_at))
        return total

    def subtract(self, other: Ledger) -> Ledger:
        """Return the ledger of the difference of two models."""
        rest, is_accounted_for = self.copy(), not other.has_unlisted_text
        for entry in other:
            match = rest.find_version(entry)
            is_accounted_for &= bool(match and self.is_verified(match) and other.is_verified(entry))
            if match:
                is_accounted_for &= not match.skipped_members  # Other entries cover those.
                rest.remove_entry(match)
        rest.subtraction_count += not is_accounted_for and not rest.is_empty
        return rest

    def _describe_overlap(self, other: Ledger) -> str | None:
        for entry in other:
            matches = (match for key in entry.checksums for match in self._index.get(key, ()))
            if match := next((m for m in matches if m.selection == entry.selection), None):
                alias = f" (in one as {match.name})" * (match.name != entry.name)
                return f"Both models have learned {entry.name}{alias}"
        for first, second in (self, other), (other, self):
            for entry in second:
                if earlier := first._find_earlier_version(entry):
                    return (
                        f"One model has learned {earlier.name} at {earlier.size:,} bytes, and the "
                        f"other what appears to be a grown version, {entry.name} at "
                        f"{entry.size:,} bytes"
                    )
        return None

    def _find_earlier_version(self, entry: LedgerEntry) -> LedgerEntry | None:
        """Return an entry from which `entry` seems to have grown, judging without either file."""
        # Unrelated files can share a short head, such as the template of a site's pages.
        candidates = [
            match
            for match in self.find_shorter_versions(entry)
            if match.name == entry.name or match.size >= HEAD_SIZES[-1]
        ]
        candidates += [
            match
            for match in self._index.get(entry.path_hash, ())
            if match.size < entry.size and (not entry.head or entry.head.startswith(match.head))
        ]
        return next((match for match in candidates if match.selection == entry.selection), None)

    def to_tree(self) -> Tree:
        """Return the stored form. Entries are JSON in an array, which queries need not parse."""
        entries: MappedArray | np.ndarray | None = self._stored
        if entries is None and self._counts:
            text = encode_canonical_json([entry.to_json() for entry in self])
            entries = np.frombuffer(text, np.uint8)
        return {
            "entries": entries,
            "subtractions": self.subtraction_count,
            "unlisted": self.has_unlisted_text,
        }

    @classmethod
    def from_tree(cls, tree: Tree) -> Ledger:
        """Invert `to_tree`, given a tree that was read from a model directory."""
        ledger = cls()
        if tree["entries"] is not None:
            ledger._stored, ledger._parsed_counts = tree["entries"], None
        ledger.subtraction_count = int(tree["subtractions"])
        ledger.has_unlisted_text = bool(tree["unlisted"])
        return ledger

    def __getstate__(self) -> Tree:
        return vars(self) | {"_parsed_counts": self._counts, "_built_index": None, "_stored": None}


def _parse_entries(stored: MappedArray | None) -> Counter[LedgerEntry]:
    if stored is None:
        return Counter()
    try:
        return Counter(map(LedgerEntry.from_json, json.loads(stored.array.tobytes())))
    except (AttributeError, KeyError, TypeError, ValueError, RecursionError) as error:
        raise CorruptModelError(stored.path.parent, "its ledger is invalid") from error


def _get_index_keys(entry: LedgerEntry) -> set[str]:
    # Empty files are equal to each other, and contain no text to count twice.
    return (
        {*entry.checksums, entry.path_hash, entry.name, entry.head} - {""} if entry.size else set()
    )
