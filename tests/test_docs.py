"""The manual: its examples run, its links resolve, and its reference is complete.

The `python` blocks of a page share one namespace. Of `sh` blocks, the lines that begin with
`permutext` are run. `<!-- not run: REASON -->` on the line above a fence leaves its block out.
"""

import re
import runpy
import shlex
import shutil
import socket
import sys
import tomllib
from collections import Counter
from itertools import takewhile
from pathlib import Path

import example_data
import pytest

import permutext as pt
from permutext.cli.app import COMMANDS

ROOT = Path(__file__).parent.parent
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*/*.md"))]
FENCE = re.compile(r"^(<!-- not run: .+ -->\n)?```(\w*)\n((?s:.*?))^```$", re.MULTILINE)
OUTPUT_ARGUMENT = re.compile(r"""(?:-o |--output |(?:save|export)\(")[^\s"]+""")

parametrize_pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def read_text(page):
    return page.read_text(encoding="utf-8")


def iter_commands(block):
    """Yield the arguments of each `permutext` line, up to any pipe or redirection."""
    for line in block.replace("\\\n", " ").splitlines():
        if line.startswith("permutext "):
            words = shlex.split(line.replace("$SPEECHES", pt.SPEECHES.as_posix()), comments=True)
            yield list(takewhile(lambda word: word not in ("|", ">"), words[1:]))


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    return example_data.write_files(tmp_path_factory.mktemp("examples"))


@pytest.fixture
def provide_files(files, tmp_path, monkeypatch):
    """Enter an empty directory, block sockets, and yield a function that adds example files."""

    def fail_on_network(*_, **__):
        pytest.fail("An example that uses the network needs <!-- not run: REASON --> above it.")

    def provide_files(example):
        for name in set(re.findall(r"\w[\w.-]*", OUTPUT_ARGUMENT.sub("", example))):
            if (files / name).exists() and not Path(name).exists():
                (shutil.copytree if (files / name).is_dir() else shutil.copy)(files / name, name)

    for method in ("bind", "connect", "connect_ex"):
        monkeypatch.setattr(socket.socket, method, fail_on_network)
    monkeypatch.setattr(socket, "getaddrinfo", fail_on_network)
    for module in ("permutext", "permutext.sample", "permutext.cli.demo"):
        monkeypatch.setattr(f"{module}.SPEECHES", files / "speeches.jsonl")
    monkeypatch.setenv("PERMUTEXT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("MPLBACKEND", "agg")
    monkeypatch.chdir(tmp_path)
    yield provide_files
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")


@parametrize_pages
def test_examples_run(page, files, provide_files, cli):
    text, names = read_text(page), example_data.create_variables(files)
    for fence in FENCE.finditer(text):
        is_skipped, language, block = fence.groups()
        if is_skipped:
            continue
        if language == "python":
            provide_files(block)
            padding = "\n" * text.count("\n", 0, fence.start(3))  # For tracebacks' line numbers.
            exec(compile(padding + block, page, "exec"), names)
            continue
        for arguments in iter_commands(block):
            line = shlex.join(arguments)
            assert language == "sh", f"Put `permutext {line}` in an sh block."
            provide_files(line)
            result = cli(*arguments)
            assert result.status == 0, f"permutext {line}\n{result.err}"


def test_an_example_cannot_use_a_socket(provide_files):
    with socket.socket() as opened, pytest.raises(pytest.fail.Exception, match="not run"):
        opened.bind(("127.0.0.1", 0))


def get_anchors(page):
    """Return the anchors that GitHub derives from a page's headings."""
    headings = re.findall(r"^#+ (.+)", FENCE.sub("", read_text(page)), re.MULTILINE)
    slugs = Counter(re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings)
    return {f"{slug}-{n}" if n else slug for slug, count in slugs.items() for n in range(count)}


@parametrize_pages
def test_links_resolve(page):
    prose = re.sub(r"`[^`]*`", "", FENCE.sub("", read_text(page)))
    broken = []
    for file, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        if not target.exists() or (anchor and anchor not in get_anchors(target)):
            broken.append((file, anchor))
    assert not broken


def test_the_readme_links_to_every_page():
    readme = read_text(ROOT / "README.md")
    assert not [
        page.name
        for page in ROOT.glob("docs/*/*.md")
        if f"(docs/{page.parent.name}/{page.name}" not in readme
    ]


def test_the_reference_is_complete():
    project = tomllib.loads(read_text(ROOT / "pyproject.toml"))["project"]
    source = "".join(map(read_text, ROOT.glob("src/**/*.py")))
    expected = [
        *(f"`{command}" for group in COMMANDS.values() for command in group),
        *(f"`pt.{name}" for name in pt.__all__),
        *(f"`{name}" for name in [*pt.algebra.__all__, *project["optional-dependencies"]]),
        *(f"`{variable}" for variable in re.findall(r"PERMUTEXT_\w+", source)),
    ]
    reference = read_text(ROOT / "docs/reference/overview.md")
    assert not [name for name in expected if not re.search(rf"{name}(?![\w-])", reference)]


def test_the_reference_names_only_existing_attributes(files):
    owners = example_data.create_variables(files)
    named = re.findall(r"`(pt|model|space)\.(\w+)", read_text(ROOT / "docs/reference/overview.md"))
    assert named and not [
        (owner, name) for owner, name in named if not hasattr(owners[owner], name)
    ]


def test_the_generated_reference_is_current():
    generator = runpy.run_path(str(ROOT / "docs/generate_reference.py"))
    for file_name, render_page in generator["PAGES"].items():
        is_current = read_text(generator["DIRECTORY"] / file_name) == render_page()
        assert is_current, "Run `python docs/generate_reference.py`."
