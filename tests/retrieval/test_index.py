"""Building, searching, changing and storing a DocumentIndex."""

import json
import pickle
import random
from collections import Counter

import numpy as np
import pytest

import permutext as pt
from permutext.io import model_directory
from permutext.retrieval import document_space, ranking, state

TOPICS = [[f"{topic}{letter}" for letter in "abcdefghij"] for topic in "klmn"]


def make_texts(count, seed=0):
    rng = random.Random(seed)
    return [
        " ".join(rng.choices(TOPICS[index % 4] + ["the", "of"], k=rng.randint(3, 12)))
        for index in range(count)
    ]


TEXTS = make_texts(80)


@pytest.fixture
def index():
    return pt.DocumentIndex.build(TEXTS)


def score_by_definition(index, query):
    """BM25 scaled to [0, 1), plus the cosine with the query after feedback."""
    space, bags = index.space, [Counter(index[id].split()) for id in index]
    mean_length, query_bag = np.mean([bag.total() for bag in bags]), Counter(query.split())

    def embed_bag(bag):
        vector = np.zeros(space.dimensions)
        for word in filter(space.__contains__, bag):
            weight = (1 + np.log(bag[word])) * space.weights[space.index(word)]
            vector += weight * pt.algebra.normalize(space[word])
        return pt.algebra.normalize(vector)

    bm25, weights = np.zeros(len(bags)), {}
    for word, count in query_bag.items():
        frequency = sum(word in bag for bag in bags)
        weights[word] = count * np.log(1 + (len(bags) - frequency + 0.5) / (frequency + 0.5))
        for position, bag in enumerate(bags):
            saturation = 1.2 * (0.25 + 0.75 * bag.total() / mean_length)
            bm25[position] += weights[word] * bag[word] / (bag[word] + saturation)
    bm25 /= sum(weights.values())
    known_weights = [weight for word, weight in weights.items() if word in space]
    coverage = np.linalg.norm(known_weights) / np.linalg.norm([*weights.values()])
    vectors, vector = np.array([embed_bag(bag) for bag in bags]), embed_bag(query_bag)
    initial = np.where(bm25 > 0, bm25 + coverage * vectors @ vector, -np.inf)
    best = np.argsort(-initial)[:10]
    centroid = np.average(vectors[best], axis=0, weights=np.exp(initial[best] / 0.1))
    scores = bm25 + coverage * vectors @ pt.algebra.normalize(vector + 2 * centroid)
    return dict(zip(index, scores, strict=True))


def assert_matches_definition(index, query):
    results = index.search(query, len(index))
    assert {row.id: row.score for row in results} == pytest.approx(
        score_by_definition(index, query), abs=1e-4
    )
    assert results.column("score") == sorted(results.column("score"), reverse=True)
    assert index.search(query, 3) == results[:3]


@pytest.mark.parametrize("max_vector_terms", [30, 1000])
def test_scores_equal_their_definition_through_changes(max_vector_terms, monkeypatch):
    monkeypatch.setattr(state, "MAX_VECTOR_TERMS", max_vector_terms)
    monkeypatch.setattr(ranking, "DOCUMENTS_PER_TASK", 7)
    index, rng = pt.DocumentIndex.build(TEXTS), random.Random(0)
    for step in range(8):
        index.add([f"{text} new{step}" for text in make_texts(3, step)])
        index.remove(rng.sample(index.ids[:-3], 2))
        assert_matches_definition(index, f"ka ka lb the new{step}")


def test_a_large_index_scores_likely_candidates_exactly(index, monkeypatch):
    queries = ["ka kb", "mc the", "nd la"]
    expected = index.search_many(queries, 3)
    for name, value in {"MAX_EXACT_ENTRIES": 0, "MIN_CANDIDATES": 0}.items():
        monkeypatch.setattr(ranking, name, value)
    monkeypatch.setattr(ranking, "CANDIDATES_PER_RESULT", 5)
    assert index.search_many(queries, 3) == expected
    monkeypatch.setattr(ranking, "CANDIDATES_PER_RESULT", 1)
    monkeypatch.setattr(ranking, "EXPANSION_POSTINGS", 0)
    assert index.search_many(queries, 3, exact=True) == expected != index.search_many(queries, 3)


def test_results_have_ids_scores_and_text(index):
    results = index.search("KA, kb!", n=20)
    assert results.columns == ["id", "score", "text"]
    assert all(row.id % 4 == 0 and row.text == TEXTS[row.id] for row in results)
    assert index.search_many(["ka kb", "zzz", ""], 20) == [results, [], []]
    similar = index.find_similar(5, 4).column("id")
    assert len(similar) == 4 and 5 not in similar and all(id % 4 == 1 for id in similar)


def test_inflected_forms_match_through_their_prefix():
    texts = [*TEXTS, "heating slabs", "heated plates"]
    assert pt.DocumentIndex.build(texts).search("slabs", 1)[0].id == 80
    index = pt.DocumentIndex.build([*TEXTS, "compressible flow", "compression waves"])
    assert index.search("compressible", 2).column("id") == [80, 81]


