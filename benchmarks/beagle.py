"""BEAGLE's speed as a whole process, beside its definition written with NumPy's FFT.

By default on 16M words; with --full, on 48M. --updates also compares ten updates with one.
"""

import sys
from itertools import islice
from pathlib import Path

import harness

import permutext as pt

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import beagle_definition as definition


def measure_definition_rate(path: Path) -> float:
    """Return tokens a second for the order vectors alone, given the environment vectors."""
    with path.open(encoding="utf-8") as file:
        sentences = pt.Tokenizer().sentences("".join(islice(file, 200)))[:60]
    model = pt.Beagle()
    operators = model.placeholder, model.permutations, 7
    encoded = [[model.environment_vector(word) for word in sentence] for sentence in sentences]
    seconds = harness.time_call(
        lambda: [
            definition.sum_ngrams(s, position, *operators)
            for s in encoded
            for position in range(len(s))
        ]
    )
    return sum(map(len, sentences)) / seconds


def train_preset(paths: list[Path], preset: str) -> harness.Timing:
    return harness.time_training(paths, "--preset", preset, name="beagle.ptx")


def compute_token_rate(timing: harness.Timing) -> float:
    """Return tokens a second, for the text last trained on."""
    return pt.load(harness.get_work_path("beagle.ptx")).tokens / timing.seconds


def measure_size(path: Path) -> float:
    """Return the size of a model directory in MB."""
    return sum(file.stat().st_size for file in path.iterdir()) / 1e6


def main() -> None:
    for name in "beagle", "beagle-rp":  # So that no timed run compiles
        train_preset([Path(pt.SPEECHES)], name)
    is_full = "--full" in sys.argv
    paths = harness.unpack_wikipedia(1, 2, 3) if is_full else harness.unpack_wikipedia(2)
    definition_rate = measure_definition_rate(paths[0])
    harness.report_measurement("The definition in NumPy", definition_rate, "tokens/s")
    for name in ("beagle",) if is_full else ("beagle", "beagle-rp"):
        timing, is_convolution = train_preset(paths, name), name == "beagle"
        rate = compute_token_rate(timing)
        harness.report_measurement(name, rate, "tokens/s", minimum=1e6 if is_convolution else None)
        ratio, minimum = rate / definition_rate, 1800 if is_full else None
        harness.report_measurement("  against the definition", ratio, "times", minimum=minimum)
        harness.report_measurement("  peak memory", timing.peak_mb, "MB", maximum=4000)
        size = measure_size(harness.get_work_path("beagle.ptx"))
        harness.report_measurement("  on disk", size, "MB")
    if "--updates" in sys.argv:
        compare_updates(paths[0])


def compare_updates(path: Path) -> None:
    """Check that ten updates from iterators give the fingerprint of one."""
    lines = path.read_text(encoding="utf-8").splitlines()
    model, step = pt.preset("beagle"), len(lines) // 10 + 1
    for start in range(0, len(lines), step):
        model.update(iter(lines[start : start + step]))
    is_equal = model.fingerprint() == pt.preset("beagle").update(lines).fingerprint()
    harness.report_measurement("Ten updates have the fingerprint of one", is_equal, minimum=1)


if __name__ == "__main__":
    main()
