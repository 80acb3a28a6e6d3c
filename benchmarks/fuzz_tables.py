"""Fuzz the readers of vector files, test files, tables and JSON for crashes and hangs.

Usage: fuzz_tables.py [MUTATIONS_PER_SAMPLE]. Any exception but a PermutextError is a crash.
"""

import io
import json
import logging
import random
import struct
import sys
import tarfile
import tempfile
import traceback
import zipfile
from pathlib import Path
from time import perf_counter

import numpy as np
import openpyxl
from scipy.sparse import csr_array

import permutext as pt

MAX_SECONDS = 2
WORDS = ["cat", "dog", "sun", "moon", "café", "king", "queen", "man", "sea", "sky", "up", "down"]
SPACE = pt.Space(WORDS, np.random.default_rng(0).normal(size=(12, 3)).round(2), counts=range(1, 13))
FRAGMENTS = [*(bytes([byte]) for byte in b'\0\n\r\t ,;"[]{}:#-.0\xff'), b"nan", b"9" * 12, b"null"]


def query_vectors(path):
    space = pt.load_space(path)
    return space.neighbors(space.words[0])


def score_test(path):
    return pt.evaluate(SPACE, path)


def read_corpus(path):
    return list(pt.read(path))


def score_pairs(path):
    return pt.Workbench(SPACE).pairs(path)


def read_frequencies(path):
    return pt.Workbench(SPACE, frequencies=path).space


def format_rows(header, template):
    rows = (template.format(*WORDS[i:], *WORDS, i=i, k=i % 3) for i in range(len(WORDS)))
    return (header + "\n".join(rows) + "\n").encode()


def pack_zip(members):
    with zipfile.ZipFile(output := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return output.getvalue()


def build_samples(directory):
    """Yield (file name, reader, content); a dict is the members of a zip, mutated one by one."""
    for suffix in ".vec", ".bin", ".txt", ".csv", ".npz", ".int8", ".vec.gz":
        SPACE.export(path := directory / f"sample{suffix}")
        yield path.name, query_vectors, path.read_bytes()
    pt.Space(WORDS, csr_array(SPACE.vectors)).export(path := directory / "sparse.npz")
    with zipfile.ZipFile(path) as archive:
        yield path.name, query_vectors, {name: archive.read(name) for name in archive.namelist()}
    with tarfile.open(path := directory / "vectors.tar", "w") as archive:
        archive.add(directory / "sample.bin", "sample.bin")
    yield path.name, query_vectors, path.read_bytes()[:4096]
    yield "a.zip", query_vectors, pack_zip({"a.txt": (directory / "sample.txt").read_bytes()})
    yield "r.txt", query_vectors, format_rows('"w" "V1" "V2"\n', '"{i}" "{0}" {i}.5 -1')
    yield "frame.csv", query_vectors, format_rows(",word,embedding\n", '{i},{0},"[{i}.5, 1]"')
    yield "a.sspace", query_vectors, format_rows("\0s\x00212 3\n", "{0}|{k},1.5")
    yield "b.sspace", query_vectors, b"\0s\x003" + struct.pack(">iiH1siid", 1, 2, 1, b"a", 1, 0, 1)
    yield "semantic.txt", query_vectors, format_rows("-dimension 2\n", "{0}|{i}|1")
    yield "ratings.csv", score_test, format_rows(",word1,word2,score\n", "{i},{0},{1},{i}.5")
    yield "synonyms.csv", score_test, format_rows("stem,A,B,C,answer\n", "{0},{1},{2},{3},A")
    yield "analogies.txt", score_test, format_rows(": one\n", "{0} {1} {2} {3}")
    yield "norms.tsv", score_test, format_rows("word\tvalue\n", "{0}\t{i}.5")
    yield "categories.csv", score_test, format_rows("word,category\n", "{0},c{k}")
    yield "cues.csv", score_test, format_rows("cue,response,strength\n", "{0},{1},0.{i}")
    yield "pairs.csv", score_pairs, format_rows("prime,target,rt\n", "{0},{1},{i}")
    yield "counts.csv", read_frequencies, format_rows("word,count\n", "{0},1{i}")
    records = [{"id": 1, "data": [{"text": "a b"}, {"text": "c d"}]}] * 3
    yield "a.json", read_corpus, json.dumps(records, indent=1).encode()
    yield "a.jsonl", read_corpus, "\n".join(map(json.dumps, records)).encode()
    workbook = openpyxl.Workbook()
    for sheet, header in (workbook.active, "notes"), (workbook.create_sheet(), "text"):
        for row in [header, "id"], ["a b", 1]:
            sheet.append(row)
    workbook.save(path := directory / "a.xlsx")
    with zipfile.ZipFile(path) as archive:
        yield path.name, read_corpus, {name: archive.read(name) for name in archive.namelist()}


def mutate(content, rng):
    if isinstance(content, dict):
        name = rng.choice(list(content))
        return pack_zip(content | {name: mutate(content[name], rng)})
    for _ in range(rng.randint(1, 4)):
        start = rng.randrange(len(content) + 1)
        stop = start + rng.choice([0, 1, 1, 4, 30, rng.randrange(len(content) + 1)])
        insertion = rng.choice(
            [b"", rng.choice(FRAGMENTS), rng.randbytes(1), content[start:stop] * 2]
        )
        content = content[:start] + insertion + content[stop:]
    return content


def main(mutation_count=300):
    logging.disable(logging.CRITICAL)
    rng, failures, run_count = random.Random(0), set(), 0
    with tempfile.TemporaryDirectory() as directory:
        for name, read, content in list(build_samples(Path(directory))):
            for _ in range(mutation_count):
                (path := Path(directory, name)).write_bytes(mutated := mutate(content, rng))
                start_time, failure, run_count = perf_counter(), None, run_count + 1
                try:
                    read(path)
                except pt.PermutextError:
                    pass
                except Exception as error:
                    frame = traceback.extract_tb(error.__traceback__)[-1]
                    failure = (
                        f"{type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}"
                    )
                if perf_counter() - start_time > MAX_SECONDS:
                    failure = f"more than {MAX_SECONDS} s"
                if failure and (name, failure) not in failures:
                    failures.add((name, failure))
                    print(f"{name}: {failure}: {mutated[:200]!r}")
    print(f"{run_count:,} runs, {len(failures)} distinct failures")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
