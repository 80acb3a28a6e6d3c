"""Phrase finding on 16M words, against one pass of gensim's `Phrases` over tokenized text."""

import os
import sys

from harness import (
    THREAD_COUNT,
    report_measurement,
    time_command,
    time_interleaved,
    time_process,
    tokenize_wikipedia,
    unpack_wikipedia,
)

# One pass finds only pairs. Phrases of up to four words would need a second one.
GENSIM_PROGRAM = """
import sys
from gensim.models.phrases import ENGLISH_CONNECTOR_WORDS, Phrases
with open(sys.argv[1], encoding="utf-8") as lines:
    Phrases(map(str.split, lines), connector_words=ENGLISH_CONNECTOR_WORDS).export_phrases()
"""


def main() -> None:
    (text,), tokens = unpack_wikipedia(2), tokenize_wikipedia(2)
    gensim_python = os.environ.get("GENSIM_PYTHON", sys.executable)
    measured, gensim = time_interleaved(
        lambda: time_command("phrases", text, "--threads", THREAD_COUNT),
        lambda: time_process(gensim_python, "-c", GENSIM_PROGRAM, tokens),
        runs=1 if "--quick" in sys.argv else 3,
    )
    for name, timing in ("permutext phrases, from raw text", measured), ("gensim Phrases", gensim):
        report_measurement(name, timing.seconds, "s")
        report_measurement("  peak memory", timing.peak_mb, "MB")
    report_measurement(
        "Speed against gensim", gensim.seconds / measured.seconds, "times", minimum=10
    )
    limited = time_command(
        "phrases", *unpack_wikipedia(1, 2, 3), "--memory", "500MB", "--threads", THREAD_COUNT
    )
    report_measurement("48M words with --memory 500MB", limited.seconds, "s")
    report_measurement("  peak memory", limited.peak_mb, "MB", maximum=500)


if __name__ == "__main__":
    main()
