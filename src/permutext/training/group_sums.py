"""Learning the sums of many groups from one pass over their interleaved records."""

import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import chain

from permutext.corpus.reader import wrap_literal_texts
from permutext.models.base import Model
from permutext.models.contents import ModelContents
from permutext.runtime.limits import (
    get_available_memory,
    get_memory_limit,
    get_thread_count,
    limits,
)
from permutext.runtime.memory import get_memory_map
from permutext.runtime.parallel import parallel_map
from permutext.runtime.progress import track_progress
from permutext.state.segment import Segment

type Text = str | list[str]

BUFFER_DIVISOR = 16  # of the available memory. A group within one buffer needs no merging.
RESIDENT_DIVISOR = 4  # of the available memory, for the sums of all groups
MAX_BUFFER_BYTES = 1 << 30


def learn_groups(template: Model, records: Iterable[tuple[str, Text]]) -> dict[str, ModelContents]:
    """Return the compact contents of each group. Rows beyond the memory limit go to disk."""
    contents: dict[str, ModelContents] = {}
    resident_bytes = Counter[str]()

    def store_contents(results: Iterable[tuple[str, ModelContents]]) -> None:
        for name, sums in results:
            resident_bytes[name] = sum(segment.resident_bytes for segment in sums.state.segments)
            if resident_bytes.total() > get_available_memory() // RESIDENT_DIVISOR:
                sums, resident_bytes[name] = _spill_rows(sums), 0
            contents[name] = sums

    def learn_texts(texts_by_group: dict[str, list[Text]], name: str) -> ModelContents:
        delta = template.learn_contents(wrap_literal_texts(texts_by_group.pop(name)))
        return contents[name] + delta if name in contents else delta

    for texts_by_group, sizes in _buffer_records(records):
        store_contents(_map_groups("Learning groups", partial(learn_texts, texts_by_group), sizes))
    sizes = {
        name: sum(segment.total_bytes for segment in sums.state.segments)
        for name, sums in contents.items()
    }
    store_contents(_map_groups("Merging groups", lambda name: contents[name].compact(), sizes))
    return contents


def _buffer_records(
    records: Iterable[tuple[str, Text]],
) -> Iterator[tuple[dict[str, list[Text]], Mapping[str, int]]]:
    """Yield the texts of each group and their bytes, for one buffer at a time."""
    capacity = min(get_available_memory() // BUFFER_DIVISOR, MAX_BUFFER_BYTES)
    texts_by_group: dict[str, list[Text]] = defaultdict(list)
    sizes, total_size = Counter[str](), 0
    for name, text in records:
        size = sys.getsizeof(text) + (0 if isinstance(text, str) else sum(map(sys.getsizeof, text)))
        texts_by_group[name].append(text)
        sizes[name] += size
        if (total_size := total_size + size) > capacity:
            yield texts_by_group, sizes
            texts_by_group, sizes, total_size = defaultdict(list), Counter(), 0
    yield texts_by_group, sizes


def _map_groups[T](
    description: str, function: Callable[[str], T], sizes: Mapping[str, int]
) -> Iterator[tuple[str, T]]:
    """Yield (name, result). A large group uses all threads; small groups run concurrently."""
    memory_limit, total_size = get_memory_limit(), sum(sizes.values())
    max_small_size = total_size // (2 * get_thread_count())

    def call_on_one_thread(name: str) -> T:
        with limits(1, memory_limit):
            return function(name)

    names = sorted(sizes, key=sizes.__getitem__, reverse=True)
    large_count = sum(size > max_small_size for size in sizes.values())
    results = chain(
        map(function, names[:large_count]), parallel_map(call_on_one_thread, names[large_count:])
    )
    with track_progress(description, total_size) as advance:
        for name, result in zip(names, results, strict=True):
            advance(sizes[name])
            yield name, result


def _spill_rows(contents: ModelContents) -> ModelContents:
    """Return equal contents whose rows are in temporary files."""
    state = contents.state

    def spill_segment(segment: Segment) -> Segment:
        if all(get_memory_map(segment.get_rows(name).data) for name in state.channels):
            return segment
        return Segment.build(
            segment.words, segment.counts, state.channels, lambda name: [segment.get_rows(name)], 0
        )

    segments = tuple(map(spill_segment, state.segments))
    return replace(contents, state=replace(state, segments=segments))
