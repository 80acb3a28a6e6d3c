import errno
import io
import itertools
import json
import os
import random
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import pytest
from long_runs import LAYOUTS, generate_prose

import permutext as pt
from permutext.io import model_directory
from permutext.training import signals, stream_reader
from permutext.training.checkpoint import CheckpointWriter

TEXT = generate_prose(60)


@pytest.fixture
def output_path(tmp_path):
    return tmp_path / "out.ptx"


@pytest.fixture
def stdin(monkeypatch):
    """Make standard input give these blocks, one for each read."""
    monkeypatch.setattr(stream_reader, "IDLE_TIMEOUT_SECONDS", 0.05)
    monkeypatch.setattr(signals, "SHUTDOWN_GRACE_SECONDS", 0.05)

    def set_blocks(blocks):
        blocks, buffer = iter(blocks), io.BytesIO()

        def read(size):
            nonlocal buffer
            if not (data := buffer.read(size)):
                buffer = io.BytesIO(next(blocks, b""))
                data = buffer.read(size)
            return data

        monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=SimpleNamespace(read=read)))

    return set_blocks


def split_randomly(data):
    rng, stream = random.Random(0), io.BytesIO(data)
    return iter(lambda: stream.read(rng.choice([1, 2, 50, 700])), b"")


def wait_for_tokens(path, count):
    deadline = time.monotonic() + 120
    while not (
        model_directory.is_model(path) and model_directory.read_tree(path)["tokens"] >= count
    ):
        assert time.monotonic() < deadline
        time.sleep(0.01)


def compute_fingerprint(*texts, **settings):
    return pt.RandomIndexing(**settings).update(texts).fingerprint()


@pytest.mark.parametrize("layout", [name for name in LAYOUTS if name != "file documents"])
@pytest.mark.parametrize(
    "checkpoint_option", [{"checkpoint_words": 2000}, {"checkpoint_seconds": 0.01}]
)
def test_a_stream_split_anywhere_equals_the_whole(
    stdin, output_path, monkeypatch, layout, checkpoint_option
):
    monkeypatch.setattr(stream_reader, "MAX_PARTIAL_BYTES", 300)
    stdin(split_randomly(TEXT.encode()))
    result = pt.train("-", output_path, pt.RandomIndexing(**LAYOUTS[layout]), **checkpoint_option)
    assert result.model.fingerprint() == compute_fingerprint(TEXT, **LAYOUTS[layout])


def test_other_encodings_and_formats_stream_too(stdin, output_path):
    stdin(split_randomly(TEXT.encode("utf-16")))
    pt.train(pt.read("-", encoding="utf-16"), output_path, checkpoint_words=3000)
    stdin(split_randomly(b'{"text": "One record."}\n' * 3))
    assert pt.update(output_path, "-").model.fingerprint() == compute_fingerprint(
        TEXT, *["One record."] * 3
    )


def test_an_idle_pipe_is_saved_up_to_its_last_complete_line(stdin, output_path):
    def generate_blocks():
        yield b"one two three\nfour fi"
        wait_for_tokens(output_path, 3)
        assert pt.load(output_path).fingerprint() == compute_fingerprint("one two three")
        pt.load_space(output_path, size=2, spelling=False)
        yield b"ve\n"

    stdin(generate_blocks())
    assert pt.train("-", output_path).model.fingerprint() == compute_fingerprint(
        "one two three\nfour five"
    )


@pytest.mark.parametrize(
    "checkpoint_option", [{"checkpoint_words": 10}, {"checkpoint_seconds": 0.1}]
)
def test_a_slow_stream_that_is_never_idle_is_saved(output_path, checkpoint_option):
    def generate_texts():
        deadline = time.monotonic() + 120
        while not model_directory.is_model(output_path):
            assert time.monotonic() < deadline
            yield "one two three"
            time.sleep(0.01)

    assert pt.train(generate_texts(), output_path, **checkpoint_option).words % 3 == 0


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_blocked_read_and_saves_all_of_it(cli, stdin, output_path, signal_number):
    def generate_blocks():
        yield "one two\nthree fouré".encode()[:-1]
        os.kill(os.getpid(), signal_number)
        os.kill(os.getpid(), signal_number)
        time.sleep(600)

    stdin(generate_blocks())
    result = cli("train", "-", "-o", output_path)
    assert (result.status, "Stopped after 4 words" in result.err) == (0, True)
    assert pt.load(output_path).fingerprint() == compute_fingerprint("one two\nthree four")


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (b"one two", []),
        (b"id,text\n1,one two\n", ["--format", "csv"]),
        (b'{"body": "one two"}\n', []),
        (b'{"text": "one two"}\n{"text": "thr', []),
    ],
)
def test_a_signal_saves_the_text_buffered_in_a_reader(cli, stdin, output_path, data, options):
    def generate_blocks():
        yield data
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(600)

    stdin(generate_blocks())
    assert cli("train", "-", "-o", output_path, *options).status == 0
    assert pt.load(output_path).fingerprint() == compute_fingerprint("one two")


def test_a_signal_ends_an_endless_stream_at_a_line_end(stdin, output_path, monkeypatch):
    monkeypatch.setattr(stream_reader, "DRAIN_LIMIT_BYTES", 10_000)
    monkeypatch.setattr(signals, "SHUTDOWN_GRACE_SECONDS", 60)

    def generate_blocks():
        yield b"one tw"
        os.kill(os.getpid(), signal.SIGTERM)
        yield from itertools.repeat(b"o three\none tw")

    stdin(generate_blocks())
    with pytest.raises(pt.Stopped):
        pt.train("-", output_path)
    model = pt.load(output_path)
    assert model.fingerprint() == compute_fingerprint("one two three\n" * model.count("one"))


