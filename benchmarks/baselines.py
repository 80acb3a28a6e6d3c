"""The baselines beside the default and gensim, and the time that experiments take.

Usage: python benchmarks/baselines.py [hal] [lsa] [capacity] [models] [memory] [--files 1 2 3]
"""

import argparse
import json
import re
from functools import partial

import harness
import numpy as np
from harness import report_measurement

import permutext as pt

RATINGS = ("rg65", "ws353", "simlex999", "men3000", "rw2034")
TESTS = ("rg65", "mc30", "ws353", "simlex999", "men3000", "wordnet-synonyms")

MEMORY_CASES = [  # preset, training options, space options
    ("default", [], {}),
    ("ppmi-svd", [], {}),
    ("lsa", ["--documents", "line"], {}),
    ("hal", [], {}),
    ("pmi", [], {}),
    ("ri", [], {}),
]
BUILD_SPACE = """
import json, sys, permutext as pt
with pt.limits(memory=sys.argv[2]):
    pt.load(sys.argv[1]).space(**json.loads(sys.argv[3]))
"""

# Documents are read from the same text, once, and held in memory: gensim's fastest way.
GENSIM_LSA = """
import re, sys
import numpy as np
from gensim import corpora, models

dictionary, bags = corpora.Dictionary(), []
for path in sys.argv[2:]:
    for document in open(path, encoding="utf-8").read().split("\\n\\n"):
        bags.append(dictionary.doc2bow(re.findall(r"\\w+", document.lower()), allow_update=True))
frequent_keys = [key for key, count in dictionary.cfs.items() if count >= 5]
ids = {key: index for index, key in enumerate(sorted(frequent_keys))}
bags = [[(ids[key], count) for key, count in bag if key in ids] for bag in bags]
words = {index: dictionary[key] for key, index in ids.items()}
lsi = models.LsiModel(models.LogEntropyModel(bags)[bags], 300, words, random_seed=0)
encoded_words = "\\n".join(words.values()).encode()
u, s = lsi.projection.u, lsi.projection.s
np.savez(sys.argv[1], words=np.frombuffer(encoded_words, np.uint8), u=u, s=s)
"""


def get_ratings_path(name):
    return harness.get_data_path("ratings", f"{name}.tsv")


def compile_kernels(*options):
    """Train on a small corpus, so that no timing includes compilation."""
    harness.time_training([pt.SPEECHES], *options)


def measure_hal(files):
    presets = [("--preset", name, "--no-vectors") for name in ("default", "hal")]
    for options in presets:
        compile_kernels(*options)
    default, measured = harness.time_interleaved(
        *(partial(harness.time_training, files, *each) for each in presets)
    )
    report_measurement("default, state only", default.seconds, "s")
    report_measurement("hal", measured.seconds, "s")
    report_measurement("hal, peak memory", measured.peak_mb, "MB")
    report_measurement("hal / default", measured.seconds / default.seconds, "times", maximum=3)


def measure_lsa(files):
    compile_kernels("--preset", "lsa")
    measured = harness.time_training(files, "--preset", "lsa", name="lsa.ptx")
    peer = harness.time_python(GENSIM_LSA, harness.get_work_path("lsi.npz"), *files)
    for name, timing in {"lsa": measured, "gensim LsiModel": peer}.items():
        report_measurement(name, timing.seconds, "s")
        report_measurement(f"{name}, peak memory", timing.peak_mb, "MB")
    report_measurement(
        "lsa, speed against gensim", peer.seconds / measured.seconds, "times", minimum=3
    )

    saved = np.load(harness.get_work_path("lsi.npz"))
    words, u, s = saved["words"].tobytes().decode().split("\n"), saved["u"], saved["s"]
    spaces = {
        "lsa": pt.load_space(harness.get_work_path("lsa.ptx")),
        "lsa, power 1": pt.load_space(harness.get_work_path("lsa.ptx"), power=1),
        "gensim U·S": pt.Space(words, u * s),
        "gensim U·√S": pt.Space(words, u * s**0.5),
        "gensim U": pt.Space(words, u),
    }
    results = [pt.evaluate_many(spaces, get_ratings_path(test)).results for test in RATINGS]
    means = {name: np.mean([result[name].score for result in results]) for name in spaces}
    for name, mean in means.items():
        report_measurement(f"{name}, mean ρ", mean)
    best = max(mean for name, mean in means.items() if name.startswith("gensim"))
    report_measurement(
        "lsa minus gensim's best, to two decimals", round(means["lsa"] - best, 2), minimum=0
    )


def time_experiment(name, *options):
    output_directory, threads = harness.get_work_path("experiments"), harness.THREAD_COUNT
    return harness.time_command(
        "experiment", name, "-o", output_directory, "--force", "--threads", threads, *options
    )


def measure_capacity(files):
    time_experiment("capacity")
    report_measurement("experiment capacity", time_experiment("capacity").seconds, "s", maximum=20)


def measure_models(files):
    timing = time_experiment("models", "--corpus", *files, "--tests", *map(get_ratings_path, TESTS))
    report_measurement("experiment models", timing.seconds / 60, "minutes", maximum=20)
    report_measurement("experiment models, peak memory", timing.peak_mb, "MB", maximum=8000)


def measure_memory(files):
    """Build each space under the lowest limit that it accepts, and compare the peak with it."""
    for preset, training_options, space_options in MEMORY_CASES:
        name = f"memory-{preset}.ptx"
        harness.time_training(
            files, "--preset", preset, "--no-vectors", *training_options, name=name
        )
        path, limit = harness.get_work_path(name), "400MB"
        try:
            with pt.limits(memory=limit):
                pt.load(path).space(**space_options)
        except pt.SettingError as error:
            limit = re.search(r"at least (\d+MB)", str(error))[1]
        timing = harness.time_python(BUILD_SPACE, path, limit, json.dumps(space_options))
        label = f"{preset} {space_options or ''}: peak memory"
        report_measurement(label, timing.peak_mb, "MB", maximum=int(limit.removesuffix("MB")))


if __name__ == "__main__":
    functions = measure_hal, measure_lsa, measure_capacity, measure_models, measure_memory
    parts = {function.__name__.removeprefix("measure_"): function for function in functions}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"some of {', '.join(parts)}; by default all")
    parser.add_argument("--files", nargs="+", type=int, default=[1, 2, 3])
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"no part is called {min(unknown)}")
    for name in arguments.parts or parts:
        parts[name](harness.unpack_wikipedia(*arguments.files))
