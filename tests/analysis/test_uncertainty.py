"""Standard errors follow the true spread between corpora, and are reproducible."""

import numpy as np
import pytest
from topic_corpus import TOPICS, generate_documents

import permutext as pt
from permutext.analysis.indexing import index_corpus
from permutext.analysis.resampling import Resampler, split_into_blocks
from permutext.corpus.reader import as_corpus

PAIRS = [(a + x, b + y) for a in TOPICS for b in TOPICS[:2] for x, y in ("ab", "cd", "eh")]


def index_tokens(texts):
    return index_corpus(as_corpus(texts), pt.Tokenizer()).tokens


@pytest.mark.parametrize("options", [{"refine": False}, {"size": 16}], ids=["raw", "refined"])
def test_standard_errors_match_the_spread_over_independent_corpora(documents, options):
    def train_model(texts):
        return pt.RandomIndexing(4096, nonzeros=2, **options).update(texts)

    spaces = [train_model(generate_documents(seed=seed)).space() for seed in range(1, 7)]
    scores = np.array([[space.similarity(*pair) for pair in PAIRS] for space in spaces])
    model = train_model(documents)
    table = pt.CorpusAnalysis(model, documents).estimate_similarities(PAIRS)
    _, _, similarity, error, lower, upper, _ = map(np.array, zip(*table, strict=True))
    assert similarity == pytest.approx([model.space().similarity(*p) for p in PAIRS], abs=1e-6)
    assert 0.6 < np.sqrt((error**2).mean() / scores.var(axis=0, ddof=1).mean()) < 1.7
    assert ((lower <= scores.mean(axis=0)) & (scores.mean(axis=0) <= upper)).mean() > 0.8


def test_a_projected_half_equals_a_model_trained_on_that_half(documents):
    model = pt.RandomIndexing(512, refine=False).update(documents)
    resampler = Resampler(model, index_tokens(documents), model.space_config, [0])
    words = ["birda", "the", "absent"]
    for sample, projected in enumerate(resampler.iter_spaces(words, 2)):
        trained = resampler.train_space(sample)
        assert 0.4 < trained.counts.sum() / model.tokens < 0.6 and not projected["absent"].any()
        for word in words[:2]:
            np.testing.assert_array_equal(projected[word], trained[word])


def test_a_space_without_a_basis_is_trained_again(documents):
    model = pt.preset("pmi").update(documents)
    row = pt.CorpusAnalysis(model, documents).estimate_similarities([PAIRS[0]], samples=4)[0]
    assert row[2] == pytest.approx(model.space().similarity(*PAIRS[0]), abs=1e-5)
    assert row[4] < row[2] < row[5]


def test_results_depend_on_the_seed_and_not_on_threads(model, documents, analysis):
    expected = analysis.estimate_similarities(PAIRS[:3])
    with pt.limits(threads=1):
        assert pt.CorpusAnalysis(model, documents).estimate_similarities(PAIRS[:3]) == expected
    narrow = analysis.estimate_similarities(PAIRS[:3], confidence=0.5)
    assert all(a > b for a, b in zip(narrow.column("lower"), expected.column("lower"), strict=True))
    assert pt.CorpusAnalysis(model, documents, seed=1).estimate_similarities(PAIRS[:3]) != expected


def test_pairs_without_an_interval_keep_their_row_and_say_why(documents):
    texts = [*documents, "the hapax fruita. a hapax fruitb."]
    model = pt.RandomIndexing(512, refine=False).update(texts)
    pairs = [("zzz", "the"), ("the fruita", "toola"), ("hapax", "fruita"), ("the", "The")]
    unknown, text, rare, same = pt.CorpusAnalysis(model, texts).estimate_similarities(pairs)
    assert unknown[2:] == (None, None, None, None, "unknown: zzz")
    assert text[2] is not None and text[3:] == (None, None, None, "no interval for a text")
    assert rare[3] > 0.3 * rare[2] and rare[-1] == "hapax occurs in only 1 document(s)"
    assert same[2:6] == (1, 0, 1, 1)


def test_stability_is_high_within_a_topic_and_low_at_the_end_of_the_list(model, analysis):
    table = analysis.estimate_neighbors("fruita", 14)
    assert [row[:2] for row in table] == model.space().neighbors("fruita", 14)
    stability = table.column("stability")
    assert min(stability[:5]) > 0.9 and stability[-1] < 0.8


def test_intervals_need_the_corpus_of_the_model(model, documents):
    with pytest.raises(pt.InputError, match="text that the model learned"):
        pt.CorpusAnalysis(model, documents[:40]).estimate_similarities(PAIRS)
    tiny = pt.RandomIndexing(refine=False).update(["a b. c d."])
    with pytest.raises(pt.InputError, match="at least 8"):
        pt.CorpusAnalysis(tiny, ["a b. c d."]).estimate_neighbors("a")


def test_the_largest_unit_that_is_numerous_enough_is_resampled(documents):
    paragraphs = ["\n\n".join(documents[index : index + 4]) for index in range(0, 80, 4)]
    for texts, block_count in (paragraphs, 20), (["\n\n".join(documents)], 80):
        assert len(split_into_blocks(index_tokens(texts))) - 1 == block_count
    assert 150 < len(split_into_blocks(index_tokens([" ".join(documents)]))) < 250
