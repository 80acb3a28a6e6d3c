"""Text vectors and document search beside keyword methods, gensim and bm25s.

    python benchmarks/texts.py [retrieval] [similarity] [classification] [embedding] [scale]

Every method is trained only on its task's own text, with default settings. The peers need
gensim and the dependency group "benchmarks".
"""

import csv
import random
import shutil
from collections import defaultdict
from itertools import islice
from time import perf_counter

import harness
import numpy as np
from harness import get_work_path, report_measurement, time_call
from scipy.stats import spearmanr
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer

import permutext as pt
from permutext.sklearn import TextVectorizer


def read_task(name: str) -> list[list[str]]:
    with harness.get_data_path("tasks", name).open(encoding="utf-8") as file:
        return list(csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE))[1:]


def read_articles(number: int, count: int) -> list[list[str]]:
    """Return up to 12 long paragraphs of each of the first `count` articles that have 6."""
    articles = pt.read(harness.unpack_wikipedia(number))
    paragraphs = ([line for line in text.split("\n") if len(line) > 200] for text in articles)
    return list(islice((lines[:12] for lines in paragraphs if len(lines) >= 6), count))


def make_lsa():
    svd = TruncatedSVD(300, random_state=0)
    return make_pipeline(TfidfVectorizer(sublinear_tf=True), svd, Normalizer())


def build_bm25(texts: list[str], **options):
    """Return a function from queries and a result count to the positions of the results."""
    import bm25s

    retriever, quiet = bm25s.BM25(**options), {"show_progress": False}
    retriever.index(bm25s.tokenize(texts, **quiet), **quiet)
    return lambda queries, n: retriever.retrieve(bm25s.tokenize(queries, **quiet), k=n, **quiet)[0]


def compute_mean_average_precision(rankings, relevant: list[set[int]]) -> float:
    precisions = []
    for ranking, expected in zip(rankings, relevant, strict=True):
        ranks = np.flatnonzero(np.isin(ranking, list(expected))) + 1
        precisions.append((np.arange(1, len(ranks) + 1) / ranks).sum() / len(expected))
    return float(np.mean(precisions))


def compare_rankings(name, texts, queries, relevant, minimum=None) -> None:
    def rank_documents(model):
        index = pt.DocumentIndex.build(texts, model=model)
        return [table.column("id") for table in index.search_many(queries, len(texts))]

    lsa = make_lsa().fit(texts)
    rankings = {
        "BM25 (bm25s)": build_bm25(texts)(queries, len(texts)),
        "TF-IDF with LSA": np.argsort(-lsa.transform(queries) @ lsa.transform(texts).T),
        "DocumentIndex, given the default model": rank_documents(
            pt.preset("default").update(texts)
        ),
    }
    for method, ranking in rankings.items():
        report_measurement(f"{name}: {method}", compute_mean_average_precision(ranking, relevant))
    score = compute_mean_average_precision(rank_documents(None), relevant)
    report_measurement(f"{name}: DocumentIndex", score, "MAP", minimum=minimum)


def measure_retrieval() -> None:
    documents, queries = read_task("cranfield-documents.tsv"), read_task("cranfield-queries.tsv")
    positions, relevant = {row[0]: index for index, row in enumerate(documents)}, defaultdict(set)
    for query, document in read_task("cranfield-relevant.tsv"):
        relevant[query].add(positions[document])
    texts, expected = [text for _, text in documents], [relevant[id] for id, _ in queries]
    compare_rankings("Cranfield", texts, [text for _, text in queries], expected, minimum=0.34)

    # The first 15 words of an article should find its later paragraphs.
    articles, texts, expected = read_articles(3, 500), [], []
    for article in articles:
        expected.append(set(range(len(texts), len(texts) + len(article) - 1)))
        texts += article[1:]
    queries = [" ".join(article[0].split()[:15]) for article in articles]
    compare_rankings("Wikipedia paragraphs", texts, queries, expected)


def measure_similarity() -> None:
    train, dev = read_task("stsb-train.tsv"), read_task("stsb-dev.tsv")
    sentences = [text for row in train + dev for text in row[:2]]
    space, tfidf = pt.preset("default").update(sentences).space(), TfidfVectorizer().fit(sentences)
    methods = {
        "TF-IDF": lambda texts: tfidf.transform(texts).toarray(),
        "embed_texts": space.embed_texts,
        "embed_texts with spelling=True": lambda texts: space.embed_texts(texts, spelling=True),
    }
    first, second, ratings = zip(*dev, strict=True)
    for name, embed in methods.items():
        rho = spearmanr((embed(first) * embed(second)).sum(axis=1), np.float64(ratings))[0]
        report_measurement(f"STS dev: {name}", rho, "ρ", minimum=None if name == "TF-IDF" else 0.78)


