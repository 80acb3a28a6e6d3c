"""Score against window size, for context, direction and order vectors."""

from itertools import product
from typing import Any, cast

from permutext.experiments import figures, scores
from permutext.experiments.report import Report
from permutext.experiments.study import SEED_COUNT, STOP_WORD_COUNT, Study
from permutext.experiments.subset_training import SubsetTrainer
from permutext.models.random_indexing import RandomIndexing
from permutext.models.registry import preset
from permutext.results import Table
from permutext.runtime.progress import track_progress

WINDOWS, DEFAULT_WINDOW = (1, 2, 3, 5, 10), 2
# Each encoding's preset, and the setting that is its window
ENCODINGS = {
    "context": ("ri", "window"),
    "direction": ("direction", "order_window"),
    "order": ("order", "order_window"),
}


def run_experiment(report: Report, study: Study) -> None:
    """Reproduce the lecture's figure, with and without the most frequent words."""
    trainer, spaces = SubsetTrainer(study.text, study.words), {}
    table = Table(columns=["vectors", "window", "seed", *scores.COLUMNS])
    trials = list(product((0, STOP_WORD_COUNT), ENCODINGS, WINDOWS, study.seeds))
    with track_progress("Trying windows", len(trials)) as advance:
        for stop_word_count, encoding, window, seed in trials:
            name, setting = ENCODINGS[encoding]
            options: dict[str, Any] = {setting: window, "seed": seed}
            space = trainer.build_raw_space(
                cast("RandomIndexing", preset(name, **options)), stop_word_count
            )
            label = encoding + ", stopped" * bool(stop_word_count)
            table += scores.iter_score_rows(study, space, label, window, seed)
            if (window, seed) == (DEFAULT_WINDOW, study.seed):
                spaces[label, f"{DEFAULT_WINDOW} + {DEFAULT_WINDOW}"] = space
            advance()
    study.add_introduction(
        report,
        "Windows",
        "Raw vectors of 2,048 dimensions with 8 non-zeros, against the words on each side, as in "
        f'Sahlgren\'s lecture (2012). "Stopped" leaves the {STOP_WORD_COUNT} most frequent words '
        f"out as contexts. Lines are means of {SEED_COUNT} seeds, and bands their range. The "
        f"lecture reports about 80% on TOEFL for permutations and 57.81% for BEAGLE, on another "
        f"corpus.",
    )
    labels = "Words on each side", scores.AXIS_LABEL
    axes = figures.plot_curves(table, "test", "vectors", "window", "score", labels)
    report.add_figure(figures.add_legend(axes), "Score against window size")
    scores.report_means(report, table, study, ["vectors", "window"])
    entries = list(spaces)
    pairs = [(entries[a], entries[b]) for a, b in [(1, 2), (0, 2), (4, 5), (3, 5), (5, 2)]]
    scores.report_contrasts(report, study, spaces, pairs)
