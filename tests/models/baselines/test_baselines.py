"""Each baseline against its plain definition."""

import random

import numpy as np
import pytest
import scipy.linalg
import scipy.special

import permutext as pt
from permutext.experiments.tokenized_corpus import ExperimentCorpus

PRESETS = ["hal", "lsa", "pmi", "ppmi-svd"]


def generate_documents(seed, count=14, vocabulary=25):
    rng = random.Random(seed)
    words = [f"w{n}" for n in range(vocabulary)] + ["été"]
    weights = [1 / (n + 1) for n in range(len(words))]
    return [rng.choices(words, weights, k=rng.randint(1, 40)) for _ in range(count)]


def count_following_words(texts, words, window, linear):
    table = np.zeros((len(words), len(words)))
    for text in texts:
        for index, word in enumerate(text):
            for distance, other in enumerate(text[index + 1 : index + 1 + window], 1):
                table[words.index(word), words.index(other)] += (
                    window - distance + 1 if linear else 1
                )
    return table


def compute_positive_pmi(table, smoothing):
    contexts = table.sum(axis=0) ** smoothing
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = table / table.sum(axis=1, keepdims=True) / (contexts / contexts.sum())
        return np.fmax(np.log2(ratio), 0)


def compute_gram_matrix(matrix, size, power):
    u, s, _ = scipy.linalg.svd(matrix, full_matrices=False)
    vectors = (u * s**power)[:, :size]
    return vectors @ vectors.T


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("window", [1, 3, 10])
def test_hal_is_a_column_joined_to_a_row(seed, window):
    texts = generate_documents(seed)
    model = pt.preset("hal", window=window).update(texts)
    after = count_following_words(texts, model.words, window, linear=True)
    expected = np.hstack([after.T, after])
    assert np.array_equal(model.space().vectors.toarray(), expected)
    assert np.array_equal(model.vector(model.words[3]), expected[3])


def test_rare_words_lose_their_columns_too():
    texts = generate_documents(0)
    model = pt.preset("hal").update(texts)
    space = model.space(min_count=8)
    assert 1 < len(space) < len(model.words)
    after = count_following_words(texts, model.words, 10, linear=True)[: len(space), : len(space)]
    assert np.array_equal(space.vectors.toarray(), np.hstack([after.T, after]))


def test_a_window_stops_at_the_end_of_a_sentence():
    model = pt.preset("hal").update(["Dogs bark. Cats purr."])
    assert np.count_nonzero(model.vector("bark")) == 1


@pytest.mark.parametrize("seed", range(4))
def test_lsa_is_the_svd_of_log_entropy(seed):
    texts = generate_documents(seed)
    model = pt.preset("lsa").update(texts)
    tf = np.array([[text.count(word) for text in texts] for word in model.words])
    p = tf / tf.sum(axis=1, keepdims=True)
    weights = 1 + scipy.special.xlogy(p, p).sum(axis=1, keepdims=True) / np.log(len(texts))
    entries = np.log2(1 + tf) * weights
    classic = model.space(size=5, weighting="log-entropy", power=1).vectors
    assert np.allclose(classic @ classic.T, compute_gram_matrix(entries, 5, 1), atol=1e-3)
    default, unit = model.space(size=5).vectors, entries / np.linalg.norm(entries, axis=0)
    assert np.allclose(default @ default.T, compute_gram_matrix(unit, 5, 0.5), atol=1e-3)
    assert sorted(model.vector("w0")) == sorted(tf[model.words.index("w0")])


@pytest.mark.parametrize("seed", range(4))
def test_ppmi_svd_is_the_svd_of_smoothed_ppmi(seed):
    texts = generate_documents(seed)
    model = pt.preset("ppmi-svd").update(texts)
    after = count_following_words(texts, model.words, 5, linear=True)
    vectors = model.space(size=6).vectors
    expected = compute_gram_matrix(compute_positive_pmi(after + after.T, 0.75), 6, 0.5)
    assert np.allclose(vectors @ vectors.T, expected, atol=1e-3)


