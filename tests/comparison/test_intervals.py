"""Given the corpus, comparisons have intervals."""

import json

import numpy as np
import pytest
from topic_corpus import generate_documents

import permutext as pt
from permutext.comparison.intervals import estimate_drift_variance

INTERVAL_COLUMNS = ["similarity", "standard_error", "lower", "upper"]


@pytest.fixture(scope="module")
def corpora():
    """In the 2000s, "fruita" is used as "shipa" was."""
    later = [text.replace("fruita", "fruitb") for text in generate_documents(seed=1)]
    later = [text.replace("shipa", "fruita") for text in later]
    return {"1990-1999": generate_documents(), "2000-2009": later}


@pytest.fixture(scope="module")
def models(corpora):
    return {name: pt.RandomIndexing(4096).update(texts) for name, texts in corpora.items()}


@pytest.fixture(scope="module")
def comparison(models, corpora):
    return pt.Comparison(models, size=16, corpus=corpora)


def test_intervals_separate_a_changed_word_from_a_stable_one(comparison):
    table = comparison.drift("fruita")
    assert table.columns[2:6] == INTERVAL_COLUMNS
    (_, _, _, reference_error, *_), (_, _, similarity, _, lower, upper, *_) = table
    assert reference_error == 0 and lower < similarity < upper < comparison.drift("toola")[1][4]
    assert comparison.drift("shipa")[1][2:6] == (None,) * 4
    changes = comparison.changes(5, least=5)
    assert changes.columns[2:6] == INTERVAL_COLUMNS
    assert changes[changes.column("word").index("fruita")][2:6] == pytest.approx(
        table[1][2:6], abs=1e-5
    )


def test_the_drift_plot_draws_the_intervals_of_the_affinities(comparison):
    pyplot = pytest.importorskip("matplotlib.pyplot")
    pyplot.switch_backend("agg")
    table = comparison.estimate_affinities("fruita", ["shipb"])
    assert table.column("upper")[0] < table.column("lower")[1]
    ax = pt.plots.drift(comparison, "fruita", ["shipb"])
    segments = np.array(ax.collections[1].get_segments())[:, :, 1]
    np.testing.assert_allclose(segments, [row[-2:] for row in table])
    pyplot.close(ax.figure)


def test_commands_take_one_grouped_corpus(models, corpora, comparison, tmp_path, cli):
    rows = [{"year": int(name[:4]) + 3, "text": text} for name in corpora for text in corpora[name]]
    (path := tmp_path / "texts.jsonl").write_text("\n".join(map(json.dumps, rows)))
    pt.save_models(models, tmp_path / "eras")
    options = ["--size", 16, "--json", "--corpus", path, "--by", "year", "--period", 10]
    result = cli("drift", tmp_path / "eras", "fruita", *options)
    assert json.loads(result.out) == comparison.drift("fruita").to_dicts()
    result = cli("compare", tmp_path / "eras", "fruita", "-n", 1, *options)
    assert [row["word"][:4] for row in json.loads(result.out)] == ["frui", "ship"]
    assert "stability" in result.out
    assert "the period" in cli("drift", tmp_path / "eras", "fruita", *options[:-2]).err
    assert "--by" in cli("drift", tmp_path / "eras", "fruita", *options[:-4]).err


def test_corpora_in_the_wrong_order_are_rejected(models, corpora):
    with pytest.raises(pt.InputError, match=r"1990-1999: .*text that the model learned"):
        pt.Comparison(models, size=16, corpus=list(corpora.values())[::-1])


def test_the_drift_variance_of_a_stable_word_is_near_its_true_variance():
    rng, mean = np.random.default_rng(0), np.eye(40)[0]

    def compute_cosines(vectors):
        first, second = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
        return np.vecdot(first, second)

    corpora = mean + rng.normal(0, 0.05, (2, 300, 40))
    halves = corpora[:, :, None] + rng.normal(0, 0.05, (2, 300, 32, 40))
    similarities, half_similarities = compute_cosines(corpora), compute_cosines(halves)
    variances = list(map(estimate_drift_variance, similarities, half_similarities, strict=True))
    assert half_similarities.std(axis=1, ddof=1).mean() > 1.4 * similarities.std()
    assert 0.8 < np.sqrt(np.mean(variances)) / similarities.std() < 1.3
