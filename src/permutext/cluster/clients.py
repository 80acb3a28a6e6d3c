"""Starting a Dask cluster on this machine, or connecting to the user's."""

from __future__ import annotations

import logging
import signal
import tempfile
import threading
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from time import monotonic
from typing import TYPE_CHECKING, cast

from permutext.errors import PermutextError, SettingError, import_extra
from permutext.runtime.limits import MIN_MEMORY, get_memory_limit, get_thread_count
from permutext.runtime.logging import log

if TYPE_CHECKING:
    from distributed import Client, Future
    from distributed.client import VersionsDict

LOOPBACK = "127.0.0.1"
CONNECT_TIMEOUT_SECONDS = 10
FIRST_WORKER_TIMEOUT_SECONDS = 600
NO_WORKERS_TIMEOUT_SECONDS = 60  # unless Dask's setting below is given
NO_WORKERS_TIMEOUT_SETTING = "distributed.scheduler.no-workers-timeout"
WORKER_POLL_SECONDS = 1

_LOCAL_CLUSTER_CONFIG: dict[str, object] = {
    # The scheduler and workers always run an HTTP server, so remove all of its routes.
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    # Mapped files count towards resident memory, but are no reason to pause or kill a worker.
    "distributed.worker.memory.pause": False,
    "distributed.worker.memory.terminate": False,
    "distributed.worker.memory.spill": False,
    "distributed.worker.memory.target": 0.3,
    # Dask's default trims the heap so often that page faults slow training.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
}


class ClusterError(PermutextError):
    """A cluster cannot be reached, or cannot finish the job."""


@contextmanager
def connect_cluster(cluster: Client | str) -> Iterator[Client]:
    """Yield a Dask client that has at least one worker.

    Args:
        cluster: A client, a scheduler's address, or "local". A local cluster has a single-threaded
            worker process for each thread that `limits` allows, listens on loopback only, and
            accepts only clients that hold its temporary TLS key.

    Raises:
        SettingError: If `cluster` is none of these.
        ClusterError: If the scheduler is unreachable, no worker connects, or the cluster has
            another version of permutext.
    """
    distributed = import_extra("distributed", "cluster")
    if isinstance(cluster, distributed.Client):
        yield _validate_versions(_wait_for_first_worker(cluster))
    elif cluster == "local":
        with _start_local_cluster() as client:
            yield client
    else:
        with _connect_to_scheduler(cluster) as client:
            yield _validate_versions(_wait_for_first_worker(client))


