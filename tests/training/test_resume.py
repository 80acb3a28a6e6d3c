import gzip
import json
import os
import signal
import threading

import pytest
from long_runs import LAYOUTS, generate_prose

import permutext as pt
from permutext.io import model_directory
from permutext.models.registry import PRESETS
from permutext.tokenization import pipeline
from permutext.training import loop
from permutext.training.checkpoint import CheckpointWriter


class Killed(BaseException):
    pass


@pytest.fixture
def files(tmp_path, monkeypatch):
    """Four files of three formats, in two groups and many chunks."""
    monkeypatch.setattr(loop, "GROUP_BYTES", 30_000)
    monkeypatch.setattr(pipeline, "CHUNK_BYTES", 1 << 13)
    directory = tmp_path / "corpus"
    directory.mkdir()
    (directory / "a.txt").write_bytes(generate_prose(80, 1).encode())
    (directory / "b.txt.gz").write_bytes(gzip.compress(generate_prose(20, 2).encode()))
    (directory / "c.jsonl").write_text(
        "\n".join(json.dumps({"text": generate_prose(1, n)}) for n in range(20))
    )
    (directory / "d.txt").write_bytes(generate_prose(20, 3).encode())
    return directory


@pytest.fixture
def output_path(tmp_path):
    return tmp_path / "out.ptx"


@pytest.fixture
def hook_saves(monkeypatch):
    """Do something after each save from now on, or only after the nth."""
    save_delta = CheckpointWriter.save_delta

    def install_hook(action, nth=None):
        saves = []

        def save_then_act(self, *arguments, **keywords):
            total = save_delta(self, *arguments, **keywords)
            saves.append(total.tokens)
            if nth in (None, len(saves)):
                action()
            return total

        monkeypatch.setattr(CheckpointWriter, "save_delta", save_then_act)
        return saves

    return install_hook


def raise_killed():
    raise Killed


def send_signal_while_reading(monkeypatch, signal_number):
    tokenize, once = pipeline.tokenize_chunk, threading.Lock()

    def tokenize_and_signal(*arguments, **keywords):
        if once.acquire(blocking=False):
            os.kill(os.getpid(), signal_number)
        return tokenize(*arguments, **keywords)

    monkeypatch.setattr(pipeline, "tokenize_chunk", tokenize_and_signal)


def resume_until_finished(hook_saves, run):
    """Resume until the run has finished, and count the attempts."""
    hook_saves(raise_killed)
    for attempts in range(1, 100):
        try:
            run()
            return attempts
        except Killed:
            pass


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_run_killed_after_every_checkpoint_equals_a_single_run(
    files, output_path, hook_saves, layout
):
    model = pt.RandomIndexing(**LAYOUTS[layout])
    attempts = resume_until_finished(
        hook_saves, lambda: pt.train(files, output_path, model, checkpoint_words=3500, resume=True)
    )
    assert attempts >= 4
    assert pt.load(output_path).fingerprint() == model.update(files).fingerprint()
    assert len(pt.load(output_path).materialize_state().segments) == 1


@pytest.mark.parametrize("preset", PRESETS)
def test_every_preset_resumes_exactly(files, output_path, hook_saves, preset):
    model = pt.preset(preset)
    hook_saves(raise_killed, nth=1)
    with pytest.raises(Killed):
        pt.train(files, output_path, model, checkpoint_words=6000)
    pt.train(files, output_path, model, resume=True)
    assert pt.load(output_path).fingerprint() == model.update(files).fingerprint()


def test_tuples_resume_exactly(tmp_path, output_path, hook_saves):
    rows = "1\tw{}\t_\tX\t_\t_\t2\tnsubj\t_\t_\n2\tv{}\t_\tX\t_\t_\t0\troot\t_\t_\n\n"
    (tmp_path / "a.conllu").write_text("".join(rows.format(n, n % 7) for n in range(50)))
    corpus = pt.read(tmp_path / "a.conllu", conllu="dependencies")
    model = pt.RandomIndexing(contexts="tuples")
    attempts = resume_until_finished(
        hook_saves, lambda: pt.train(corpus, output_path, model, checkpoint_words=25, resume=True)
    )
    assert attempts == 6
    assert pt.load(output_path).fingerprint() == model.update(corpus).fingerprint()


def test_checkpoints_are_triggered_by_tokens_and_by_time(files, output_path, hook_saves):
    saves = hook_saves(lambda: None)
    pt.train(files, output_path, checkpoint_words=3000)
    steps = [b - a for a, b in zip([0, *saves], saves[:-1], strict=False)]
    assert len(steps) >= 3
    assert all(3000 <= step < 3040 for step in steps)
    saves = hook_saves(lambda: None)
    result = pt.train(files, output_path, checkpoint_seconds=1e-6, force=True)
    assert len(saves) > 3
    assert result.model.fingerprint() == pt.RandomIndexing().update(files).fingerprint()


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_and_the_command_points_to_resume(
    cli, files, output_path, monkeypatch, signal_number
):
    expected_model, handler = pt.preset("order").update(files), signal.getsignal(signal_number)
    command = ["train", files, "-o", output_path, "--preset", "order"]
    send_signal_while_reading(monkeypatch, signal_number)
    stopped = cli(*command)
    assert (stopped.status, "--resume" in stopped.err) == (130, True)
    assert signal.getsignal(signal_number) == handler
    assert 0 < pt.load(output_path).tokens < expected_model.tokens
    assert "unfinished" in cli("info", output_path).out

    repeated = cli(*command)
    assert (repeated.status, "--resume" in repeated.err) == (1, True)
    assert "same settings" in cli(*command, "--seed", 1, "--resume").err
    assert "--resume" in cli("update", output_path, files).err
    for _ in range(2):
        assert cli(*command, "--resume").status == 0
        assert pt.load(output_path).fingerprint() == expected_model.fingerprint()
    assert "unfinished" not in cli("info", output_path).out
    assert "already holds a model" in cli(*command).err


