"""Decoding accuracy against the corpus's own counts, on Wikipedia file 2 or the file given.

A second argument N takes only every Nth gap.
"""

import sys
from time import perf_counter

import harness
import numpy as np

import permutext as pt
from permutext.experiments import word_order
from permutext.experiments.tokenized_corpus import ExperimentCorpus

GAP_TARGETS = {"beagle": 0.8, "default": 0.9}
NEIGHBOR_TARGETS = {"default": 0.97}


def main(path, step: int) -> None:
    text = ExperimentCorpus.read(path, pt.Tokenizer())
    items = word_order.find_gap_items(text, 30)[::step]
    positions = np.array([item.position for item in items])
    for name, target in GAP_TARGETS.items():
        model = pt.preset(name).update_tokenized(text.to_chunks())
        model.fill(items[0].phrase)
        start_time = perf_counter()
        is_correct = word_order.score_gap_items(model, items)
        harness.report_measurement(
            f"{name}: one fill", 1000 * (perf_counter() - start_time) / len(items), "ms"
        )
        harness.report_measurement(
            f"{name}: first answer right, {len(items):,} gaps", is_correct.mean(), minimum=target
        )
        for position in range(3):
            accuracy = is_correct[positions == position].mean()
            harness.report_measurement(
                f"  gap at position {position + 1}", accuracy, minimum=target
            )
        cue_count = 2000 if name in NEIGHBOR_TARGETS else 100
        counts = word_order.NeighborTest(text, cue_count).count_answers(model)
        harness.report_measurement(
            f"{name}: top five stood there 3 times, {counts.size:,} slots",
            np.mean(counts >= 3),
            minimum=NEIGHBOR_TARGETS.get(name),
        )
        harness.report_measurement("  slots filled", np.mean(counts >= 0))
        harness.report_measurement("  listed but never there", np.mean(counts[counts >= 0] == 0))


if __name__ == "__main__":
    main(
        sys.argv[1] if len(sys.argv) > 1 else harness.unpack_wikipedia(2)[0],
        int(sys.argv[2]) if len(sys.argv) > 2 else 1,
    )
