"""Comparing input files with a model's ledger, so that each byte is learned exactly once."""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property
from typing import Protocol
from uuid import uuid4

from permutext.corpus.dispatch import hash_archive_members
from permutext.corpus.ranges import can_split_at, select_leading_lines
from permutext.corpus.reader import Corpus
from permutext.corpus.sources import InputFile, ReadReport, compute_file_checksum
from permutext.errors import InputError, ModelError
from permutext.models.contents import ModelContents
from permutext.models.input_files import (
    GROUP_PREFIX,
    DescribedFile,
    describe_files,
    hash_path,
    list_recompressed_names,
)
from permutext.models.ledger import MAX_CANDIDATES, UNKNOWN_SIZE, UNVERIFIED, Ledger, LedgerEntry
from permutext.runtime.logging import log
from permutext.state.hash_multiset import HashMultiset
from permutext.state.state import State, SubtractionError
from permutext.tokenization.boundaries import get_boundary_pattern
from permutext.tokenization.tokenizer import Tokenizer

# A new file is checked for having been streamed before, by this many bytes and distinct units.
STREAM_SAMPLE_BYTES, MIN_STREAM_SAMPLE_UNITS = 1 << 15, 20
MAX_STREAM_CHECKS = 8  # in a run, since each has a fixed cost

_LEARN_AGAIN = "--allow-duplicates (allow_duplicates=True)"


class LedgerConflictError(ModelError):
    """Another writer learned one of the planned files first."""


class PlannedModel(Protocol):
    """The part of `Model` that planning uses."""

    tokenizer: Tokenizer
    channels: tuple[str, ...]
    ledger: Ledger

    @property
    def context_unit(self) -> str: ...
    def materialize_contents(self) -> ModelContents: ...
    def learn_contents(self, corpus: Corpus) -> ModelContents: ...
    def hash_units(self, corpus: Corpus) -> HashMultiset: ...


