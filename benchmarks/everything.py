"""Every model, command, public function and reader, on a small and a large input; then the gaps.

    python benchmarks/everything.py [models] [commands] [presets] [corpus] [fixed] [functions]
                                    [readers] [queries]

The large input is Wikipedia file 3, and the small one its first tenth. For `corpus`, the commands
that read a corpus or an index, and for `functions`, they are a quarter of that: 4M and 0.4M words.
PERMUTEXT_SIZES=small or large selects one.
Each row is a speed over:

- training: a gensim CBOW epoch on the same words;
- a query: a process in which gensim opens the default model's vectors and answers one query;
- export: the same process writing word2vec's text or binary format;
- update, forget and merge: training again on all the text that the result holds;
- a command that reads a corpus: `train` on it, with vectors if the command builds or resamples any;
- a function: the baseline that `public_functions.py` names.

The script fails if a command or a documented function has no row.
"""

import json
import logging
import os
import re
import runpy
import subprocess
import sys
from collections.abc import Callable
from itertools import cycle
from pathlib import Path
from time import perf_counter
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

import harness
import psutil
from harness import get_work_path, report_measurement

import permutext as pt
from permutext.cli.app import COMMANDS
from permutext.models.registry import PRESETS

# Kernels are loaded before the clock starts, as in a session that has been running a while.
IN_PYTHON = """
import json, pathlib, sys, time, permutext as pt
name, result, *texts = sys.argv[1:]
pt.preset(name).update(pt.SPEECHES)
times = []
for text in texts:
    start_time = time.perf_counter()
    pt.preset(name).update(text, threads=2)
    times.append(time.perf_counter() - start_time)
pathlib.Path(result).write_text(json.dumps(times))
"""
GENSIM_QUERY = """
import sys; from gensim.models import KeyedVectors
KeyedVectors.load(sys.argv[1], mmap="r").most_similar("king")
"""
GENSIM_EXPORT = """
import sys; from gensim.models import KeyedVectors
KeyedVectors.load(sys.argv[1]).save_word2vec_format(sys.argv[2], binary=sys.argv[3] == "binary")
"""
QUERIES = """
info MODEL
vocabulary MODEL --top 100
neighbors MODEL king
similarity MODEL king queen
analogy MODEL man king woman
before MODEL king
after MODEL king
fill MODEL the_GAP_of
evaluate MODEL ws353
pairs MODEL PAIRS
one-to-many MODEL king queen prince
matrix MODEL king queen prince
coherence MODEL NOTE
nearest-documents MODEL king NOTE
density MODEL king
candidates MODEL king --min-frequency 50
match MODEL king river --band 0.2 0.5
odd-one-out MODEL king queen river
spread MODEL MODEL --pair king queen
explain MODEL king queen
project MODEL king queen --positive man --negative woman
embed-texts MODEL NOTE -o OUT.npz --force
plot map MODEL king river -o OUT.png --force
weat MODEL LISTS --targets a b --attributes c d
predict-norms MODEL TASKS/concreteness.tsv king queen
score-lists MODEL TASKS/fluency-lists.tsv --by id listnum --column item
"""
# Each line starts with its baseline: gensim's query, learning the sums, or training with vectors.
CORPUS_COMMANDS = """
sums vocabulary CORPUS --top 100
sums phrases CORPUS -o OUT.tsv --force
sums occurrences MODEL king --corpus CORPUS
sums embed-target MODEL world_war --corpus CORPUS
sums senses MODEL state --corpus CORPUS
sums compare-groups MODEL state --corpus CORPUS --by group
sums embed-texts MODEL CORPUS -o OUT.npz --force
vectors similarity MODEL king queen --corpus CORPUS
vectors neighbors MODEL king --corpus CORPUS
vectors train CORPUS --by group -o OUT.models --force
vectors compare OUT.models
vectors drift OUT.models war
vectors index CORPUS -o OUT.index --force
query search OUT.index the_king's_army
"""
# Commands whose input is their own, with the training on that input as their baseline
FIXED_COMMANDS = ["demo", "experiment windows -o OUT.report --force --corpus SPEECHES"]
# Timed by a function of their own below, or through the command that only calls them
OTHER_NAMES = "export update forget merge explore pt.explore pt.experiments.run"
TRIVIAL_NAMES = "pt.limits pt.preset Workbench.read_column"
REFERENCE_PATH = Path(__file__).parent.parent / "docs" / "reference" / "python.md"
TEXT_PRESETS = [name for name in PRESETS if name != "items"]
EXPORTS = {"binary": [".bin", ".npz", ".int8"], "text": [".vec", ".csv"]}


