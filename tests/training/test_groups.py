import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import permutext as pt
from permutext.runtime.memory import get_memory_map
from permutext.training import group_sums, groups

RECORDS = [
    (1999, "the cat sat on the mat"),
    (2003, "the dog ate the bone"),
    (1951, "a cat saw a dog"),
    (900, "the king rode home"),
]


def write_jsonl(directory, records):
    path = directory / "records.jsonl"
    path.write_text("".join(json.dumps({"key": key, "text": text}) + "\n" for key, text in records))
    return path


@pytest.mark.parametrize("buffer_size", [1, 10**6])
def test_each_model_holds_exactly_its_records(tmp_path, monkeypatch, buffer_size):
    monkeypatch.setattr(group_sums, "MAX_BUFFER_BYTES", buffer_size)
    path = write_jsonl(tmp_path, RECORDS)
    models = pt.train_by(path, "key", period=50)
    assert list(models) == ["900-949", "1950-1999", "2000-2049"]
    expected = pt.RandomIndexing().update([RECORDS[0][1], RECORDS[2][1]])
    assert models["1950-1999"].fingerprint() == expected.fingerprint()
    first, second, third = models.values()
    assert (first + second + third).fingerprint() == pt.RandomIndexing().update(path).fingerprint()


@pytest.mark.parametrize("preset", ["default", "beagle"])
def test_concurrent_groups_spill_rows_beyond_the_limit(tmp_path, monkeypatch, preset):
    monkeypatch.setattr(group_sums, "MAX_BUFFER_BYTES", 2000)
    monkeypatch.setattr(group_sums, "RESIDENT_DIVISOR", 1 << 62)
    records = [(number % 12, f"the cat {number} saw w{number % 7}") for number in range(60)]
    with pt.limits(2):
        models = pt.train_by(write_jsonl(tmp_path, records), "key", model=pt.preset(preset))
    assert len(models) == 12
    for name, model in models.items():
        (segment,) = model.materialize_state().segments
        assert get_memory_map(segment.get_rows("order").data)
        texts = [text for key, text in records if str(key) == name]
        assert model.fingerprint() == pt.preset(preset).update(texts).fingerprint()


def test_groups_share_a_counted_stop_list(tmp_path):
    models = pt.train_by(
        write_jsonl(tmp_path, RECORDS), "key", model=pt.RandomIndexing(stop_words=1)
    )
    assert {tuple(model.settings.stop_words) for model in models.values()} == {("the",)}


def test_periods_take_dates_decimals_and_negative_numbers(tmp_path):
    keys = ["2001-05-03T10:00", "2009.5", "2002,0", "-3", "-15"]
    models = pt.train_by(write_jsonl(tmp_path, [(key, "a b") for key in keys]), "key", period=10)
    assert {name: model.tokens for name, model in models.items()} == {
        "-20--11": 2,
        "-10--1": 2,
        "2000-2009": 6,
    }
    assert next(iter(models)) == "-20--11"


def test_a_date_in_any_order_gives_its_year(tmp_path):
    dates = ["03/05/2001", "5/3/2001 9:30", "3.5.2001", "2001/05/03", "3 May 2001", "May 3, 2001"]
    models = pt.train_by(write_jsonl(tmp_path, [(date, "a") for date in dates]), "key", period=1)
    assert list(models) == ["2001"] and models["2001"].tokens == len(dates)


@pytest.mark.parametrize("key", ["spring", "03/05/01", "1,234", "nan", "1e999"])
def test_a_period_rejects_other_values(tmp_path, key):
    with pytest.raises(pt.InputError, match="needs numbers or dates"):
        pt.train_by(write_jsonl(tmp_path, [(key, "a b")]), "key", period=10)


