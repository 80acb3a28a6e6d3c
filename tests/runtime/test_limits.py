from types import SimpleNamespace

import proclimits
import pytest

import permutext as pt
from permutext.runtime import limits


@pytest.fixture
def set_cgroup(monkeypatch):
    """A function that sets the limits that the cgroups of a 16-core, 64 GB machine impose."""
    monkeypatch.setattr("os.process_cpu_count", lambda: 16)
    monkeypatch.setattr(proclimits, "get_machine_memory_bytes", lambda: 64 * 10**9)
    for name in "_get_cpu_quota", "_get_total_memory":
        monkeypatch.setattr(limits, name, getattr(limits, name).__wrapped__)

    def set_limits(cores, memory):
        monkeypatch.setattr(proclimits, "get_cpu_limit", lambda: cores)
        budget = memory and SimpleNamespace(limit=memory)
        monkeypatch.setattr(proclimits, "get_memory_budget", lambda: budget)

    return set_limits


@pytest.mark.parametrize(
    ("cores", "memory", "expected"),
    [
        (None, None, (16, 32 * 10**9)),
        (2.5, 4 * 10**9, (3, 2 * 10**9)),
        (0.2, 5 * 10**8, (1, limits.MIN_MEMORY)),
        (32, None, (16, 32 * 10**9)),
    ],
)
def test_defaults_follow_the_cgroup(set_cgroup, cores, memory, expected):
    set_cgroup(cores, memory)
    assert (limits.get_thread_count(), limits.get_memory_limit()) == expected


def test_an_inner_block_inherits_what_it_does_not_set():
    with pt.limits(threads=3, memory="1GiB"):
        with pt.limits(memory="700MB"):
            assert (limits.get_thread_count(), limits.get_memory_limit()) == (3, 700 * 10**6)
        assert limits.get_memory_limit() == 2**30
