import contextlib
import gzip
import json
import os
import re
import subprocess
import sys

import pytest
from definitions import generate_sentences, join_sentences

import permutext as pt
from permutext.cli.app import COMMANDS, create_app, run_command


@pytest.fixture
def working_directory(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    for n in range(2):
        text = join_sentences(generate_sentences(n)) + "Martin Luther King spoke.\n" * 3
        (tmp_path / f"{n}.txt").write_text(text, encoding="utf-8")
    assert cli("train", "0.txt", "-o", "m.ptx").status == 0
    return tmp_path


def get_fingerprint(cli, model):
    return json.loads(cli("info", model, "--json").out)["fingerprint"]


def test_train_update_merge_and_forget_agree(working_directory, cli):
    initial_fingerprint = get_fingerprint(cli, "m.ptx")
    assert cli("train", "1.txt", "-o", "other.ptx", "--no-vectors").status == 0
    assert cli("merge", "m.ptx", "other.ptx", "-o", "sum.ptx").status == 0
    assert cli("update", "m.ptx", "1.txt").status == 0
    combined = pt.RandomIndexing().update("*.txt").fingerprint()
    assert get_fingerprint(cli, "m.ptx") == get_fingerprint(cli, "sum.ptx") == combined
    assert cli("forget", "m.ptx", "1.txt").status == 0
    assert get_fingerprint(cli, "m.ptx") == initial_fingerprint


@pytest.mark.parametrize(
    "command",
    [
        "neighbors f.ptx king",
        "similarity f.ptx king =1+1",
        "before f.ptx king",
        "vocabulary f.ptx",
        "one-to-many f.ptx king =1+1",
        "compare f.ptx =1+1.ptx king",
    ],
)
def test_no_piped_table_holds_a_formula(working_directory, cli, command):
    model = pt.RandomIndexing().update([["=1+1", "king", "@spoke", "then"]] * 3)
    for name in "f.ptx", "=1+1.ptx":
        model.save(name)
    cells = cli(*command.split()).out.split()
    assert "'=1+1" in cells and not any(cell[0] in "=@" for cell in cells)
    assert '"=1+1"' in cli(*command.split(), "--json").out


def test_queries_print_tsv_or_json(working_directory, cli):
    assert cli("before", "m.ptx", "KING", "-n", 1).out == "word\tscore\nluther\t1.000000\n"
    assert json.loads(cli("after", "m.ptx", "martin", "--distance", 2, "--json").out) == [
        {"word": "king", "score": 1.0}
    ]
    assert cli("fill", "m.ptx", "martin _ king").out.splitlines()[1].startswith("luther\t")
    printed = json.loads(cli("neighbors", "m.ptx", "king", "--json").out)
    assert printed == [match._asdict() for match in pt.load("m.ptx").space().neighbors("king")]


def test_settings_are_stored_and_shown(working_directory, cli):
    flags = ["--keep-case", "--no-spelling", "--size", 7, "--window", 3, "--stop-words", 2]
    assert cli("train", "0.txt", "-o", "m.ptx", "--force", *flags).status == 0
    description = cli("info", "m.ptx").out
    assert "window\t3" in description
    assert "7 dimensions, no spelling" in description
    assert cli("update", "m.ptx", "1.txt").status == 0
    model = pt.load("m.ptx")
    assert (model.count("King"), len(model.settings.stop_words)) == (6, 2)
    assert model.space().vectors.shape[1] == 7


def test_layout_options_apply_to_one_update_only(working_directory, cli):
    (working_directory / "wrapped.txt").write_text("Martin\nLuther spoke.")
    initial_fingerprint = get_fingerprint(cli, "m.ptx")
    expected = pt.load("m.ptx").update(["Martin Luther spoke."]).fingerprint()
    assert cli("update", "m.ptx", "wrapped.txt", "--wrapped").status == 0
    assert get_fingerprint(cli, "m.ptx") == expected
    assert not pt.load("m.ptx").tokenizer.wrapped
    assert cli("forget", "m.ptx", "wrapped.txt", "--wrapped").status == 0
    assert get_fingerprint(cli, "m.ptx") == initial_fingerprint


def test_shards_share_a_stop_list(working_directory, cli):
    assert cli("vocabulary", "*.txt", "--top", 5, "-o", "stop.tsv").status == 0
    for n in range(2):
        cli("train", f"{n}.txt", "-o", f"{n}.ptx", "--preset", "rpm", "--stop-words", "stop.tsv")
    assert cli("merge", "0.ptx", "1.ptx", "-o", "sum.ptx").status == 0
    combined = pt.preset("rpm", stop_words=5).update("*.txt")
    assert get_fingerprint(cli, "sum.ptx") == combined.fingerprint()
    assert cli("vocabulary", "sum.ptx").out == cli("vocabulary", "*.txt").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("update m.ptx nowhere.txt", "nowhere.txt"),
        ("update m.ptx 1.txt empty.txt binary.txt", "binary.txt"),
        ("update m.ptx empty.txt", "no words"),
        ("update m.ptx latin.txt", "--encoding"),
        ("update m.ptx truncated.txt.gz", "truncated.txt.gz"),
        ("update m.ptx", "input"),
        ("update nowhere.ptx 1.txt", "does not exist"),
        ("forget m.ptx 1.txt", "never learned"),
        ("train 1.txt -o m.ptx", "--force"),
        ("train 1.txt -o . --force", "never replaced"),
        ("train empty.txt -o m.ptx --force", "no words"),
        ("train 1.txt -o m.ptx --force --dimensions 0", "dimensions"),
        ("train 1.txt -o m.ptx --force --dimensions many", "dimensions"),
        ("train 1.txt -o m.ptx --force --preset nope", "ri-documents"),
        ("train 1.txt -o m.ptx --force --preset ri-documents", "blank line"),
        ("train 1.txt -o m.ptx --force --preset beagle --window 3", "window"),
        ("train 1.txt -o m.ptx --force --min-count 99999", "minimum count"),
        ("train 1.txt -o m.ptx --force --order-window 0 --channel order", "order channel"),
        ("train 1.txt -o m.ptx --force --threads 0", "threads"),
        ("train 1.txt -o m.ptx --force --memory 5", "memory"),
        ("train 1.txt -o m.ptx --force --stop-words nowhere.txt", "nowhere.txt"),
        ("train 1.txt -o 0.txt/inside", "0.txt"),
        ("neighbors m.ptx kinng", "Did you mean 'king'"),
        ("before m.ptx kinng", "Did you mean 'king'"),
        ("before 0.txt king", "not a model"),
        ("info .", "not a model"),
        ("nonsense", "nonsense"),
    ],
)
def test_invalid_input_gives_one_message_and_changes_no_file(
    working_directory, cli, arguments, message
):
    (working_directory / "empty.txt").write_text(" \n...\n")
    (working_directory / "binary.txt").write_bytes(bytes(range(256)))
    (working_directory / "latin.txt").write_bytes("un café noir".encode("latin-1"))
    (working_directory / "truncated.txt.gz").write_bytes(
        gzip.compress((working_directory / "1.txt").read_bytes())[:-20]
    )
    before = {path: path.is_file() and path.read_bytes() for path in working_directory.rglob("*")}
    result = cli(*arguments.split())
    assert result.status in (1, 2)
    assert message in result.err.splitlines()[-1]
    assert not result.out
    assert {
        path: path.is_file() and path.read_bytes() for path in working_directory.rglob("*")
    } == before


