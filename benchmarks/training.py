"""Raw text to a saved model, beside one gensim CBOW epoch; its size; the demo; one long line.

python benchmarks/training.py [speed] [threads] [size] [demo] [line]
"""

import os
import tempfile
from functools import partial

import harness
from harness import report_measurement

import permutext as pt
from permutext.io.model_directory import read_tree


def measure_speed():
    files = harness.unpack_wikipedia(1, 2, 3)
    peer, order, default = harness.time_interleaved(
        lambda: harness.time_cbow_epoch(harness.tokenize_wikipedia(1, 2, 3)),
        lambda: harness.time_training(files, "--preset", "order"),
        lambda: harness.time_training(files, "--no-vectors"),
    )
    tokens = pt.load(harness.get_work_path("timed.ptx")).tokens
    report_measurement("gensim, one CBOW epoch", peer.seconds, "s")
    report_measurement("train --preset order", order.seconds, "s")
    report_measurement("  rate", tokens / order.seconds, "words/s")
    report_measurement("  speed against CBOW", peer.seconds / order.seconds, "times", minimum=22)
    report_measurement("  peak memory", order.peak_mb, "MB", maximum=2000)
    report_measurement("train --no-vectors", default.seconds, "s")
    report_measurement(
        "  time against --preset order", default.seconds / order.seconds, "times", maximum=2
    )
    report_measurement("  peak memory", default.peak_mb, "MB")


def measure_threads():
    files = harness.unpack_wikipedia(1, 2, 3)
    for preset in "order", "default":
        run = partial(harness.time_training, files, "--preset", preset, "--threads")
        harness.report_thread_scaling(preset, run, runs=5)


def measure_size():
    """A default model of 5M words, with its vectors and their basis."""
    text, path = harness.unpack_wikipedia(2)[0].read_bytes(), harness.get_work_path("5M.txt")
    path.write_bytes(text[: text.index(b"\n", 31_000_000)])
    harness.time_training([path])
    tree = read_tree(model_path := harness.get_work_path("timed.ptx"))
    total_bytes = sum(file.stat().st_size for file in model_path.iterdir())
    report_measurement(f"a model of {tree['tokens']:,} words", total_bytes / 1e6, "MB", maximum=100)
    (entry,) = tree["cache"].values()
    parts = {"sums": tree["runs"][0], "vectors": entry["arrays"], "basis": entry["basis"]}
    for name, arrays in parts.items():
        report_measurement(f"  {name}", sum(each.nbytes for each in arrays.values()) / 1e6, "MB")


def measure_demo():
    with tempfile.TemporaryDirectory() as os.environ["NUMBA_CACHE_DIR"]:
        report_measurement("demo, first run", harness.time_command("demo").seconds, "s", maximum=30)
        later = sorted(harness.time_command("demo").seconds for _ in range(3))
        report_measurement("demo, later runs", later[1], "s", maximum=5)
    del os.environ["NUMBA_CACHE_DIR"]


def measure_line():
    """1 GB on one line, with and without punctuation, beside the same text on many lines."""
    text, path, peaks = (
        harness.unpack_wikipedia(2)[0].read_bytes(),
        harness.get_work_path("1GB.txt"),
        [],
    )
    for name, replaced in [("many lines", b""), ("one line", b"\n"), ("one sentence", b"\n.!?")]:
        changed = text.translate(bytes.maketrans(replaced, b" " * len(replaced)))
        if name == "one sentence":
            changed = changed.decode().encode("ascii", "ignore")
        with path.open("wb") as file:
            file.writelines([changed] * 10)
        peaks.append(harness.time_training([path], "--preset", "order").peak_mb)
        report_measurement(
            f"peak memory for 1 GB, {name}", peaks[-1], "MB", maximum=round(1.1 * peaks[0])
        )
    path.unlink()


if __name__ == "__main__":
    harness.run_selected_parts(
        measure_speed, measure_threads, measure_size, measure_demo, measure_line
    )
