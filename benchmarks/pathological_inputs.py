"""Inputs that could make a reader take quadratic time, or expand without limit.

Usage: pathological_inputs.py. Random corruption is in tests/corpus/test_fuzzing.py, which runs
longer with PERMUTEXT_FUZZ=5000.
"""

import bz2
import io
import sys
import zipfile
import zlib
from collections import deque
from contextlib import suppress
from pathlib import Path
from time import perf_counter, process_time

from harness import get_work_path, report_measurement

import permutext as pt
from permutext.corpus.dispatch import read_file_records
from permutext.corpus.options import ReadOptions
from permutext.corpus.records import read_record_text
from permutext.io.streams import ByteStream

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from format_writers import WRITERS, build_pdf, encode_file
from sample_files import build_tar, build_zip

REPEATED_BYTES = 200_000
REPEATED_UNITS = [
    *" \n\t<>[({/_-@&#*=1aA.\x15",
    *[
        "<a",
        "<a ",
        "<a>",
        "<p>",
        "<pre>",
        "</pre>",
        "<!--",
        "<s\n",
        "<s>\n",
        "&#",
        "[: ",
        " <",
        "a ",
    ],
    *["a-\n", "a/", "a_", "@ ", " \n", "1\n", "1:", "NOTE\n\n", "{\\", "(A", "\n*", "\nA ", "#\n"],
]
BOMB_BYTES = 1 << 30


def time_repeated_units(name: str) -> tuple[float, str]:
    """Return the longest CPU time for a run of one unit inside a file, and that unit."""
    original, times = encode_file(name), []
    for unit in REPEATED_UNITS:
        run = unit.encode() * (REPEATED_BYTES // len(unit))
        for offset in (0, len(original) * 2 // 3):
            stream = ByteStream(io.BytesIO(original[:offset] + run + original[offset:]), name)
            start_time = process_time()
            with suppress(pt.InputError):
                deque(map(read_record_text, read_file_records(stream, ReadOptions(), [], True)), 0)
            times.append((process_time() - start_time, unit))
    return max(times)


def build_bombs() -> dict[str, bytes]:
    """Return small files that expand to about `BOMB_BYTES`."""
    block, archive, compressor = b"a " * (1 << 19), io.BytesIO(), zlib.compressobj(9)
    with (
        zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as writer,
        writer.open("word/document.xml", "w") as member,
    ):
        for _ in range(BOMB_BYTES >> 20):
            member.write(block)
    spaces = b"".join(compressor.compress(b" " * (1 << 20)) for _ in range(BOMB_BYTES >> 20))
    return {
        **dict.fromkeys(["bomb.zip", "bomb.docx", "bomb.epub"], archive.getvalue()),
        "nested.zip": build_zip({f"{n}.zip": archive.getvalue() for n in range(3)}),
        "bomb.tar": build_tar({"a.txt.bz2": bz2.compress(block) * (BOMB_BYTES >> 20)}),
        "bomb.pdf": build_pdf([spaces + compressor.flush()]),
    }


def main() -> None:
    for name in WRITERS:
        if not name.endswith((".docx", ".epub", ".pdf")):
            seconds, unit = time_repeated_units(name)
            report_measurement(f"{name}: slowest run, of {unit!r}", seconds, "s", maximum=1)
    for name, content in build_bombs().items():
        (path := get_work_path(name)).write_bytes(content)
        start_time = perf_counter()
        try:
            for record in pt.read(path).iter_records():
                deque(iter(record.stream.read1, b""), 0)
        except pt.InputError as error:
            assert "expands" in str(error), error
        else:
            sys.exit(f"{name} was not rejected.")
        report_measurement(f"{name}: rejected after", perf_counter() - start_time, "s", maximum=5)
        path.unlink()


if __name__ == "__main__":
    main()
