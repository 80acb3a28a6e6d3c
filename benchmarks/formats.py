"""The same sentences in each corpus format, against a plain file with one on each line.

Usage: formats.py [MEGABYTES [RUN_COUNT [FILE_NAME...]]]. Times are of `update` in this process, on
two threads. Each format must give the fingerprint of the plain file.
"""

import re
import shutil
import sys
from functools import partial
from pathlib import Path

from harness import THREAD_COUNT, get_work_path, report_measurement, time_call, unpack_wikipedia

import permutext as pt

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from format_writers import TEXT_WRITERS, WRITERS, encode_file, write_pdf

SIZE_BYTES = int(float(sys.argv[1] if len(sys.argv) > 1 else 20) * 10**6)
RUN_COUNT = int(sys.argv[2]) if len(sys.argv) > 2 else 3
MAX_TIME_RATIO = 4  # for the formats that need no document parser


def load_sentences() -> list[str]:
    """Return Wikipedia's sentences, reduced to words that every format can store unchanged."""
    with unpack_wikipedia(3)[0].open(encoding="utf-8") as file:
        sentences = pt.Tokenizer().sentences(file.read(SIZE_BYTES))
    is_plain = re.compile(r"(?!xx|yy|www)[a-z]+").fullmatch
    word_lists = (list(filter(is_plain, words)) for words in sentences)
    # The last word keeps the period from being taken for that of an abbreviation.
    return [" ".join(words).capitalize() + " too." for words in word_lists if len(words) > 3]


def train_model(path: Path, models: list[pt.Model]) -> None:
    models[:] = [pt.RandomIndexing().update(path)]
    assert models[0].tokens  # Reading `tokens` flushes the pending updates.


def main() -> None:
    directory, sentences, models = get_work_path("formats"), load_sentences(), []
    directory.mkdir(exist_ok=True)
    (plain_path := directory / "plain.txt").write_text("\n".join(sentences))
    train_model(plain_path, models)  # loads the kernels
    plain_seconds = time_call(partial(train_model, plain_path, models), RUN_COUNT)
    expected = models[0].fingerprint()
    report_measurement(f"Plain text, {models[0].tokens:,} tokens", plain_seconds, "s")
    for name in sys.argv[3:] or WRITERS:
        content = (
            write_pdf(sentences, 48) if name.endswith(".pdf") else encode_file(name, sentences)
        )
        (directory / name).write_bytes(content)
        seconds = time_call(partial(train_model, directory / name, models), RUN_COUNT)
        label = f"{name}: time against plain text"
        maximum = MAX_TIME_RATIO if name in TEXT_WRITERS else None
        report_measurement(label, seconds / plain_seconds, "x", maximum=maximum)
        if models[0].fingerprint() != expected:
            sys.exit(f"{name} does not give the fingerprint of the plain text.")
    shutil.rmtree(directory)


if __name__ == "__main__":
    with pt.limits(threads=THREAD_COUNT):
        main()
