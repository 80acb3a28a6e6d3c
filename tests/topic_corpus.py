"""A small synthetic corpus whose documents each have one of four topics."""

import numpy as np

TOPICS = ("fruit", "tool", "bird", "ship")
FUNCTION_WORDS = ("the", "of", "and", "a", "in", "to")
WORDS_PER_TOPIC = 12


def generate_documents(document_count=80, seed=0):
    """Return texts of twelve sentences. Document i has the topic `TOPICS[i % 4]`."""
    rng = np.random.default_rng(seed)
    probabilities = 1 / np.arange(1, WORDS_PER_TOPIC + 1)
    documents = []
    for index in range(document_count):
        shape = (12, 8)
        topics = np.where(rng.random(shape) < 0.85, index % 4, rng.integers(4, size=shape))
        numbers = rng.choice(WORDS_PER_TOPIC, shape, p=probabilities / probabilities.sum())
        words = np.array(TOPICS)[topics] + np.array(list("abcdefghijkl"))[numbers]
        words = np.where(rng.random(shape) < 0.3, rng.choice(FUNCTION_WORDS, shape), words)
        documents.append(" ".join(" ".join(sentence) + "." for sentence in words))
    return documents
