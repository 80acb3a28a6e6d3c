"""Partitioning of a corpus: small files are grouped, and large plain files split by byte range."""

import mmap
import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np

from permutext.corpus.options import TextRules
from permutext.corpus.ranges import get_split_pattern
from permutext.corpus.reader import Corpus
from permutext.corpus.sources import InputFile
from permutext.tokenization.tokenizer import Tokenizer

MAX_SHARD_BYTES = 1 << 29  # bounds the work that is repeated when a worker is lost
MIN_SHARD_BYTES = 1 << 16


def partition_corpus(
    corpus: Corpus, rules: TextRules, boundary: bytes | None, task_count: int
) -> list[Corpus]:
    """Return shards of similar size, whose number is about a multiple of `task_count`.

    A plain file is split only after a match of the pattern `boundary`, and never if it is None.
    """
    total_bytes = sum(map(_estimate_size, corpus.files))
    shard_count = task_count * -(-total_bytes // (task_count * MAX_SHARD_BYTES))
    shard_bytes = max(-(-total_bytes // shard_count), MIN_SHARD_BYTES)
    ranges: list[InputFile] = []
    preceding_bytes = 0
    for file in corpus.files:
        size = _estimate_size(file)
        first_target = file.start + (-preceding_bytes % shard_bytes or shard_bytes)
        end = file.start + size
        targets = range(first_target, end - MIN_SHARD_BYTES // 2, shard_bytes)
        if targets and (pattern := get_split_pattern(file, corpus.options, rules, boundary)):
            offsets = [file.start, *_find_split_offsets(file, pattern, targets, end), end]
            ranges += [
                file._replace(start=start, stop=stop, count_lines=False)
                for start, stop in pairwise(offsets)
            ]
        else:
            ranges.append(file)
        preceding_bytes += size
    # A range belongs to the shard that contains its midpoint.
    sizes = np.array([_estimate_size(file) for file in ranges])
    midpoints = np.cumsum(sizes) - sizes / 2
    starts = np.flatnonzero(np.diff(midpoints // shard_bytes, prepend=-1)).tolist()
    return [
        corpus.with_files(ranges[start:stop]) for start, stop in pairwise([*starts, len(ranges)])
    ]


def is_cheap_to_read_twice(
    corpus: Corpus, tokenizer: Tokenizer, boundary: bytes | None, max_shard_count: int
) -> bool:
    """Return whether `corpus` is a few shards of plain text, in files that are not tiny."""
    total_bytes = sum(map(_estimate_size, corpus.files))
    return (
        tokenizer.segmenter is None
        and len(corpus.files) * MIN_SHARD_BYTES <= total_bytes <= max_shard_count * MAX_SHARD_BYTES
        and all(
            get_split_pattern(file, corpus.options, tokenizer, boundary) for file in corpus.files
        )
    )


def _estimate_size(file: InputFile) -> int:
    return file.range_size or MAX_SHARD_BYTES


def _find_split_offsets(file: InputFile, pattern: bytes, targets: range, end: int) -> Iterator[int]:
    """Yield the end of the first match of `pattern` after each target offset, up to `end`."""
    search, offset = re.compile(pattern).search, 0
    with (
        Path(file.location).open("rb") as stream,
        mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data,
    ):
        for target in targets:
            if target >= offset:
                match = search(data, target, end)
                if (offset := match.end() if match else end) == end:
                    return
                yield offset
