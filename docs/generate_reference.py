"""Writes `reference/python.md` and `reference/commands.md` from the docstrings.

python docs/generate_reference.py
"""

import inspect
import re
from annotationlib import Format
from collections.abc import Iterator
from functools import cached_property
from operator import attrgetter
from pathlib import Path

import docstring_parser
from cyclopts import App

import permutext as pt
from permutext.cli.app import COMMANDS, create_app

DIRECTORY = Path(__file__).parent / "reference"
NOTICE = "<!-- Generated from the docstrings by docs/generate_reference.py. -->"

# The public members of classes that also have members for use by the package alone.
MEMBERS = {
    "pt.Model": "update forget merge words count tokens space basis vector explain_similarity "
    "before after at fill save info fingerprint",
    "pt.RandomIndexing": "index_vector",
    "pt.Beagle": "environment_vector placeholder permutations",
    "pt.Basis": "size project to_arrays from_arrays",
    "pt.Tokenizer": "words sentences normalize",
    "pt.Space": "words vectors counts description dimensions index neighbors neighbors_many "
    "similarity analogy embed_texts guess subset with_counts export to_gensim",
    "pt.Comparison": "neighbors changes drift affinities estimate_affinities",
    "pt.UnknownWordError": "",
}


def normalize_text(text: str | None) -> str:
    """Join wrapped lines, and escape the text for a table cell."""
    return " ".join((text or "").split()).replace("|", "\\|")


def render_table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(normalize_text, cells))} |" for cells in lines)


def format_signature(name: str, function: object) -> str:
    signature = inspect.signature(function, annotation_format=Format.STRING)
    parameters = [p for p in signature.parameters.values() if p.name not in ("self", "cls")]
    signature = signature.replace(parameters=parameters)
    if inspect.isclass(function):
        signature = signature.replace(return_annotation=signature.empty)
    text = signature.format(max_width=96 - len(name), quote_annotation_strings=False)
    return f"```text\n{name}{re.sub(r'<function (\w+) at \w+>', r'\1', text)}\n```"


def render_docstring(text: str) -> Iterator[str]:
    docstring = docstring_parser.parse(text, docstring_parser.Style.GOOGLE)
    yield from filter(None, [docstring.short_description, docstring.long_description])
    for heading, kind in ("Parameter", "param"), ("Attribute", "attribute"):
        rows = [[f"`{p.arg_name}`", p.description] for p in docstring.params if p.args[0] == kind]
        if rows:
            yield render_table([heading, "Description"], rows)
    if section := re.search(r"^(?:Returns|Yields):\n((?: .*\n?)+)", text, re.MULTILINE):
        yield f"**Returns:** {normalize_text(section[1])}"
    for error in docstring.raises:
        yield f"**Raises `{error.type_name}`:** {normalize_text(error.description)}"


def render_object(name: str, value: object, level: int) -> Iterator[str]:
    yield f"{'#' * level} `{name}`"
    is_error = inspect.isclass(value) and issubclass(value, BaseException)
    if is_error:
        yield f"A subclass of {' and '.join(f'`{base.__name__}`' for base in value.__bases__)}."
    elif callable(value) and not inspect.isabstract(value):
        yield format_signature(name, value)
    yield from render_docstring(inspect.getdoc(value) or "")
    if not inspect.isclass(value):
        return
    own_members = [
        member
        for member, attribute in vars(value).items()
        if member[0] != "_"
        and (inspect.isroutine(attribute) or isinstance(attribute, property | cached_property))
    ]
    for member in MEMBERS[name].split() if name in MEMBERS else own_members:
        if hasattr(value, member):  # Instance attributes are listed by the class's docstring.
            qualified_name = f"{name.rpartition('.')[2]}.{member}"
            yield from render_object(qualified_name, getattr(value, member), level + 1)


def render_python_reference() -> str:
    blocks = ["# Python reference", NOTICE, "The names assume `import permutext as pt`."]
    names = [name for name in pt.__all__ if callable(getattr(pt, name))]
    for package in "algebra", "experiments", "plots", "sklearn":
        names += (f"{package}.{name}" for name in getattr(pt, package).__all__)
    for name in names:
        if callable(value := attrgetter(name)(pt)):
            blocks += render_object(f"pt.{name}", value, 2)
    return "\n\n".join(blocks) + "\n"


def render_command(name: str, app: App, shared_options: dict[str, None]) -> Iterator[str]:
    """Describe a command. Options that come from a shared group are added to `shared_options`."""
    yield f"### `permutext {name}`"
    docstring = docstring_parser.parse(app.help)
    yield from filter(None, [docstring.short_description, docstring.long_description])
    if app.default_command is None:
        for subcommand in (each for each in app if each[0] != "-"):
            yield from render_command(f"{name} {subcommand}", app[subcommand], shared_options)
        return
    rows, shared_names = [], []
    for argument in app.assemble_argument_collection(parse_docstring=True):
        if argument.show:
            label = ", ".join(f"`{each}`" for each in argument.names)
            default = argument.field_info.default
            has_default = isinstance(default, str | int | float) and not isinstance(default, bool)
            description = (argument.parameter.help or "") + f" Default: `{default}`." * has_default
            if argument.keys:
                shared_options[label, description] = None
                shared_names.append(f"`{argument.name}`")
            else:
                rows.append([label, description])
    if rows:
        yield render_table(["Argument", "Description"], rows)
    if shared_names:
        yield f"[Shared options](#shared-options): {', '.join(shared_names)}."


def render_command_reference() -> str:
    blocks, shared_options, app = ["# Command reference", NOTICE], {}, create_app()
    for heading, commands in COMMANDS.items():
        blocks.append(f"## {heading}")
        for name in commands:
            blocks += render_command(name, app[name], shared_options)
    blocks += ["## Shared options", render_table(["Option", "Description"], sorted(shared_options))]
    return "\n\n".join(blocks) + "\n"


PAGES = {"python.md": render_python_reference, "commands.md": render_command_reference}

if __name__ == "__main__":
    for file_name, render_page in PAGES.items():
        (DIRECTORY / file_name).write_text(render_page(), encoding="utf-8")
