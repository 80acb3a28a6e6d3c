"""The items preset on Online Retail: how often the next item is among an item's ten neighbors.

Every tenth basket is held out, and items need a count of 5. Pairs with an unknown item are not
scored. Constants were chosen on the fold that holds out baskets 4, 14, 24, ...
"""

from itertools import pairwise
from time import perf_counter

from harness import THREAD_COUNT, get_data_path, report_measurement

import permutext as pt

MIN_COUNT = 5


def compute_hit_rate(space: pt.Space, baskets: list[list[str]]) -> float:
    neighbors = {item: set(space.neighbors(item, 10).column("word")) for item in space.words}
    pairs = [
        pair
        for basket in baskets
        for pair in pairwise(basket)
        if all(item in neighbors for item in pair)
    ]
    return sum(second in neighbors[first] for first, second in pairs) / len(pairs)


def train_skip_gram(baskets: list[list[str]]) -> pt.Space:
    from gensim.models import Word2Vec

    model = Word2Vec(
        baskets, vector_size=300, sg=1, epochs=20, min_count=MIN_COUNT, workers=THREAD_COUNT
    )
    return pt.Space(model.wv.index_to_key, model.wv.vectors)


def main() -> None:
    lines = get_data_path("tasks", "retail-baskets.txt").read_text(encoding="utf-8").splitlines()
    baskets = [line.split(",") for line in lines]
    test_baskets = baskets[::10]
    training_baskets = [basket for index, basket in enumerate(baskets) if index % 10]
    methods = {
        "items preset": lambda data: pt.preset("items").update(data).space(min_count=MIN_COUNT),
        "default preset": lambda data: pt.preset("default").update(data).space(min_count=MIN_COUNT),
        "skip-gram, 20 epochs": train_skip_gram,
    }
    for name, train in methods.items():
        with pt.limits(threads=THREAD_COUNT):
            train(training_baskets[:300])  # Loads the compiled kernels.
            start_time = perf_counter()
            space = train(training_baskets)
            seconds = perf_counter() - start_time
        minimum = 0.38 if name == "items preset" else None
        report_measurement(
            f"{name}: hit rate", compute_hit_rate(space, test_baskets), minimum=minimum
        )
        report_measurement("  training time", seconds, "s")


if __name__ == "__main__":
    main()
