"""A real scheduler and two worker processes, on loopback."""

import gzip
import json
import os
import shutil
import signal
import socket
import ssl
import time
from contextlib import suppress
from functools import reduce
from operator import add

import psutil
import pytest
from long_runs import LAYOUTS, generate_prose

import permutext as pt
from permutext import cluster
from permutext.cluster import clients, jobs, shards, tasks
from permutext.tokenization.boundaries import get_boundary_pattern
from permutext.transforms import refinement

distributed = pytest.importorskip("distributed")
dask_config = pytest.importorskip("dask.config")
key_split = pytest.importorskip("dask.utils").key_split

# Run by each process of the cluster: reject and log any address other than loopback.
AUDIT_HOOK = """
import sys

def audit_socket(event, arguments):
    if event in ("socket.connect", "socket.bind", "socket.sendto"):
        host = arguments[1][0] if isinstance(arguments[1], tuple) else None
    elif event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"):
        host = arguments[0]
    else:
        return
    if active and host not in (None, "127.0.0.1", "::1", "localhost"):
        with open({log!r}, "a") as file:
            print(event, repr(host), file=file)
        raise OSError("not loopback")

active = True
sys.addaudithook(audit_socket)
"""


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    directory = tmp_path_factory.mktemp("audit_socket")
    log, hook_globals = directory / "log", {}
    code = AUDIT_HOOK.format(log=str(log))
    (directory / "sitecustomize.py").write_text(code)
    exec(code, hook_globals)
    try:
        # Dask retries a connection to a killed worker until this timeout, by default 30 seconds.
        timeout = dask_config.set({"distributed.comm.timeouts.connect": "8s"})
        with pytest.MonkeyPatch.context() as patch, timeout:
            patch.setenv("PYTHONPATH", str(directory), prepend=os.pathsep)
            with pt.limits(2, "4GB"), cluster.connect_cluster("local") as client:
                assert all(client.run(lambda: __import__("sitecustomize").active).values())
                # The commands connect with the credentials in Dask's configuration.
                credentials = {
                    "distributed.comm.tls.ca-file": client.security.tls_ca_file,
                    "distributed.comm.tls.client.cert": client.security.tls_client_cert,
                    "distributed.comm.tls.client.key": client.security.tls_client_key,
                }
                with dask_config.set(credentials):
                    yield client
    finally:
        hook_globals["active"] = False
    assert not log.exists(), log.read_text()


@pytest.fixture
def files(tmp_path, monkeypatch):
    """A plain file that is split several times, and small files of other formats."""
    monkeypatch.setattr(shards, "MAX_SHARD_BYTES", 20_000)
    monkeypatch.setattr(shards, "MIN_SHARD_BYTES", 1000)
    directory = tmp_path / "corpus"
    directory.mkdir()
    (directory / "a.txt").write_bytes(generate_prose(150, 1).encode("utf-8-sig"))
    (directory / "b.txt.gz").write_bytes(gzip.compress(generate_prose(20, 2).encode()))
    (directory / "c.jsonl").write_text(
        "\n".join(json.dumps({"text": generate_prose(1, n)}) for n in range(9))
    )
    return directory


def learn_unplanned(corpus, client):
    with jobs.start_job(pt.RandomIndexing(), corpus, client) as job:
        return job.learn_contents()


def load_stored_vectors(path):
    """Return the words and the bytes of the default space, which the directory must contain."""
    model = pt.load(path)
    assert model.info()["vectors"]
    return model.space().words, model.space().vectors.tobytes()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_shards_add_up_to_the_whole(files, layout):
    model = pt.RandomIndexing(**LAYOUTS[layout])
    partitions = shards.partition_corpus(
        pt.read(files),
        model.tokenizer,
        get_boundary_pattern(model.tokenizer, model.context_unit),
        7,
    )
    assert len(partitions) >= (2 if layout == "file documents" else 6)
    assert (
        reduce(add, map(model.train_delta, partitions)).fingerprint()
        == model.update(files).fingerprint()
    )