@pytest.mark.parametrize("model", [None, pt.Space(TOPICS[0], np.eye(10))], ids=["own", "provided"])
def test_a_rare_identifier_ranks_its_document_first(model):
    texts = [*TEXTS[:41], "la lb ka XK4471", *TEXTS[41:], "la lb ka XK4472"]
    index = pt.DocumentIndex.build(texts, model=model)
    for query in ("xk4471", "the XK4471", "ka xk4471"):
        assert index.search(query)[0].id == 41


def test_a_provided_model_matches_words_that_no_document_has():
    space = pt.Space(["Cat", "kitten", "car"], [[1, 0], [1, 0.1], [0, 1]])
    index = pt.DocumentIndex.build({"a": "a car", "b": "a cat"}, model=space)
    assert index.search("kitten").column("id") == ["b", "a"]
    with pytest.raises(pt.SettingError, match="dense"):
        pt.DocumentIndex.build(TEXTS, model=pt.preset("ri").update(TEXTS))


def test_a_sampled_fit_covers_every_word_on_any_threads(monkeypatch):
    monkeypatch.setattr(document_space, "MAX_SVD_DOCUMENTS", 12)
    monkeypatch.setattr(document_space, "DOCUMENTS_PER_TASK", 16)
    spaces = []
    for threads in (1, 3):
        with pt.limits(threads=threads):
            spaces.append(pt.DocumentIndex.build(TEXTS).space)
    assert np.array_equal(spaces[0].vectors, spaces[1].vectors)
    assert all(spaces[0].neighbors(word, 1)[0].word[0] == "k" for word in TOPICS[0])


def test_ids_are_unique_and_failed_changes_change_nothing(index):
    expected = index.search("ka")
    with pytest.raises(pt.InputError, match="already has"):
        index.add({"new": "ka", "3": "kb"})
    with pytest.raises(pt.InputError, match="unique"):
        index.add(["ka", "kb"], ids=["x", "x"])
    with pytest.raises(pt.InputError, match="'missing'"):
        index.remove([1, "missing"])
    with pytest.raises(pt.SettingError, match="2 texts"):
        index.add(["ka", "kb"], ids=["x"])
    assert index.ids == list(range(80)) and index.search("ka") == expected
    index.add({3: "replaced text"}, replace=True).remove(79).add(["last"])
    assert (index[3], index.ids[-1], 79 in index) == ("replaced text", 80, False)


def test_missing_texts_keep_their_position():
    index = pt.DocumentIndex.build(
        [None, "ka", float("nan"), ["la", "lb"], None], ids=list("abcde")
    )
    assert [index[id] for id in index] == ["", "ka", "", "la lb", ""]


def test_an_index_can_be_emptied_and_grown(index, tmp_path):
    index.remove(index.ids).save(tmp_path / "index")
    index = pt.DocumentIndex.load(tmp_path / "index")
    assert len(index) == 0 and index.search("ka") == []
    assert index.add(["only text"]).search("only").column("id") == [80]
    index.remove(80).add(TEXTS)
    assert np.array_equal(index.space.vectors, pt.DocumentIndex.build(TEXTS).space.vectors)


def test_a_saved_index_is_mapped_and_gives_the_same_results(index, tmp_path):
    index.add({"é\ud83d": "ka secret4471"}).save(tmp_path / "index")
    loaded = pt.DocumentIndex.load(tmp_path / "index")
    assert not loaded._state.counts.indices.flags.writeable
    for restored in (loaded, pickle.loads(pickle.dumps(loaded))):
        assert restored.search("ka secret4471", 99) == index.search("ka secret4471", 99)
    loaded.remove("é\ud83d").save(tmp_path / "index")
    assert not any(b"secret4471" in file.read_bytes() for file in (tmp_path / "index").iterdir())
    with pytest.raises(pt.ModelError, match="Another writer"):
        index.save(tmp_path / "index")


def test_saving_replaces_only_an_index_and_only_with_force(index, tmp_path):
    pt.DocumentIndex.build(["other"]).save(tmp_path / "index")
    with pytest.raises(pt.ModelError, match="--force"):
        index.save(tmp_path / "index")
    index.save(tmp_path / "index", force=True)
    pt.preset("ri").update(TEXTS).save(tmp_path / "model")
    with pytest.raises(pt.ModelError, match="never replaces"):
        index.save(tmp_path / "model", force=True)
    with pytest.raises(pt.ModelError, match="an index, which a model never replaces"):
        pt.train(TEXTS, tmp_path / "index", force=True)
    with pytest.raises(pt.ModelError, match="not a document index"):
        pt.DocumentIndex.load(tmp_path / "model")
    with pytest.raises(pt.ModelError, match=r"holds a document index.*permutext search"):
        pt.load_space(tmp_path / "index")