@contextmanager
def _start_local_cluster() -> Iterator[Client]:
    import dask.config
    from distributed import Client, LocalCluster

    import_extra("cryptography", "cluster")
    worker_count = min(get_thread_count(), max(get_memory_limit() // MIN_MEMORY - 1, 1))
    with ExitStack() as stack:
        # Workers import modules from their scratch directory, and Dask's default one is shared.
        scratch = tempfile.TemporaryDirectory(prefix="permutext-", ignore_cleanup_errors=True)
        private_config = {"temporary-directory": stack.enter_context(scratch)}
        stack.enter_context(dask.config.set(_LOCAL_CLUSTER_CONFIG | private_config))
        with _ignore_sigint():
            cluster = LocalCluster(
                n_workers=worker_count,
                threads_per_worker=1,
                memory_limit=max(get_memory_limit() // (worker_count + 1), MIN_MEMORY),
                processes=True,
                protocol="tls://",
                security=True,
                host=LOOPBACK,
                dashboard_address=f"{LOOPBACK}:0",
                scheduler_kwargs={"dashboard": False},
                silence_logs=logging.CRITICAL,
            )
            stack.enter_context(cluster)
        with Client(cluster, direct_to_workers=True, set_as_default=False) as client:
            client.wait_for_workers(worker_count, timeout=FIRST_WORKER_TIMEOUT_SECONDS)
            yield client


@contextmanager
def _ignore_sigint() -> Iterator[None]:
    """Make child processes started in this block ignore Ctrl-C, so that the parent closes them."""
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            previous_handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
            stack.callback(signal.signal, signal.SIGINT, previous_handler or signal.SIG_DFL)
        yield


def _connect_to_scheduler(address: object) -> Client:
    from distributed import Client

    scheme, _, authority = str(address).rpartition("://")
    host, _, port = authority.rpartition(":")
    is_valid = host and port.isdecimal() and int(port) < 1 << 16 and scheme != "inproc"
    if not (isinstance(address, str) and is_valid):
        raise SettingError(
            "cluster must be local, a scheduler's address such as tcp://host:8786, or in Python "
            f"a Client, not {address!r:.60}."
        )
    try:
        return Client(address, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise ClusterError(f"Cannot connect to the Dask scheduler at {address}: {error}") from error


def _wait_for_first_worker(client: Client) -> Client:
    if not client.nthreads():
        log.warning("Waiting for the cluster's first worker.")
        try:
            client.wait_for_workers(1, timeout=FIRST_WORKER_TIMEOUT_SECONDS)
        except TimeoutError as error:
            raise ClusterError(
                f"No worker connected within {FIRST_WORKER_TIMEOUT_SECONDS} seconds."
            ) from error
    return client


def _validate_versions(client: Client) -> Client:
    """Reject another release before its tasks fail to unpickle. Tasks compare the exact build."""
    versions = cast("VersionsDict", client.get_versions(packages=["permutext"]))
    processes = {f"The worker at {address}": info for address, info in versions["workers"].items()}
    expected_version = versions["client"]["packages"].get("permutext")  # from package metadata
    for process, info in (processes | {"The scheduler": versions["scheduler"]}).items():
        if (version := info["packages"].get("permutext")) != expected_version:
            build = f"permutext {version}" if version else "no permutext"
            raise make_version_error(process, build, f"permutext {expected_version}")
    return client


def make_version_error(process: str, actual_build: str, expected_build: str) -> ClusterError:
    """Return the error for a process of the cluster that runs other code than the client."""
    return ClusterError(
        f"{process} has {actual_build}, but this process has {expected_build}. Install the same "
        "version on every machine, and restart the cluster."
    )


def cancel_futures(client: Client, futures: Collection[Future]) -> None:
    """Cancel tasks and release their results, unless the scheduler is already lost."""
    if client.status == "running":
        with suppress(OSError):
            client.cancel(list(futures))


@contextmanager
def supervise_futures(client: Client, futures: Collection[Future]) -> Iterator[None]:
    """Raise Dask's errors as `ClusterError`, and cancel `futures` on any failure."""
    from distributed import KilledWorker
    from distributed.client import ClosedClientError

    if client.status != "running":
        raise ClusterError("The connection to the scheduler was lost.")
    cancel_job = partial(cancel_futures, client, futures)
    with ExitStack() as stack:
        stack.callback(cancel_job)
        try:
            with _monitor_workers(client, cancel_job):
                yield
        except KilledWorker as error:
            raise ClusterError(
                "One task has killed several workers in turn, most likely for lack of memory."
            ) from error
        except (CancelledError, ClosedClientError, OSError) as error:
            raise ClusterError(f"The cluster failed: {error}") from error
        stack.pop_all()


@contextmanager
def _monitor_workers(client: Client, cancel_job: Callable[[], None]) -> Iterator[None]:
    """Call `cancel_job` and raise `ClusterError` if the cluster has no worker for too long."""
    import dask.config
    from dask.utils import parse_timedelta

    setting = dask.config.get(NO_WORKERS_TIMEOUT_SETTING, None)
    timeout = parse_timedelta(setting or NO_WORKERS_TIMEOUT_SECONDS)
    finished, timed_out = threading.Event(), threading.Event()

    def poll_workers() -> None:
        deadline = None
        # If the scheduler itself is lost, the client cancels every future.
        with suppress(OSError, RuntimeError):
            while not finished.wait(WORKER_POLL_SECONDS):
                if client.nthreads():
                    deadline = None
                elif deadline is None:
                    log.warning(f"The cluster has no workers. Waiting {timeout:g} seconds for one.")
                    deadline = monotonic() + timeout
                elif monotonic() >= deadline:
                    timed_out.set()
                    cancel_job()
                    return

    threading.Thread(target=poll_workers, daemon=True).start()
    try:
        yield
    except Exception as error:
        if not timed_out.is_set():
            raise
        raise ClusterError(
            f"The cluster lost its last worker, and none connected within {timeout:g} seconds. To "
            f"wait longer, set Dask's {NO_WORKERS_TIMEOUT_SETTING}."
        ) from error
    finally:
        finished.set()
