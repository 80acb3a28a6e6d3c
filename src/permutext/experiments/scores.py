"""Scores and paired tests as tables, and how a report shows them beside the published ones."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from permutext.evaluation import evaluate, evaluate_many
from permutext.experiments import figures, published
from permutext.experiments.report import Report, escape_markdown, format_score
from permutext.experiments.study import Study
from permutext.experiments.tokenized_corpus import ExperimentCorpus
from permutext.results import Table
from permutext.space.space import Space

COLUMNS = ("test", "score", "low", "high", "p_value", "scored", "items")
SIGNIFICANCE_LEVEL = 0.05
AXIS_LABEL = "Spearman's ρ or accuracy"

Entry = tuple[str, str]  # a model, and the corpus it learned


def iter_score_rows(study: Study, space: Space, *labels: object) -> Iterator[tuple[Any, ...]]:
    """Yield a row for each test: the labels, then `COLUMNS`."""
    for name, test in study.tests.items():
        result = evaluate(space, test)
        yield (
            *labels,
            name,
            result.score,
            *result.interval,
            result.p_value,
            result.scored,
            result.items,
        )


def report_scores(
    report: Report,
    study: Study,
    corpora: Mapping[str, ExperimentCorpus],
    spaces: Mapping[Entry, Space],
) -> None:
    """Add each model's scores, with the paper's beneath them where it has any."""
    names = list(dict.fromkeys([*published.TESTS, *study.tests]))
    table, rows = Table(columns=["model", "corpus", "tokens", *COLUMNS, "published"]), []
    items = {}
    for model in dict.fromkeys(model for model, _ in spaces):
        for corpus, text in corpora.items():
            published_scores = published.SCORES.get((model, corpus), "").split()
            paper_scores, measured_scores = (
                dict(zip(published.TESTS, published_scores, strict=False)),
                {},
            )
            for row in iter_score_rows(
                study, spaces[model, corpus], model, corpus, text.token_count
            ):
                name, score, _, _, p, count, total = row[3:]
                mark = "*" if study.tests[name].kind == "ratings" else "†"
                measured_scores[name] = escape_markdown(
                    format_score(score) + mark * (p < SIGNIFICANCE_LEVEL)
                )
                items[corpus, name] = f"{count}/{total}"
                value = paper_scores.get(name, "").rstrip("*†").replace("−", "-")
                table.append((*row, float(value) if value else None))
            rows.append(
                [
                    model,
                    f"{text.token_count / 1e6:.3g}M",
                    *(measured_scores.get(n, "missing") for n in names),
                ]
            )
            if paper_scores:
                cells = (escape_markdown(paper_scores.get(name, "")) for name in names)
                rows.append(["↳ published", published.CORPORA[corpus], *cells])
    for corpus in corpora:
        rows.append(["Items scored", corpus, *(items.get((corpus, name), "") for name in names)])
    report.add_markdown("## Scores")
    report.add_table(["Model", "Words", *map(escape_markdown, names)], rows)
    report.add_markdown(
        "\\* A significant correlation, † an accuracy above chance: p < .05, one-tailed. An item "
        f"is left out unless each word of it has a count of at least {study.text.min_count} (in "
        f"the subset, {corpora['subset'].min_count})."
    )
    report.add_figure(figures.plot_intervals(table), "Scores with their intervals")
    report.add_csv(table)


def report_contrasts(
    report: Report,
    study: Study,
    spaces: Mapping[Entry, Space],
    pairs: Iterable[tuple[Entry, Entry]],
) -> None:
    """Add a paired test of each two spaces, on the items that both know."""
    table, rows = Table(columns=["first", "second", "test", "difference", *COLUMNS[2:6]]), []
    for pair in pairs:
        named_spaces, cells = {", ".join(entry): spaces[entry] for entry in pair}, []
        for name, test in study.tests.items():
            outcome = evaluate_many(named_spaces, test)
            difference = outcome.differences[0]
            count = outcome.results[difference.first].scored
            table.append(
                (
                    *named_spaces,
                    name,
                    difference.score,
                    *difference.interval,
                    difference.p_value,
                    count,
                )
            )
            cells.append(
                escape_markdown(
                    format_score(difference.score, sign="+")
                    + "*" * (difference.p_value < SIGNIFICANCE_LEVEL)
                )
            )
        rows.append([*named_spaces, *cells])
    report.add_markdown(
        "## Paired tests", "The first score less the second; \\* p < .05, two-tailed, uncorrected."
    )
    report.add_table(["First", "Second", *map(escape_markdown, study.tests)], rows)
    report.add_csv(table, "paired")


def report_means(report: Report, table: Table, study: Study, by: Sequence[str]) -> None:
    """Add the mean score over seeds, for each combination of some columns."""
    scores = figures.group_values(table, "score", *by, "test")
    keys, kinds = dict.fromkeys(key[:-1] for key in scores), table.column(by[0])
    rows = [
        [
            *map(str, key),
            *(format_score(float(np.mean(scores[*key, name]))) for name in study.tests),
        ]
        for key in sorted(keys, key=lambda key: kinds.index(key[0]))
    ]
    report.add_table([*map(str.capitalize, by), *map(escape_markdown, study.tests)], rows)
    report.add_csv(table)
