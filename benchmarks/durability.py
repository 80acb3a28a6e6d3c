"""Kill checkpointed updates at random times, and resume them; train 500 groups in 256 descriptors.

python benchmarks/durability.py [kills] [groups]
"""

import json
import logging
import os
import random
import resource
import shutil
import signal
import sys
import time

import harness
from harness import report_measurement

import permutext as pt

KILL_COUNT, GROUP_COUNT, DESCRIPTOR_LIMIT = 200, 500, 256


def run_update(model_path, corpus, kill_delay):
    """Resume an update in a child process, and return whether it was killed before its end."""
    if not (child := os.fork()):
        status = 1
        try:
            pt.update(model_path, corpus, checkpoint_words=2000, resume=True)
            status = 0
        finally:
            os._exit(status)
    if kill_delay is not None:
        time.sleep(kill_delay)
        os.kill(child, signal.SIGKILL)
    exit_code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if exit_code not in (0, -signal.SIGKILL):
        sys.exit(f"The update failed with exit code {exit_code}.")
    return exit_code != 0


def measure_kills():
    """Every kill must leave a model that opens, and every resumed run the exact model."""
    corpus, model_path = harness.get_work_path("kills"), harness.get_work_path("kills.ptx")
    corpus.mkdir(exist_ok=True)
    texts = [text[:15_000] for text in list(pt.read(pt.SPEECHES))[:4]]
    for index, text in enumerate(texts):
        (corpus / f"{index}.txt").write_text(text, encoding="utf-8")
    expected = pt.RandomIndexing().update(corpus).fingerprint()
    logging.getLogger("permutext").setLevel(logging.ERROR)
    rng, kill_count, run_count, wrong_count = random.Random(0), 0, 0, 0
    pt.train(corpus, model_path, checkpoint_words=2000, force=True)  # Loads the kernels.
    duration = None
    while kill_count < KILL_COUNT:
        shutil.rmtree(model_path)
        pt.train(corpus / "0.txt", model_path)
        start_time = time.perf_counter()
        while run_update(model_path, corpus, duration and rng.uniform(0, 0.8) * duration):
            kill_count += 1
            pt.load(model_path).info()
        duration = duration or time.perf_counter() - start_time
        run_count += 1
        is_exact = pt.load(model_path).fingerprint() == expected
        has_ledger = pt.update(model_path, corpus).words == 0
        wrong_count += not (
            is_exact and has_ledger and not pt.forget(model_path, corpus).model.tokens
        )
    name = f"wrong models after {kill_count} kills in {run_count} resumed updates"
    report_measurement(name, wrong_count, maximum=0)


def measure_groups():
    """`train --by` and `compare` on the largest number of groups, with few file descriptors."""
    path, directory = harness.get_work_path("groups.jsonl"), harness.get_work_path("groups")
    records = ({"key": key, "text": f"the cat saw dog{key % 9}"} for key in range(GROUP_COUNT))
    path.write_text("\n".join(map(json.dumps, records)), encoding="utf-8")
    shutil.rmtree(directory, ignore_errors=True)
    hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (DESCRIPTOR_LIMIT, hard_limit))
    for command in (
        ["train", path, "--by", "key", "-o", directory, "--no-vectors"],
        ["compare", directory, "cat"],
    ):
        name = f"{command[0]}, {GROUP_COUNT} groups, {DESCRIPTOR_LIMIT} descriptors"
        report_measurement(name, harness.time_command(*command).seconds, "s")


if __name__ == "__main__":
    harness.run_selected_parts(measure_kills, measure_groups)
