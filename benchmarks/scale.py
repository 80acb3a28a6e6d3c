"""Training at scale: up to 418M tokens, under a memory cap, on a cluster, and in small updates.

    python benchmarks/scale.py [PART...] [--shrink N]

The parts are growth, order, default, threads, memory, cluster, client and update; by default all
run. `--shrink` divides every size, for a quick trial in which the targets mean nothing.

The inputs of 4M and 42M tokens are the start of the real Wikipedia text. That of 418M is all 48M
real tokens, and then altered copies of them, since plain copies would add no word and no pair:

- Words. In each copy, a word that occurs c times in the real text gets a suffix, and so becomes a
  new word, with probability r^c. New words are therefore mostly rare, as real ones are.
- Pairs. A share q of each copy's tokens is replaced by tokens drawn from anywhere in the copy.

In the real text, distinct words and distinct pairs of neighbours grow as powers of its length
(Heaps' law). Each copy's r and q are chosen to stay on those two curves. Case, punctuation and
lines are kept. The part `growth` tokenises the result afresh, and prints its exponents beside the
real ones. The inputs are kept in the work directory.
"""

import argparse
import os
import shutil
import time
from functools import cache, partial
from unittest.mock import patch

import harness
import numpy as np
from harness import get_work_path, report_measurement
from scipy.optimize import brentq

import permutext as pt
from permutext.algebra.hashing import PADDING_BYTES
from permutext.cluster import connect_cluster
from permutext.io import model_directory
from permutext.state.ragged_bytes import RaggedBytes
from permutext.tokenization.character_classes import ScanMode
from permutext.tokenization.pipeline import tokenize_records
from permutext.tokenization.scanner import scan_tokens

MILLIONS = (4, 42, 418)
OVERSAMPLING = 1.002  # A token at a new position may join its neighbour, so write a few more.
CLIENT_MEMORY = "1500MB"
PAIR_SAMPLE_BITS = 4  # Pairs are counted in one sixteenth of the range of their hash.


class DistinctCounter:
    """Counts the distinct words and pairs in a growing stream of word keys."""

    def __init__(self):
        self.tokens, self.seen = 0, [np.empty(0, np.uint64)] * 2

    def add(self, keys, words=None):
        """Add tokens, and return the counts of (tokens, words, pairs) so far."""
        keys = keys.view(np.uint64)
        pairs = keys[:-1] * np.uint64(0x9E3779B97F4A7C15)
        pairs += keys[1:]
        pairs *= np.uint64(0xD1342543DE82EF95)
        sample = pairs[pairs < np.uint64(1 << 64 - PAIR_SAMPLE_BITS)]
        new = [keys if words is None else words.view(np.uint64), sample]
        self.seen = [sort_unique(np.concatenate(both)) for both in zip(self.seen, new, strict=True)]
        self.tokens += len(keys)
        return self.tokens, len(self.seen[0]), len(self.seen[1]) << PAIR_SAMPLE_BITS


def sort_unique(keys):
    keys.sort()
    return keys[np.append(True, keys[1:] != keys[:-1])]


def fit_exponents(points):
    """Return the exponents of words and of pairs, fitted to (tokens, words, pairs) points."""
    logs = np.log(points)
    return np.polyfit(logs[:, 0], logs[:, 1:], 1)[0]


