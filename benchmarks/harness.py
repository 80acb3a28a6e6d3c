"""What the benchmarks share: the corpus, timing of whole processes, and the report.

PERMUTEXT_DATA names a directory with `wikipedia/enwiki-{1,2,3}.txt.zst` and `ratings/`.
PERMUTEXT_WORK names a directory for unpacked text and results, which are kept between runs.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

WORK_DIRECTORY = Path(
    os.environ.get("PERMUTEXT_WORK") or Path(tempfile.gettempdir(), "permutext-benchmarks")
)
THREAD_COUNT = 2
MISSED_TARGETS: list[tuple[float, str]] = []  # each missed target: by what factor, and its name

_CBOW = """
import sys, gensim
gensim.models.Word2Vec(
    corpus_file=sys.argv[1], vector_size=300, window=5, min_count=5, epochs=1, workers=2
)
"""


class Timing(NamedTuple):
    seconds: float
    peak_mb: float


def get_data_path(*parts: str) -> Path:
    """Return a path in the data directory."""
    if "PERMUTEXT_DATA" not in os.environ:
        sys.exit("Set PERMUTEXT_DATA to the data directory; see docs/methods/benchmarks.md.")
    return Path(os.environ["PERMUTEXT_DATA"], *parts)


def get_work_path(name: str) -> Path:
    """Return a path in the work directory."""
    WORK_DIRECTORY.mkdir(parents=True, exist_ok=True)
    return WORK_DIRECTORY / name


def unpack_wikipedia(*numbers: int) -> list[Path]:
    """Unpack some of the three Wikipedia files, of 16M words each."""
    import smart_open

    paths = [get_work_path(f"enwiki-{number}.txt") for number in numbers]
    for path in paths:
        if not path.exists():
            temporary_path = path.with_suffix(".tmp")
            compressed_path = get_data_path("wikipedia", f"{path.name}.zst")
            with (
                smart_open.open(compressed_path, "rb") as source,
                temporary_path.open("wb") as target,
            ):
                shutil.copyfileobj(source, target)
            temporary_path.replace(path)
    return paths


def tokenize_wikipedia(*numbers: int) -> Path:
    """Write the tokens that permutext reads, a sentence on each line, for the peers."""
    import permutext as pt
    from permutext.tokenization.pipeline import iter_sentences

    path = get_work_path(f"tokens-{''.join(map(str, numbers))}.txt")
    if not path.exists():
        temporary_path = path.with_suffix(".tmp")
        token_lists = iter_sentences(
            pt.read(unpack_wikipedia(*numbers)).iter_records(), pt.Tokenizer()
        )
        with temporary_path.open("w", encoding="utf-8") as file:
            file.writelines(" ".join(sentence) + "\n" for sentence in token_lists)
        temporary_path.replace(path)
    return path


def time_process(*command: object) -> Timing:
    """Measure the wall-clock time and peak memory of a whole process."""
    # A child's peak starts from its parent's size, so a small process stands between.
    measure = (
        "import resource, subprocess, sys, time\n"
        "start_time = time.perf_counter()\n"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)\n"
        "usage = resource.getrusage(resource.RUSAGE_CHILDREN)\n"
        "print(time.perf_counter() - start_time, usage.ru_maxrss)"
    )
    excluded_variables = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "PYTHONDONTWRITEBYTECODE")
    environment = {
        name: value for name, value in os.environ.items() if name not in excluded_variables
    }
    arguments = [sys.executable, "-S", "-c", measure, *map(str, command)]
    result = subprocess.run(arguments, env=environment, capture_output=True, text=True)
    if result.returncode:
        sys.exit(result.stderr)
    seconds, peak = map(float, result.stdout.split())
    return Timing(seconds, peak * (1 if sys.platform == "darwin" else 1024) / 1e6)


def time_python(code: str, *arguments: object) -> Timing:
    """Time a Python program as a whole process."""
    return time_process(sys.executable, "-c", code, *arguments)


def time_cbow_epoch(tokens: Path) -> Timing:
    """Time one gensim CBOW epoch, with its vocabulary scan, on tokenised text."""
    return time_python(_CBOW, tokens)


def time_command(*arguments: object) -> Timing:
    """Time a command as a whole process."""
    return time_process(sys.executable, "-m", "permutext", *arguments)


def time_training(inputs: list[Path], *options: object, name: str = "timed.ptx") -> Timing:
    """Time `permutext train` into a fresh directory, `get_work_path(name)`."""
    shutil.rmtree(get_work_path(name), ignore_errors=True)
    threads = [] if "--threads" in options else ["--threads", THREAD_COUNT]
    return time_command("train", *inputs, "-o", get_work_path(name), *threads, *options)


def time_interleaved(*jobs, runs: int = 3) -> list[Timing]:
    """Return median timings. Runs are interleaved, so that drift affects all alike."""
    rounds = [[job() for job in jobs] for _ in range(runs)]
    return [sorted(timings)[runs // 2] for timings in zip(*rounds, strict=True)]


def time_call(function, runs: int = 3) -> float:
    """Return the median time of a call in this process."""
    times = []
    for _ in range(runs):
        start_time = perf_counter()
        function()
        times.append(perf_counter() - start_time)
    return sorted(times)[runs // 2]


def report_measurement(
    name: str,
    value: float,
    unit: str = "",
    *,
    minimum: float | None = None,
    maximum: float | None = None,
) -> None:
    """Print a measurement, beside its target if it has one."""
    verdict = ""
    if minimum is not None or maximum is not None:
        met = value >= minimum if minimum is not None else value <= maximum
        target = f"at least {minimum:g}" if minimum is not None else f"at most {maximum:g}"
        verdict = f"{target}: {'met' if met else 'MISSED'}"
        if not met and value > 0:
            MISSED_TARGETS.append(
                (minimum / value if minimum is not None else value / (maximum or value), name)
            )
    figure = f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    print(f"{name:<64}{figure:>12} {unit:<10}{verdict}".rstrip(), flush=True)


def run_selected_parts(*functions: Callable[[], object]) -> None:
    """Call the functions that the command line names, or else all. `measure_x` is named `x`."""
    parts = {function.__name__.partition("_")[2]: function for function in functions}
    if unknown := [name for name in sys.argv[1:] if name not in parts]:
        sys.exit(f"There is no part {unknown[0]!r}. Choose from: {', '.join(parts)}.")
    for name in sys.argv[1:] or parts:
        parts[name]()


def report_thread_scaling(name: str, run, runs: int) -> None:
    """Time `run(threads)` on one thread and on two."""
    one, two = time_interleaved(lambda: run(1), lambda: run(2), runs=runs)
    report_measurement(
        f"{name}: two threads against one", one.seconds / two.seconds, "times", minimum=1.7
    )
    report_measurement("  serial share, by Amdahl's law", 2 * two.seconds / one.seconds - 1)
