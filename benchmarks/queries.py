"""Queries and vector files beside gensim's KeyedVectors, on the vectors of 16M words.

Name some of the parts to run only those: neighbors, analogies, files, raw, commands, presets.
"""

import csv
import shutil
from pathlib import Path
from time import perf_counter

import harness
import numpy as np
from harness import get_work_path, report_measurement, time_call

import permutext as pt

MODEL = get_work_path("queries.ptx")


def sample_words(space: pt.Space, size: int, seed: int = 0) -> list[str]:
    """Words drawn evenly over the logarithm of rank: frequent ones as well as rare ones."""
    ranks = len(space) ** np.random.default_rng(seed).random(size)
    return [space.words[int(rank) - 1] for rank in ranks]


def report_comparison(
    name: str, own: float, peer: float, min_speedup: float, unit: str = "s"
) -> None:
    report_measurement(f"{name}: permutext", own, unit)
    report_measurement(f"{name}: gensim", peer, unit)
    report_measurement(f"{name}: speed against gensim", peer / own, "times", minimum=min_speedup)


def measure_neighbors() -> None:
    space = pt.load_space(MODEL)
    keyed, words = space.to_gensim(), sample_words(space, 500)
    report_measurement("Words", len(space))
    report_measurement("First query", 1000 * time_call(lambda: space.neighbors("king"), 1), "ms")
    warming = time_call(lambda: [space.neighbors(word) for word in words[:5]], 1)
    report_measurement("Next five queries, with loading the kernel", warming, "s")
    expected = [keyed.most_similar(word) for word in words]
    peer = time_call(lambda: [keyed.most_similar(word) for word in words])
    single = time_call(lambda: [space.neighbors(word) for word in words])
    batch = time_call(lambda: space.neighbors_many(words))
    report_comparison("One query", single * 1000 / len(words), peer * 1000 / len(words), 2, "ms")
    report_comparison(
        "A query in a batch", batch * 1000 / len(words), peer * 1000 / len(words), 4, "ms"
    )
    results = [space.neighbors(word) for word in words]
    assert results == space.neighbors_many(words)
    pairs = [
        pair for tables in zip(results, expected, strict=True) for pair in zip(*tables, strict=True)
    ]
    report_measurement(
        "Ranks in the top ten that differ from gensim", sum(a[0] != b[0] for a, b in pairs)
    )
    report_measurement(
        "Largest difference in score", max(abs(a[1] - b[1]) for a, b in pairs), maximum=1e-5
    )


def measure_analogies() -> None:
    """gensim's own scoring takes a minute or more, so it is timed on every tenth question."""
    space, path = pt.load_space(MODEL), harness.get_data_path("ratings", "google-analogies.tsv")
    with path.open(encoding="utf-8") as file:
        questions = [row[-4:] for row in csv.reader(file, delimiter="\t")][1:]
    tenth = get_work_path("analogies.txt")
    tenth.write_text(": all\n" + "".join(" ".join(row) + "\n" for row in questions[::10]), "utf-8")
    keyed, start_time = space.to_gensim(), perf_counter()
    accuracy = keyed.evaluate_word_analogies(tenth)[0]
    peer = (perf_counter() - start_time) * len(questions) / len(questions[::10])
    report_comparison("Google analogies", time_call(lambda: pt.evaluate(space, path)), peer, 5)
    report_measurement("Accuracy on the tenth: gensim", accuracy)
    report_measurement("Accuracy on the tenth: permutext", pt.evaluate(space, tenth).score)


def measure_files() -> None:
    space = pt.load_space(MODEL)
    for name, suffix, runs in ("binary", ".bin", 5), ("text", ".vec", 1):
        measure_format(space, f"word2vec {name}", suffix, runs)


