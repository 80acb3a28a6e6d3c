"""Experiment 2: BEAGLE's order vectors, bound by convolution or by permutation."""

from permutext.experiments.report import Report
from permutext.experiments.scores import report_contrasts, report_scores
from permutext.experiments.study import Study

PRESETS = {"BEAGLE order": "beagle", "BEAGLE-RP order": "beagle-rp"}


def run_experiment(report: Report, study: Study, subset: int | None = None) -> None:
    """Reproduce Table 3 of the paper, with convolution on the whole corpus too."""
    corpora, spaces = study.build_corpora(subset), {}
    study.warm_up(PRESETS.values(), context=False)
    for corpus, text in corpora.items():
        study.find_test_words(text)
        for label, name in PRESETS.items():
            model = study.train_model(name, text, context=False, seed=study.seed)
            spaces[label, corpus] = study.select_test_words(model.space(refine=False))
            del model
    study.add_introduction(
        report,
        "Binding",
        "Experiment 2 and Table 3 of Recchia et al. (2010): order vectors from BEAGLE, and from "
        "BEAGLE with permutations in place of convolution (BEAGLE-RP), on random 10-sentence "
        "documents and on the whole corpus. The paper found no difference on its subset, and could "
        "not run convolution on the whole.",
    )
    report_scores(report, study, corpora, spaces)
    convolution, permutation = PRESETS
    pairs = [((permutation, corpus), (convolution, corpus)) for corpus in corpora]
    pairs += [((label, "whole"), (label, "subset")) for label in PRESETS]
    report_contrasts(report, study, spaces, pairs)
    study.report_times(report)
