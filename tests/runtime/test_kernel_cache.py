"""The kernel cache never runs stale or corrupt code."""

import os
import subprocess
import sys

import numpy as np
import pytest
from numba.core import caching

from permutext.runtime import jit, kernel_cache

HELPERS = """
import numpy as np
from permutext.runtime.jit import inline_kernel
OFFSET, TABLE = 1, np.array([10, 20])
@inline_kernel
def add_offset(value):
    "A docstring."
    return value + OFFSET + TABLE[1]
"""
KERNELS = """
from permutext.runtime.jit import kernel
from sample import helpers
@kernel
def compute(value):
    return 2 * helpers.add_offset(value)
"""


@pytest.fixture
def import_kernel(tmp_path, monkeypatch):
    """A function that writes `helpers` into a package, and imports the kernel that calls it."""
    package = tmp_path / "sample"
    package.mkdir()
    (package / "kernels.py").write_text(KERNELS)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(kernel_cache, "get_cache_directory", lambda: tmp_path / "cache")

    def import_fresh(helpers=HELPERS):
        (package / "helpers.py").write_text(helpers)
        for name in "sample", "sample.helpers", "sample.kernels":
            sys.modules.pop(name, None)
        return __import__("sample.kernels").kernels.compute

    return import_fresh


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [("= 1,", "= 2,", 44), ("20]", "30]", 62), ("value + OFFSET", "value - OFFSET", 38)],
)
def test_a_change_in_another_file_recompiles(import_kernel, old, new, expected):
    assert import_kernel()(0) == 42
    assert import_kernel(HELPERS.replace(old, new))(0) == expected


def test_comments_and_docstrings_do_not_recompile(import_kernel):
    import_kernel()(0)
    compute = import_kernel("# A comment.\n" + HELPERS.replace("A docstring", "Another"))
    assert compute(0) == 42 and not compute.stats.cache_misses
    assert compute(np.float64(0.5)) == 43 and len(compute.stats.cache_misses) == 1


@pytest.mark.parametrize("corrupt", [lambda data: b"", lambda data: data[:-9] + bytes(9)])
def test_a_corrupt_file_is_recompiled_and_replaced(import_kernel, tmp_path, corrupt):
    import_kernel()(0)
    (path,) = (tmp_path / "cache").iterdir()
    path.write_bytes(corrupt(path.read_bytes()))
    for expected_miss_count in 1, 0:
        compute = import_kernel()
        assert compute(0) == 42 and len(compute.stats.cache_misses) == expected_miss_count


def test_every_kernel_has_the_same_key_in_every_process():
    program = """
import gc, importlib, pkgutil, permutext
from numba.core.dispatcher import Dispatcher
from permutext.runtime.kernel_cache import hash_dependencies
from pathlib import Path
root = Path(permutext.__file__).parent
for path in root.rglob("*.py"):
    if "runtime.jit import" in path.read_text(encoding="utf-8"):
        importlib.import_module(".".join(path.relative_to(root.parent).with_suffix("").parts))
kernels = [item for item in gc.get_objects() if isinstance(item, Dispatcher)]
print(*sorted(hash_dependencies(k) for k in kernels if k.py_func.__module__[:9] == "permutext"))
"""
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", program], env=os.environ | {"PYTHONHASHSEED": seed}
        ).split()
        for seed in "12"
    )
    assert len(first) > 30 and first == second


def test_kernels_run_where_no_cache_is_writable():
    program = "from permutext.runtime.jit import kernel; print(kernel(lambda value: value + 1)(0))"
    environment = os.environ | {"NUMBA_CACHE_LOCATOR_CLASSES": "ZipCacheLocator"}
    assert subprocess.check_output([sys.executable, "-c", program], env=environment) == b"1\n"


@pytest.mark.parametrize("is_writable", [True, False])
def test_the_compilation_notice_depends_on_a_writable_cache(is_writable, monkeypatch, caplog):
    if not is_writable:
        monkeypatch.setattr(caching.CacheImpl, "_locator_classes", [])
    monkeypatch.setattr(jit, "get_cache_directory", kernel_cache.get_cache_directory.__wrapped__)
    with caplog.at_level("INFO", "permutext"):
        jit._log_first_compilation.__wrapped__()
    assert ("later runs skip" in caplog.text) == is_writable
    assert ("NUMBA_CACHE_DIR" in caplog.text) != is_writable
