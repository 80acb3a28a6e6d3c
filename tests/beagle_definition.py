"""BEAGLE as the papers define it, in the time domain: the reference for the kernels."""

from collections import defaultdict

import numpy as np


def convolve_directly(x, y):
    """Circular convolution, term by term."""
    i = np.arange(len(x))
    return y[(i[:, None] - i) % len(x)] @ x


def convolve_by_fft(x, y):
    return np.fft.irfft(np.fft.rfft(x) * np.fft.rfft(y), len(x))


def sum_ngrams(vectors, position, placeholder, permutations, max_ngram, convolve=convolve_by_fft):
    """Sum the n-grams that contain `position`, with Φ substituted there, folded from the left."""
    left, right = permutations
    total = np.zeros(len(placeholder))
    for first in range(max(position - max_ngram + 1, 0), position + 1):
        ngram = placeholder if first == position else vectors[first]
        for last in range(first + 1, min(first + max_ngram, len(vectors))):
            word = placeholder if last == position else vectors[last]
            ngram = convolve(ngram[left], word[right])
            if last >= position:
                total += ngram
    return total


def sum_rotations(vectors, position, max_ngram):
    window = range(max(position - max_ngram + 1, 0), min(position + max_ngram, len(vectors)))
    return sum(
        (np.roll(vectors[j], j - position) for j in window if j != position), 0 * vectors[position]
    )


def compute_memory_vectors(model, sentences, convolve=convolve_by_fft):
    """Return {(word, channel): vector}, from the model's settings and public random vectors."""
    settings, sums = model.settings, defaultdict(float)
    environment = {word: model.environment_vector(word) for word in set().union(*sentences)}
    for sentence in sentences:
        vectors = [environment[word] for word in sentence]
        content_mask = np.array([word not in settings.stop_words for word in sentence])
        for position, word in enumerate(sentence):
            if settings.binding == "convolution":
                operators = model.placeholder, model.permutations
                order = sum_ngrams(vectors, position, *operators, settings.max_ngram, convolve)
            else:
                order = sum_rotations(vectors, position, settings.max_ngram)
            context = (content_mask & (np.arange(len(sentence)) != position)) @ np.array(vectors)
            for channel, vector in ("context", context), ("order", order):
                norm = np.linalg.norm(vector)
                sums[word, channel] += vector / (norm if settings.normalize and norm > 1e-9 else 1)
    return sums
