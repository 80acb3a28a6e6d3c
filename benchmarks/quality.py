"""The quality and speed of the default vectors, beside gensim's tuned CBOW and skip-gram.

The peers read the same tokens. They take many minutes, so their vectors, settings and CPU times are
cached in the `peers` subdirectory of the work directory. Every test is scored on the items that
all the models know, and each lead is over the better peer on that measure.
"""

import argparse
import json
from itertools import batched
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import harness
import numpy as np
import smart_open
from harness import report_measurement

import permutext as pt
from permutext.tokenization.pipeline import iter_sentences

DEFAULT, SPELLING = "permutext", "with spelling"
PEER_SETTINGS = {
    "cbow": {"window": 8, "negative": 10, "sample": 1e-4, "epochs": 10},
    "skip-gram": {"sg": 1, "window": 8, "sample": 3e-5, "epochs": 15},
}
ENGLISH_RATINGS = ("rg65", "ws353", "simlex999", "men3000", "rw2034")
GERMAN_RATINGS = ("ws353-de", "simlex999-de")
ANALOGIES = "google-analogies"
OTHER_ENGLISH_TESTS = [  # directory, file, kind
    ("ratings", "wordnet-synonyms.tsv", None),
    ("tasks", "concreteness.tsv", None),
    ("tasks", "usf-associations.tsv", "associations"),
    ("tasks", "ap-categories.csv", None),
    ("ratings", f"{ANALOGIES}.tsv", None),
]
MAX_PEAK_MB = 4000

# Model-labelled pairs that share most of their letters, and no meaning.
LOOKALIKES = """
    brother brothel hammer hammett mustard mustang corn corner moth mother broth brother
    count county ever every pant panther cat cater ham hamlet car carpet wit witness ear early
    depart department tail retail member remember pig pigment arm army sand sandal lad ladder
    bull bully butt butter flow flower numb number should shoulder bit bitter earn earnest
    sting stingy mast master tow tower pose dispose cord record miss mission pass passion
    port portable infant infantry secret secretary custom customer batter battery gall gallery
    crow crown plan planet stud student ration rational surge surgeon wand wander bran brandy
"""

TRAIN_PEER = """
import json, sys, time, gensim, numpy
settings, tokens, workers, stem = json.loads(sys.argv[1]), *sys.argv[2:]
vectors = gensim.models.Word2Vec(
    corpus_file=tokens, vector_size=300, min_count=5, workers=int(workers), **settings
).wv
numpy.savez(f"{stem}.npz", words=" ".join(vectors.index_to_key).encode(), vectors=vectors.vectors)
with open(f"{stem}.json", "w") as file:
    json.dump({"settings": settings, "cpu_seconds": time.process_time()}, file)
"""


class Corpus(NamedTuple):
    """A corpus and its targets. `key` names its cached files."""

    key: str
    min_lead: float | None = None
    min_speedup: float | None = None
    byte_count: int | None = None  # to use only the start of Wikipedia file 2


CORPORA = {
    "16M": Corpus("2", 0.05, 25),
    "48M": Corpus("123", 0.04, 30),
    "books": Corpus("books", 0.03),
    "dewiki": Corpus("dewiki", 0.03),
    "1M": Corpus("1M", byte_count=6_200_000),
    "100K": Corpus("100K", byte_count=620_000),
    "tuning": Corpus("1"),
}


def unpack_corpus(corpus: Corpus) -> list[Path]:
    """Return the corpus's text files, unpacking them if necessary."""
    if corpus.key.isdigit():
        return harness.unpack_wikipedia(*map(int, corpus.key))
    path = harness.get_work_path(f"{corpus.key}.txt")
    if not path.exists():
        name = "wikipedia/enwiki-2" if corpus.byte_count else f"corpora/{corpus.key}"
        with smart_open.open(harness.get_data_path(f"{name}.txt.zst"), "rb") as source:
            path.write_bytes(source.read(corpus.byte_count or -1) + source.readline())
    return [path]


def tokenize_corpus(corpus: Corpus) -> Path:
    """Write the tokens that permutext reads, a sentence on each line, for the peers."""
    if corpus.key.isdigit():
        return harness.tokenize_wikipedia(*map(int, corpus.key))
    path = harness.get_work_path(f"tokens-{corpus.key}.txt")
    if not path.exists():
        sentences = iter_sentences(pt.read(unpack_corpus(corpus)).iter_records(), pt.Tokenizer())
        path.write_text("".join(" ".join(tokens) + "\n" for tokens in sentences), encoding="utf-8")
    return path


def load_peer(name: str, corpus: Corpus, retrain: bool) -> tuple[pt.Space, float]:
    """Return a peer's vectors, training it if necessary, and a lower bound on its wall time."""
    stem = harness.get_work_path("peers") / f"{name}-{corpus.key}"
    record = stem.with_suffix(".json")
    if retrain or not record.exists():
        stem.parent.mkdir(exist_ok=True)
        record.unlink(missing_ok=True)
        settings = PEER_SETTINGS[name]
        if (name, corpus.key) == ("skip-gram", "123"):
            settings = settings | {"epochs": 5}
        tokens = tokenize_corpus(corpus)
        harness.time_python(TRAIN_PEER, json.dumps(settings), tokens, harness.THREAD_COUNT, stem)
    with np.load(stem.with_suffix(".npz")) as arrays:
        space = pt.Space(arrays["words"].item().decode().split(" "), arrays["vectors"])
    return space, json.loads(record.read_text())["cpu_seconds"] / harness.THREAD_COUNT


