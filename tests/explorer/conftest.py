import random
import re
import signal
import subprocess
import sys

import psutil
import pytest

import permutext as pt


@pytest.fixture(scope="package")
def models_directory(tmp_path_factory):
    """Two saved models. "kingdom" moves between topics, and two words look like code."""
    topics = [[f"{topic}{letter}" for letter in "abcdefghijklmnopqrst"] for topic in "wxyz"]
    topics[0] += ["king", "<img/src=x/onerror=alert(1)>", "=1+1"]
    models = {}
    for model_index, name in enumerate(["old", "<i>new</i>"]):
        rng = random.Random(model_index)
        words = [topic + ["kingdom"] * (n == model_index) for n, topic in enumerate(topics)]
        sentences = [rng.choices(words[n % 4], k=8) for n in range(1200)]
        models[name] = pt.RandomIndexing(size=4, min_count=2).update(
            sentences + [["martin", "luther", "king"]] * 30 + [["xylem", "kingdom"]]
        )
    path = tmp_path_factory.mktemp("explorer") / "models"
    pt.save_models(models, path)
    return path


@pytest.fixture(scope="package")
def address(models_directory):
    yield from serve_explorer(models_directory)


@pytest.fixture(scope="package")
def corpus_address(tmp_path_factory):
    """An explorer with a model, its corpus, and a document index of the same text."""
    directory, rng = tmp_path_factory.mktemp("corpus"), random.Random(0)
    topics = "bank river boat water fish shore", "bank money loan credit cash debt"
    texts = [" ".join(rng.choices(topics[n % 2].split(), k=12)) for n in range(200)]
    texts.append("The <i>river</i> bank flooded & the zx81 sank.")
    corpus, model, index = (directory / name for name in ("corpus.txt", "model.ptx", "documents"))
    corpus.write_text("\n\n".join(texts))
    pt.RandomIndexing(size=4).update(corpus).save(model)
    pt.DocumentIndex.build(texts).save(index)
    yield from serve_explorer(model, index, "--corpus", corpus)


def serve_explorer(*arguments):
    """Yield the address that the command prints. It must listen on loopback and stop cleanly."""
    command = [sys.executable, "-m", "permutext", "explore", *arguments, "--no-browser"]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a shell may ignore it
    ) as server:
        try:
            printed_address = re.search(r"http://\S+", server.stdout.readline())[0]
            sockets = psutil.Process(server.pid).net_connections()
            assert {connection.laddr.ip for connection in sockets} == {"127.0.0.1"}
            yield printed_address
            server.send_signal(signal.SIGINT)
            assert server.wait(30) == 0
        finally:
            server.kill()
