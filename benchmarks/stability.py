"""How far the default vectors of frequent words move when a model learns a little more text."""

import argparse
import copy
from statistics import fmean

import harness
import numpy as np
from harness import report_measurement

import permutext as pt

WORD_COUNT, NEIGHBOR_COUNT = 5000, 10
TARGETS = {0.00015: (0.99, 0.97), 0.01: (0.93, 0.88)}  # fraction of text: cosine, overlap


def find_neighbor_sets(space: pt.Space, words: list[str]) -> list[set[str]]:
    return [set(table.column("word")) for table in space.neighbors_many(words, NEIGHBOR_COUNT)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", help="a saved model of Wikipedia file 2, to skip its training")
    model_path = parser.parse_args().model
    corpus, additional = harness.unpack_wikipedia(2, 3)
    model = pt.load(model_path) if model_path else pt.RandomIndexing().update(corpus)
    before = model.space()
    words = before.words[:WORD_COUNT]
    neighbors = find_neighbor_sets(before, words)
    for fraction, (min_cosine, min_overlap) in TARGETS.items():
        with additional.open(encoding="utf-8") as file:
            paragraphs = file.readlines(int(fraction * corpus.stat().st_size))
        updated = copy.copy(model).update(paragraphs)
        after, label = updated.space(), f"{updated.tokens / model.tokens - 1:.3%} more text"
        cosine = np.vecdot(before[words], after[words]).mean()
        pairs = zip(neighbors, find_neighbor_sets(after, words), strict=True)
        overlap = fmean(len(old & new) / NEIGHBOR_COUNT for old, new in pairs)
        report_measurement(f"{label}: cosine with itself", cosine, minimum=min_cosine)
        report_measurement(f"{label}: top-ten overlap", overlap, minimum=min_overlap)


if __name__ == "__main__":
    main()