@cache
def load_real_text(shrink):
    """Return the real text, and the key, start and stop of each token."""
    data = b"\n".join(path.read_bytes() for path in harness.unpack_wikipedia(1, 2, 3))
    data = data[: data.rindex(b"\n", 0, len(data) // shrink) + 1]
    scan = scan_tokens(
        np.frombuffer(data.lower() + bytes(PADDING_BYTES), np.uint8), ScanMode.RAW, pt.Tokenizer()
    )
    words = scan.keys >= 0
    return data, scan.keys[words], scan.starts[words], scan.stops[words]


def get_input_file(millions, shrink):
    """Return the path of the input of `millions` million tokens, generating it if needed."""
    path = get_work_path(f"scale-{millions}M{f'-over-{shrink}' * (shrink > 1)}.txt")
    if not path.exists():
        with path.with_suffix(".draft").open("wb") as file:
            file.writelines(
                _generate_blocks(
                    int(OVERSAMPLING * millions * 10**6 / shrink), *load_real_text(shrink)
                )
            )
        path.with_suffix(".draft").replace(path)
    return path


def _generate_blocks(token_count, data, keys, starts, stops):
    size = len(keys)
    if token_count < size:
        yield data[: data.index(b"\n", stops[token_count]) + 1]
        return
    yield data
    counter = DistinctCounter()
    points = [counter.add(part) for part in np.array_split(keys, 8)]
    (_, words, pairs), (word_power, pair_power) = points[-1], fit_exponents(points[1:])
    types, ids, counts = np.unique(keys, return_inverse=True, return_counts=True)
    rng, totals, pairs_per_share = np.random.default_rng(0), points[-1], None
    for copy, written_count in enumerate(range(size, token_count, size)):
        new_words = words * (copy + 2) ** word_power - totals[1]
        new_pairs = pairs * (copy + 2) ** pair_power - totals[2]
        r = brentq(lambda r, new: (r**counts).sum() - new, 0, 1, (new_words,), xtol=1e-4)
        q = min(new_pairs / pairs_per_share, 1) if pairs_per_share else 0.2
        renamed = rng.random(len(types)) < r**counts
        new_keys = np.where(renamed, rng.integers(1 << 63, size=len(types)), types)

        length = min(size, token_count - written_count)
        source = np.arange(length, dtype=np.int32)  # the real token at each position
        moved = rng.random(length, np.float32) < q
        source[moved] = rng.integers(size, size=np.count_nonzero(moved))
        selected_ids = ids[source]
        before, totals = (
            totals,
            counter.add(new_keys[selected_ids], new_keys[np.bincount(selected_ids).nonzero()]),
        )
        pairs_per_share = (totals[2] - before[2]) / q

        # Each changed position is three spans: the text before it, its token, and a suffix or none.
        changed = np.flatnonzero(moved | renamed[selected_ids])
        table = np.frombuffer(data + b"q" + bytes([ord("a") + copy]), np.uint8)
        suffix = np.full(len(changed), len(data))
        span_starts = [np.append(0, stops[changed[:-1]]), starts[source[changed]], suffix]
        ends = [
            starts[changed],
            stops[source[changed]],
            suffix + 2 * renamed[selected_ids[changed]],
        ]
        yield RaggedBytes.from_spans(table, np.ravel(span_starts, "F"), np.ravel(ends, "F")).data
        yield b"\n\n"


def benchmark_growth(shrink):
    counter, points, buffered = DistinctCounter(), [], []
    for chunk in tokenize_records(
        pt.read(get_input_file(418, shrink)).iter_records(), pt.Tokenizer()
    ):
        buffered.append(chunk.words.keys[chunk.ids[chunk.ids >= 0]])
        if sum(map(len, buffered)) > max(5e6 / shrink, counter.tokens / 8):
            points.append(counter.add(np.concatenate(buffered)))
            buffered = []
    points.append(counter.add(np.concatenate([np.empty(0, np.int64), *buffered])))
    report_measurement(
        "Tokens in the largest input", counter.tokens / 1e6, "M", minimum=418 / shrink
    )
    split = sum(point[0] <= 48e6 / shrink for point in points)
    for name, subset in (("real text", points[1:split]), ("built text", points[split - 1 :])):
        for index, (kind, power) in enumerate(
            zip(("words", "pairs"), fit_exponents(subset), strict=True)
        ):
            report_measurement(f"Growth exponent of {kind}, {name}", power)
            report_measurement(
                f"Distinct {kind} after {subset[-1][0] / 1e6:.3g}M tokens", subset[-1][1 + index]
            )


def _benchmark_sizes(name, shrink, max_seconds, *options):
    for millions in MILLIONS:
        timing = harness.time_training(
            [get_input_file(millions, shrink)], *options, name="scale.ptx"
        )
        label = f"{name}, {millions / shrink:g}M tokens"
        report_measurement(
            f"{label}: time", timing.seconds, "s", maximum=max_seconds if millions == 418 else None
        )
        report_measurement(f"{label}: peak memory", timing.peak_mb, "MB")
        runs = model_directory.read_tree(get_work_path("scale.ptx"))["runs"]
        report_measurement(
            f"{label}: state", sum(a.nbytes for run in runs for a in run.values()) / 1e6, "MB"
        )


def benchmark_order(shrink):
    _benchmark_sizes("--preset order", shrink, 90, "--preset", "order")


def benchmark_default(shrink):
    _benchmark_sizes("Default with vectors", shrink, 360)


def benchmark_threads(shrink):
    run = partial(
        harness.time_training, [get_input_file(418, shrink)], "--preset", "order", "--threads"
    )
    harness.report_thread_scaling(f"order, {418 / shrink:g}M tokens", run, runs=3)


def _verify_equal_fingerprints(*names):
    if len({pt.load(get_work_path(name)).fingerprint() for name in names}) > 1:
        raise SystemExit(f"The fingerprints of {names} differ.")


def benchmark_memory(shrink):
    inputs, label = [get_input_file(32, shrink)], f"{32 / shrink:g}M tokens"
    free, capped = harness.time_interleaved(
        lambda: harness.time_training(inputs, "--no-vectors", name="free.ptx"),
        lambda: harness.time_training(
            inputs, "--no-vectors", "--memory", "700MB", name="capped.ptx"
        ),
    )
    _verify_equal_fingerprints("free.ptx", "capped.ptx")
    report_measurement(f"{label}, uncapped: time", free.seconds, "s")
    report_measurement(f"{label}, uncapped: peak memory", free.peak_mb, "MB")
    report_measurement(f"{label}, --memory 700MB: peak memory", capped.peak_mb, "MB", maximum=800)
    report_measurement(
        f"{label}, --memory 700MB: speed", free.seconds / capped.seconds, "×", minimum=0.5
    )


def benchmark_cluster(shrink):
    """Whole commands, the cluster's start and the final save included."""
    for millions in MILLIONS[1:]:
        options, label = ["--no-vectors", "--cluster", "local"], f"{millions / shrink:g}M tokens"
        run = partial(
            harness.time_training, [get_input_file(millions, shrink)], *options, "--threads"
        )
        jobs = (partial(run, n, name=f"{n}.ptx") for n in (1, 2))
        one, two = harness.time_interleaved(*jobs, runs=1 if millions == 418 else 3)
        _verify_equal_fingerprints("1.ptx", "2.ptx")
        report_measurement(f"{label}, one one-thread worker", one.seconds, "s")
        report_measurement(f"{label}, two one-thread workers", two.seconds, "s")
        report_measurement(
            f"{label}, two workers over one", one.seconds / two.seconds, "×", minimum=1.5
        )
    for n in (1, 2):
        shutil.rmtree(get_work_path(f"{n}.ptx"))


def benchmark_client(shrink):
    """The command's own memory, with vectors, against a cluster that is already running."""
    with pt.limits(2), connect_cluster("local") as client:
        credentials = {
            "DASK_DISTRIBUTED__COMM__TLS__CA_FILE": client.security.tls_ca_file,
            "DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT": client.security.tls_client_cert,
            "DASK_DISTRIBUTED__COMM__TLS__CLIENT__KEY": client.security.tls_client_key,
        }
        options = "--cluster", client.scheduler.address, "--memory", CLIENT_MEMORY
        options += "--min-count", 1  # The vectors of all words exceed the limit.

        def get_cpu_seconds():
            client_seconds = os.times().children_user + os.times().children_system
            return np.array([client_seconds, sum(client.run(time.process_time).values())])

        for millions in MILLIONS[1:]:
            start_seconds = get_cpu_seconds()
            with patch.dict(os.environ, credentials):
                inputs = [get_input_file(millions, shrink)]
                timing = harness.time_training(inputs, *options, name="client.ptx")
            cpu_seconds = get_cpu_seconds() - start_seconds
            model, label = pt.load(get_work_path("client.ptx")), f"{millions / shrink:g}M tokens"
            state, space = model.materialize_state(), model.space()
            report_measurement(f"{label}: the client's CPU time", cpu_seconds[0], "s")
            report_measurement(f"{label}: the workers' CPU time", cpu_seconds[1], "s")
            report_measurement(f"{label}: the client's peak memory", timing.peak_mb, "MB")
            report_measurement(f"{label}: state", state.segments[0].total_bytes / 1e6, "MB")
            hash_bytes = model.materialize_contents().hashes.segments[0].nbytes
            report_measurement(f"{label}: hashes", hash_bytes / 1e6, "MB")
            report_measurement(f"{label}: words with vectors", len(space))
    shutil.rmtree(get_work_path("client.ptx"))


def benchmark_update(shrink):
    small = get_work_path("scale-update.txt")
    with harness.unpack_wikipedia(3)[0].open("rb") as file:
        small.write_bytes(b"".join(file.readlines(63_000)))  # about 10,000 words
    for millions in (MILLIONS[0], MILLIONS[-1]):
        harness.time_training([get_input_file(millions, shrink)], "--no-vectors", name="scale.ptx")
        before = set(get_work_path("scale.ptx").iterdir())
        timing = harness.time_command("update", get_work_path("scale.ptx"), small)
        written = sum(
            path.stat().st_size for path in set(get_work_path("scale.ptx").iterdir()) - before
        )
        label = f"10,000 words added to {millions / shrink:g}M tokens"
        report_measurement(f"{label}: time", timing.seconds, "s")
        report_measurement(f"{label}: written", written / 1e6, "MB")


def main():
    benchmarks = (
        benchmark_growth,
        benchmark_order,
        benchmark_default,
        benchmark_threads,
        benchmark_memory,
        benchmark_cluster,
        benchmark_client,
        benchmark_update,
    )
    parts = {part.__name__.removeprefix("benchmark_"): part for part in benchmarks}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--shrink", type=int, default=1, metavar="N")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"no such part: {min(unknown)}")
    for millions in (*MILLIONS, 32):
        get_input_file(millions, arguments.shrink)
    load_real_text.cache_clear()
    for name in arguments.parts or parts:
        parts[name](arguments.shrink)


if __name__ == "__main__":
    main()
