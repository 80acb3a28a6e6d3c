"""How BEAGLE separates word classes and semantic categories as text accumulates."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from permutext.errors import InputError
from permutext.experiments import figures
from permutext.experiments.report import Report, format_score
from permutext.experiments.study import SENTENCES_PER_DOCUMENT, Study
from permutext.experiments.word_groups import SEMANTIC_CATEGORIES, WORD_CLASSES
from permutext.linalg.normalization import normalize_rows
from permutext.models.base import Model
from permutext.plots.figures import COLORS, MARKERS
from permutext.results import Table

CHANNELS = ("context", "order", "composite")
# Each grouping, and the channel that its maps show
GROUPINGS = {
    "word classes": (WORD_CLASSES, "order"),
    "semantic categories": (SEMANTIC_CATEGORIES, "context"),
}
GROWTH_FACTOR, MAX_STEPS, MIN_STEPS, MIN_STEP_TOKENS = 3, 7, 3, 10_000
MIN_GROUP_SIZE = 3


class LabelledWords(NamedTuple):
    """The words of one grouping that the corpus contains."""

    words: list[str]
    labels: np.ndarray  # (words,) str: each word's group


def run_experiment(report: Report, study: Study) -> None:
    """Measure both groupings in each channel, on nested samples of the corpus."""
    full_corpus = study.text
    groupings = {
        name: _select_words(study, name, groups) for name, (groups, _) in GROUPINGS.items()
    }
    vocabulary = [word for grouping in groupings.values() for word in grouping.words]
    sizes = [full_corpus.token_count // GROWTH_FACTOR**step for step in range(MAX_STEPS)]
    sizes = sizes[: max(sum(size >= MIN_STEP_TOKENS for size in sizes), MIN_STEPS)][::-1]
    table = Table(columns=["grouping", "channel", "words", "within", "between", "accuracy"])
    snapshots: dict[str, dict[int, np.ndarray]] = {name: {} for name in groupings}
    study.warm_up(["beagle"])
    for size in sizes:
        text = full_corpus.sample(size, study.seed, SENTENCES_PER_DOCUMENT)
        model = study.train_model("beagle", text, seed=study.seed, vocabulary=vocabulary)
        for name, (words, labels) in groupings.items():
            for channel in CHANNELS:
                vectors = _read_unit_vectors(model, words, channel)
                table.append((name, channel, text.token_count, *measure_groups(vectors, labels)))
                if channel == GROUPINGS[name][1]:
                    snapshots[name][text.token_count] = vectors
    sizes_by_grouping = " and ".join(
        f"{len(words)} words in {len(set(labels))} {name}"
        for name, (words, labels) in groupings.items()
    )
    study.add_introduction(
        report,
        "Learning",
        f"BEAGLE's raw vectors on nested samples of random 10-sentence documents, for "
        f"{sizes_by_grouping}. The groups are model-labelled. Accuracy is the share of words whose "
        "nearest listed word is in their own group; a word not yet seen counts as a miss.",
    )
    _report_curves(report, table)
    for name, grouping in groupings.items():
        _report_maps(report, name, grouping.labels, snapshots[name])
    report.add_csv(table)


def measure_groups(vectors: np.ndarray, labels: np.ndarray) -> tuple[float, float, float]:
    """Return the mean cosine within and between groups, and the nearest-neighbour accuracy.

    Each row of `vectors` has unit length, or is zero.
    """
    cosines, is_same = vectors @ vectors.T, labels[:, None] == labels
    is_other, is_seen = ~np.eye(len(labels), dtype=bool), vectors.any(axis=1)
    nearest = np.where(is_other & is_seen, cosines, -np.inf).argmax(axis=1)
    is_correct = (labels[nearest] == labels) & is_seen & (is_seen.sum() > 1)
    within, between = cosines[is_same & is_other].mean(), cosines[~is_same].mean()
    return float(within), float(between), float(is_correct.mean())


def _select_words(study: Study, name: str, groups: Mapping[str, str]) -> LabelledWords:
    text = study.text
    words_by_label = {
        label: sorted(text.words.take(text.find_word_ids(words.split())).to_strings())
        for label, words in groups.items()
    }
    words_by_label = {
        label: words for label, words in words_by_label.items() if len(words) >= MIN_GROUP_SIZE
    }
    if len(words_by_label) < 2:
        raise InputError(
            f"The experiment learning needs English text in which two of its {name} have "
            f"{MIN_GROUP_SIZE} words with count {text.min_count} or more."
        )
    labels = np.repeat(list(words_by_label), [len(words) for words in words_by_label.values()])
    return LabelledWords([word for words in words_by_label.values() for word in words], labels)


def _read_unit_vectors(model: Model, words: list[str], channel: str) -> np.ndarray:
    indices = np.array([model.find_word_index(word) for word in words])
    vectors = np.asarray(model.read_raw_vectors(channel, indices.clip(0)))
    return normalize_rows(vectors * (indices >= 0)[:, None])


def _report_curves(report: Report, table: Table) -> None:
    curves = Table(columns=["panel", "channel", "words", "value"])
    for name, channel, token_count, _, _, accuracy in table:
        curves.append((name.capitalize(), channel, token_count, accuracy))
    labels = "Words read", "Nearest word is in the same group"
    axes = figures.plot_curves(curves, "panel", "channel", "words", "value", labels, "x")
    for ax in axes.values():
        ax.set_ylim(0, 1.03)
    report.add_figure(figures.add_legend(axes), "Separation against corpus size")
    rows = [
        [name, channel, f"{token_count:,}", *map(format_score, values)]
        for name, channel, token_count, *values in sorted(table, key=lambda row: row[:2])
    ]
    columns = ["Grouping", "Channel", "Words read", "Cosine within", "Cosine between", "Accuracy"]
    report.add_table(columns, rows)


def _report_maps(
    report: Report, name: str, labels: np.ndarray, snapshots: Mapping[int, np.ndarray]
) -> None:
    """Plot the first two principal components at the smallest, middle and largest size."""
    sizes = list(snapshots)
    sizes = sorted({sizes[0], sizes[len(sizes) // 2], sizes[-1]})
    panels = figures.create_panels([f"{size:,} words" for size in sizes], 3.2)
    for size, ax in zip(sizes, panels, strict=True):
        is_seen = snapshots[size].any(axis=1)
        vectors = snapshots[size][is_seen]
        centered = normalize_rows(vectors - vectors.sum(axis=0) / max(len(vectors), 1))
        left, values, _ = np.linalg.svd(centered, full_matrices=False)
        points = np.pad(left * values, [(0, 0), (0, 2)])
        for number, label in enumerate(dict.fromkeys(labels.tolist())):
            x, y = points[labels[is_seen] == label, :2].T
            color, marker = COLORS[number % len(COLORS)], MARKERS[number % len(MARKERS)]
            ax.scatter(x, y, 16, color=color, marker=marker, label=label)
        ax.set(xticks=[], yticks=[])
    caption = f"{name.capitalize()} in the {GROUPINGS[name][1]} channel"
    panels[0].figure.supxlabel(f"{caption}: the first two principal components", fontsize=10)
    report.add_figure(figures.add_legend({name: panels[0]}), caption, name.split()[-1])