@pytest.mark.parametrize("seed", range(4))
def test_pmi_scores_the_association_itself(seed):
    texts = generate_documents(seed)
    model = pt.preset("pmi").update(texts)
    words, space = model.words, model.space()
    after = count_following_words(texts, words, 10, linear=False)
    expected = compute_positive_pmi(after + after.T, 1)
    similarities = [[space.similarity(a, b) for b in words] for a in words]
    assert np.allclose(similarities, expected, atol=1e-5)
    assert np.allclose(
        space.cosine_index.compute_cosine_matrix(range(5), range(9)), expected[:5, :9], atol=1e-5
    )
    best = np.sort(np.delete(expected[7], 7))[::-1][:4]
    for neighbors in space.neighbors(words[7], 4), space.neighbors_many(words[6:8], 4)[1]:
        assert np.allclose(neighbors.column("score"), best, atol=1e-5)
    scores = expected[1] - expected[0] + expected[2]
    answer = words.index(space.analogy(*words[:3])[0].word)
    assert scores[answer] == pytest.approx(scores[3:].max(), abs=1e-5)
    assert space.subset([7, 2]).similarity(words[7], words[2]) == similarities[7][2]
    assert np.allclose(np.linalg.norm(space.get_unit_vectors([7]), axis=1), 1)


def test_pmi_is_evaluated_and_queried_by_association(tmp_path, cli):
    model = pt.preset("pmi").update(generate_documents(1))
    model.save(tmp_path / "m")
    space = model.space()
    pairs = [(a, b) for a in space.words[:8] for b in space.words[8:14]]
    rows = [f"{a}\t{b}\t{space.similarity(a, b):.9f}\n" for a, b in pairs]
    (tmp_path / "r.tsv").write_text("".join(rows), encoding="utf-8")
    assert pt.evaluate(tmp_path / "m", tmp_path / "r.tsv").score == pytest.approx(1)
    a, b = max(pairs, key=lambda pair: space.similarity(*pair))
    assert f"{space.similarity(a, b):.3f}"[:-1] in cli("similarity", tmp_path / "m", a, b).out


@pytest.mark.parametrize("name", PRESETS)
def test_models_add_subtract_and_save(name, tmp_path):
    first, second = generate_documents(1), generate_documents(2, vocabulary=40)
    a, b, both = (pt.preset(name).update(text) for text in (first, second, second + first))
    assert (a + b).fingerprint() == both.fingerprint() != a.fingerprint()
    assert (both - b).fingerprint() == a.fingerprint()
    space = (a + b).space()
    both.save(tmp_path / "m")
    assert pt.load(tmp_path / "m").fingerprint() == both.fingerprint()
    assert pt.load_space(tmp_path / "m").neighbors("w1") == space.neighbors("w1")


@pytest.mark.parametrize("name", PRESETS)
def test_text_that_was_never_learned_is_not_subtracted(name):
    model = pt.preset(name).update([["a", "b", "c"], ["a", "b", "c", "d"]])
    for text in ["b", "a"], ["d"]:
        with pytest.raises(pt.ModelError, match="never learned"):
            model.forget([text])


@pytest.mark.parametrize("name", PRESETS)
def test_exact_counts_take_refinement_but_share_no_basis(name):
    model = pt.preset(name, refine=True, spelling=False, size=4).update(generate_documents(0))
    assert model.space().description["refined"]
    assert model.space().dimensions == 4
    other = pt.RandomIndexing(size=4).update(generate_documents(0)).basis()
    for attempt in model.basis, lambda: model.space(basis=other):
        with pytest.raises(pt.ModelError, match="basis"):
            attempt()


