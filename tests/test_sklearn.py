import pickle
import random

import numpy as np
import pytest

import permutext as pt

pytest.importorskip("sklearn")

from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from permutext.sklearn import TextVectorizer


def make_samples(count, seed, extra=""):
    """Texts on four topics, and the topic of each."""
    rng = random.Random(seed)
    labels = [index % 4 for index in range(count)]
    topics = [[f"{topic}{letter}" for letter in "abcdefghij" + extra] for topic in "klmn"]
    words = [[rng.choice(topics[y] + ["the", "of", "a"]) for _ in range(10)] for y in labels]
    return list(map(" ".join, words)), labels


X, Y = make_samples(120, 0)
HELD_OUT = make_samples(60, 1)


def test_a_grid_search_over_a_pipeline():
    pipeline = make_pipeline(TextVectorizer(), LogisticRegression())
    grid = {
        "textvectorizer__size": [1, 10],
        "textvectorizer__model": [None, pt.RandomIndexing(window=2)],
    }
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(X, Y)
    assert search.best_params_["textvectorizer__size"] == 10
    assert search.score(*HELD_OUT) > 0.95
    assert grid["textvectorizer__model"][1].tokens == 0


def test_partial_fit_keeps_the_basis_under_a_fitted_classifier():
    vectorizer = TextVectorizer(pt.RandomIndexing(), size=10, spelling=False).partial_fit(X)
    classifier = LogisticRegression().fit(vectorizer.transform(X), Y)
    before = vectorizer.transform(HELD_OUT[0])
    new_words = ["kz", "lz", "mz", "nz"]
    assert not vectorizer.transform(new_words).any()

    more = make_samples(400, 2, extra="z")[0]
    vectorizer = pickle.loads(pickle.dumps(vectorizer)).partial_fit(more)
    stable_cosine = (before * vectorizer.transform(HELD_OUT[0])).sum(axis=1).mean()
    refitted_cosine = (
        (before * clone(vectorizer).fit(X + more).transform(HELD_OUT[0])).sum(axis=1).mean()
    )
    assert stable_cosine > 0.85 > refitted_cosine
    assert classifier.score(vectorizer.transform(HELD_OUT[0]), HELD_OUT[1]) > 0.95
    assert classifier.predict(vectorizer.transform(new_words)).tolist() == [0, 1, 2, 3]


def test_a_growing_model_keeps_its_rare_words():
    vectorizer = TextVectorizer(size=10).fit([*X, "a rare word"]).partial_fit(X * 100)
    assert vectorizer.model_.tokens > 100_000 and vectorizer.transform(["rare"]).any()


@pytest.mark.parametrize("learn", [True, False])
@pytest.mark.parametrize("form", ["model", "directory", "space", "file"])
def test_every_source_clones_pickles_and_stays_unchanged(tmp_path, form, learn):
    model = pt.RandomIndexing(size=10).update(X)
    model.save(tmp_path / "m.ptx")
    model.space().export(tmp_path / "m.vec")
    fingerprint = model.fingerprint()
    sources = {"model": model, "space": model.space()}
    source = sources.get(form, tmp_path / ("m.ptx" if form == "directory" else "m.vec"))
    fitted = TextVectorizer(source, learn=learn).fit(["ka novel kb"]).partial_fit(["la newer lb"])
    learns = learn and form in ("model", "directory")
    assert fitted.transform(["novel", "newer"]).any(axis=1).tolist() == [learns] * 2
    assert model.fingerprint() == pt.load(tmp_path / "m.ptx").fingerprint() == fingerprint
    refitted = clone(fitted).fit(["ka novel kb"]).partial_fit(["la newer lb"])
    for duplicate in (refitted, pickle.loads(pickle.dumps(fitted))):
        assert duplicate.transform(X) == pytest.approx(fitted.transform(X), abs=1e-5)


@pytest.mark.parametrize("name", ["ri", "beagle", "hal", "lsa", "ppmi-svd"])
def test_features_are_stable_or_partial_fit_is_rejected(name):
    vectorizer = TextVectorizer(
        pt.preset(name, stop_words=()) if name == "beagle" else pt.preset(name)
    )
    before = vectorizer.fit(X).transform(X[:5])
    if name in ("ri", "beagle"):
        after = vectorizer.partial_fit(X).transform(X[:5])
        assert abs(after - before).max() < 1e-4
    else:
        with pytest.raises(pt.ModelError, match="features would change"):
            vectorizer.partial_fit(X)


def test_partial_fit_keeps_the_mean_of_centered_vectors():
    vectorizer = TextVectorizer(pt.preset("beagle", stop_words=()), weighting="sum")
    before = vectorizer.fit(X).transform(X[:5])
    vectorizer.partial_fit(["these are new words", "words are new"] * 5)
    assert vectorizer.transform(["words"]).any()
    assert vectorizer.transform(X[:5]) == pytest.approx(before, abs=1e-6)


def test_input_containers_give_the_same_vectors(tmp_path, monkeypatch):
    pandas = pytest.importorskip("pandas")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ka").touch()
    with pytest.raises(NotFittedError):
        TextVectorizer().transform(X)
    vectorizer = TextVectorizer(size=10).fit(text for text in ["ka", *X])
    expected = vectorizer.transform(X)
    assert np.linalg.norm(expected, axis=1) == pytest.approx(1, abs=1e-5)
    for form in (np.array(X), pandas.Series(X), pandas.DataFrame({"t": X}), map(str.split, X)):
        assert np.array_equal(vectorizer.transform(form), expected)
    assert vectorizer.transform([]).shape == (0, 10) and not vectorizer.transform(["", "?"]).any()
    for invalid_input in ("one text", [X[0], None], pandas.DataFrame({"a": X, "b": X}), 3):
        with pytest.raises(pt.InputError):
            vectorizer.transform(invalid_input)
    frame = vectorizer.set_output(transform="pandas").transform(X)
    assert list(frame.columns) == [f"textvectorizer{n}" for n in range(10)]


def test_fit_transform_reads_an_iterator_or_open_file_once(tmp_path):
    expected = TextVectorizer(size=10).fit(X).transform(X)
    assert np.array_equal(TextVectorizer(size=10).fit_transform(iter(X)), expected)
    (tmp_path / "texts.txt").write_text("\n".join(X))
    with (tmp_path / "texts.txt").open() as file:
        pipeline = make_pipeline(TextVectorizer(size=10), LogisticRegression()).fit(file, Y)
    assert pipeline.score(*HELD_OUT) > 0.95


def test_default_vectors_stay_fixed_under_partial_fit():
    vectorizer = TextVectorizer(size=10).fit(X)
    before = vectorizer.transform(X)
    assert np.array_equal(vectorizer.space_.embed_texts(X), before)
    classifier = LogisticRegression().fit(before, Y)
    vectorizer.partial_fit(make_samples(100, 2, extra="z")[0])
    assert np.array_equal(vectorizer.transform(X), before)
    assert classifier.predict(vectorizer.transform(["kz", "lz", "mz", "nz"])).tolist() == [
        0,
        1,
        2,
        3,
    ]


def test_few_texts_still_give_size_features():
    assert TextVectorizer(size=50).fit_transform(["a b", "c d"]).shape == (2, 50)