@pytest.mark.parametrize(
    ("name", "encoding"), [("a.jsonl", "utf-8"), ("a.txt.gz", "utf-8"), ("a.txt", "utf-16")]
)
def test_only_plain_utf8_is_split(files, name, encoding):
    text = generate_prose(100) if "txt" in name else '{"text": "a record"}\n' * 3000
    data = text.encode(encoding)
    (files / name).write_bytes(gzip.compress(data, 0) if name.endswith("gz") else data)
    assert (
        len(
            shards.partition_corpus(
                pt.read(files / name, encoding=encoding), pt.Tokenizer(), rb"\n", 4
            )
        )
        == 1
    )


def test_nothing_listens_beyond_loopback(client):
    pids = [os.getpid(), *client.run(os.getpid).values()]
    sockets = [connection for pid in pids for connection in psutil.Process(pid).net_connections()]
    assert len(set(pids)) == 3
    assert {connection.laddr.ip for connection in sockets if connection.status == "LISTEN"} == {
        "127.0.0.1"
    }


def test_a_local_cluster_rejects_clients_without_its_key(client):
    nannies = client.run(lambda dask_worker: dask_worker.nanny)
    context = ssl.create_default_context(cadata=client.security.tls_ca_file)
    context.check_hostname = False
    for address in [client.scheduler.address, *nannies, *nannies.values()]:
        assert address.startswith("tls://127.0.0.1:")
        port = int(address.rpartition(":")[2])
        with (
            socket.create_connection(("127.0.0.1", port), timeout=30) as connection,
            suppress(ssl.SSLError, ConnectionError),
        ):
            assert context.wrap_socket(connection).recv(1) == b""  # Dask would send a handshake.


@pytest.mark.parametrize("is_release", [True, False])
def test_a_worker_with_other_code_is_rejected(client, files, is_release):
    def patch_worker():
        import permutext.cluster.versions

        permutext.patcher = pytest.MonkeyPatch()
        if is_release:
            permutext.patcher.setattr(permutext, "__version__", "0.0.1")
        else:
            permutext.patcher.setattr(permutext.cluster.versions, "_hash_source_files", lambda: "0")

    client.run(patch_worker)
    try:
        with pytest.raises(clients.ClusterError, match=r"worker.* has permutext .*same version"):
            cluster.part(pt.RandomIndexing(), files, client)
    finally:
        client.run(lambda: __import__("permutext").patcher.undo())


def test_workers_ignore_sigint(client):
    assert set(client.run(signal.getsignal, signal.SIGINT).values()) == {signal.SIG_IGN}


@pytest.mark.parametrize("preset", ["rpm", "ri-documents", "beagle"])
def test_a_cluster_equals_a_single_run(client, files, preset):
    part = cluster.part(pt.preset(preset), files, client)
    assert part.fingerprint() == pt.preset(preset).update(files).fingerprint()


@pytest.mark.parametrize(
    "options",
    [{}, {"min_count": 60, "spelling": True, "channel": "order"}],  # Some blocks get no vectors.
)
def test_workers_build_the_same_vectors(client, files, tmp_path, monkeypatch, options):
    model = pt.RandomIndexing(size=8, **options)
    pt.train(files, tmp_path / "local", model, vectors=True)
    monkeypatch.delattr(refinement, "_project_rows")  # The client must project nothing.
    pt.train(files, tmp_path / "cluster", model, cluster=client, vectors=True)
    assert load_stored_vectors(tmp_path / "cluster") == load_stored_vectors(tmp_path / "local")


@pytest.mark.parametrize("cause", ["earlier text", "exact counts", "cluster error"])
def test_the_client_builds_the_vectors_that_workers_cannot(
    client, files, tmp_path, monkeypatch, caplog, cause
):
    model = pt.preset("pmi" if cause == "exact counts" else "default", refine=True, size=8)
    if cause == "earlier text":
        model.update([generate_prose(5, 9)])

    def fail_task(*arguments):
        raise OSError("lost")

    monkeypatch.setattr(tasks, "project_block", fail_task)
    pt.train(files, tmp_path / "local", model, vectors=True)
    pt.train(files, tmp_path / "cluster", model, cluster=client, vectors=True)
    assert load_stored_vectors(tmp_path / "cluster") == load_stored_vectors(tmp_path / "local")
    assert ("The cluster failed: lost" in caplog.text) == (cause == "cluster error")


