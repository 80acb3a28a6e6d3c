"""The quality of target vectors, senses, predicted norms and WEAT, on Wikipedia file 2.

Senses are tested on pseudo-words: two unrelated nouns are replaced by one new word, and a model is
trained on the result. The constants were tuned on file 1, with other nouns.
"""

import re

import numpy as np
from harness import get_data_path, report_measurement
from scipy.optimize import linear_sum_assignment
from uncertainty import load_or_train, read_articles

import permutext as pt

NOUN_TEXT = """
violin glacier  senator wheat  submarine bishop  algorithm tiger  railway vaccine  poetry steel
baseball desert  lawyer coffee  telescope prison  insect opera  currency volcano  missile cheese
grammar bicycle  temple electron  novelist harbour  cotton chess  kidney emperor  software whale
sculpture inflation  rifle beer
"""
NOUNS = NOUN_TEXT.split()


def measure_senses(articles):
    names = {word: f"pseudo{index // 2}" for index, word in enumerate(NOUNS)}
    pattern = re.compile(rf"\b(?:{'|'.join(NOUNS)})\b(?!['’_])", re.IGNORECASE)
    texts = [pattern.sub(lambda match: names[match[0].lower()], text) for text in articles]
    model = load_or_train("pseudo-words-2", texts)
    merged, original = pt.CorpusAnalysis(model, texts), pt.CorpusAnalysis(model, articles)
    results = []
    for first, second in zip(NOUNS[::2], NOUNS[1::2], strict=True):
        # Articles that contain both nouns are left out, so that the article gives the truth.
        sources = [
            set(original.find_occurrences(w, None).column("source")) for w in (first, second)
        ]
        row = []
        for sense_count in 2, None:
            table = merged.label_senses(names[first], sense_count)
            confusion = np.zeros((max(table.column("sense")), 2))
            for sense, source, *_ in table:
                if (source in sources[0]) != (source in sources[1]):
                    confusion[sense - 1, int(source in sources[1])] += 1
            matched = confusion[linear_sum_assignment(confusion, maximize=True)].sum()
            row += [matched / confusion.sum(), confusion.max(axis=1).sum() / confusion.sum()]
        results.append((*row, len(confusion), confusion.sum(axis=0).max() / confusion.sum()))
    forced, _, matched, purity, sense_counts, majority = np.array(results).T
    report_measurement("Two merged words, senses=2: mean accuracy", forced.mean(), minimum=0.85)
    report_measurement("  pairs at 85% or more", (forced >= 0.85).sum(), f"of {len(forced)}")
    report_measurement("Default number of senses: mean accuracy", matched.mean(), minimum=0.85)
    report_measurement("  with each sense assigned to its majority word", purity.mean())
    report_measurement("  mean number of senses", sense_counts.mean())
    report_measurement("Baseline: always the more frequent word", majority.mean())


def main():
    articles = read_articles(2)
    model = load_or_train("wikipedia-2", articles)
    analysis, space = pt.CorpusAnalysis(model, articles), model.space()
    for name, words in ("20-2,000", model.words[20:2000:20]), ("20,000+", space.words[20_000::400]):
        cosines = [analysis.embed_target(word) @ space[word] for word in words]
        minimum = 0.95 if name == "20-2,000" else None
        label = f"Target vector against own vector, ranks {name}"
        report_measurement(f"{label}: mean", np.mean(cosines), minimum=minimum)
        report_measurement("  lowest", min(cosines), minimum=minimum)

    bench = pt.Workbench(model)
    norms = bench.predict_norms(get_data_path("tasks", "concreteness.tsv"))
    unit = f"of {norms.rated_count:,}"
    report_measurement(
        "Concreteness: cross-validated r", norms.cross_validated_r, unit, minimum=0.8
    )
    lists = get_data_path("tasks", "weat-lists.tsv")
    for targets in ("flowers", "insects"), ("instruments", "weapons"):
        result = bench.compute_weat(targets, ("pleasant_5", "unpleasant_5a"), lists=lists)
        name = f"WEAT, {' and '.join(targets)}: effect size (p = {result.p_value:.5f})"
        report_measurement(name, result.effect_size, minimum=0)
    measure_senses(articles)


if __name__ == "__main__":
    main()