def train_model(corpus: Corpus, peer_seconds: list[float], runs: int) -> Path:
    """Time `permutext train` from raw text to saved vectors, and return the model's path."""
    harness.time_command("demo")  # compiles the kernels
    inputs = unpack_corpus(corpus)
    (timing,) = harness.time_interleaved(
        lambda: harness.time_training(inputs, "--min-count", 5, name="quality.ptx"), runs=runs
    )
    report_measurement("raw text to saved vectors", timing.seconds, "s")
    report_measurement("peak memory", timing.peak_mb, "MB", maximum=MAX_PEAK_MB)
    if peer_seconds:
        speedup = min(peer_seconds) / timing.seconds
        report_measurement("speed over the faster peer", speedup, "x", minimum=corpus.min_speedup)
    return harness.get_work_path("quality.ptx")


def score_spaces(spaces: dict[str, pt.Space], is_german: bool) -> dict[str, dict[str, float]]:
    """Print the score of every space on every test, and return the scores by test."""
    scores: dict[str, dict[str, float]] = {}

    def add_row(test: str, row: dict[str, float], item_count: object = "") -> None:
        scores[test] = row
        print(f"{test:<24}{item_count:>8}" + "".join(f"{row[name]:>15.3f}" for name in spaces))

    def run_test(directory: str, file: str, kind: str | None = None) -> None:
        test = pt.read_test(harness.get_data_path(directory, file), kind=kind)
        results = pt.evaluate_many(spaces, test).results
        row = {name: result.score for name, result in results.items()}
        add_row(Path(file).stem, row, results[DEFAULT].scored)

    print(f"{'':<24}{'items':>8}" + "".join(f"{name:>15}" for name in spaces))
    ratings = GERMAN_RATINGS if is_german else ENGLISH_RATINGS
    for test in ratings:
        run_test("ratings", f"{test}.tsv")
    add_row("mean", {name: fmean(scores[test][name] for test in ratings) for name in spaces})
    for arguments in [] if is_german else OTHER_ENGLISH_TESTS:
        run_test(*arguments)
    return scores


def report_leads(scores: dict[str, dict[str, float]], peers: list[str], corpus: Corpus) -> None:
    """Report the default vectors' lead over the better peer."""
    leads = {test: row[DEFAULT] - max(row[name] for name in peers) for test, row in scores.items()}
    report_measurement("lead in mean ρ", leads.pop("mean"), minimum=corpus.min_lead)
    if ANALOGIES in leads:
        report_measurement("lead in analogies", leads[ANALOGIES], minimum=0)
    worst = min(leads, key=leads.get)
    report_measurement(f"smallest lead ({worst})", leads[worst], minimum=-0.01)


def report_spelling(spaces: dict[str, pt.Space], scores: dict[str, dict[str, float]]) -> None:
    """Report what spelling gains on rare words, and how far it raises unrelated lookalikes."""
    gain = scores["rw2034"][SPELLING] - scores["rw2034"][DEFAULT]
    report_measurement("spelling: gain on Rare Words", gain, minimum=0.03)
    rises = {
        pair: spaces[SPELLING].similarity(*pair) - spaces[DEFAULT].similarity(*pair)
        for pair in batched(LOOKALIKES.split(), 2, strict=True)
        if all(word in spaces[DEFAULT] for word in pair)
    }
    worst = max(rises, key=rises.get)
    name = f"spelling: largest rise of {len(rises)} lookalikes ({', '.join(worst)})"
    report_measurement(name, rises[worst], maximum=0.05)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", choices=CORPORA, default="16M")
    parser.add_argument("--peers", nargs="*", choices=PEER_SETTINGS, default=list(PEER_SETTINGS))
    parser.add_argument("--fresh", action="store_true", help="train and time the peers again")
    parser.add_argument("--peers-only", action="store_true", help="train the peers, and stop")
    parser.add_argument("--model", type=Path, help="score this model of the corpus; time nothing")
    parser.add_argument("--runs", type=int, default=3, help="of permutext; the median counts")
    options = parser.parse_args()
    corpus = CORPORA[options.corpus]

    peers, peer_seconds = {}, []
    for name in options.peers:
        peers[name], seconds = load_peer(name, corpus, options.fresh)
        peer_seconds.append(seconds)
        report_measurement(f"{name}: CPU time per worker", seconds, "s")
    if options.peers_only:
        return
    path = options.model or train_model(corpus, peer_seconds, options.runs)
    spaces = {
        DEFAULT: pt.load_space(path, spelling=False),
        SPELLING: pt.load_space(path, spelling=True),
    }
    is_german = corpus.key == "dewiki"
    scores = score_spaces(spaces | peers, is_german)
    if peers:
        report_leads(scores, list(peers), corpus)
    if not is_german:
        report_spelling(spaces, scores)


if __name__ == "__main__":
    main()
