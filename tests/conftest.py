import os
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings

from permutext.cli.app import run_command

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def cli(capsys):
    """A function that runs a command in this process and returns .status, .out and .err."""

    def run_cli(*arguments):
        capsys.readouterr()
        status = run_command([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return run_cli


@pytest.fixture(scope="session")
def data():
    """The directory of real corpora and ratings, if there is one."""
    if not Path(os.environ.get("PERMUTEXT_DATA", ""), "ratings").is_dir():
        pytest.skip("PERMUTEXT_DATA does not name the data directory")
    return Path(os.environ["PERMUTEXT_DATA"])
