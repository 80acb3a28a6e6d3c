"""The workbench and the query commands on a trained model."""

import json
import subprocess
import sys

import numpy as np
import pytest

import permutext as pt

ANIMALS, VERBS = ["kitten", "kittens", "puppy", "horse"], ["feeds", "sees", "likes", "follows"]
PEOPLE = ["farmer", "farmers", "child", "doctor"]


@pytest.fixture(scope="module")
def model():
    rng = np.random.default_rng(0)
    texts = [" ".join(map(rng.choice, (PEOPLE, VERBS, ANIMALS))) for _ in range(300)]
    return pt.RandomIndexing().update(texts)


@pytest.fixture(scope="module")
def path(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "m.ptx"
    model.space()
    model.save(path)
    return path


def test_channels_are_reported_separately_and_without_spelling(model, path):
    channels, pair = ["context", "order", "composite"], ("kitten", "kittens")
    expected = [model.space(name, spelling=False).similarity(*pair) for name in channels]
    for source in model, path:
        table = pt.Workbench(source).pairs([pair], channels=channels)
        assert table.columns == ["first", "second", *channels, "note"]
        assert table[0][2:5] == pytest.approx(expected, abs=2e-6)


def test_commands_report_whether_spelling_counts(cli, model, path):
    for flags, spelling, note in ([], False, "without spelling"), (["--spelling"], True, "with s"):
        result = cli("one-to-many", path, "kitten", "kittens", "--json", *flags)
        expected = model.space(spelling=spelling).similarity("kitten", "kittens")
        assert json.loads(result.out)[0]["similarity"] == pytest.approx(expected, abs=2e-6)
        assert note in result.err


def test_a_space_with_spelling_logs_a_warning(model, caplog):
    pt.Workbench(model.space(spelling=True)).matrix(ANIMALS)
    assert "shared letters raise similarity" in caplog.text


def test_associations_are_never_mixed_with_cosines():
    bench = pt.Workbench(pt.preset("pmi").update(["cat sees dog", "sun warms dog"] * 5))
    assert bench.matrix(["cat", "sees"])[0][2] == bench.pairs([("cat", "sees")])[0][2]
    with pytest.raises(pt.ModelError, match="words only"):
        bench.matrix(["cat", "sees", "sun warms"])


def test_an_unknown_word_is_guessed_only_on_request(cli, path):
    assert "Did you mean 'kitten" in cli("neighbors", path, "kitteny").err
    result = cli("neighbors", path, "kitteny", "--guess", "-n", 2)
    assert result.out.count("kitten") == 2 and "guess" in result.err


def test_queries_on_stored_vectors_load_no_compiler(path, tmp_path):
    (tmp_path / "pairs.csv").write_text("word1,word2\nkitten,puppy\nhorse,hörse-7\n", "utf-8")
    program = (
        "import sys; from permutext.cli.app import run_command as run; _, model, table = sys.argv\n"
        "assert run(['neighbors', model, 'Kitten']) == run(['pairs', model, table]) == 0\n"
        "assert not {'numba', 'scipy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program, path, tmp_path / "pairs.csv"], check=True)
