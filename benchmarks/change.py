"""Does `compare` find changes of meaning planted in the bundled speeches?

The speeches of odd years are one model, and those of even years another. In the second, two words
of similar frequency are swapped. Each trial plants one pair, drawn at random from a band of counts.
"""

import random
import sys
from collections import Counter
from statistics import median

from harness import report_measurement

import permutext as pt

BANDS = (25, 50, 100, 200, 400)  # a band runs from this count to twice as many
TRIALS = int(sys.argv[1]) if len(sys.argv) > 1 else 1


def main() -> None:
    tokenizer, halves = pt.Tokenizer(), ([], [])
    for year, text in pt.read(pt.SPEECHES).grouped("year"):
        halves[int(year) % 2].extend(tokenizer.sentences(text))
    even, odd = (Counter(word for sentence in half for word in sentence) for half in halves)
    counts, rng = even & odd, random.Random(0)
    original, unchanged = (pt.RandomIndexing().update(half) for half in halves)

    for low in BANDS:
        band = sorted(word for word, count in counts.items() if low <= count < 2 * low)
        ranks, cosine_ranks = [], []
        for _ in range(TRIALS):
            first, second = rng.sample(band, 2)
            swap = {first: second, second: first}
            affected = [
                sentence for sentence in halves[0] if first in sentence or second in sentence
            ]
            swapped = [[swap.get(word, word) for word in sentence] for sentence in affected]
            planted = original - original.train_delta(affected) + original.train_delta(swapped)
            comparison = pt.Comparison([unchanged, planted])
            table = comparison.changes(len(counts))
            by_cosine = [row[0] for row in sorted(table, key=lambda row: row[2])]
            ranks += [table.column("word").index(word) + 1 for word in swap]
            cosine_ranks += [by_cosine.index(word) + 1 for word in swap]
        name = f"Planted words seen {low}-{2 * low - 1} times"
        report_measurement(f"{name}: median rank", median(ranks), f"of {len(table):,}", maximum=10)
        report_measurement(
            f"{name}: in the top ten", sum(rank <= 10 for rank in ranks), f"of {len(ranks)}"
        )
        report_measurement(f"{name}: median rank by cosine alone", median(cosine_ranks))


if __name__ == "__main__":
    main()