@pytest.mark.parametrize("name", [name for group in COMMANDS.values() for name in group])
def test_every_command_has_help(cli, name):
    result = cli(name, "--help")
    assert result.status == 0
    assert f"permutext {name}" in result.out
    arguments = create_app(name)[name].assemble_argument_collection(parse_docstring=True)
    assert not [each.name for each in arguments if each.show and not each.parameter.help]


def test_the_help_describes_every_command_on_one_line(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    result = cli("--help")
    described = re.findall(r"^│ ([a-z-]+)  +[A-Z].*[.?] *│$", result.out, re.MULTILINE)
    expected = [name for group in COMMANDS.values() for name in group]
    assert [name for name in described if name[0] != "-"] == expected


def test_training_from_standard_input_equals_training_from_a_file(working_directory, cli):
    command = [sys.executable, "-m", "permutext", "train", "-", "-o", "piped.ptx", "--no-vectors"]
    subprocess.run(command, input=(working_directory / "0.txt").read_bytes(), check=True)
    assert get_fingerprint(cli, "piped.ptx") == get_fingerprint(cli, "m.ptx")


def test_a_query_on_stored_vectors_loads_no_compiler(working_directory):
    code = (
        "import sys; from permutext.cli.app import run_command;"
        "run_command(['neighbors', 'm.ptx', 'King']);"
        "sys.exit(bool({'numba', 'scipy', 'permutext.models.base'} & set(sys.modules)))"
    )
    process = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert process.stdout.startswith("word\tscore")


@pytest.mark.parametrize("command", [["demo"], ["train", "text.txt"]])
def test_a_model_is_saved_even_if_the_pipe_is_closed(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "text.txt").write_text(
        "The president, the secretary of war and nuclear health. "
        "The economy, schools, freedom and the railroad."
    )
    monkeypatch.setattr("permutext.cli.demo.SPEECHES", tmp_path / "text.txt")
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w", buffering=1) as closed, contextlib.redirect_stdout(closed):
        assert run_command([*command, "-o", "saved.ptx"]) == 0
    assert pt.load("saved.ptx").count("railroad") == 1


def test_the_demo_prints_results_and_saves_its_model(cli, tmp_path):
    result = cli("demo", "-o", tmp_path / "demo.ptx")
    assert result.status == 0
    assert {"vice", "weapons", "train"} <= set(result.out.split())
    assert pt.load(tmp_path / "demo.ptx").tokens > 1_700_000


def test_neighbors_of_a_sum_need_no_positional_word(cli, tmp_path):
    (path := tmp_path / "a.txt").write_text("a 1 0 0\nb 0 1 0\nc 0 0 1\nd 1 1 -1\ne 1 0 1\n")
    result = cli("neighbors", path, "--positive", "a", "b", "--negative", "c", "-n", "1")
    assert result.out.split()[-2] == "d"
    assert "Give a word" in cli("neighbors", path).err
