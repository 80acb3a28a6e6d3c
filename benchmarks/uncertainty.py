"""Are the standard errors right, does the group test hold its level, and what do they cost?

Usage: uncertainty.py [calibration] [drift] [groups] [cost]

Calibration deals the articles of Wikipedia files 2 and 3 at random into disjoint corpora. The true
standard error of a similarity is its standard deviation over their models. CORPUS_TOKENS sets
their size.
"""

import os
import re
from itertools import batched, cycle

import numpy as np
from harness import (
    get_data_path,
    get_work_path,
    report_measurement,
    run_selected_parts,
    time_command,
    time_interleaved,
    time_training,
    unpack_wikipedia,
)

import permutext as pt

CORPUS_COUNT = 8
CORPUS_TOKENS = int(os.environ.get("CORPUS_TOKENS", 4_000_000))
ESTIMATED_CORPORA = 2  # Standard errors are estimated from each of these alone.
COUNT_BANDS = ((5, 20), (20, 100), (100, 1000), (1000, 10**9))  # of a pair's rarer word
TESTED_WORDS = 500


def read_articles(*numbers):
    texts = (path.read_text("utf-8") for path in unpack_wikipedia(*numbers))
    return [article for text in texts for article in text.split("\n\n") if article.strip()]


def read_rated_pairs(*names):
    tests = (pt.read_test(get_data_path("ratings", f"{name}.tsv")) for name in names)
    return [tuple(item) for test in tests for item in test.items]


def load_or_train(name, corpus):
    path = get_work_path(f"{name}.ptx")
    if not path.exists():
        pt.RandomIndexing().update(corpus).save(path)
    pt.load_space(path)  # Stores the vectors.
    return pt.load(path)


