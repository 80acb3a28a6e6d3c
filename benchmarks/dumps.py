"""A bzip2 multistream Wikipedia dump, read on one core and on two.

Usage: dumps.py [COPY_COUNT [RUN_COUNT]]. The dump repeats the pages of gensim's sample, in streams
of 100 pages, as Wikimedia writes them. It needs Linux, to restrict a process to one core.
"""

import bz2
import os
import re
import sys
from itertools import batched
from pathlib import Path

from gensim.test.utils import datapath
from harness import get_work_path, report_measurement, time_interleaved, time_python

COPY_COUNT = int(sys.argv[1]) if len(sys.argv) > 1 else 30
RUN_COUNT = int(sys.argv[2]) if len(sys.argv) > 2 else 3
SAMPLE = "enwiki-latest-pages-articles1.xml-p000000010p000030302-shortened.bz2"
READ_DUMP = """
import os, sys
os.sched_setaffinity(0, map(int, sys.argv[2:]))
import permutext as pt
for record in pt.read(sys.argv[1]).iter_records():
    pass
"""


def write_dump(path: Path) -> int:
    """Write the dump, and return the size of its XML."""
    xml = bz2.decompress(Path(datapath(SAMPLE)).read_bytes())
    header, pages = xml[: xml.index(b"<page>")], re.findall(rb"(?s)<page>.*?</page>\s*", xml)
    streams = b"".join(bz2.compress(b"".join(group)) for group in batched(pages, 100, strict=False))
    path.write_bytes(bz2.compress(header) + streams * COPY_COUNT + bz2.compress(b"</mediawiki>"))
    return sum(map(len, pages)) * COPY_COUNT


def main() -> None:
    size = write_dump(path := get_work_path("multistream.xml.bz2"))
    cores = sorted(os.sched_getaffinity(0))
    one, two = time_interleaved(
        lambda: time_python(READ_DUMP, path, *cores[:1]),
        lambda: time_python(READ_DUMP, path, *cores[:2]),
        runs=RUN_COUNT,
    )
    report_measurement("XML", size / 1e6, "MB")
    for name, timing in ("One core", one), ("Two cores", two):
        report_measurement(f"{name}: whole process", timing.seconds, "s")
        report_measurement(f"{name}: peak memory", timing.peak_mb, "MB")
    report_measurement("Two cores against one", one.seconds / two.seconds, "times", minimum=1.7)


if __name__ == "__main__":
    main()
