"""The time from a 10,000-word update of a large model to the next answer through a saved basis.

Usage: updates.py [MODEL]. By default, a model is trained on all three Wikipedia files.
"""

import copy
import sys
from time import perf_counter

import harness
import numpy as np
from harness import get_data_path, get_work_path, report_measurement

import permutext as pt
from permutext.io.streams import open_decompressed

UPDATE_WORDS, UPDATE_COUNT = 10_000, 5


def main() -> None:
    path = sys.argv[1] if len(sys.argv) > 1 else get_work_path("updates.ptx")
    if len(sys.argv) == 1 and not path.exists():
        harness.time_training(harness.unpack_wikipedia(1, 2, 3), name=path.name)
    with open_decompressed(get_data_path("corpora", "books.txt.zst")) as stream:
        words = stream.read(10**6).decode(errors="ignore").split()
    model = pt.load(path)
    basis, times = model.basis(), []
    for start in range(0, UPDATE_WORDS * UPDATE_COUNT, UPDATE_WORDS):
        start_time = perf_counter()
        space = model.update([" ".join(words[start : start + UPDATE_WORDS])]).space(basis=basis)
        space.neighbors("king")
        times.append(perf_counter() - start_time)
    start_time = perf_counter()
    expected = copy.copy(model).space(basis=basis)
    expected.neighbors("king")
    report_measurement("Projecting every word, and answering", perf_counter() - start_time, "s")
    assert space.words == expected.words
    assert np.array_equal(space.vectors, expected.vectors)
    report_measurement("Tokens in the model", model.tokens)
    report_measurement("First update to answer, which loads the kernels", times[0], "s")
    report_measurement("Later updates to answer, median", np.median(times[1:]), "s", maximum=2)


if __name__ == "__main__":
    with pt.limits(harness.THREAD_COUNT):
        main()
