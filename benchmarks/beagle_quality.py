"""BEAGLE beside the textbook scheme (Gaussian vectors, freely drawn permutations), on 1M words.

The textbook scheme is run in NumPy, with an FFT for each binding, for the test words alone.
"""

import sys
from collections import Counter, defaultdict
from itertools import islice, pairwise

import harness
import numpy as np
from scipy import fft

import permutext as pt
from permutext import algebra

DIMENSIONS, RADIUS, TOKEN_COUNT, STOP_WORD_COUNT = 1024, 6, 1_000_000, 100
TESTS = ("ws353", "simlex999", "men3000")


def read_sentences() -> list[list[str]]:
    with harness.unpack_wikipedia(2)[0].open(encoding="utf-8") as file:
        sentences = pt.Tokenizer().sentences(file.read(7 * TOKEN_COUNT))
    return sentences[: np.searchsorted(np.cumsum([len(s) for s in sentences]), TOKEN_COUNT)]


class Textbook:
    """Order and context vectors of the `test_words`."""

    def __init__(self, sentences, words, test_words, stop_words, seed):
        vectors = algebra.gaussian_vectors(len(words) + 1, DIMENSIONS, seed=seed).astype("f4")
        self.environment, self.placeholder = vectors[:-1], vectors[-1]
        self.left, self.right = (
            algebra.Permutation.random(DIMENSIONS, seed=2 * seed + n) for n in (0, 1)
        )
        word_indices = {word: index for index, word in enumerate(words)}
        content_mask = np.array([word not in stop_words for word in words])
        gap = [-1] * RADIUS
        ids = np.array(
            gap + [index for s in sentences for index in [*map(word_indices.get, s), *gap]]
        )
        spectra = fft.rfft(self.right(vectors))
        self.order, self.context = {}, defaultdict(float)
        for word in test_words:
            windows = ids[
                np.flatnonzero(ids == word_indices[word])[:, None] + range(-RADIUS, RADIUS + 1)
            ]
            windows[:, RADIUS] = len(words)
            self.order[word] = self._sum_ngrams(windows, vectors, spectra)
        for sentence in sentences:
            index = np.array([word_indices[word] for word in sentence])
            total = vectors[index[content_mask[index]]].sum(axis=0)
            for word in filter(self.order.__contains__, sentence):
                self.context[word] += (
                    total - content_mask[word_indices[word]] * vectors[word_indices[word]]
                )

    def _sum_ngrams(self, windows, vectors, spectra):
        total = np.zeros(DIMENSIONS)
        for first in range(RADIUS + 1):
            valid_windows = windows[(windows[:, first : RADIUS + 1] >= 0).all(axis=1)]
            ngrams = vectors[valid_windows[:, first]]
            for last in range(first + 1, first + RADIUS + 1):
                continues = valid_windows[:, last] >= 0
                valid_windows, ngrams = (
                    valid_windows[continues],
                    ngrams[continues].take(self.left.indices, axis=1),
                )
                ngrams = fft.irfft(fft.rfft(ngrams) * spectra[valid_windows[:, last]])
                total += ngrams.sum(axis=0) if last >= RADIUS else 0
        return total

    def vector(self, word, channel):
        if channel == "composite":
            return algebra.normalize([self.order[word], self.context[word]]).sum(axis=0)
        return getattr(self, channel)[word]


def compute_scores(model, environment, left, right, test_words, neighbours) -> dict[str, float]:
    """Return the mean ρ in each space, and how often the best decoded word is a true neighbour."""
    results = {}
    for channel in ("order", "context", "composite"):
        space = pt.Space(test_words, [model.vector(word, channel) for word in test_words])
        results = (
            pt.evaluate(space, harness.get_data_path("ratings", f"{test}.tsv")) for test in TESTS
        )
        results[f"ρ, {channel}"] = np.mean([result.score for result in results])
    memories = np.array([model.vector(word, "order") for word in test_words])
    cleanup = algebra.CleanupMemory(environment)
    for side, placeholder_side, word_side in ("before", right, left), ("after", left, right):
        noisy = word_side.inverse(algebra.correlate(placeholder_side(model.placeholder), memories))
        best = cleanup.recall(noisy.astype("f4"))
        results[f"true word {side}"] = np.mean(
            [
                index in neighbours[side][word]
                for word, index in zip(test_words, best.tolist(), strict=True)
            ]
        )
    return results


def main(seeds: list[int]) -> None:
    sentences = read_sentences()
    counts = Counter(word for sentence in sentences for word in sentence)
    words = [word for word, _ in counts.most_common()]
    word_indices, stop_words = (
        {word: index for index, word in enumerate(words)},
        set(words[:STOP_WORD_COUNT]),
    )
    rated = set()
    for test in TESTS:
        with harness.get_data_path("ratings", f"{test}.tsv").open(encoding="utf-8") as file:
            rated.update(w for line in islice(file, 1, None) for w in line.lower().split()[:2])
    test_words = sorted(word for word in rated - stop_words if counts[word] >= 5)
    neighbours = {"before": defaultdict(set), "after": defaultdict(set)}
    for first, second in (pair for sentence in sentences for pair in pairwise(sentence)):
        neighbours["after"][first].add(word_indices[second])
        neighbours["before"][second].add(word_indices[first])

    runs = defaultdict(list)
    for seed in seeds:
        measured = pt.Beagle(vocabulary=test_words, stop_words=stop_words, seed=seed).update(
            sentences
        )
        environment = algebra.unitary_vectors(words, DIMENSIONS, seed=seed, phases=4).astype("f4")
        textbook = Textbook(sentences, words, test_words, stop_words, seed)
        for name, *scheme in [
            ("permutext", measured, environment, *map(algebra.Permutation, measured.permutations)),
            ("textbook", textbook, textbook.environment, textbook.left, textbook.right),
        ]:
            for measure, score in compute_scores(*scheme, test_words, neighbours).items():
                runs[measure, name].append(score)
    for measure in dict.fromkeys(measure for measure, _ in runs):
        measured, textbook = (
            np.array(runs[measure, "permutext"]),
            np.array(runs[measure, "textbook"]),
        )
        harness.report_measurement(
            f"{measure}: textbook, {textbook.min():.3f} to {textbook.max():.3f}", textbook.mean()
        )
        minimum = round(textbook.mean() - textbook.std(ddof=1), 3)
        name = f"{measure}: permutext, {measured.min():.3f} to {measured.max():.3f}"
        harness.report_measurement(name, measured.mean(), minimum=minimum)


if __name__ == "__main__":
    main(list(range(int(sys.argv[1]) if len(sys.argv) > 1 else 5)))
