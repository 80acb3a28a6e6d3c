"""A corpus, and the settings that decide where it may be split, for streams and clusters."""

import random

# Each needs another kind of boundary, or carries something across one.
LAYOUTS = {
    "lines": {},
    "wrapped": {"wrapped": True},
    "pretokenized": {"pretokenized": True},
    "paragraph documents": {"contexts": "documents"},
    "line documents": {"contexts": "documents", "documents": "line"},
    "file documents": {"contexts": "documents", "documents": "file"},
}


def generate_prose(paragraphs: int, seed: int = 0) -> str:
    """Paragraphs of about 100 words, whose sentences run across lines of every ending."""
    rng = random.Random(seed)
    words = [f"w{n}" for n in range(400)] + ["naïve", "Ärger", "слово", "\ufeffmark", "Dr.", "end."]
    weights = [1 / rank for rank in range(1, 401)] + [0.1] * 6

    def generate_paragraph() -> str:
        end = rng.choice(["\n", "\n", "\r\n", " \n"])
        lines = (rng.choices(words, weights, k=rng.randint(1, 40)) for _ in range(5))
        return "".join(" ".join(line) + end for line in lines) + end

    return "".join(generate_paragraph() for _ in range(paragraphs))
