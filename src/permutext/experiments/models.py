"""Experiment 3: BEAGLE and RPM, with direction vectors, the baselines and the default."""

from collections.abc import Iterator
from typing import Any

from permutext.experiments.report import Report
from permutext.experiments.scores import report_contrasts, report_scores
from permutext.experiments.study import STOP_WORD_COUNT, Study
from permutext.experiments.subset_training import SubsetTrainer
from permutext.experiments.tokenized_corpus import ExperimentCorpus
from permutext.models.registry import preset
from permutext.space.space import Space

# The spaces that are read from each preset
SPACE_OPTIONS: dict[str, dict[str, dict[str, Any]]] = {
    "beagle": {
        "BEAGLE order": {"channel": "order", "refine": False},
        "BEAGLE composite": {"refine": False},
    },
    "rpm": {
        "RPM order": {"channel": "order"},
        "RPM composite": {},
        "RPM context": {"channel": "context"},
    },
    "direction": {"Direction": {}},
    "ri-documents": {"RI documents": {}, "RI documents, sign": {"weighting": "sign"}},
    "hal": {"HAL": {}},
    "lsa": {"LSA, 1997": {"weighting": "log-entropy", "power": 1}, "LSA": {}},
    "pmi": {"PMI": {}},
    "ppmi-svd": {"PPMI + SVD": {}},
    "default": {"Default": {}, "Default, with spelling": {"spelling": True}},
}
SEEDED_PRESETS = ("beagle", "rpm", "direction", "ri-documents", "default")
CONTRASTS = [
    ("RPM order", "BEAGLE order"),
    ("RPM composite", "BEAGLE composite"),
    ("BEAGLE composite", "BEAGLE order"),
    ("RPM composite", "RPM order"),
    ("Direction", "RPM order"),
    ("Order, stopped", "RPM order"),
    ("RI documents, sign", "RI documents"),
    ("PMI", "LSA, 1997"),
    ("PMI", "LSA"),
    ("Default", "PPMI + SVD"),
]


def run_experiment(report: Report, study: Study, subset: int | None = None) -> None:
    """Reproduce Tables 4 and 5 of the paper."""
    corpora, spaces = study.build_corpora(subset), {}
    study.warm_up(SPACE_OPTIONS)
    for corpus, text in corpora.items():
        test_words = study.find_test_words(text)
        for name, variants in SPACE_OPTIONS.items():
            settings: dict[str, Any] = {"seed": study.seed} if name in SEEDED_PRESETS else {}
            if name == "beagle":
                settings["vocabulary"] = test_words
            model = study.train_model(name, text, **settings)
            for label, options in variants.items():
                spaces[label, corpus] = study.select_test_words(model.space(**options))
            del model
            if name == "direction":
                spaces |= {
                    (label, corpus): space for label, space in _iter_stop_word_spaces(study, text)
                }
    study.add_introduction(
        report,
        "Models",
        "Experiment 3 and Tables 4 and 5 of Recchia et al. (2010), on random 10-sentence documents "
        "and on the whole corpus, with direction vectors, the baselines and the default model. "
        f'"Stopped" leaves the {STOP_WORD_COUNT} most frequent words out of the order vectors, '
        f"where RPM leaves them out of the context only. BEAGLE learns only the tests' words.",
    )
    report_scores(report, study, corpora, spaces)
    pairs = [((a, corpus), (b, corpus)) for corpus in corpora for a, b in CONTRASTS]
    pairs += [((label, "whole"), (label, "subset")) for label in ("RPM order", "RPM composite")]
    report_contrasts(report, study, spaces, pairs)
    study.report_times(report)


def _iter_stop_word_spaces(study: Study, text: ExperimentCorpus) -> Iterator[tuple[str, Space]]:
    trainer = SubsetTrainer(text, study.words)
    for name in ("order", "direction"):
        yield (
            f"{name.title()}, stopped",
            trainer.build_raw_space(preset(name, seed=study.seed), STOP_WORD_COUNT),
        )
