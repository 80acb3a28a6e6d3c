"""Declared dependencies, and the behaviour when an extra is missing."""

import ast
import re
import shlex
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

import permutext as pt
from permutext.errors import import_extra

ROOT = Path(__file__).parent.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
EXTRAS = {
    name: packages for name, packages in PROJECT["optional-dependencies"].items() if name != "all"
}


@pytest.mark.parametrize("extra", EXTRAS)
def test_a_missing_extra_names_a_command_that_needs_no_checkout(extra):
    with pytest.raises(pt.MissingExtraError) as raised:
        import_extra("a_module_that_is_not_there", extra)
    pip, install, *packages = shlex.split(str(raised.value).partition("run: ")[2])
    assert (pip, install, sorted(packages)) == ("pip", "install", sorted(EXTRAS[extra]))


def test_every_public_name_and_the_help_need_no_extra():
    modules = "dask distributed starlette uvicorn gensim icu4py pandas pyarrow matplotlib sklearn"
    program = f"""
import pydoc, sys
sys.modules.update(dict.fromkeys({modules.split()} + ["openpyxl"]))
from permutext import *
print(pydoc.render_doc("permutext"))
"""
    process = subprocess.run([sys.executable, "-c", program], capture_output=True)
    assert process.returncode == 0 and b"RandomIndexing" in process.stdout, process.stderr


def test_the_source_imports_exactly_the_declared_extras():
    source = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("src/**/*.py"))
    assert set(re.findall(r'\bimport_extra\("[\w.]+", "(\w+)"\)', source)) == set(EXTRAS)


def test_every_imported_library_is_declared():
    def normalize_name(requirement):
        return re.match(r"[\w-]+", requirement)[0].lower().replace("_", "-")

    declared = {*map(normalize_name, sum(EXTRAS.values(), PROJECT["dependencies"])), "distributed"}
    imported = {
        name.partition(".")[0]
        for path in ROOT.glob("src/**/*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Import | ast.ImportFrom)
        for name in ([node.module] if hasattr(node, "module") else [a.name for a in node.names])
    } - {*sys.stdlib_module_names, "permutext"}
    distributions = packages_distributions()
    assert not {
        name
        for name in imported
        if declared.isdisjoint(map(normalize_name, distributions.get(name, [name])))
    }
