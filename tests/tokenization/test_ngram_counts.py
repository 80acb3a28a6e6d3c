from collections import Counter

import numpy as np
import pytest

import permutext as pt
from permutext.tokenization import ngram_counts
from permutext.tokenization.ngram_counts import BOUNDARY, MAX_LENGTH, RARE_WORD, count_ngrams


@pytest.mark.parametrize(("thread_count", "memory_bytes"), [(1, 10**9), (3, 50_000)])
def test_counts_equal_the_definition(monkeypatch, thread_count, memory_bytes):
    monkeypatch.setattr(ngram_counts, "BLOCK_TOKENS", 500)
    monkeypatch.setattr(ngram_counts, "get_available_memory", lambda: memory_bytes)
    rng = np.random.default_rng(0)
    ids = np.append(np.minimum(rng.geometric(0.4, 5000) - 1, 7), [-1] * MAX_LENGTH).astype(np.int32)
    ids[rng.integers(0, 5000, 400)] = rng.integers(-2, 0, 400)
    id_map = np.array([0, 1, 2, 3, 4, 5, RARE_WORD, BOUNDARY])
    mapped = np.append(id_map, [BOUNDARY, BOUNDARY])[ids].tolist()
    counts, final_counts = Counter(), Counter()
    for length in range(1, MAX_LENGTH + 1):
        for start in range(5000):
            if min(ngram := tuple(mapped[start : start + length])) >= 0:
                counts[ngram] += 1
                final_counts[ngram] += length < MAX_LENGTH and mapped[start + length] == BOUNDARY

    with pt.limits(threads=thread_count):
        result = count_ngrams(ids, id_map, 6, 3)
    ngrams = [tuple(row[row >= 0].tolist()) for row in result.ids]
    assert sorted(zip(ngrams, result.counts, result.final_counts, strict=True)) == sorted(
        (ngram, count, final_counts[ngram])
        for ngram, count in counts.items()
        if count >= 3 and len(ngram) > 1
    )
    assert result.word_final_counts.tolist() == [final_counts[word,] for word in range(6)]