def measure_format(space: pt.Space, name: str, suffix: str, runs: int) -> None:
    keyed, binary, read = space.to_gensim(), suffix == ".bin", []
    own, peer = (
        [get_work_path(f"{prefix}{run}{suffix}") for run in range(runs)] for prefix in "og"
    )
    own_paths, peer_paths = iter(own), iter(peer)
    try:
        writing = (
            time_call(lambda: space.export(next(own_paths)), runs),
            time_call(lambda: keyed.save_word2vec_format(next(peer_paths), binary=binary), runs),
        )
        reading = (
            time_call(lambda: read.append(pt.load_space(peer[0])), runs),
            time_call(lambda: read.append(keyed.load_word2vec_format(own[0], binary=binary)), runs),
        )
    finally:
        for path in own + peer:
            path.unlink(missing_ok=True)
    assert all(np.array_equal(results.vectors, space.vectors) for results in read)
    assert read[0].words == read[-1].index_to_key == space.words
    report_comparison(f"Writing {name}", *writing, 2)
    report_comparison(f"Reading {name}", *reading, 2)


def measure_raw() -> None:
    default = pt.load(MODEL)
    for channel in "context", "order", "composite":
        measure_raw_space(f"default {channel}", default.space(channel, refine=False))
    for preset in "order", "rpm":
        measure_raw_space(
            f"preset {preset}", pt.preset(preset).update(harness.unpack_wikipedia(1)).space()
        )


def measure_raw_space(name: str, space: pt.Space) -> None:
    words = sample_words(space, 40)
    times = [1000 * time_call(lambda word=word: space.neighbors(word), 1) for word in words * 2]
    report_measurement(f"Raw {name}: nonzeros", space.vectors.size / 1e6, "million")
    report_measurement(f"Raw {name}: first query, with the rows' lengths", times[0], "ms")
    report_measurement(f"Raw {name}: median query", np.median(times[40:]), "ms", maximum=50)
    report_measurement(f"Raw {name}: slowest of 40", max(times[40:]), "ms", maximum=50)
    pairs = list(zip(sample_words(space, 100_000, 1), sample_words(space, 100_000, 2), strict=True))
    report_measurement(
        f"Raw {name}: 100,000 pairs", time_call(lambda: pt.Workbench(space).pairs(pairs)), "s"
    )


def time_command(*arguments: object) -> float:
    return sorted(harness.time_command(*arguments).seconds for _ in range(5))[2]


def measure_presets() -> None:
    """The first query stores a preset's unreduced vectors, and the later ones open them."""
    for preset in "rpm", "hal", "pmi", "beagle":
        path = get_work_path(f"queries-{preset}.ptx")
        if not path.exists():
            harness.time_training(harness.unpack_wikipedia(2), "--preset", preset, name=path.name)
        size = get_directory_bytes(path)
        first = harness.time_command("neighbors", path, "king").seconds
        report_measurement(f"neighbors in {preset}: first query", first, "s")
        later = time_command("neighbors", path, "king")
        report_measurement(f"neighbors in {preset}: later queries", later, "s", maximum=0.5)
        report_measurement("  the model on disk, before", size / 1e6, "MB")
        report_measurement("  and after", get_directory_bytes(path) / 1e6, "MB")
        shutil.rmtree(path)


def get_directory_bytes(path: Path) -> int:
    return sum(file.stat().st_size for file in path.iterdir())


def measure_commands() -> None:
    report_measurement(
        "permutext neighbors MODEL king", time_command("neighbors", MODEL, "king"), "s", maximum=0.5
    )
    space, table, scored = (
        pt.load_space(MODEL),
        get_work_path("pairs.csv"),
        get_work_path("scored.csv"),
    )
    first, second = sample_words(space, 100_000, 1), sample_words(space, 100_000, 2)
    second[::100] = [f"{word}xq" for word in second[::100]]  # one pair in 100 is unknown
    with table.open("w", encoding="utf-8", newline="") as file:
        rows = zip(range(100_000), first, second, strict=True)
        csv.writer(file).writerows([("item", "word1", "word2"), *rows])
    duration = time_command("pairs", MODEL, table, "-o", scored, "--force")
    report_measurement("permutext pairs: 100,000 rows, CSV to CSV", duration, "s", maximum=2)


if __name__ == "__main__":
    if not MODEL.exists():
        harness.time_training(harness.unpack_wikipedia(1), name=MODEL.name)
    harness.run_selected_parts(
        measure_neighbors,
        measure_analogies,
        measure_files,
        measure_raw,
        measure_commands,
        measure_presets,
    )
