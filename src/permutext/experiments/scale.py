"""Score and time against the size of the corpus."""

from permutext.experiments import figures, scores
from permutext.experiments.report import Report
from permutext.experiments.study import SENTENCES_PER_DOCUMENT, Study
from permutext.results import Table

FRACTIONS = (27, 9, 3, 1)
PRESETS = ("order", "rpm", "pmi", "default")


def run_experiment(report: Report, study: Study) -> None:
    """Score nested random samples, each three times the last, on the same items."""
    full_corpus, spaces, test_words = study.text, {}, None
    table = Table(columns=["preset", "words", *scores.COLUMNS])
    study.warm_up(PRESETS)
    for fraction in FRACTIONS:
        text = full_corpus.sample(
            full_corpus.token_count // fraction, study.seed, SENTENCES_PER_DOCUMENT
        )
        test_words = test_words or study.find_test_words(text)
        for name in PRESETS:
            seed = {} if name == "pmi" else {"seed": study.seed}
            space = study.train_model(name, text, **seed).space()
            space = space.subset([space.index(word) for word in test_words if word in space])
            table += scores.iter_score_rows(study, space, name, text.token_count)
            spaces[name, f"1/{fraction}" if fraction > 1 else "whole"] = space
    study.add_introduction(
        report,
        "Scale",
        "Nested samples of random 10-sentence documents. Every size is scored on the items that "
        "the smallest knows, so a gain is in quality, not in coverage. Recchia et al. (2010) found "
        "that every score of their order vectors rose from 6 to 418 million words.",
    )
    axes = figures.plot_curves(
        table, "test", "preset", "words", "score", ("Words", scores.AXIS_LABEL), "x"
    )
    report.add_figure(figures.add_legend(axes), "Score against corpus size")
    scores.report_means(report, table, study, ["preset", "words"])
    pairs = [
        ((name, "whole"), (name, f"1/{n}"))
        for name in PRESETS
        for n in (FRACTIONS[-2], FRACTIONS[0])
    ]
    scores.report_contrasts(report, study, spaces, pairs)
    study.report_times(report)
    times = Table(columns=["clock", "preset", "words", "seconds"])
    for name, tokens, _, wall, cpu in study.times:
        times += [("CPU time", name, tokens, cpu), ("clock time", name, tokens, wall)]
    axes = figures.plot_curves(
        times, "clock", "preset", "words", "seconds", ("Words", "Seconds"), "xy"
    )
    report.add_figure(figures.add_legend(axes), "Time against corpus size", "times")