def test_context_words_are_the_only_columns(tmp_path, caplog):
    texts = generate_documents(0)
    model = pt.preset("hal").update(texts)
    after = count_following_words(texts, model.words, 10, linear=True)
    columns = [2, len(model.words) - 1]
    context_words = [model.words[index].upper() for index in columns] + ["absent"]
    (tmp_path / "list.txt").write_text("\n".join(context_words), encoding="utf-8")
    space = model.space(context_words=tmp_path / "list.txt", min_count=8)
    expected = np.hstack([after.T[:, columns], after[:, columns]])[: len(space)]
    assert np.array_equal(space.vectors.toarray(), expected)
    assert "1 of the 3" in caplog.text
    with pytest.raises(pt.ModelError, match="None of"):
        model.space(context_words=["absent"])
    for name in "lsa", "ri":
        with pytest.raises(pt.ModelError, match="context_words can be"):
            pt.preset(name).update(texts).space(context_words=["w0"])


@pytest.mark.parametrize("name", PRESETS)
@pytest.mark.parametrize("texts", [[["a"], ["b"]], [["a", "b"], ["b", "a"]], [["a", "a"], ["a"]]])
def test_a_degenerate_corpus_gives_finite_scores_or_a_message(name, texts):
    try:
        space = pt.preset(name).update(texts).space()
    except pt.ModelError as error:
        assert "nothing to reduce" in str(error)
    else:
        assert np.isfinite(
            [space.similarity("a", "a"), *space.neighbors("a").column("score")]
        ).all()


@pytest.mark.parametrize("name", PRESETS)
def test_batches_do_not_change_the_counts(name, monkeypatch):
    texts = generate_documents(3, count=60)
    single_batch = pt.preset(name).update(texts)
    expected = single_batch.fingerprint(), single_batch.space(refine=False).vectors.toarray()
    monkeypatch.setattr("permutext.tokenization.batches.get_batch_size", lambda: 50)
    monkeypatch.setattr("permutext.experiments.tokenized_corpus.CHUNK_TOKENS", 17)
    monkeypatch.setattr("permutext.models.baselines.exact_counts.BLOCK_NONZEROS", 60)
    many_batches = pt.preset(name).update_tokenized(
        ExperimentCorpus.read(texts, pt.Tokenizer()).to_chunks()
    )
    assert np.array_equal(many_batches.space(refine=False).vectors.toarray(), expected[1])
    assert many_batches.fingerprint() == expected[0]


def test_documents_can_be_thresholded():
    model = pt.preset("ri-documents", weighting="sign").update(generate_documents(0))
    assert np.array_equal(model.space()["w0"], np.sign(model.vector("w0")))
    assert np.array_equal(model.space(refine=False)["w0"], model.vector("w0"))


@pytest.mark.parametrize(
    "options",
    [
        {"refine": True, "reduction": "svd"},
        {"reduction": "svd", "spelling": True},
        {"reduction": "tsne"},
        {"reduction": "svd", "power": 2},
        {"reduction": "random", "power": 0.5},
        {"weighting": "ppmi"},
        {"reduction": "nmf"},
        {"size": 10},
    ],
)
def test_impossible_options_are_rejected(options):
    with pytest.raises(pt.PermutextError):
        pt.preset("ri").update(generate_documents(0)).space(**options)


@pytest.mark.parametrize("name", PRESETS)
def test_the_command_line_trains_and_queries_each_baseline(name, tmp_path, cli):
    text, model = tmp_path / "t.txt", tmp_path / "m"
    text.write_text("\n\n".join(map(" ".join, generate_documents(0))), encoding="utf-8")
    assert cli("train", text, "-o", model, "--preset", name).status == 0
    assert ("svd, " in cli("info", model).out) == (name in ("lsa", "ppmi-svd"))
    outputs = {
        cli("neighbors", model, "w1", *options).out
        for options in (
            [],
            ["--raw"],
            ["--refine", "--no-spelling"],
            ["--reduction", "pca", "--size", 3],
        )
    }
    assert len(outputs - {""}) == (3 if name == "hal" else 4)
    assert "no order channel" in cli("before", model, "w1").err
