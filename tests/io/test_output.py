import os
import stat
import subprocess
import sys

import pytest

from permutext.errors import SettingError
from permutext.io.output import atomic_write
from permutext.io.tables import (
    write_table,
)
from permutext.results import Table


def test_a_file_is_replaced_atomically_and_only_with_force(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("old")
    with pytest.raises(SettingError, match="--force"):
        write_table(Table([], ["a"]), path)
    with pytest.raises(KeyboardInterrupt), atomic_write(path, force=True) as stream:
        stream.write(b"half")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
    write_table(Table([], ["a"]), path, force=True)
    assert path.read_text() == "a\n"


@pytest.fixture(params=["unnamed", "named"])
def temporary_file_kind(request, monkeypatch):
    if request.param == "named":
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    return request.param


@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_a_replaced_file_keeps_its_mode(tmp_path, mode, temporary_file_kind):
    path = tmp_path / "out"
    path.touch()
    path.chmod(mode)
    with atomic_write(path, force=True) as stream:
        assert stat.S_IMODE(os.fstat(stream.fileno()).st_mode) == mode
        stream.write(b"new")
    assert (stat.S_IMODE(path.stat().st_mode), path.read_bytes()) == (mode, b"new")


def test_a_killed_writer_leaves_no_temporary_file(tmp_path, temporary_file_kind):
    script = f"""
import os, sys
from permutext.io.output import atomic_write
if {temporary_file_kind == "named"}:
    vars(os).pop("O_TMPFILE", None)
with atomic_write(sys.argv[1]) as stream:
    stream.write(b"half")
    os.kill(os.getpid(), 9)
"""
    assert subprocess.run([sys.executable, "-c", script, tmp_path / "killed"]).returncode != 0
    if temporary_file_kind == "unnamed" and sys.platform == "linux":
        assert not list(tmp_path.iterdir())
    with atomic_write(tmp_path / "first"), atomic_write(tmp_path / "second"):
        pass
    assert sorted(path.name for path in tmp_path.iterdir()) == ["first", "second"]