@pytest.mark.parametrize("command", ["update", "train"])
def test_an_interrupt_leaves_an_existing_model_unchanged(
    cli, files, output_path, monkeypatch, command
):
    pt.train(["An older text."], output_path)
    before = model_directory.read_tree(output_path)["revision"]
    send_signal_while_reading(monkeypatch, signal.SIGINT)
    arguments = (
        [output_path, files] if command == "update" else [files, "-o", output_path, "--force"]
    )
    assert cli(command, *arguments).status == 130
    assert model_directory.read_tree(output_path)["revision"] == before


@pytest.mark.parametrize(
    "change",
    [
        lambda files: (files / "d.txt").write_text("Other words."),
        lambda files: (files / "a.txt").write_bytes((files / "a.txt").read_bytes().upper()),
        lambda files: (files / "0.txt").write_text("A new first file."),
        lambda files: (files / "b.txt.gz").unlink(),
    ],
)
def test_changed_inputs_are_not_resumed(files, output_path, hook_saves, change):
    hook_saves(raise_killed, nth=1)
    with pytest.raises(Killed):
        pt.train(files, output_path, checkpoint_words=1000)
    with pytest.raises(pt.InputError, match="read in the same way"):
        pt.train(pt.read(files, errors="replace"), output_path, resume=True)
    change(files)
    with pytest.raises(pt.InputError, match="not the same files"):
        pt.train(files, output_path, resume=True)
    assert (
        pt.train(files, output_path, force=True).words == pt.RandomIndexing().update(files).tokens
    )


def test_an_update_resumes_past_other_writers(files, output_path, tmp_path, hook_saves):
    (other := tmp_path / "other.txt").write_text("Another writer's words.")
    pt.train(["An older text.", "A secret."], output_path)
    hook_saves(raise_killed, nth=2)
    with pytest.raises(Killed):
        pt.update(output_path, files, checkpoint_words=2000)
    pt.update(output_path, other)
    pt.update(output_path, ["From a stream."])
    pt.forget(output_path, ["A secret."])
    pt.load_space(output_path, size=8, spelling=False)
    with pytest.raises(pt.ModelError, match="--resume"):
        pt.update(output_path, files)
    assert pt.update(output_path, files, resume=True).words
    assert not pt.update(output_path, files, resume=True).words
    expected = pt.RandomIndexing().update(["An older text.", "From a stream.", files, other])
    assert pt.load(output_path).fingerprint() == expected.fingerprint()


def test_two_processes_cannot_both_continue_a_run(files, output_path, hook_saves):
    hook_saves(lambda: pt.train(files, output_path, resume=True), nth=1)
    with pytest.raises(pt.ModelError, match="Another process"):
        pt.train(files, output_path, checkpoint_words=2000)
    assert pt.load(output_path).fingerprint() == pt.RandomIndexing().update(files).fingerprint()


def test_a_small_update_rewrites_no_stored_file(files, output_path):
    pt.train(files, output_path)
    before = {path: path.stat().st_mtime_ns for path in output_path.glob("*.npy")}
    pt.update(output_path, files / "d.txt", checkpoint_words=1500)
    assert {path: path.stat().st_mtime_ns for path in before} == before


def test_an_error_after_a_checkpoint_names_its_location(cli, tmp_path, output_path, monkeypatch):
    monkeypatch.setattr(pipeline, "CHUNK_BYTES", 1 << 13)
    (invalid_path := tmp_path / "bad.txt").write_bytes(b"one two three\n" * 30_000 + b"\xff\n")
    result = cli("train", invalid_path, "-o", output_path, "--checkpoint-words", 20_000)
    assert "line 30,001 (byte 420,000)" in result.err
    assert f"keeps {pt.load(output_path).tokens:,} words of this run" in result.err


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("Some words.", ["--checkpoint-words", 0], "checkpoint_words"),
        ("Some words.", ["--checkpoint-seconds", "nan"], "checkpoint_seconds"),
        ("Some words.", ["--cluster", "local", "--resume"], "no checkpoints"),
        ("... !", [], "no words"),
        ("Just one.\nDocument.\n\n\n", ["--preset", "ri-documents"], "one document"),
    ],
)
def test_invalid_arguments_create_no_model(cli, tmp_path, output_path, text, options, message):
    (tmp_path / "a.txt").write_text(text)
    result = cli("train", tmp_path / "a.txt", "-o", output_path, *options)
    assert (result.status, message in result.err, output_path.exists()) == (1, True, False)


def test_a_run_resumes_after_its_files_were_touched_or_have_grown(files, output_path, hook_saves):
    hook_saves(raise_killed, nth=2)
    with pytest.raises(Killed):
        pt.train(files, output_path, checkpoint_words=2000)
    assert files.parent.name not in (output_path / "manifest.json").read_text()
    with pytest.raises(pt.ModelError, match=r"unfinished run may have learned part of.*--resume"):
        pt.update(output_path, files / "d.txt")
    os.utime(files / "c.jsonl", (1, 1))
    with (files / "a.txt").open("a") as file:
        file.write("Appended words.\n")
    pt.train(files, output_path, resume=True)
    assert pt.load(output_path).fingerprint() == pt.RandomIndexing().update(files).fingerprint()
