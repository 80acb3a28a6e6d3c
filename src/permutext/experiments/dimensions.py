"""Score, and distortion of the exact cosines, against dimensions and non-zeros."""

from itertools import product

import numpy as np

from permutext.experiments import figures, scores
from permutext.experiments.report import Report, format_score
from permutext.experiments.study import SEED_COUNT, STOP_WORD_COUNT, Study
from permutext.experiments.subset_training import SubsetTrainer
from permutext.models.registry import preset
from permutext.results import Table
from permutext.runtime.progress import track_progress

DIMENSIONS, NONZEROS = (64, 256, 1024, 4096, 16_384, 65_536), (1, 2, 8)
PAIR_COUNT = 5000
MEASURES = ("root mean square error", "largest error")


def run_experiment(report: Report, study: Study) -> None:
    """Measure how closely Random Indexing approximates the exact co-occurrence matrix."""
    trainer = SubsetTrainer(study.text, study.words)
    spaces = {
        ("context", "exact"): (exact := trainer.build_exact_space(preset("ri"), STOP_WORD_COUNT))
    }
    first, second = np.random.default_rng(study.seed).integers(len(exact), size=(2, PAIR_COUNT))
    cosines = exact.compute_cosines(first, second)
    table = Table(columns=["vectors", "dimensions", "seed", *scores.COLUMNS])
    errors = Table(columns=["vectors", "dimensions", "seed", "measure", "error"])
    trials = list(product(NONZEROS, DIMENSIONS, study.seeds))
    with track_progress("Trying dimensions", len(trials)) as advance:
        for nonzeros, dimensions, seed in trials:
            model = preset("ri", dimensions=dimensions, nonzeros=nonzeros, seed=seed)
            space, label = (
                trainer.build_raw_space(model, STOP_WORD_COUNT),
                f"{nonzeros} non-zero{'s' * (nonzeros > 1)}",
            )
            table += scores.iter_score_rows(study, space, label, dimensions, seed)
            absolute_errors = abs(space.compute_cosines(first, second) - cosines)
            for measure, error in zip(
                MEASURES, (np.mean(absolute_errors**2) ** 0.5, absolute_errors.max()), strict=True
            ):
                errors.append((label, dimensions, seed, measure, float(error)))
            if (nonzeros, seed) == (NONZEROS[-1], study.seed):
                spaces[label, f"{dimensions} dimensions"] = space
            advance()

    study.add_introduction(
        report,
        "Dimensions",
        f"Raw context vectors (2 + 2 words, the {STOP_WORD_COUNT} most frequent stopped) beside "
        f"exact counts. Lines are means of {SEED_COUNT} seeds, and bands their range. The "
        f"lecture holds, from the Johnson–Lindenstrauss lemma, that some thousands of dimensions "
        f"keep what the counts hold.",
    )
    report.add_markdown("## Scores")
    labels = "Dimensions", scores.AXIS_LABEL
    axes = figures.plot_curves(table, "test", "vectors", "dimensions", "score", labels, log="x")
    for row in scores.iter_score_rows(study, exact, "exact counts", exact.dimensions, None):
        axes[row[3]].axhline(row[4], color="k", linestyle="--", linewidth=0.8, label=row[0])
        table.append(row)
    report.add_figure(figures.add_legend(axes), "Score against dimensions")
    scores.report_means(report, table, study, ["vectors", "dimensions"])
    exact_entry, *projected_entries = spaces
    scores.report_contrasts(
        report, study, spaces, [(entry, exact_entry) for entry in projected_entries]
    )
    _report_errors(report, errors, cosines)


def _report_errors(report: Report, errors: Table, cosines: np.ndarray) -> None:
    report.add_markdown(
        "## Distortion",
        f"The error in the cosines of {PAIR_COUNT:,} random pairs of the tests' words: its root "
        f"mean square, and in brackets its largest. For a dense Gaussian projection, theory "
        f"gives a cosine c the standard error (1 − c²) / √D.",
    )
    theory = np.sqrt(np.mean((1 - cosines**2) ** 2) / np.array(DIMENSIONS))
    labels = "Dimensions", "Error of the cosine"
    axes = figures.plot_curves(
        errors, "measure", "vectors", "dimensions", "error", labels, log="xy"
    )
    axes[MEASURES[0]].plot(DIMENSIONS, theory, "k--", linewidth=0.8, label="theory")
    report.add_figure(figures.add_legend(axes), "Distortion against dimensions", "distortion")
    grouped_errors = figures.group_values(errors, "error", "vectors", "dimensions", "measure")
    vector_labels = list(dict.fromkeys(errors.column("vectors")))

    def format_cell(label: str, dimensions: int) -> str:
        rms_error, max_error = (
            format_score(float(np.mean(grouped_errors[label, dimensions, m])), 3) for m in MEASURES
        )
        return f"{rms_error} ({max_error})"

    rows = [
        [
            str(dimensions),
            *(format_cell(label, dimensions) for label in vector_labels),
            format_score(expected, 3),
        ]
        for dimensions, expected in zip(DIMENSIONS, theory, strict=True)
    ]
    report.add_table(["Dimensions", *vector_labels, "Theory"], rows)
    report.add_csv(errors, "distortion")