def compare_classifiers(name, train, test, minimum=None) -> None:
    methods = {
        "TF-IDF on all words": TfidfVectorizer(),
        "TF-IDF with LSA": make_lsa(),
        "TextVectorizer, given the default model": TextVectorizer(pt.preset("default")),
        "TextVectorizer": TextVectorizer(),
    }
    for method, vectorizer in methods.items():
        classifier = LogisticRegression(alpha=0.1, max_iter=1000)  # C=10
        pipeline = make_pipeline(vectorizer, classifier).fit(*zip(*train, strict=True))
        accuracy = pipeline.score(*zip(*test, strict=True))
        target = minimum if method == "TextVectorizer" else None
        report_measurement(f"{name}: {method}", accuracy, "accuracy", minimum=target)


def measure_classification() -> None:
    train, test = read_task("banking77-train.tsv"), read_task("banking77-test.tsv")
    compare_classifiers("Banking77", train, test, minimum=0.88)
    # Which of 60 articles is a sentence from?
    samples = [
        (sentence, label)
        for label, article in enumerate(read_articles(3, 60))
        for paragraph in article
        for sentence in paragraph.split(". ")
        if len(sentence) > 40
    ]
    random.Random(0).shuffle(samples)
    split = len(samples) * 3 // 4
    compare_classifiers("Wikipedia sentences", samples[:split], samples[split:])


def read_sentences(count: int) -> list[str]:
    """Return the first `count` sentences of at least 30 characters of Wikipedia files 2 and 3."""
    lines = (line for text in pt.read(harness.unpack_wikipedia(2, 3)) for line in text.split("\n"))
    sentences = (sentence for line in lines for sentence in line.split(". ") if len(sentence) >= 30)
    return list(islice(sentences, count))


def measure_embedding() -> None:
    from gensim.utils import simple_preprocess

    if not (path := get_work_path("queries.ptx")).exists():
        harness.time_training(harness.unpack_wikipedia(1), name=path.name)
    space, sentences = pt.load_space(path), read_sentences(100_000)
    keyed = space.to_gensim()

    def embed_with_gensim(texts):
        return [keyed.get_mean_vector(simple_preprocess(text) or ["?"]) for text in texts]

    report_measurement("First call", time_call(lambda: space.embed_texts(sentences[:1]), 1), "s")
    for count, minimum in (100_000, 10), (1000, None), (1, None):
        texts, runs = sentences[:count], 1 if minimum else 9
        own = time_call(lambda texts=texts: space.embed_texts(texts), 5)
        peer = time_call(lambda texts=texts: embed_with_gensim(texts), runs)
        report_measurement(f"{count:,} sentences: embed_texts", 1000 * own, "ms")
        report_measurement(f"{count:,} sentences: gensim", 1000 * peer, "ms")
        report_measurement("  speed against gensim", peer / own, "times", minimum=minimum)


def measure_scale() -> None:
    """Index a million sentences. The queries are the first 2 to 12 words of other sentences."""
    sentences, source = read_sentences(1_000_200), get_work_path("sentences.txt")
    texts, path = sentences[:1_000_000], get_work_path("sentences.index")
    queries = [" ".join(text.split()[: 2 + n % 11]) for n, text in enumerate(sentences[-200:])]
    source.write_text("\n".join(texts), encoding="utf-8")
    shutil.rmtree(path, ignore_errors=True)
    build = harness.time_command("index", source, "-o", path, "--threads", harness.THREAD_COUNT)
    report_measurement(f"Indexing {len(texts):,} sentences", build.seconds, "s", maximum=120)
    report_measurement("  peak memory", build.peak_mb, "MB", maximum=4000)
    report_measurement("  size", sum(file.stat().st_size for file in path.iterdir()) / 1e6, "MB")
    report_measurement(
        "permutext search", harness.time_command("search", path, "king").seconds, "s"
    )
    index = pt.DocumentIndex.load(path)
    report_query_times("DocumentIndex", index.search, queries, maximum=20)
    report_query_times("  with exact=True", lambda query: index.search(query, exact=True), queries)
    pairs = zip(index.search_many(queries), index.search_many(queries, exact=True), strict=True)
    recalls = [
        len({*actual} & {*expected}) / len(expected) for actual, expected in pairs if expected
    ]
    report_measurement("Recall of the exact top ten", np.mean(recalls), minimum=0.98)
    report_measurement("Adding a document", time_call(lambda: index.add(["A new text."])), "s")
    start_time = perf_counter()
    search_bm25 = build_bm25(texts)
    report_measurement("bm25s: indexing, in memory", perf_counter() - start_time, "s")
    report_query_times("bm25s", lambda query: search_bm25([query], 10), queries)


def report_query_times(name, search, queries, maximum=None) -> None:
    search(queries[0])
    times = [1000 * time_call(lambda query=query: search(query), 1) for query in queries]
    report_measurement(f"{name}: median query", np.median(times), "ms", maximum=maximum)
    report_measurement(f"{name}: 95th percentile", np.percentile(times, 95), "ms")


if __name__ == "__main__":
    harness.run_selected_parts(
        measure_retrieval,
        measure_similarity,
        measure_classification,
        measure_embedding,
        measure_scale,
    )
