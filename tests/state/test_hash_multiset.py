from collections import Counter
from functools import reduce
from operator import add

import numpy as np
import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from permutext.runtime.memory import get_memory_map
from permutext.state import hash_multiset
from permutext.state.hash_multiset import HashMultiset

HASHES = st.lists(st.sampled_from([0, 64, 1 << 40, 1 << 63, 2**64 - 64]), max_size=40)


def build_multiset(hashes):
    return HashMultiset().add_hashes(np.array(hashes, np.uint64))


def decode_counts(multiset):
    counts = Counter()
    for entry in (int(entry) for segment in multiset.segments for entry in segment):
        counts[entry & ~63] += 1 << (entry & 63)
    return counts


@given(st.lists(HASHES, min_size=1, max_size=6), HASHES)
@hypothesis_settings(max_examples=60)
def test_addition_and_subtraction_equal_those_of_counters(parts, removed):
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(hash_multiset, "BLOCK_ENTRIES", 3)
        total, expected = (
            reduce(add, map(build_multiset, parts)),
            sum(map(Counter, parts), Counter()),
        )
        assert decode_counts(total) == expected
        assert decode_counts(reduce(add, total.split(5))) == expected
        assert decode_counts(HashMultiset.concatenate(total.split(5))) == expected
        difference, absent_count = total.subtract(build_multiset(removed))
        assert decode_counts(difference) == expected - Counter(removed)
        assert absent_count == (Counter(removed) - expected).total()
        shared = expected.keys() & set(removed)
        assert total.count_shared(build_multiset(removed)) == (len(shared), len(set(removed)))
        canonical = build_multiset(list(expected.elements()))
        assert [s.tolist() for s in total.compact().segments] == [
            s.tolist() for s in canonical.segments
        ]


def test_a_distinct_hash_takes_eight_bytes_and_spills_past_the_memory_budget(monkeypatch):
    monkeypatch.setattr(hash_multiset, "get_available_memory", lambda: 32_000)
    hashes = np.random.default_rng(0).integers(2**64, size=1000, dtype=np.uint64)
    multiset = build_multiset(hashes)
    for _ in range(40):
        multiset += multiset
    (segment,) = multiset.compact().segments
    assert segment.nbytes == 8000
    assert get_memory_map(segment) is not None
    assert set(decode_counts(multiset).values()) == {2**40}
