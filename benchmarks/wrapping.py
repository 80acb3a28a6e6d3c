"""The accuracy of wrap detection, on excerpts of real text that is or is not wrapped.

Usage: wrapping.py. Wrapped excerpts are made by `textwrap`, at widths from 40 to 100.
"""

import random
import re
import textwrap

from harness import get_data_path, report_measurement, unpack_wikipedia

import permutext as pt

EXCERPT_COUNT = 200
DETECTING, UNCHANGED = pt.Tokenizer(), pt.Tokenizer(wrapped=False)


def sample_excerpts(lines: list[str], size: int) -> list[list[str]]:
    starts = random.Random(size).choices(range(len(lines) - size), k=EXCERPT_COUNT)
    return [lines[start : start + size] for start in starts]


def has_original_sentences(text: str, original: str) -> bool:
    try:
        return DETECTING.sentences(text) == UNCHANGED.sentences(original)
    except pt.InputError:
        return False


def main() -> None:
    with unpack_wikipedia(3)[0].open(encoding="utf-8") as file:
        paragraphs = list(filter(None, file.read(10_000_000).split("\n")))
    sentences = [text for line in paragraphs for text in re.split(r"(?<=[.!?]) (?=[A-Z])", line)]
    rng = random.Random(0)
    rows = get_data_path("tasks", "stsb-dev.tsv").read_text(encoding="utf-8").splitlines()
    messages = [max(row.split("\t"), key=len).lower() for row in rows]
    unwrapped = {
        "Sentences": sentences,
        "Sentences without punctuation": [re.sub(r"[^\w ]", "", text) for text in sentences],
        "Messages, half punctuated": [text.rstrip(rng.choice(["", ".?!"])) for text in messages],
    }
    for name, lines in unwrapped.items():
        for size in (5, 100):
            texts = ["\n".join(excerpt) for excerpt in sample_excerpts(lines, size)]
            share = sum(has_original_sentences(text, text) for text in texts) / EXCERPT_COUNT
            report_measurement(f"{name}, {size} lines: unchanged", 100 * share, "%")
    for size in (1, 5, 30):
        correct_count = 0
        for excerpt in sample_excerpts(paragraphs, size):
            width = rng.randint(40, 100)
            wrapped = [textwrap.fill(text, width, break_long_words=False) for text in excerpt]
            correct_count += has_original_sentences("\n\n".join(wrapped), "\n\n".join(excerpt))
        share = correct_count / EXCERPT_COUNT
        report_measurement(f"{size} wrapped paragraph(s): restored exactly", 100 * share, "%")


if __name__ == "__main__":
    main()