def test_records_without_words_or_a_value_get_no_model(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    path = write_jsonl(tmp_path, [("a", "records.jsonl"), ("b", "?!"), (None, "lost")])
    assert list(pt.train_by(path, "key")) == ["a"]
    assert "No model for 'b'" in caplog.text
    with pytest.raises(pt.InputError, match="more than 500 groups"):
        pt.train_by(write_jsonl(tmp_path, [(n, "a b") for n in range(501)]), "key")


@given(st.lists(st.text() | st.sampled_from(["..", "../x", "CON", "con", "-rf", "a", "A", "a_2"])))
def test_directory_names_are_safe_and_distinct(names):
    directory_names = list(groups._generate_directory_names(names))
    assert len({name.casefold() for name in directory_names}) == len(names)
    for name in directory_names:
        stem = name.removesuffix(".ptx")
        assert stem[0] not in "-_" and stem.casefold() != "con" and len(name.encode()) < 255
        assert all(char.isalnum() or char in "-_" for char in stem if char.isascii())


def test_a_group_directory_preserves_names_and_order(tmp_path):
    names = ["../up", "=1+1", "Ünï/code", "a\tb"]
    models = {name: pt.RandomIndexing().update([f"text {name}"]) for name in names}
    paths = pt.save_models(models, tmp_path / "out")
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    assert list(groups.resolve_named_sources(tmp_path / "out").items()) == list(paths.items())
    (tmp_path / "out" / "models.tsv").write_text("name\tfolder\nx\t../elsewhere\n")
    with pytest.raises(pt.ModelError, match="must list models that are in"):
        groups.resolve_named_sources(tmp_path / "out")


def test_paths_with_the_same_base_name_get_distinct_names():
    assert list(groups.resolve_named_sources(["a/m.ptx", "b/m.ptx"])) == ["m", str(Path("b/m.ptx"))]
    with pytest.raises(pt.SettingError, match="given twice"):
        groups.resolve_named_sources(["m.ptx", "m.ptx"])


def test_train_by_on_the_command_line(tmp_path, cli):
    out = tmp_path / "out"
    train = "train", write_jsonl(tmp_path, RECORDS), "-o", out
    assert cli(*train, "--by", "KEY").status == 0
    assert pt.load(out / "2003.ptx").count("bone") == 1
    assert not pt.load(out / "2003.ptx").info()["vectors"]
    assert cli("neighbors", out / "2003.ptx", "bone").status == 0
    assert "--force" in cli(*train, "--by", "key").err
    assert cli(*train, "--by", "key", "--period", 1000, "--force", "--vectors").status == 0
    assert pt.load(out / "0-999.ptx").info()["vectors"]
    assert list(groups.resolve_named_sources(out)) == [
        "0-999",
        "1000-1999",
        "2000-2999",
    ]  # none of the old ones
    assert "name it with --by" in cli(*train, "--period", 10).err
    assert "cannot be combined" in cli(*train, "--by", "key", "--resume").err
    assert "'key'" in cli(*train, "--by", "year", "--force").err


def test_many_groups_need_few_file_descriptors(tmp_path):
    resource = pytest.importorskip("resource")
    path = write_jsonl(tmp_path, [(number, f"the cat saw w{number}") for number in range(12)])
    model = pt.RandomIndexing(64, size=2)
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    with path.open() as file:
        lowest_free_descriptor = file.fileno()
    resource.setrlimit(resource.RLIMIT_NOFILE, (lowest_free_descriptor + 30, limits[1]))
    try:
        groups.train_group_directory(path, tmp_path / "out", model, "key")
        assert pt.Comparison(tmp_path / "out").neighbors("cat")
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def test_counting_pass_does_not_modify_the_given_model(tmp_path):
    model = pt.preset("beagle", dimensions=64, stop_words=1)
    pt.train_by(write_jsonl(tmp_path, [(1, "the the cat")]), "key", model=model)
    expected = pt.preset("beagle", dimensions=64, stop_words=1).update(["a a dog"])
    assert model.update(["a a dog"]).fingerprint() == expected.fingerprint()