@pytest.mark.parametrize("preset", ["default", "rpm", "ri-documents"])
def test_two_workers_share_one_plain_shard_by_words(client, files, monkeypatch, preset):
    monkeypatch.setattr(shards, "MAX_SHARD_BYTES", 1 << 29)
    monkeypatch.setattr(tasks, "sum_blocks", lambda *arguments: 1 / 0)  # Nothing is added.
    part, expected = cluster.part(pt.preset(preset), files / "a.txt", client), pt.preset(preset)
    assert part.fingerprint() == expected.update(files / "a.txt").fingerprint()
    hashes = part.materialize_contents().hashes, expected.materialize_contents().hashes
    assert len({each.compact().segments[0].tobytes() for each in hashes}) == 1


def test_a_cluster_records_its_files_and_sentences(client, files, tmp_path):
    model = pt.train(files, tmp_path / "model", cluster=client).model
    assert pt.update(tmp_path / "model", files, cluster=client).words == 0
    with (files / "a.txt").open("a") as file:
        file.write("\n\n" + generate_prose(30, 5))
    updated = pt.update(tmp_path / "model", files, cluster=client).model
    assert updated.fingerprint() == pt.RandomIndexing().update(files).fingerprint()
    with pytest.raises(pt.ModelError, match="not in the model"):
        updated.forget([" ".join(model.words[:3] * 4)])
    with pytest.raises(pt.ModelError, match="allow"):
        updated + cluster.part(pt.RandomIndexing(), files / "c.jsonl", client)
    assert updated.forget(files).tokens == 0


def test_a_file_that_grows_during_a_job_is_read_as_it_was(client, files):
    corpus = pt.read(files / "a.txt")
    corpus = corpus.with_files(file._replace(stop=file.size) for file in corpus.files)
    expected = pt.RandomIndexing().update(corpus).tokens
    with (files / "a.txt").open("a") as file:
        file.write("\nOne more line.\n")
    assert learn_unplanned(corpus, client).state.token_count == expected


def test_only_blocks_move_between_workers(client, files, monkeypatch):
    monkeypatch.setattr(shards, "MAX_SHARD_BYTES", 1 << 29)
    for _ in range(10):  # On a busy machine, one worker may take both shards.
        cluster.part(pt.RandomIndexing(), files, client)
        logs = client.run(lambda dask_worker: [*dask_worker.transfer_incoming_log]).values()
        if moved := {key_split(key) for log in logs for entry in log for key in entry["keys"]}:
            break
    assert "split-stage" in moved
    assert moved <= {"split-stage", "sum_blocks", "basis"}


def test_blocks_are_spilled_but_shard_results_are_not(client, files):
    def lower_spill_threshold(dask_worker):
        data, spilled = dask_worker.data, []
        dask_worker.before, data.n = (data.n, spilled), 2000
        data.fast_to_slow_callbacks.append(lambda key, value: spilled.append(key))

    def restore_spill_threshold(dask_worker):
        data = dask_worker.data
        data.fast_to_slow_callbacks.pop()
        data.n, spilled = dask_worker.before
        return spilled

    client.run(lower_spill_threshold)
    try:
        cluster.part(pt.RandomIndexing(), files, client)
    finally:
        spilled = {
            key_split(key) for keys in client.run(restore_spill_threshold).values() for key in keys
        }
    assert "split-stage" in spilled and "process_shard" not in spilled


def test_commands_connect_by_address(cli, client, files, tmp_path):
    output, cluster_option = tmp_path / "output.ptx", ["--cluster", client.scheduler.address]
    (tiny := tmp_path / "tiny.txt").write_text("Two words")
    assert cli("train", tiny, "-o", output, "--no-vectors", *cluster_option).status == 0
    assert cli("update", output, files, *cluster_option).status == 0
    assert pt.load(output).fingerprint() == pt.RandomIndexing().update([tiny, files]).fingerprint()


def test_workers_errors_and_warnings_reach_the_user(cli, client, files, tmp_path):
    (invalid_path := tmp_path / "bad.txt").write_bytes(b"one two three\n" * 3000 + b"\xff\n")
    command = ["train", invalid_path, "-o", tmp_path / "output.ptx", "--no-vectors", "--force"]
    cluster_option = ["--cluster", client.scheduler.address]
    failed = cli(*command, *cluster_option)
    assert (failed.status, "line 3,001 (byte 42,000)" in failed.err) == (1, True)
    assert failed.err == cli(*command).err
    assert cli(*command, *cluster_option, "--errors", "replace").err.count("replaced 1 byte") == 1
    invalid_path.write_text("...\n" * 10_000)
    assert "no words" in cli(*command, *cluster_option).err