def test_a_real_pipe_is_queried_and_updated_meanwhile_and_stopped(cli, output_path):
    command = [sys.executable, "-m", "permutext", "train", "-", "-o", output_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        try:
            child.stdin.write(b"the baby fed the bear\n")
            child.stdin.flush()
            wait_for_tokens(output_path, 5)
            assert json.loads(cli("after", output_path, "baby", "--json").out)[0]["word"] == "fed"
            pt.update(output_path, ["another writer"])
            child.stdin.write(b"last words\n")
            child.stdin.flush()
            child.terminate()
            assert child.wait(60) == 0
            assert b"Stopped after 7 words" in child.stderr.read()
        finally:
            child.kill()
    assert pt.load(output_path).fingerprint() == compute_fingerprint(
        "the baby fed the bear", "another writer", "last words"
    )


def test_bad_input_changes_nothing_before_a_checkpoint_and_loses_nothing_after(stdin, output_path):
    pt.train(["older text"], output_path)
    stdin([b"one two\n", b"\xff\n"])
    with pytest.raises(pt.InputError, match="standard input, line 2"):
        pt.update(output_path, "-")
    assert pt.load(output_path).tokens == 2

    def generate_blocks():
        yield b"one two\n"
        wait_for_tokens(output_path, 4)
        yield from [b"three\n", b"\xff\n"]

    stdin(generate_blocks())
    with pytest.raises(pt.InputError, match="line 3"):
        pt.update(output_path, "-")
    assert pt.load(output_path).fingerprint() == compute_fingerprint(
        "older text", "one two", "three"
    )


def test_a_failed_checkpoint_ends_a_blocked_read(stdin, output_path, monkeypatch):
    def fail_save(*arguments, **keywords):
        raise pt.ModelError("No space left.")

    monkeypatch.setattr(CheckpointWriter, "save_delta", fail_save)
    stdin(itertools.chain([b"one two\n"], iter(lambda: time.sleep(600), 0)))
    with pytest.raises(pt.ModelError, match="No space"):
        pt.train("-", output_path)


def test_an_iterator_is_read_on_the_callers_thread_whichever_that_is(output_path):
    def train():
        with closing(sqlite3.connect(":memory:")) as database:
            return pt.train((row[0] for row in database.execute("select 'one two'")), output_path)

    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(train).result().words == 2


def test_options_that_need_files_are_rejected_for_a_stream(cli, stdin, output_path):
    stdin([])
    assert "use update" in cli("train", "-", "-o", output_path, "--resume").err
    assert "counting pass" in cli("train", "-", "-o", output_path, "--preset", "rpm").err
    assert "needs files" in cli("train", "-", "-o", output_path, "--cluster", "local").err
    assert "no words" in cli("train", "-", "-o", output_path).err
    assert not output_path.exists()


def test_a_failed_stream_leaves_the_model_that_it_would_replace(stdin, output_path, caplog):
    pt.train(["older text"], output_path)

    def generate_blocks(last_block):
        yield b"one two\n"
        while not (staged := list(output_path.parent.glob("out.ptx.new-*/manifest.json"))):
            time.sleep(0.01)
        wait_for_tokens(staged[0].parent, 2)
        assert pt.load(output_path).fingerprint() == compute_fingerprint("older text")
        yield from [b"three\n", last_block]

    stdin(generate_blocks(b"\xff\n"))
    with pytest.raises(pt.InputError, match="line 3"):
        pt.train("-", output_path, force=True)
    assert pt.load(output_path).fingerprint() == compute_fingerprint("older text")
    (staging,) = output_path.parent.glob("out.ptx.new-*")
    assert f"{staging} keeps 3 words" in caplog.text
    assert pt.load(staging).fingerprint() == compute_fingerprint("one two", "three")

    shutil.rmtree(staging)
    stdin(generate_blocks(b"four\n"))
    pt.train("-", output_path, force=True)
    assert pt.load(output_path).fingerprint() == compute_fingerprint("one two", "three", "four")
    assert list(output_path.parent.iterdir()) == [output_path]


def test_a_closed_terminal_saves_the_stream(cli, stdin, output_path, monkeypatch):
    def fail_write(text):
        raise OSError(errno.EIO, "Input/output error")

    def generate_blocks():
        yield b"one two\nthree"
        monkeypatch.setattr(sys.stderr, "write", fail_write)
        os.kill(os.getpid(), signal.SIGHUP)
        time.sleep(600)

    stdin(generate_blocks())
    previous = signal.signal(signal.SIGHUP, signal.SIG_DFL)
    try:
        assert cli("train", "-", "-o", output_path).status == 0
    finally:
        signal.signal(signal.SIGHUP, previous)
    assert pt.load(output_path).fingerprint() == compute_fingerprint("one two\nthree")


def test_an_ignored_sighup_stays_ignored(output_path):
    def generate_texts():
        os.kill(os.getpid(), signal.SIGHUP)
        yield "one two"

    previous = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        assert pt.train(generate_texts(), output_path).words == 2
    finally:
        signal.signal(signal.SIGHUP, previous)
