"""Misspellings injected into real text, and recovered from their contexts alone."""

from collections.abc import Iterator
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np

from permutext.analysis.tokenized_corpus import find_postings
from permutext.errors import InputError
from permutext.evaluation.statistics import compute_mcnemar_p, compute_wilson_interval
from permutext.experiments import figures, published
from permutext.experiments.report import Report, escape_markdown, format_score
from permutext.experiments.study import STOP_WORD_COUNT, Study
from permutext.experiments.tokenized_corpus import ExperimentCorpus
from permutext.results import Table
from permutext.space.space import Space
from permutext.state.word_table import WordTable
from permutext.tokenization.normalization import build_word_table

OCCURRENCES = (5, 10, 20, 50, 100)
WORDS_PER_LEVEL = 100  # for each number of occurrences
MIN_WORD_LENGTH, NEIGHBOR_COUNT = 5, 10
SPACE_OPTIONS: dict[str, dict[str, Any]] = {"rpm": {}, "default": {"spelling": False}}


class Misspelling(NamedTuple):
    """A misspelling, which has replaced some occurrences of a word."""

    word: str
    misspelling: str
    occurrences: int


def inject_misspellings(
    text: ExperimentCorpus, seed: int
) -> tuple[ExperimentCorpus, list[Misspelling], list[Misspelling]]:
    """Return a corpus with misspellings, the random misspellings, and those of the lecture."""
    rng, strings = np.random.default_rng(seed), text.words.to_strings()
    ids, used_spellings = {word: index for index, word in enumerate(strings)}, set(strings)
    examples = [
        Misspelling(word, misspelling, int(text.counts[ids[word]]) // 10)
        for word, misspellings in published.MISSPELLINGS.items()
        for misspelling in misspellings
        if word in ids and text.counts[ids[word]] >= 10 * text.min_count
    ]
    used_spellings.update(example.misspelling for example in examples)
    common = text.ranking[STOP_WORD_COUNT : np.count_nonzero(text.counts >= 2 * max(OCCURRENCES))]
    words = [strings[index] for index in rng.permutation(common)]
    words = [
        w
        for w in words
        if len(w) >= MIN_WORD_LENGTH and w.isalpha() and w not in published.MISSPELLINGS
    ]
    trials = []
    for word, occurrences in zip(words[: WORDS_PER_LEVEL * len(OCCURRENCES)], cycle(OCCURRENCES)):
        if unused := [typo for typo in _iter_typos(word) if typo not in used_spellings]:
            trials.append(Misspelling(word, unused[rng.integers(len(unused))], occurrences))
            used_spellings.add(trials[-1].misspelling)
    if len(trials) < len(OCCURRENCES):
        raise InputError(
            f"This corpus has too few words to misspell: they need {MIN_WORD_LENGTH} letters and "
            f"{2 * max(OCCURRENCES)} occurrences, and must not be among the {STOP_WORD_COUNT} most "
            "frequent."
        )

    word_ids = np.unique([ids[trial.word] for trial in trials + examples])
    positions = find_postings(text.ids, len(strings), word_ids).positions
    noisy, target_ids, new_words = text.ids.copy(), text.ids[positions], []
    for word, misspelling, occurrences in trials + examples:
        if misspelling not in ids:
            ids[misspelling] = len(ids)
            new_words.append(misspelling)
        replaced = rng.choice(np.flatnonzero(target_ids == ids[word]), occurrences, replace=False)
        noisy[positions[replaced]] = target_ids[replaced] = ids[misspelling]
    return (
        ExperimentCorpus(
            WordTable.concatenate([text.words, build_word_table(new_words)]), noisy, text.tokenizer
        ),
        trials,
        examples,
    )


def _iter_typos(word: str) -> Iterator[str]:
    """Yield `word` with one letter deleted, doubled, or transposed with the next."""
    for index in range(1, len(word) - 1):
        yield word[:index] + word[index + 1 :]
        yield word[:index] + word[index] + word[index:]
        yield word[:index] + word[index + 1] + word[index] + word[index + 2 :]


def _find_ranks(space: Space, trials: list[Misspelling]) -> list[int | None]:
    """Return the rank of each word among the neighbors of its misspelling, or None."""
    lists = space.neighbors_many([trial.misspelling for trial in trials], NEIGHBOR_COUNT)
    return [
        next(
            (rank for rank, neighbor in enumerate(results, 1) if neighbor.word == trial.word), None
        )
        for trial, results in zip(trials, lists, strict=True)
    ]


def run_experiment(report: Report, study: Study) -> None:
    """Measure the lecture's example of "recommend" on many words."""
    text, trials, examples = inject_misspellings(study.text, study.seed)
    ranks, lists = {}, []
    for name, options in SPACE_OPTIONS.items():
        space = study.train_model(name, text, seed=study.seed, **options).space()
        ranks[name], candidates = _find_ranks(space, trials), len(space)
        for word in dict.fromkeys(example.word for example in examples):
            neighbors = (
                f"{escape_markdown(w)} {format_score(score)}"
                for w, score in space.neighbors(word, 8)
            )
            lists.append([word, name, ", ".join(neighbors)])
        del space

    table = Table(columns=["preset", "measure", "occurrences", "words", "share", "low", "high"])
    discordant_names = [f"{name}_only" for name in SPACE_OPTIONS]
    paired, rows = Table(columns=["measure", "occurrences", *discordant_names, "p_value"]), []
    occurrence_counts = np.array([trial.occurrences for trial in trials])
    for measure, max_rank in {
        "nearest": 1,
        f"among the {NEIGHBOR_COUNT} nearest": NEIGHBOR_COUNT,
    }.items():
        hits = np.array(
            [[rank is not None and rank <= max_rank for rank in ranks[n]] for n in SPACE_OPTIONS]
        )
        for count in np.unique(occurrence_counts).tolist():
            level_hits, cells = hits[:, occurrence_counts == count], []
            for name, hit_count in zip(SPACE_OPTIONS, level_hits.sum(axis=1).tolist(), strict=True):
                share = (
                    hit_count / level_hits.shape[1],
                    *compute_wilson_interval(hit_count, level_hits.shape[1]),
                )
                table.append((name, measure, count, level_hits.shape[1], *share))
                cells.append("{} ({} to {})".format(*map(format_score, share)))
            discordant_counts = (level_hits > level_hits[::-1]).sum(axis=1).tolist()
            paired.append(
                (measure, count, *discordant_counts, p := compute_mcnemar_p(*discordant_counts))
            )
            rows.append(
                [measure, str(count), *cells, "< .001" if p < 0.001 else format_score(p, 3)]
            )

    study.add_introduction(
        report,
        "Noise",
        f"Each of {len(trials)} random words is misspelled in a few of its occurrences. Is the "
        f"word then near its misspelling, among {candidates:,} candidates? Spelling is off, so "
        "only the contexts can tell. Planted misspellings have the contexts of the right "
        "word, which real ones need not have.",
    )
    report.add_table(["The word is", "Occurrences", *SPACE_OPTIONS, "Paired p"], rows)
    labels = "Occurrences of the misspelling", "Share of words found"
    axes = figures.plot_curves(table, "measure", "preset", "occurrences", "share", labels, log="x")
    for ax in axes.values():
        ax.set_ylim(0, 1.03)
    report.add_figure(figures.add_legend(axes), "Words found from their misspellings")
    if examples:
        spellings = ", ".join(example.misspelling for example in examples)
        report.add_markdown(
            f"The lecture finds {spellings} nearest to {examples[0].word}, in that order. Here "
            f"each was planted {examples[0].occurrences} times."
        )
        report.add_table(["Word", "Preset", "Nearest"], lists)
    report.add_csv(table)
    report.add_csv(paired, "paired")
    results = [(*trial, *row) for trial, *row in zip(trials, *ranks.values(), strict=True)]
    report.add_csv(
        Table(results, [*Misspelling._fields, *(f"{name}_rank" for name in SPACE_OPTIONS)]), "words"
    )