def select_pairs(spaces, rng):
    """Return rated pairs, and for frequent and for rare words, neighbours and random partners."""
    shared = set.intersection(*(set(space.words) for space in spaces))
    pairs = [pair for pair in read_rated_pairs("men3000", "simlex999") if shared.issuperset(pair)]
    pairs = [pairs[index] for index in rng.permutation(len(pairs))[:600]]
    words = [word for word in spaces[-1].words if word in shared]
    for band in words[50:400], words[len(words) // 2 :]:
        for word in rng.choice(band, 100, replace=False).tolist():
            pairs.append((word, spaces[-1].neighbors(word, 3, among=band)[-1].word))
            pairs.append((word, str(rng.choice([other for other in band if other != word]))))
    return pairs


def report_calibration(name, truth, estimates, errors, margins, counts):
    """Compare (corpora, items) errors with the spread of (other corpora, items) `truth`."""
    for low, high in COUNT_BANDS:
        if (mask := (low <= counts) & (counts < high)).sum() >= 20:
            ratio = np.sqrt((errors[:, mask] ** 2).mean() / truth[:, mask].var(0, ddof=1).mean())
            label = f"{name}, count {low}{f'-{high - 1}' if high < 10**9 else '+'}"
            unit = f"of {mask.sum()}"
            report_measurement(f"{label}: estimated / true error", ratio, unit, minimum=0.7)
            if ratio > 1.4:
                report_measurement("  the same", ratio, maximum=1.4)
    # The mean of the other corpora stands for the true value, and has an error of its own.
    others = (truth.sum(axis=0) - estimates) / (len(truth) - 1)
    is_covered = abs(estimates - others) <= margins * np.sqrt(len(truth) / (len(truth) - 1))
    report_measurement(f"{name}: coverage of 95% intervals", is_covered.mean(), minimum=0.9)


def prepare_samples():
    rng, articles = np.random.default_rng(0), read_articles(2, 3)
    rng.shuffle(articles)
    size = len(articles) * CORPUS_TOKENS // 32_000_000
    corpora = list(map(list, batched(articles, size, strict=False)))[:CORPUS_COUNT]
    models = [load_or_train(f"sample-{CORPUS_TOKENS}-{n}", text) for n, text in enumerate(corpora)]
    spaces = [model.space() for model in models]
    return rng, corpora, models, spaces, select_pairs(spaces, rng)


def measure_calibration():
    rng, corpora, models, spaces, pairs = prepare_samples()
    truth = np.array([[space.similarity(*pair) for pair in pairs] for space in spaces])
    counts = np.mean([[min(map(model.count, pair)) for pair in pairs] for model in models], axis=0)
    analyses = [pt.CorpusAnalysis(models[n], corpora[n]) for n in range(ESTIMATED_CORPORA)]
    cells = np.array([[row[2:6] for row in a.estimate_similarities(pairs)] for a in analyses])
    estimates, errors, lower, _ = cells.transpose(2, 0, 1)
    report_calibration("Similarity", truth, estimates, errors, estimates - lower, counts)

    words = sorted({word for pair in pairs for word in pair})
    retention = []
    for word in rng.choice(words, 20, replace=False).tolist():
        lists = [space.neighbors(word).column("word") for space in spaces[1:]]
        for neighbor, _, stability in analyses[0].estimate_neighbors(word):
            retention.append((stability, np.mean([neighbor in each for each in lists])))
    stabilities, shares = np.array(retention).T
    for label, mask in ("at least .8", stabilities >= 0.8), ("below .5", stabilities < 0.5):
        name = f"Neighbours of stability {label}: kept in other corpora"
        report_measurement(name, shares[mask].mean(), f"of {mask.sum()}")


def measure_drift():
    _, corpora, models, _, pairs = prepare_samples()
    words, rows = sorted({word for pair in pairs for word in pair}), []
    for start in range(0, len(models), 2):
        corpus = corpora[:2] if start == 0 else None
        comparison = pt.Comparison(models[start : start + 2], corpus=corpus)
        first, second = comparison.spaces.values()
        rows.append([first[word] @ second[word] for word in words])
        if corpus:
            # `drift` would resample one word at a time.
            table = comparison._insert_intervals(
                pt.Table(zip(rows[0]), ["similarity"]), [(w, *comparison.spaces) for w in words]
            )
    estimates, errors, lower, _ = np.array(table).T[:, None]
    counts = np.mean([list(map(model.count, words)) for model in models], axis=0)
    report_calibration("Drift", np.array(rows), estimates, errors, estimates - lower, counts)


def measure_groups():
    rng, articles = np.random.default_rng(0), read_articles(2)
    model = load_or_train("wikipedia-2", articles)
    analysis = pt.CorpusAnalysis(model, articles)
    for name, share in ("1:1", 0.5), ("1:9", 0.1):
        results, words = [], iter(rng.permutation(model.words[200:5000]).tolist())
        while len(results) < TESTED_WORDS:
            labels = (rng.random(len(articles)) < share).tolist()
            try:
                results.append(analysis.compare_groups(next(words), labels, permutations=199, n=1))
            except pt.InputError:  # The small group lacks the word.
                continue
        rate = 100 * np.mean([result.p_value < 0.05 for result in results])
        report_measurement(f"Random groups, {name}: p < .05", rate, "%", minimum=3)
        report_measurement("  the same", rate, "%", maximum=7)
        report_measurement("  mean distance", np.mean([result.distance for result in results]))

        # In one group each word is removed, and its donor is renamed to it.
        words = [word for word in model.words[500:3000] if word.isalpha() and word.isascii()]
        words = rng.choice(words, 40, replace=False).tolist()
        renamed = dict(zip(words, [*words[20:], *["removed"] * 20], strict=True))
        pattern = re.compile(rf"\b(?:{'|'.join(words)})\b")
        labels = (rng.random(len(articles)) < share).tolist()
        texts = [
            pattern.sub(lambda match, names=renamed: names[match[0]], text.lower())
            if label
            else text
            for text, label in zip(articles, labels, strict=True)
        ]
        planted = pt.CorpusAnalysis(model, texts)
        p_values = [planted.compare_groups(word, labels).p_value for word in words[20:]]
        report_measurement(f"Planted words, {name}: largest p of 20", max(p_values), maximum=0.01)


def measure_cost():
    corpus, model = unpack_wikipedia(2), get_work_path("timed.ptx")
    pairs = zip(cycle(read_rated_pairs("men3000")[::3]), range(1000))
    table = get_work_path("interval-pairs.csv")
    table.write_text("word1,word2\n" + "".join(f"{a},{b}\n" for (a, b), _ in pairs))
    jobs = {
        "Intervals for 1,000 pairs": (3, "pairs", table),
        "Concordance": (1 / 3, "occurrences", "bank"),
        "Target vector": (1 / 3, "embed-target", "guinea pig"),
        "Senses": (None, "senses", "bank"),
    }
    training, *timings = time_interleaved(
        lambda: time_training(corpus),
        *(
            lambda name=name, item=item: time_command(name, model, item, "--corpus", *corpus)
            for _, name, item in jobs.values()
        ),
        runs=1,
    )
    report_measurement("Training with vectors, 16M words", training.seconds, "s")
    for (name, (maximum, *_)), timing in zip(jobs.items(), timings, strict=True):
        ratio = timing.seconds / training.seconds
        label = f"{name} ({timing.seconds:.1f} s, {timing.peak_mb:,.0f} MB)"
        report_measurement(label, ratio, "trainings", maximum=maximum)


if __name__ == "__main__":
    run_selected_parts(measure_calibration, measure_drift, measure_groups, measure_cost)
