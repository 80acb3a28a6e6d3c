"""`train --by` with 200 groups, against one model of the same text, and a query of the groups.

Usage: groups.py [FILE_NUMBER [RUN_COUNT]]. Each article of one Wikipedia file is a JSON Lines
record, and the articles are assigned to the groups in turn, so that no group is contiguous.
"""

import json
import shutil
import sys
from functools import partial
from pathlib import Path

import harness
from harness import get_work_path, report_measurement

FILE_NUMBER = int(sys.argv[1]) if len(sys.argv) > 1 else 2
RUN_COUNT = int(sys.argv[2]) if len(sys.argv) > 2 else 3
GROUP_COUNT = 200


def write_records() -> Path:
    """Write the articles with their groups, and return the path."""
    articles = harness.unpack_wikipedia(FILE_NUMBER)[0].read_text("utf-8").split("\n\n")
    path = get_work_path(f"groups-{FILE_NUMBER}.jsonl")
    with path.open("w", encoding="utf-8") as file:
        for index, text in enumerate(articles):
            record = {"group": index % GROUP_COUNT, "text": text}
            print(json.dumps(record, ensure_ascii=False), file=file)
    return path


def main() -> None:
    train = partial(harness.time_training, [write_records()])
    single, sums_only, grouped = harness.time_interleaved(
        train,
        partial(train, "--no-vectors"),
        partial(train, "--by", "group", name="groups"),
        runs=RUN_COUNT,
    )
    drift = harness.time_command("drift", get_work_path("groups"), "war")
    shutil.rmtree(get_work_path("groups"))
    for name, timing in [
        ("One model", single),
        ("One model, --no-vectors", sums_only),
        (f"{GROUP_COUNT} groups", grouped),
        (f"drift over {GROUP_COUNT} groups", drift),
    ]:
        report_measurement(f"{name}: time", timing.seconds, "s")
        report_measurement(f"{name}: peak memory", timing.peak_mb, "MB")
    for name, timing in ("one model", single), ("one model without vectors", sums_only):
        ratio = grouped.seconds / timing.seconds
        report_measurement(f"Groups against {name}", ratio, "times", maximum=3)


if __name__ == "__main__":
    main()
