"""A timeline of default training with vectors, and the share of it that is serial. Linux only.

python benchmarks/timeline.py [--serial-lines] [ARGUMENTS OF train]

Training runs with 16 threads, whatever the number of cores. This process samples how many of them
are runnable, which is the number of cores that they could use. Time is serial if at most one is,
so waits for the disk and for the GIL count. Shares are of the time that one core would take.
`--serial-lines` also lists the source lines at which the main thread spends the serial time.
"""

import json
import shutil
import subprocess
import sys
import time
from bisect import bisect_left
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import harness
from harness import report_measurement

CORE_COUNT = 16
SAMPLE_SECONDS = 0.004
MIN_STAGE_SHARE = 0.001

# A sample belongs to the first stage whose pattern occurs in the main thread's stack.
STAGES = {
    "import": "<frozen importlib",
    "load kernels": "kernel_cache.py",
    "save sums": ".save_delta",
    "save vectors": " Model.save",
    "vectors": " store_default_vectors",
    "postings": " Batch.postings",
    "superpose": "_learn_batch",
    "sort vocabulary": "split_batch",
    "tokenize": " build_batches",
    "learn, other": "_accumulate_batches",
    "plan, other": "",
}

_TRAINING = """
import atexit, json, sys, threading, time
stacks, output_path = [], sys.argv.pop(1)

def sample_stacks():
    while True:
        frame, stack = sys._current_frames()[threading.main_thread().ident], []
        while frame:
            stack.append((frame.f_code, frame.f_lineno))
            frame = frame.f_back
        stacks.append((time.monotonic(), stack))
        time.sleep(0.01)

def write_stacks():
    end_time = time.monotonic()
    lines = [
        (moment, [f"{code.co_filename}:{line} {code.co_qualname}" for code, line in stack])
        for moment, stack in stacks[:]
    ]
    with open(output_path, "w") as file:
        json.dump([lines, end_time, time.monotonic()], file)

sampler = threading.Thread(target=sample_stacks, daemon=True)
sampler.start()
print(sampler.native_id, flush=True)
atexit.register(write_stacks)
from permutext.cli import main
main()
"""


class Sample(NamedTuple):
    moment: float
    seconds: float  # of CPU time since the previous sample, or of waiting if nothing is runnable
    runnable_count: int


def count_runnable_threads(pid: int, excluded_thread: str) -> int:
    count = 0
    for thread in Path(f"/proc/{pid}/task").iterdir():
        with suppress(OSError), (thread / "stat").open("rb", buffering=0) as file:
            count += thread.name != excluded_thread and b") R " in file.read(64)
    return count


def sample_training(arguments: list[object]) -> tuple[list[Sample], list[list[str]]]:
    """Run `train`. Return the samples, and the main thread's stack at each, innermost first."""
    model_path, stacks_path = map(harness.get_work_path, ("timeline.ptx", "timeline.json"))
    shutil.rmtree(model_path, ignore_errors=True)
    command = [sys.executable, "-c", _TRAINING, stacks_path, "train", *arguments, "-o", model_path]
    command += ["--threads", CORE_COUNT]
    samples, previous_moment, previous_cpu_time = [], time.monotonic(), 0.0
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as process:
        sampler_thread = process.stdout.readline().strip()
        cpu_clock = ~process.pid << 3 | 2  # The result of clock_getcpuclockid
        while process.poll() is None:
            runnable_count = count_runnable_threads(process.pid, sampler_thread)
            moment, cpu_time = time.monotonic(), time.clock_gettime(cpu_clock)
            seconds = cpu_time - previous_cpu_time if runnable_count else moment - previous_moment
            samples.append(Sample(moment, seconds, runnable_count))
            previous_moment, previous_cpu_time = moment, cpu_time
            time.sleep(SAMPLE_SECONDS)
    if process.returncode:
        sys.exit("Training failed.")
    stacks, write_start, write_stop = json.loads(stacks_path.read_text())
    samples = [sample for sample in samples if not write_start < sample.moment < write_stop]
    moments, stacks = zip(*stacks, (float("inf"), []), strict=True)
    return samples, [stacks[bisect_left(moments, sample.moment)] for sample in samples]


def get_stage(stack: list[str]) -> str:
    text = "\n".join(stack)
    return next(name for name, pattern in STAGES.items() if pattern in text) if stack else "exit"


def format_location(stack: list[str]) -> str:
    """Return the innermost two frames of the package, apart from its thread pool."""
    frames = [frame for frame in stack if "/permutext/" in frame and "parallel.py" not in frame]
    return " < ".join(Path(frame).name for frame in frames[:2]) or "(interpreter)"


def sum_serial_seconds(samples: list[Sample]) -> float:
    return sum(sample.seconds for sample in samples if sample.runnable_count < 2)


def estimate_parallel_seconds(samples: list[Sample]) -> float:
    """Return the time on CORE_COUNT cores, if each runnable thread had one of its own."""
    return sum(each.seconds / min(max(each.runnable_count, 1), CORE_COUNT) for each in samples)


def main() -> None:
    arguments = [argument for argument in sys.argv[1:] if argument != "--serial-lines"]
    samples, stacks = sample_training(arguments or harness.unpack_wikipedia(1, 2, 3))
    total_seconds, stages, locations = (
        sum(each.seconds for each in samples),
        defaultdict(list),
        Counter(),
    )
    for sample, stack in zip(samples, stacks, strict=True):
        stages[get_stage(stack)].append(sample)
        locations[format_location(stack)] += sum_serial_seconds([sample])
    print(f"{'stage':<18}{'starts at':>10}{'one core':>10}{'serial':>10}{'16 cores':>10}")
    for name, stage in [*stages.items(), ("total", samples)]:
        seconds = sum(sample.seconds for sample in stage)
        figures = [stage[0].moment - samples[0].moment, seconds]
        figures += [sum_serial_seconds(stage), estimate_parallel_seconds(stage)]
        if seconds >= MIN_STAGE_SHARE * total_seconds:
            print(f"{name:<18}" + "".join(f"{figure:>8.2f} s" for figure in figures))
    for location, seconds in locations.most_common(60 * ("--serial-lines" in sys.argv)):
        print(f"{seconds:6.3f} s  {location}")
    serial_share = 100 * sum_serial_seconds(samples) / total_seconds
    report_measurement("serial share", serial_share, "%", maximum=7)
    speedup = total_seconds / estimate_parallel_seconds(samples)
    report_measurement(f"estimated speedup on {CORE_COUNT} cores", speedup, "times")


if __name__ == "__main__":
    main()
