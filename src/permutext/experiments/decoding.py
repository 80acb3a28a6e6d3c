"""The lecture's words before and after, and gap filling, for every model with an order channel."""

from collections.abc import Iterator, Sequence

import numpy as np

from permutext.experiments import figures, published, word_order
from permutext.experiments.report import Report, escape_markdown, format_score
from permutext.experiments.study import Study
from permutext.experiments.word_order import GapItem
from permutext.models.base import Model
from permutext.models.decoding import METHODS, RANKINGS
from permutext.plots.figures import COLORS
from permutext.results import Table

PRESETS = ("default", "order", "direction", "rpm", "beagle", "beagle-rp")
POSITIONS = ("first", "middle", "last")
MAX_ITEMS, MAX_CUES = 300, 100
MIN_TRIGRAM_COUNT, SMALL_CORPUS_TRIGRAM_COUNT, LARGE_CORPUS_TOKENS = 30, 5, 5_000_000
RELIABLE_PAIR_COUNT = 3


def run_experiment(report: Report, study: Study) -> None:
    """Decode the lecture's examples, and score decoding against the corpus's own counts."""
    text = study.text
    is_large = text.token_count >= LARGE_CORPUS_TOKENS
    min_count = MIN_TRIGRAM_COUNT if is_large else SMALL_CORPUS_TRIGRAM_COUNT
    all_items = word_order.find_gap_items(text, min_count)
    sample = np.random.default_rng(study.seed).permutation(len(all_items))[:MAX_ITEMS]
    items = [all_items[index] for index in sample]
    neighbor_test = word_order.NeighborTest(text, MAX_CUES)
    examples = Table(columns=["preset", "ranking", "word", "side", "neighbor", "score"])
    gaps = Table(columns=["preset", "method", "position", "items", "accuracy"])
    neighbors = Table(columns=["preset", "slots", "listed", "occurred", "reliable"])
    study.warm_up(PRESETS, refine=False)
    for name in PRESETS:
        model = study.train_model(name, text, seed=study.seed, refine=False)
        with word_order.suppress_empty_answer_warnings():
            examples += ((name, *row) for row in _iter_examples(model))
        # Reading every candidate's sparse row is slow, and gives the counts that decoding does.
        for method in METHODS if model.kind == "beagle" else METHODS[:1]:
            gaps += ((name, method, *row) for row in _iter_gap_scores(model, items, method))
        if (counts := neighbor_test.count_answers(model)).size:
            shares = (float(np.mean(counts >= minimum)) for minimum in (0, 1, RELIABLE_PAIR_COUNT))
            neighbors.append((name, counts.size, *shares))
        del model
    study.add_introduction(
        report,
        "Decoding",
        "Word order read back from each model's sums, with the examples of Sahlgren (2012).",
    )
    _report_examples(report, examples)
    _report_neighbors(report, neighbors, len(neighbor_test.cues))
    report.add_markdown(
        "## Filling a gap",
        f"{len(all_items):,} trigrams occur {min_count} times or more with a word that has "
        f"at least {word_order.MIN_SLOT_SHARE:.0%} of its slot and is not among the "
        f"{word_order.FREQUENT_WORD_COUNT} most frequent. The table gives the share of "
        f"{len(items):,} of them whose first answer is that word, by the position of the gap.",
    )
    if items:
        _report_gaps(report, gaps)
    report.add_csv(gaps)
    study.report_times(report)


def _iter_examples(model: Model) -> Iterator[tuple[str, str, str, str, float]]:
    for ranking in RANKINGS:
        for word, side in published.NEIGHBOURS:
            if word in model:
                for neighbor, score in getattr(model, side)(word, 5, ranking=ranking):
                    yield ranking, word, side, neighbor, score


def _iter_gap_scores(
    model: Model, items: Sequence[GapItem], method: str
) -> Iterator[tuple[str, int, float]]:
    is_correct = word_order.score_gap_items(model, items, method)
    positions = np.array([item.position for item in items])
    groups = {name: is_correct[positions == index] for index, name in enumerate(POSITIONS)}
    for name, group in (groups | {"all": is_correct}).items():
        if len(group):
            yield name, len(group), float(group.mean())


def _report_examples(report: Report, examples: Table) -> None:
    report.add_markdown("## Words before and after", "The lecture used another corpus.")
    keys = ("word", "side", "preset", "ranking")
    words, scores = (figures.group_values(examples, name, *keys) for name in ("neighbor", "score"))

    def format_list(*key: str) -> str:
        pairs = zip(words.get(key, ()), scores.get(key, ()), strict=True)
        cells = (f"{escape_markdown(word)} {format_score(score)}" for word, score in pairs)
        return ", ".join(cells) or "none"

    for (word, side), lecture in published.NEIGHBOURS.items():
        report.add_markdown(f"### {side.title()} *{word}*", f"Lecture: {lecture}.")
        rows = [
            [name, *(format_list(word, side, name, ranking) for ranking in RANKINGS)]
            for name in PRESETS
        ]
        report.add_table(["Preset", *(f"By {ranking}" for ranking in RANKINGS)], rows)
    report.add_csv(examples, "examples")


def _report_neighbors(report: Report, neighbors: Table, cue_count: int) -> None:
    report.add_markdown(
        "## Are the listed words true neighbours?",
        f"The top {word_order.NEIGHBOR_COUNT} words before and after {cue_count:,} words of "
        f"frequency ranks {word_order.FREQUENT_WORD_COUNT} to {word_order.MAX_CUE_RANK:,}, as "
        "shares of all slots. A slot is empty where a model finds nothing above its noise.",
    )
    columns = ["Preset", "Filled", "Occurred there", f"{RELIABLE_PAIR_COUNT} times or more"]
    rows = [[name, *map(format_score, shares)] for name, _, *shares in neighbors]
    report.add_table(columns, rows)
    report.add_csv(neighbors, "neighbors")


def _report_gaps(report: Report, gaps: Table) -> None:
    accuracies = figures.group_values(gaps, "accuracy", "preset", "method", "position")
    models = list(dict.fromkeys(key[:2] for key in accuracies))
    positions = list(dict.fromkeys(gaps.column("position")))
    rows = [
        [*model, *(format_score(accuracies[*model, position][0]) for position in positions)]
        for model in models
    ]
    report.add_table(["Preset", "Method", *map(str.title, positions)], rows)
    [ax] = figures.create_panels(["Gaps whose first answer is right"], 3.2)
    labels = [
        name if method == METHODS[0] else f"{name}, {method} alone" for name, method in models
    ]
    colors = [COLORS[method != METHODS[0]] for _, method in models]
    bars = ax.barh(labels, [accuracies[*model, "all"][0] for model in models], color=colors)
    ax.bar_label(bars, fmt="{:.0%}", padding=3, fontsize=9)
    ax.set(xlim=(0, 1.08), ylim=(len(models) - 0.4, -0.6), axisbelow=True)
    report.add_figure(ax, "Accuracy of gap filling")
