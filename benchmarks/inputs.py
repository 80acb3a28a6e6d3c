"""Each type of input against one plain file, and other scripts against English.

Usage: inputs.py [MEGABYTES [RUN_COUNT]]. Times are of `update` in this process, on two threads.
"""

import csv
import gzip
import json
import shutil
import sys
import tarfile
from collections import deque
from functools import partial
from html import escape
from pathlib import Path

import pyarrow.parquet
from harness import (
    THREAD_COUNT,
    get_data_path,
    get_work_path,
    report_measurement,
    time_call,
    unpack_wikipedia,
)

import permutext as pt
from permutext.tokenization.pipeline import iter_sentences, tokenize_records

SIZE_BYTES = int(sys.argv[1] if len(sys.argv) > 1 else 100) * 10**6
RUN_COUNT = int(sys.argv[2]) if len(sys.argv) > 2 else 3
FILE_COUNT = 10_000


def write_inputs(directory: Path, lines: list[str]) -> None:
    """Write the same paragraphs as records, and distributed over files and articles."""
    plain = "\n".join(lines).encode()
    (directory / "plain.txt").write_bytes(plain)
    (directory / "plain.txt.gz").write_bytes(gzip.compress(plain, 1))
    with (directory / "rows.jsonl").open("w", encoding="utf-8") as file:
        file.writelines(json.dumps({"id": n, "text": text}) + "\n" for n, text in enumerate(lines))
    for name, separator in (("rows.csv", ","), ("rows.tsv", "\t")):
        with (directory / name).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, delimiter=separator).writerows([("id", "text"), *enumerate(lines)])
    pyarrow.parquet.write_table(pyarrow.table({"text": lines}), directory / "rows.parquet")
    file_texts = ["\n".join(lines[n::FILE_COUNT]) for n in range(FILE_COUNT)]
    (directory / "files").mkdir()
    for n, file_text in enumerate(file_texts):
        (directory / "files" / f"{n}.txt").write_text(file_text, encoding="utf-8")
    with tarfile.open(directory / "files.tar", "w", format=tarfile.GNU_FORMAT) as archive:
        archive.add(directory / "files", "files")
    pages = "".join(f"<page><text>{escape(file_text)}</text></page>" for file_text in file_texts)
    (directory / "dump.xml").write_text(f"<mediawiki>{pages}</mediawiki>", encoding="utf-8")


def train_model(source: Path | list) -> None:
    pt.RandomIndexing().update(source)


def train_by_calls(texts: list[str]) -> None:
    model = pt.RandomIndexing()
    for text in texts:
        model.update([text])
    assert model.tokens  # Reading `tokens` flushes the pending updates.


def tokenize_file(path: Path) -> None:
    deque(tokenize_records(pt.read(path).iter_records(), pt.Tokenizer()), maxlen=0)


def benchmark_input_types(directory: Path, lines: list[str]) -> None:
    train_model(directory / "plain.txt")  # loads the kernels
    plain = time_call(partial(train_model, directory / "plain.txt"), RUN_COUNT)
    report_measurement(
        "One plain file", (directory / "plain.txt").stat().st_size / plain / 1e6, "MB/s"
    )
    for name, source, max_ratio in [
        (f"{len(lines):,} strings", lines, 4),
        ("Token lists", list(iter_sentences(lines, pt.Tokenizer())), 4),
        ("JSON Lines", directory / "rows.jsonl", 4),
        ("CSV", directory / "rows.csv", 4),
        (f"{FILE_COUNT:,} small files", directory / "files", 4),
        ("TSV", directory / "rows.tsv", None),
        ("Parquet", directory / "rows.parquet", None),
        ("gzip", directory / "plain.txt.gz", None),
        (f"tar of {FILE_COUNT:,} files", directory / "files.tar", None),
        ("MediaWiki XML with no markup", directory / "dump.xml", None),
    ]:
        elapsed = time_call(partial(train_model, source), RUN_COUNT)
        report_measurement(
            f"{name}: time against one plain file", elapsed / plain, "x", maximum=max_ratio
        )
    file_texts = ["\n".join(lines[n::FILE_COUNT]) for n in range(FILE_COUNT)]
    elapsed = time_call(partial(train_by_calls, file_texts), RUN_COUNT)
    report_measurement(
        f"{FILE_COUNT:,} calls of update: time against one plain file",
        elapsed / plain,
        "x",
        maximum=4,
    )


def benchmark_scripts(directory: Path) -> None:
    """Samples of one size are repeated, so that no language gains from a smaller vocabulary."""
    paths = {
        "English": directory / "plain.txt",
        "Cyrillic": get_data_path("languages", "ru-ud-gsd.txt"),
        "Devanagari": get_data_path("languages", "hi-ud-pud.txt"),
    }
    speeds = {}
    for name, path in paths.items():
        sample = path.read_bytes()[:250_000].rpartition(b"\n")[0] + b"\n"
        size = (directory / "script.txt").write_bytes(sample * (SIZE_BYTES // len(sample)))
        speeds[name] = (
            size / time_call(partial(tokenize_file, directory / "script.txt"), RUN_COUNT) / 1e6
        )
        report_measurement(f"{name}, read and tokenised", speeds[name], "MB/s")
    for name in ("Cyrillic", "Devanagari"):
        ratio = speeds[name] / speeds["English"]
        report_measurement(f"{name}: bytes a second against English", ratio, "x", minimum=0.5)


def main() -> None:
    directory = get_work_path("inputs")
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir()
    text = unpack_wikipedia(3)[0].read_text(encoding="utf-8")[:SIZE_BYTES]
    lines = list(filter(None, text.split("\n")))
    write_inputs(directory, lines)
    with pt.limits(threads=THREAD_COUNT):
        benchmark_input_types(directory, lines)
        benchmark_scripts(directory)
    shutil.rmtree(directory)


if __name__ == "__main__":
    main()
