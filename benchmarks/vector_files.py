"""The int8 export beside float32, and the rejection of oversized vector files and workbooks.

Usage: vector_files.py [MODEL]. The default model is trained on the second Wikipedia file.
"""

import gzip
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
from harness import (
    get_data_path,
    get_work_path,
    report_measurement,
    time_command,
    time_interleaved,
    time_process,
    time_training,
    unpack_wikipedia,
)

import permutext as pt

RATINGS = ("ws353", "simlex999", "men3000", "rw2034", "rg65")
REJECT = """
import sys, permutext as pt
try:
    list(pt.read(sys.argv[1])) if sys.argv[1].endswith(".xlsx") else pt.load_space(sys.argv[1])
except pt.InputError:
    sys.exit(0)
sys.exit("not rejected")
"""


def compute_mean_rho(space):
    tests = (get_data_path("ratings", f"{name}.tsv") for name in RATINGS)
    return np.mean([pt.evaluate(space, test).score for test in tests])


def measure_int8(space, directory):
    quantized, binary = directory / "vectors.int8", directory / "vectors.bin"
    for path in quantized, binary:
        space.export(path)
    size_ratio = quantized.stat().st_size / binary.stat().st_size
    report_measurement(
        f"int8 size of {len(space):,} words, against word2vec binary", size_ratio, maximum=0.28
    )
    loss = compute_mean_rho(space) - compute_mean_rho(pt.load_space(quantized))
    report_measurement("Change of mean ρ, in thousandths", 1000 * abs(loss), maximum=2)
    timings = time_interleaved(
        lambda: time_command("neighbors", quantized, "king"),
        lambda: time_command("neighbors", binary, "king"),
    )
    for name, timing in zip(("int8", "word2vec binary"), timings, strict=True):
        report_measurement(f"neighbors on {name}, whole process", timing.seconds, "s")
        report_measurement("  peak memory", timing.peak_mb, "MB")


def measure_rejections(directory):
    block = b" 0.5" * (1 << 22)
    line_path, workbook_path = directory / "line.vec.gz", directory / "cell.xlsx"
    line_path.write_bytes(gzip.compress(b"cat") + gzip.compress(block) * 128)
    workbook = openpyxl.Workbook()
    workbook.active.append(["CELL"])
    workbook.save(directory / "small.xlsx")
    with (
        zipfile.ZipFile(directory / "small.xlsx") as source,
        zipfile.ZipFile(workbook_path, "w", zipfile.ZIP_DEFLATED) as target,
    ):
        for name in source.namelist():
            before, cell, after = source.read(name).partition(b"CELL")
            with target.open(name, "w", force_zip64=True) as member:
                member.writelines([before, *[block] * (64 if cell else 0), after])
    for name, path in ("a line of 2 GB", line_path), ("a cell of 1 GB", workbook_path):
        timing = time_process(sys.executable, "-c", REJECT, path)
        report_measurement(f"Rejecting {name}", timing.seconds, "s", maximum=2)
        report_measurement("  peak memory", timing.peak_mb, "MB", maximum=300)


def main(model=None):
    if model is None:
        time_training(unpack_wikipedia(2), name="exported.ptx")
    with tempfile.TemporaryDirectory() as directory:
        measure_int8(pt.load_space(model or get_work_path("exported.ptx")), Path(directory))
        measure_rejections(Path(directory))


if __name__ == "__main__":
    main(*sys.argv[1:])