def test_a_file_that_differs_on_a_worker_is_rejected(client, files):
    corpus = pt.read(files)
    (files / "c.jsonl").write_text('{"text": "other"}')
    with pytest.raises(pt.InputError, match="same files"):
        learn_unplanned(corpus, client)


def test_all_training_methods_give_one_fingerprint_even_with_a_killed_worker(
    client, files, tmp_path
):
    marker = tmp_path / "killed"

    class KillWorkerOnce(distributed.WorkerPlugin):
        """The first worker to finish a sum is killed, which loses its blocks."""

        def transition(self, key, start, finish, **details):
            if str(key).startswith("sum_blocks") and finish == "memory" and not marker.exists():
                marker.touch()
                os.kill(os.getpid(), signal.SIGKILL)

    before = set(client.run(os.getpid).values())
    client.register_plugin(KillWorkerOnce(), name="die-once")
    on_cluster = pt.train(files, tmp_path / "a.ptx", cluster=client).model
    assert marker.exists()
    assert not all(map(psutil.pid_exists, before))

    paths = sorted(files.iterdir())
    parts = [pt.RandomIndexing().update(file) for file in paths]
    models = [
        on_cluster,
        pt.RandomIndexing().update(files),
        pt.RandomIndexing().update(files, threads=1, memory="400MB"),
        pt.train(files, tmp_path / "b.ptx", checkpoint_words=7000).model,
        reduce(lambda model, file: model.update(file), paths, pt.RandomIndexing()),
        reduce(add, reversed(parts)),
        on_cluster.merge(parts[0], allow_duplicates=True) - parts[0],
    ]
    assert len({model.fingerprint() for model in models}) == 1


def test_the_ledger_records_what_the_workers_found(client, tmp_path):
    (directory := tmp_path / "texts").mkdir()
    (directory / "a.txt").write_text(generate_prose(2))
    archive = shutil.make_archive(tmp_path / "packed", "zip", directory)
    (directory / "image").write_bytes(b"\x89PNG")
    model = cluster.part(pt.RandomIndexing(), pt.read(archive, directory / "im*"), client)
    assert [source["name"] for source in model.info()["sources"]] == ["packed.zip"]
    assert model.tokens == model.update(directory).tokens


def test_losing_the_last_worker_times_out(client, files, monkeypatch, caplog):
    """This closes the workers, so it is the last test that uses `client`."""
    monkeypatch.setattr(clients, "WORKER_POLL_SECONDS", 0.05)
    submit_graph = jobs.Job._submit_graph

    def close_workers_and_submit(*arguments):
        client.cluster.scale(0)
        while client.nthreads():
            time.sleep(0.05)
        return submit_graph(*arguments)

    monkeypatch.setattr(jobs.Job, "_submit_graph", close_workers_and_submit)
    with (
        dask_config.set({clients.NO_WORKERS_TIMEOUT_SETTING: "200ms"}),
        pytest.raises(clients.ClusterError, match=r"last worker.* 0\.2 seconds"),
    ):
        cluster.part(pt.RandomIndexing(), files, client)
    assert "has no workers" in caplog.text


@pytest.mark.parametrize("address", ["locl", "127.0.0.1", "127.0.0.1:port", 8786])
def test_an_invalid_address_is_rejected(files, address):
    with pytest.raises(pt.SettingError, match="must be local"):
        cluster.part(pt.RandomIndexing(), files, address)


def test_an_unreachable_scheduler_gives_a_one_line_error(cli, files, tmp_path, monkeypatch):
    monkeypatch.setattr(clients, "CONNECT_TIMEOUT_SECONDS", 0.2)
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unlistening.getsockname()[1]}"
        result = cli("train", files, "-o", tmp_path / "output.ptx", "--cluster", address)
    assert (result.status, result.err.count("\n"), "Cannot connect" in result.err) == (1, 1, True)
