import math
import random

import pytest

import permutext as pt

NAMES = ["New York", "carbon dioxide", "World War II", "the United States", "Côte d'Ivoire"]
EXPECTED = {"new york", "carbon dioxide", "world war ii", "united states", "côte d'ivoire"}


@pytest.fixture(scope="module")
def sentences():
    rng, words = random.Random(0), [f"word{number}" for number in range(300)]
    verbs = ["has been", "has", "had been", "was", "is", "had"]
    return [
        f"The {rng.choice(words)} of the {rng.choice(words)} {rng.choice(verbs)} "
        f"{rng.choice(words)} {rng.choice(['in', 'for', 'with', 'by'])} "
        f"{rng.choice(NAMES if rng.random() < 0.2 else words)}."
        + " Paris, France."
        * (rng.random() < 0.02)
        for _ in range(1500)
    ]


def test_finds_names_but_not_function_words_fragments_or_pairs_across_commas(sentences):
    table = pt.find_phrases(iter(sentences))
    assert table.columns == ["phrase", "count", "score"]
    assert set(table.column("phrase")) == EXPECTED
    assert table.column("count") == sorted(table.column("count"), reverse=True)
    assert pt.find_phrases(sentences, top=2) == table[:2]
    assert pt.find_phrases(sentences, min_count=1000) == []


def test_score_is_normalized_pointwise_mutual_information():
    ((phrase, count, score),) = pt.find_phrases(
        ["ice cream"] * 8 + ["ice"] * 2 + ["x y z"] * 4, threshold=0
    )
    assert (phrase, count) == ("ice cream", 8)
    assert score == pytest.approx(math.log(8 * 30 / (10 * 8)) / math.log(30 / 8))


def test_found_phrases_are_words_that_queries_find_as_typed(sentences):
    table = pt.find_phrases(sentences)
    model = pt.RandomIndexing(phrases=table).update(sentences)
    assert all(model.count(phrase) == count for phrase, count, _ in table)
    space = model.space(size=8)
    assert all(query in space for query in ["New York", "new  york", "New-York", "Côte d’Ivoire"])
    assert "york" not in space


def test_cased_token_lists_find_and_join_phrases(sentences):
    token_lists = [sentence.replace(".", " .").replace(",", " ,").split() for sentence in sentences]
    model = pt.RandomIndexing(phrases="auto").update(token_lists)
    assert set(model.tokenizer.phrases) == EXPECTED
    assert model.count("New York") == sum("New York" in sentence for sentence in sentences)


def test_unspaced_phrases_are_spelled_without_spaces():
    rng, letters = random.Random(0), [chr(0x4E00 + offset) for offset in range(200)]
    texts = ["".join(rng.choices(letters, k=5)) + "香港。" for _ in range(30)]
    assert pt.RandomIndexing(phrases="auto").update(texts).count("香港") == 30


def test_auto_phrases_are_frozen_so_that_sums_stay_exact(sentences, tmp_path):
    model = pt.RandomIndexing(phrases="auto")
    with pytest.raises(pt.InputError, match="only once"):
        model.update(iter(sentences))
    model.update(sentences).save(tmp_path / "m")
    fingerprint, more = model.fingerprint(), ["Hong Kong is not New York."] * 50
    assert set(model.tokenizer.phrases) == EXPECTED
    updated = pt.load(tmp_path / "m").update(more)
    assert "hong kong" not in updated
    assert updated.forget(more).fingerprint() == fingerprint
    with pytest.raises(pt.SettingError, match="find_phrases"):
        pt.Tokenizer(phrases="auto").words("a b")


def test_a_failed_update_leaves_phrases_unresolved():
    model = pt.RandomIndexing(contexts="documents", phrases="auto")
    with pytest.raises(pt.InputError, match="one document"):
        model.update(["new york. " * 10])
    assert model.tokenizer.phrases == "auto"


@pytest.mark.parametrize("name", ["phrases.tsv", "phrases.csv"])
def test_command_writes_the_list_that_auto_uses(cli, sentences, tmp_path, name):
    (corpus := tmp_path / "corpus.txt").write_text("\n".join(sentences), encoding="utf-8")
    assert cli("phrases", corpus, "-o", tmp_path / name).status == 0
    for output, phrases in ("listed", tmp_path / name), ("auto", "auto"):
        assert (
            cli(
                "train", corpus, "-o", tmp_path / output, "--phrases", phrases, "--no-vectors"
            ).status
            == 0
        )
    assert pt.load(tmp_path / "auto").fingerprint() == pt.load(tmp_path / "listed").fingerprint()
    assert "new york" in pt.load(tmp_path / "auto")
    assert "world war ii" in cli("vocabulary", corpus, "--phrases", "auto").out


@pytest.mark.parametrize("options", [{"threshold": 2}, {"min_count": 1}, {"top": 0}, {"window": 2}])
def test_invalid_arguments_are_named(options):
    with pytest.raises(pt.SettingError, match=next(iter(options))):
        pt.find_phrases(["a b"], **options)