def write_first_tenth(path: Path) -> Path:
    """Write the first tenth of a file's lines."""
    part, lines = get_work_path(f"tenth-{path.name}"), path.read_bytes().splitlines(keepends=True)
    part.write_bytes(b"".join(lines[: len(lines) // 10]))
    return part


def prepare_input_sizes(path: Path) -> dict[str, Path]:
    sizes = {"small": write_first_tenth(path), "large": path}
    return {size: sizes[size] for size in os.environ.get("PERMUTEXT_SIZES", "small large").split()}


def prepare_grouped_corpus(path: Path) -> tuple[Path, Path]:
    """Write a quarter of the articles as JSON Lines in four groups. Also name their model."""
    corpus = get_work_path(f"groups-{path.stem}.jsonl")
    articles = path.read_text(encoding="utf-8").split("\n\n")[::4]
    records = ({"group": "abcd"[index % 4], "text": text} for index, text in enumerate(articles))
    corpus.write_text("".join(json.dumps(record) + "\n" for record in records))
    return corpus, corpus.with_suffix(".ptx")


def expand_command(line: str, **paths: object) -> list[str]:
    """Split a command, and replace each name of `paths` by its value, and "_" by a space."""
    paths |= {"OUT": get_work_path("out"), "TASKS": harness.get_data_path("tasks"), "GAP": "_"}
    words = (word.replace("_", " ") for word in line.split())
    return [re.sub("|".join(paths), lambda name: str(paths[name[0]]), word) for word in words]


def time_gensim_query(model: Path) -> harness.Timing:
    pt.load_space(model).to_gensim().save(str(get_work_path("peer.kv")))
    return min(harness.time_python(GENSIM_QUERY, get_work_path("peer.kv")) for _ in range(3))


def time_explorer(model: Path) -> harness.Timing:
    """Time `explore` from its start until it has served its page."""
    command = [sys.executable, "-m", "permutext", "explore", model, "--no-browser"]
    start_time = perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = process.stdout.readline().split()[2]
            build_opener(ProxyHandler({}), HTTPCookieProcessor()).open(address).read()
            seconds, resident_bytes = (
                perf_counter() - start_time,
                psutil.Process(process.pid).memory_info().rss,
            )
        finally:
            process.terminate()
    return harness.Timing(seconds, resident_bytes / 1e6)


def report_speedup(name: str, timing: harness.Timing, peer: harness.Timing) -> None:
    label = f"{name}: {timing.seconds:.2f} s, {timing.peak_mb:,.0f} MB"
    report_measurement(label, peer.seconds / timing.seconds, "x peer", minimum=1)


def benchmark_models() -> None:
    texts = prepare_input_sizes(harness.unpack_wikipedia(3)[0])
    peers = {
        size: harness.time_cbow_epoch(path)
        for size, path in prepare_input_sizes(harness.tokenize_wikipedia(3)).items()
    }
    for size, peer in peers.items():
        report_measurement(f"gensim CBOW epoch, {size}: {peer.peak_mb:,.0f} MB", peer.seconds, "s")
    for name in TEXT_PRESETS:
        harness.time_python(IN_PYTHON, name, get_work_path("times.json"), *texts.values())
        times = dict(zip(texts, json.loads(get_work_path("times.json").read_text()), strict=True))
        for size, path in texts.items():
            timing = harness.time_training([path], "--preset", name, "--no-vectors")
            report_speedup(f"train {name}, {size}", timing, peers[size])
            report_measurement(
                f"  update in Python: {times[size]:.2f} s", peers[size].seconds / times[size]
            )
        if len(texts) < 2:
            continue
        growth = times["large"] / times["small"] * 10 * texts["small"].stat().st_size
        report_measurement(
            f"{name}: ten times the text", growth / texts["large"].stat().st_size, "x", maximum=11
        )


def benchmark_commands() -> None:
    note = get_work_path("note.txt")
    note.write_text("The king crossed the river. The queen stayed at home.\n" * 50)
    model, out, keyed = (
        get_work_path("commands.ptx"),
        get_work_path("out"),
        get_work_path("peer.kv"),
    )
    pairs = harness.get_data_path("ratings", "men3000.tsv")
    for size, path in prepare_input_sizes(harness.unpack_wikipedia(3)[0]).items():
        harness.time_training([path], name=model.name)
        peer, lists = time_gensim_query(model), get_work_path("lists.tsv")
        entries = zip(cycle("abcd"), filter(str.isalpha, pt.load_space(model).words[100:200]))
        lists.write_text("list\tword\n" + "".join(f"{name}\t{word}\n" for name, word in entries))
        report_measurement(
            f"gensim opens and queries, {size}: {peer.peak_mb:,.0f} MB", peer.seconds, "s"
        )
        for line in QUERIES.strip().splitlines():
            words = expand_command(line, MODEL=model, LISTS=lists, NOTE=note, PAIRS=pairs)
            report_speedup(f"{words[0]}, {size}", harness.time_command(*words), peer)
        report_speedup(f"explore, {size}", time_explorer(model), peer)

        for form, suffixes in EXPORTS.items():
            peer = harness.time_python(GENSIM_EXPORT, keyed, out, form)
            for suffix in suffixes:
                timing = harness.time_command("export", model, out.with_suffix(suffix), "--force")
                report_speedup(f"export {suffix}, {size}", timing, peer)

        single_copy, two_copies = (
            harness.time_training([path] * copies, "--no-vectors", "--allow-duplicates")
            for copies in (1, 2)
        )
        for command in "update", "forget":
            report_speedup(
                f"{command}, {size}", harness.time_command(command, model, note), single_copy
            )
        merge = "merge", model, model, "-o", get_work_path("timed.ptx"), "--force", "--no-vectors"
        report_speedup(
            f"merge, {size}", harness.time_command(*merge, "--allow-duplicates"), two_copies
        )


def benchmark_presets() -> None:
    for size, path in prepare_input_sizes(harness.unpack_wikipedia(3)[0]).items():
        harness.time_training([path])
        peer, model = time_gensim_query(get_work_path("timed.ptx")), get_work_path("timed.ptx")
        for name in TEXT_PRESETS[1:]:
            harness.time_training([path], "--preset", name)
            has_order = "order" in pt.preset(name).channels
            harness.time_command("neighbors", model, "king")  # It builds and caches the vectors.
            for command in ["neighbors", "after"][: 1 + has_order]:
                timing = harness.time_command(command, model, "king")
                report_speedup(f"{command} in {name}, {size}", timing, peer)


def benchmark_corpus() -> None:
    for size, path in prepare_input_sizes(harness.unpack_wikipedia(3)[0]).items():
        corpus, model = prepare_grouped_corpus(path)
        baselines = {
            "sums": harness.time_training([corpus], "--no-vectors"),
            "vectors": harness.time_training([corpus], name=model.name),
            "query": time_gensim_query(model),
        }
        for name, timing in baselines.items():
            report_measurement(f"Baseline {name}, {size}", timing.seconds, "s")
        for line in CORPUS_COMMANDS.strip().splitlines():
            baseline, *words = expand_command(line, MODEL=model, CORPUS=corpus)
            name = f"{words[0]} against {baseline}, {size}"
            report_speedup(name, harness.time_command(*words), baselines[baseline])


def benchmark_fixed() -> None:
    peer = harness.time_training([pt.SPEECHES])
    for line in FIXED_COMMANDS:
        words = expand_command(line, SPEECHES=pt.SPEECHES)
        timing = harness.time_command(*words)
        report_measurement(
            f"{words[0]}: {timing.seconds:.1f} s", timing.seconds / peer.seconds, "trainings"
        )


def time_function(function: Callable[[], object]) -> float:
    """Return the time of one call if it is slow, and otherwise the median of further calls."""
    if (seconds := harness.time_call(function, 1)) > 2:
        return seconds
    return harness.time_call(function, 3 if harness.time_call(function, 1) > 0.02 else 21)


def benchmark_functions() -> None:
    from public_functions import Fixture

    logging.getLogger("permutext").setLevel(logging.ERROR)
    for size, path in prepare_input_sizes(harness.unpack_wikipedia(3)[0]).items():
        corpus, model = prepare_grouped_corpus(path)
        pt.train(corpus, model, force=True, vectors=True)
        fixture, timed_names = Fixture(corpus, model), set()
        baselines = {name: time_function(call) for name, call in fixture.list_baselines().items()}
        for name, seconds in baselines.items():
            report_measurement(f"Baseline: {name}, {size}", 1000 * seconds, "ms")
        for names, baseline, call in fixture.iter_cases():
            timed_names.update(names.split())
            seconds = time_function(call)
            label = f"{names.split()[-1]}, {size}: {1000 * seconds:,.3f} ms"
            report_measurement(label, baselines[baseline] / seconds, "x peer", minimum=1)
        require_rows(list_documented_functions(), timed_names)


def list_documented_functions() -> set[str]:
    """Return the functions and methods of the reference, whose sections start with a signature."""
    reference = REFERENCE_PATH.read_text(encoding="utf-8")
    names = re.findall(r"(?m)^#+ `([\w.]+)`\s+```text\n[\w.]+\(", reference)
    return {name for name in names if name.rpartition(".")[2].islower()}


def require_rows(expected_names: set[str], timed_names: set[str]) -> None:
    if missing := expected_names - timed_names - {*OTHER_NAMES.split(), *TRIVIAL_NAMES.split()}:
        sys.exit(f"These have no benchmark: {', '.join(sorted(missing))}.")


def run_script(name: str, *arguments: object) -> None:
    sys.argv = [name, *map(str, arguments)]
    runpy.run_path(str(Path(__file__).with_name(name)), run_name="__main__")


def benchmark_readers() -> None:
    for megabytes in (10, 100):
        print(f"\nReaders, {megabytes} MB")
        run_script("inputs.py", megabytes, 3 if megabytes == 10 else 1)


def benchmark_queries() -> None:
    run_script("queries.py")


if __name__ == "__main__":
    timed_commands = set(" ".join([QUERIES, CORPUS_COMMANDS, *FIXED_COMMANDS]).split())
    require_rows({name for group in COMMANDS.values() for name in group}, timed_commands)
    harness.run_selected_parts(
        benchmark_models,
        benchmark_commands,
        benchmark_presets,
        benchmark_corpus,
        benchmark_fixed,
        benchmark_functions,
        benchmark_readers,
        benchmark_queries,
    )
    print("\nThe worst gaps, as times short of the target")
    for gap, name in sorted(harness.MISSED_TARGETS, reverse=True)[:15]:
        print(f"{gap:6.2f}  {name}")