def test_newer_and_inconsistent_indexes_are_rejected(index, tmp_path):
    index.save(tmp_path)
    tree = model_directory.read_tree(tmp_path)
    invalid_arrays = tree["arrays"] | {"term_rows": tree["arrays"]["term_rows"].array + 1}
    for change, message in (
        ({"arrays": invalid_arrays}, "inconsistent"),
        ({"index_version": 2}, "newer"),
    ):
        model_directory.write_tree(tmp_path, tree | change, force=True)
        with pytest.raises(pt.ModelError, match=message):
            pt.DocumentIndex.load(tmp_path)


def test_plain_files_are_documents_unless_there_is_only_one(tmp_path):
    (tmp_path / "a.txt").write_bytes(b"One cat.\r\nTwo cats.\r\n\r\nA dog.\r\n")
    (tmp_path / "b.txt").write_text("A bird.\nA fish.\n")
    index = pt.DocumentIndex.build(tmp_path)
    assert index.search("fish")[0].id.endswith("b.txt") and len(index) == 2
    for name, expected in ("a", ["One cat.\nTwo cats.", "A dog."]), ("b", ["A bird.", "A fish."]):
        single = pt.DocumentIndex.build(tmp_path / f"{name}.txt")
        assert [single[id] for id in single] == expected
    (tmp_path / "c.txt").write_text("A frog.\n\nA toad.\n")
    assert len(index.add(tmp_path / "c.txt")) == 3


def test_commands_build_change_and_search(tmp_path, cli):
    rows = "".join(f"doc{number}\t{text}\n" for number, text in enumerate(TEXTS))
    (tmp_path / "docs.tsv").write_text(f"id\ttext\n{rows}")
    (tmp_path / "more.csv").write_text("id,text\nextra,=ka xk4471\n")
    path = tmp_path / "docs.index"
    assert cli("index", tmp_path / "docs.tsv", "-o", path, "--id-column", "id").status == 0
    assert "--force" in cli("index", tmp_path / "docs.tsv", "-o", path).err
    arguments = tmp_path / "more.csv", "-o", path, "--id-column", "id"
    assert cli("index", *arguments, "--add", "--remove", "doc0").status == 0
    assert "--replace" in cli("index", *arguments, "--add").err
    assert "80 document" in cli("index", *arguments, "--replace").err
    index = pt.DocumentIndex.load(path)
    assert "doc0" not in index
    assert (
        json.loads(cli("search", path, "xk4471", "--json").out) == index.search("xk4471").to_dicts()
    )
    assert (
        cli("search", path, "xk4471", "ka", "-n", 1).out.splitlines()[1].startswith("xk4471\textra")
    )
    assert index.find_similar("doc1")[0].id in cli("search", path, "--like", "doc1").out
    assert cli("search", path).status == 1


def test_embed_texts_and_neighbors_commands_equal_the_library(tmp_path, cli):
    vectors = np.random.default_rng(0).normal(size=(10, 4))
    space, path = pt.Space(TOPICS[0], vectors, counts=range(1, 11)), tmp_path / "words.npz"
    space.export(path)
    (tmp_path / "docs.csv").write_text("id,text\nfirst,ka kb\nsecond,zzz\n")
    output = "-o", tmp_path / "texts.npz"
    result = cli("embed-texts", path, tmp_path / "docs.csv", *output, "--id-column", "id")
    assert "1 text(s) have no known word" in result.err
    texts = pt.load_space(tmp_path / "texts.npz")
    assert np.array_equal(texts[["first", "second"]], space.embed_texts(["ka kb", "zzz"]))
    terms = "--positive", "kb", "kc", "--negative", "kd", "--exclude", "ke"
    expected = space.neighbors(positive=["ka", "kb", "kc"], negative=["kd"], exclude=["ke"])
    assert json.loads(cli("neighbors", path, "ka", *terms, "--json").out) == expected.to_dicts()


def test_a_frame_gives_texts_and_ids():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"key": ["x", "y", "z"], "body": ["heat flow", None, "cold air"]})
    index = pt.DocumentIndex.build(frame, id_column="key")
    assert index.ids == ["x", "y", "z"] and index.search("air", 1)[0].id == "z"
    assert pt.DocumentIndex.build(frame[["body"]]).ids == [0, 1, 2]
    with pytest.raises(pt.InputError, match="no column 'id'"):
        index.add(frame, id_column="id")


def test_the_keys_of_a_mapping_are_not_taken_for_texts(index):
    for function in index.search_many, index.space.embed_texts:
        with pytest.raises(pt.SettingError, match=r"\.values\(\)"):
            function({"q1": "ka kb"})
        assert len(function({"q1": "ka kb"}.values())) == 1


def test_a_generator_may_end_in_missing_texts():
    index = pt.DocumentIndex.build(iter(["heat", None, "pump", None]), ids=list("abcd"))
    assert [index[id] for id in "abcd"] == ["heat", "", "pump", ""]


def test_the_id_column_of_a_frame_matches_in_any_case():
    frame = pt.Table([("a", "heat"), ("b", "pump")], ["ID", "text"])
    assert pt.DocumentIndex.build(frame, id_column="id").ids == ["a", "b"]