class InputPlanner:
    """Selects what one run must learn, and later records it in the ledger.

    Args:
        model: The model as the run found it.
        allow_duplicates: Learn every file, whatever the ledger contains.
        run_key: Marks the run's entries until it finishes. Those of an earlier run with this key
            are ignored, unless `resume_inputs` adopts them.
        resumable_runs: The keys of unfinished runs that have a resume cursor.

    Attributes:
        tail_contents: The appended text of files that cannot be read from an offset. It is learned
            during planning, and must be added when the run finishes.
        known_count: How many files were skipped, or will be learned from their old end.
    """

    def __init__(
        self,
        model: PlannedModel,
        allow_duplicates: bool = False,
        run_key: str = "",
        resumable_runs: Collection[str] = (),
    ) -> None:
        self._model, self._ledger, self._allow_duplicates = model, model.ledger, allow_duplicates
        self._run_key, self._resumable_runs = run_key, resumable_runs
        self._subtraction_count = model.ledger.subtraction_count
        self._inputs: list[DescribedFile] = []
        self._related: set[LedgerEntry] = set()  # Known entries of the inputs' contents or paths.
        self._presence: dict[
            str, bool
        ] = {}  # By checksum: whether all or none of a file is learned.
        self._recorded_count = 0  # The leading inputs that the ledger lists as unfinished.
        self._replacements: list[tuple[LedgerEntry, LedgerEntry | None]] = []
        self._claimed_paths: set[str] = set()
        self._skipped_names: list[str] = []
        self._has_unlisted_text, self._stream_check_count = False, 0
        self.tail_contents = ModelContents(State(model.channels))
        self.known_count = 0

    def select_inputs(self, corpus: Corpus) -> Corpus:
        """Return the part of `corpus` to learn. Files inside an iterable are planned lazily."""
        self._has_unlisted_text = not corpus.files
        return corpus.map_files(self._select_files)

    def resume_inputs(self, corpus: Corpus) -> Corpus:
        """Return the byte ranges that the unfinished run selected. Its files may have grown."""
        entries = {entry.path_hash: entry for entry in self._find_run_entries(self._ledger)}
        selected = [file for file in corpus.files if hash_path(file) in entries]
        files = []
        for file, current, mtime in describe_files(selected, corpus.options):
            entry, checksum = entries[current.path_hash]._replace(run=""), current.checksum
            if (mtime is not None or not entry.size) and current.size > entry.size:
                file = file._replace(stop=entry.size)
                checksum = ""
            if entry.checksum and entry.checksum != (checksum or compute_file_checksum(file)):
                raise InputError(
                    f"Cannot resume: these inputs are not the same files, because {file.name} "
                    "has changed since the run started."
                )
            files += self._add_input(corpus, DescribedFile(file, entry, mtime))
        self._recorded_count = len(self._inputs)
        return corpus.with_files(files)

    @property
    def has_inputs(self) -> bool:
        """Whether any text or file was selected, besides files that were found to be empty."""
        return self._has_unlisted_text or not all(planned.is_empty for planned in self._inputs)

    @property
    def has_verified_entries(self) -> bool:
        """Whether recording would spare later runs from checking some files against the hashes."""
        return bool(self._replacements)

    def log_skipped_files(self) -> None:
        """Report the files that were skipped because the model has learned them."""
        if names := self._skipped_names:
            listed = names[0] + f" and {len(names) - 1:,} more" * (len(names) > 1)
            (log.info if self.has_inputs else log.warning)(
                f"Skipped {len(names):,} file{'s' * (len(names) > 1)} that the model has already "
                f"learned: {listed}. To learn a file again, pass {_LEARN_AGAIN}."
            )

    def verify_inputs(self) -> None:
        """Complete the checksums of URLs, and raise if a file was rewritten while it was read."""
        for index, planned in enumerate(self._inputs):
            file, entry = planned.file, planned.entry
            if planned.is_empty or not (entry.size or entry.checksum):
                continue
            if not entry.checksum:
                entry = entry._replace(checksum=compute_file_checksum(file))
                self._inputs[index] = planned._replace(entry=entry)
            elif planned.was_rewritten():
                raise InputError(f"{file.name} was rewritten while it was being read.")

    def record_inputs(self, ledger: Ledger, is_finished: bool = True) -> None:
        """Enter the inputs in the model's current ledger, in the step that adds their sums.

        Raises LedgerConflictError, with `ledger` unchanged, if another writer has entered one.
        """
        inputs = self._inputs.copy()  # A stream's reader thread may be appending.
        may_conflict = not (self._allow_duplicates or ledger.is_empty)
        for planned in inputs[self._recorded_count :] if may_conflict else ():
            if self._find_related(ledger, planned.create_entry()) - self._related:
                raise LedgerConflictError(
                    f"Another writer has learned {planned.file.name} meanwhile. Training stopped "
                    "to avoid counting it twice."
                )
        for entry in self._find_run_entries(ledger):
            ledger.remove_entry(entry)
        while self._replacements:
            old, new = self._replacements.pop()
            if ledger.remove_entry(old) and new is not None:
                ledger.add_entry(new)
        for entry in map(DescribedFile.create_entry, inputs):
            if not is_finished:
                self._run_key = self._run_key or uuid4().hex
                ledger.add_entry(entry._replace(run=self._run_key))
            elif entry.size:
                ledger.add_entry(_replace_earlier_version(ledger, entry))
        ledger.has_unlisted_text |= self._has_unlisted_text
        self._recorded_count = len(inputs)

    def _find_run_entries(self, ledger: Ledger) -> list[LedgerEntry]:
        return [entry for entry in ledger if entry.run == self._run_key] if self._run_key else []

    def _find_entries(self, ledger: Ledger, key: str) -> list[LedgerEntry]:
        entries = ledger.find_entries(key)
        return [entry for entry in entries if not (entry.run and entry.run == self._run_key)]

    def _find_related(self, ledger: Ledger, entry: LedgerEntry) -> frozenset[LedgerEntry]:
        keys = [*entry.checksums, entry.path_hash]
        matches = (match for key in keys for match in self._find_entries(ledger, key))
        return frozenset(match for match in matches if match.selection == entry.selection)

    @cached_property
    def _known_sizes(self) -> set[int]:
        return {entry.size for entry in self._ledger}

    def _select_files(self, corpus: Corpus) -> Corpus:
        inputs = describe_files(
            list(filter(_is_listable, corpus.files)), corpus.options, self._subtraction_count
        )
        if len(inputs) < len(corpus.files):
            self._has_unlisted_text = True
        if self._ledger.has_unlisted_text and not self._allow_duplicates:
            for planned in inputs:
                self._reject_streamed_file(corpus, planned)
        if self._allow_duplicates or self._ledger.is_empty:
            selections = (self._add_input(corpus, planned) for planned in inputs)
        else:
            self._claimed_paths.update(planned.entry.path_hash for planned in inputs)
            self._presence.clear()  # It holds for one selection only.
            self._verify_jointly(
                corpus, [each for each in inputs if self._is_unverified(each.entry)]
            )
            selections = (self._select_file(corpus, planned) for planned in inputs)
        files = []
        for file in corpus.files:
            files += next(selections) if _is_listable(file) else [file]
        return corpus.with_files(files)

    def _reject_streamed_file(self, corpus: Corpus, planned: DescribedFile) -> None:
        """Raise if the ledger lacks a file whose start the model contains, as after a pipe."""
        file, entry, _ = planned
        if self._stream_check_count == MAX_STREAM_CHECKS or (
            any(map(self._ledger.count_entries, [entry.checksum, entry.path_hash, entry.name]))
            or self._ledger.find_shorter_versions(entry)
            or any(map(self._ledger.count_entries, list_recompressed_names(entry.name)))
        ):
            return
        self._stream_check_count += 1
        options = replace(corpus.options, rules=self._model.tokenizer)
        if not (head := select_leading_lines(file, STREAM_SAMPLE_BYTES, options)):
            return
        shared_count, count = self._count_shared(corpus, [head])
        if count >= MIN_STREAM_SAMPLE_UNITS and shared_count >= count - 1:  # The last may be split.
            raise InputError(
                f"The model already contains the start of {file.name}, probably from a pipe, which "
                "leaves no position to resume from. To follow a growing file, train again on the "
                "file itself, and repeat update with it. To add only the later lines, pipe them to "
                f"update. To add the whole file anyway, pass {_LEARN_AGAIN}."
            )

    def _select_file(self, corpus: Corpus, planned: DescribedFile) -> list[InputFile]:
        """Return the file, its tail or nothing, and register what the ledger must record."""
        file, entry, _ = planned
        if not entry.checksum and self._may_be_known(entry):
            entry = entry._replace(checksum=compute_file_checksum(file))
        if entry.size:
            self._reject_unfinished(file, entry)
            # Read before deciding: an entry that another thread adds later is then a conflict.
            equal = self._find_entries(self._ledger, entry.checksum)
            same_path = self._find_entries(self._ledger, entry.path_hash)
            if (equal and self._is_learned(corpus, file, entry, equal)) or (
                not (equal or same_path) and self._is_recompressed(corpus, file, entry)
            ):
                return self._skip_file(file)
            candidates = same_path + self._find_moved_entries(entry, bool(same_path))
            if members := hash_archive_members(file, corpus.options):
                skipped = self._find_learned_members(corpus, file, entry, members)
                if len(skipped) == len(members):
                    return self._skip_file(file)
                entry = entry._replace(skipped_members=skipped)
                self.known_count += len(skipped)
                self._skipped_names += [f"part of {file.name}"] * len(skipped)
            self._related.update(equal, candidates)
            # An archive that has only gained members has not been rewritten.
            candidates = [c for c in candidates if not (c.members and {*c.members} <= {*members})]
            entry = self._link_earlier_version(corpus, planned._replace(entry=entry), candidates)
            for _, checksum in entry.prefixes:
                self._related.update(self._find_entries(self._ledger, checksum))
        return self._add_input(corpus, planned._replace(entry=entry))

    def _skip_file(self, file: InputFile) -> list[InputFile]:
        self._skipped_names.append(file.name)
        self.known_count += 1
        return []

    def _add_input(self, corpus: Corpus, planned: DescribedFile) -> list[InputFile]:
        """Register a file for the ledger, and return the part of it to read."""
        file, entry, mtime = planned
        file = file._replace(skipped_members=entry.skipped_members, report=ReadReport())
        files = self._select_range(corpus, file, entry)
        self._inputs.append(DescribedFile(file, entry, mtime))
        return files

    def _find_learned_members(
        self, corpus: Corpus, file: InputFile, entry: LedgerEntry, checksums: list[str]
    ) -> tuple[int, ...]:
        """Return the indices of the members of an archive that the model has learned."""
        verified, unverified = set[int](), set[int]()
        for index, checksum in enumerate(checksums):
            member = entry._replace(checksum=checksum, path_hash="")
            self._reject_unfinished(file, member)
            if matches := self._find_related(self._ledger, member):
                self._related |= matches
                (verified if any(map(self._ledger.is_verified, matches)) else unverified).add(index)
        if unverified:
            others = tuple(index for index in range(len(checksums)) if index not in unverified)
            shared_count, count = self._count_shared(
                corpus, [file._replace(skipped_members=others)]
            )
            if 0 < shared_count < count:
                raise InputError(
                    f"{file.name} contains {len(unverified):,} learned file(s), of which some "
                    "text has been forgotten since. Extract the archive, and update with its files."
                )
            verified |= unverified if shared_count else set()
        return tuple(sorted(verified))

    def _is_recompressed(self, corpus: Corpus, file: InputFile, entry: LedgerEntry) -> bool:
        """Return whether `file` is a learned file that was compressed or decompressed since.

        Raises InputError if it appears to be such a file, but has also changed.
        """
        if not any(map(self._ledger.count_entries, list_recompressed_names(entry.name))):
            return False
        shared_count, count = self._count_shared(corpus, [file])
        if shared_count < count < 2 * shared_count:
            raise InputError(
                f"{file.name} appears to be a changed version of a file that was learned with "
                f"another compression: the model contains {shared_count:,} of its {count:,} "
                f"distinct {self._model.context_unit}s. Forget a copy of the old version and "
                f"update again, or give this file alone, with {_LEARN_AGAIN}."
            )
        return shared_count == count > 0

    def _is_unverified(self, entry: LedgerEntry) -> bool:
        matches = self._ledger.find_entries(entry.checksum)
        return bool(matches) and not any(
            match.selection == entry.selection and self._ledger.is_verified(match)
            for match in matches
        )

    def _verify_jointly(self, corpus: Corpus, inputs: list[DescribedFile]) -> None:
        """Find files that are wholly present or absent by bisection, as a pass has a fixed cost."""
        if len(inputs) < 2:
            return
        shared_count, count = self._count_shared(corpus, [planned.file for planned in inputs])
        if shared_count in (0, count):
            self._presence |= {planned.entry.checksum: shared_count == count for planned in inputs}
        else:
            self._verify_jointly(corpus, inputs[: len(inputs) // 2])
            self._verify_jointly(corpus, inputs[len(inputs) // 2 :])

    def _count_shared(self, corpus: Corpus, files: list[InputFile]) -> tuple[int, int]:
        """Return how many distinct units of `files` the model contains, and how many they have."""
        hashes = self._model.hash_units(corpus.with_files(files))
        return self._model.materialize_contents().hashes.count_shared(hashes)

    def _may_be_known(self, entry: LedgerEntry) -> bool:
        """Return whether a URL must be downloaded in advance, to compare it with the ledger."""
        sizes = self._known_sizes
        has_size_match = UNKNOWN_SIZE in (entry.size, *sizes) or entry.size in sizes
        return bool(sizes and (has_size_match or self._ledger.find_entries(entry.path_hash)))

    def _reject_unfinished(self, file: InputFile, entry: LedgerEntry) -> None:
        if self._resumable_runs and any(
            match.run in self._resumable_runs for match in self._find_related(self._ledger, entry)
        ):
            raise ModelError(
                f"An unfinished run may have learned part of {file.name}. Finish it by repeating "
                f"its command with --resume (resume=True), or pass {_LEARN_AGAIN}."
            )

    def _is_learned(
        self, corpus: Corpus, file: InputFile, entry: LedgerEntry, matches: list[LedgerEntry]
    ) -> bool:
        """Return whether the model contains `file`, whose bytes the entries `matches` cover.

        The ledger decides where it can. Otherwise the hashes of the file's sentences do: after a
        subtraction or an interruption, or if one selection may be spelled in two ways.
        """
        equal = [match for match in matches if match.selection == entry.selection]
        if any(map(self._ledger.is_verified, equal)):
            return True
        if entry.checksum in self._presence:
            shared_count, count = int(self._presence[entry.checksum]), 1
        else:
            shared_count, count = self._count_shared(corpus, [file])
        exact = [match for match in equal if match.checksum == entry.checksum]
        if shared_count == count:
            verified_at = self._subtraction_count
            self._replacements += [(m, m._replace(verified_at=verified_at, run="")) for m in exact]
            return True
        if not equal:
            if shared_count and any(GROUP_PREFIX in match.selection for match in matches):
                log.warning(f"The model has learned one group of {file.name}, which counts again.")
            return False
        if not shared_count:
            self._replacements += [(match, None) for match in exact]
            return False
        finding = (
            f"The model contains {shared_count:,} of the {count:,} distinct "
            f"{self._model.context_unit}s of {file.name}"
        )
        if 2 * shared_count < count or all(match.run for match in equal):
            raise InputError(
                f"{finding}; the rest was forgotten, or its run was interrupted. Leave the file "
                f"out, or pass {_LEARN_AGAIN} to learn all of it again."
            )
        log.warning(f"{finding}; the rest was forgotten, and is not learned again.")
        return True

    def _link_earlier_version(
        self, corpus: Corpus, planned: DescribedFile, candidates: list[LedgerEntry]
    ) -> LedgerEntry:
        """Return the entry with its learned prefix, if any. Raise if the file was rewritten."""
        file, entry = planned.file, planned.entry
        for earlier in sorted(dict.fromkeys(candidates), key=lambda candidate: -candidate.size):
            if planned.mtime is None or not 0 < earlier.size < entry.size:
                continue
            head = file._replace(stop=earlier.size)
            if compute_file_checksum(head) != earlier.checksum:
                continue
            head_entry = entry._replace(checksum=earlier.checksum)
            if not self._is_learned(corpus, head, head_entry, [earlier]):
                if earlier.selection == entry.selection:
                    return entry
                continue
            self._claimed_paths.add(earlier.path_hash)
            self.known_count += 1
            prefixes = (*earlier.prefixes, (earlier.size, earlier.checksum))
            return entry._replace(selection=earlier.selection, prefixes=prefixes)
        changed = [
            match
            for match in candidates
            if (match.path_hash, match.selection) == (entry.path_hash, entry.selection)
            and entry.checksum not in match.checksums
        ]
        if changed and self._model.hash_units(corpus.with_files([file])).segments:
            raise InputError(
                f"{file.name} has changed since the model learned it, and not only by appended "
                "text. To replace the old text, forget a copy of the old version, and update "
                f"again. To keep the old text and add all of the new, give this file alone, with "
                f"{_LEARN_AGAIN}."
            )
        return entry

    def _find_moved_entries(self, entry: LedgerEntry, has_known_path: bool) -> list[LedgerEntry]:
        """Return the entries from which the file may have grown at another path."""
        matches = [m for m in self._ledger.find_shorter_versions(entry) if not m.run]
        if has_known_path or self._ledger.count_entries(entry.name) > MAX_CANDIDATES:
            return matches
        namesakes = self._find_entries(self._ledger, entry.name)
        return matches + [m for m in namesakes if m.path_hash not in self._claimed_paths]

    def _select_range(self, corpus: Corpus, file: InputFile, entry: LedgerEntry) -> list[InputFile]:
        """Return the bytes after the learned prefix, or add their sums to `tail_contents`."""
        if not entry.prefixes:
            return [file]
        model, offset = self._model, entry.prefixes[-1][0]
        boundary = get_boundary_pattern(model.tokenizer, model.context_unit)
        if can_split_at(file, offset, corpus.options, model.tokenizer, boundary):
            return [file._replace(start=offset)]
        full_contents = model.learn_contents(corpus.with_files([file]))
        head = model.learn_contents(corpus.with_files([file._replace(stop=offset)]))
        try:
            self.tail_contents += full_contents.subtract(head, model.context_unit)
        except SubtractionError:
            raise InputError(
                f"{file.name} has grown, and the appended text continues the last "
                f"{model.context_unit} that the model learned. Forget a copy of the file's first "
                f"{offset:,} bytes (head -c {offset}), and update again."
            ) from None
        return []


def _is_listable(file: InputFile) -> bool:
    """Return whether `file` is a whole file that can be hashed, rather than a pipe or a range."""
    return file.rereadable and not file.start and file.stop is None


def _replace_earlier_version(ledger: Ledger, entry: LedgerEntry) -> LedgerEntry:
    """Remove the entry that a grown file supersedes, and return `entry` with its status."""
    if not entry.prefixes:
        return entry
    earlier = ledger.find_version(entry._replace(checksum=entry.prefixes[-1][1]))
    is_verified = earlier is not None and ledger.is_verified(earlier)
    if earlier is not None:
        ledger.remove_entry(earlier)
    return entry if is_verified else entry._replace(verified_at=UNVERIFIED)
