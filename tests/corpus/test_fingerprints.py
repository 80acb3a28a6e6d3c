"""However one text is saved or given, a model learns the same from it."""

import unicodedata

import pandas
import pytest
from sample_files import PLAIN, TEXTS, TREEBANK, get_sample_files

import permutext as pt

FILES = get_sample_files() | {
    "crlf.txt": PLAIN.replace("\n", "\r\n").encode(),
    "cr.txt": PLAIN.replace("\n", "\r").encode(),
    "bom.txt": PLAIN.encode("utf-8-sig"),
    "decomposed.txt": unicodedata.normalize("NFD", PLAIN).encode(),
    "no-break.txt": PLAIN.replace(" ", "\xa0").encode(),
    "curly.txt": PLAIN.replace("'", "’").encode(),
}


def compute_fingerprint(source, **settings):
    return pt.RandomIndexing(**settings).update(source).fingerprint()


@pytest.mark.parametrize("contexts", ["words", "documents"])
def test_every_format_gives_the_same_fingerprint(tmp_path, contexts):
    sources = {"column": pandas.Series([None, *TEXTS]), "generator": iter(TEXTS)}
    for name, data in FILES.items():
        sources[name] = tmp_path / name
        sources[name].write_bytes(data)
    (tmp_path / "wide.txt").write_bytes(PLAIN.encode("utf-16"))
    sources["wide"] = pt.read(tmp_path / "wide.txt", encoding="utf-16")
    actual = {
        name: compute_fingerprint(source, contexts=contexts) for name, source in sources.items()
    }
    assert actual == dict.fromkeys(sources, compute_fingerprint(TEXTS, contexts=contexts))
    assert actual["a.txt"] != compute_fingerprint(TEXTS[1:], contexts=contexts)


def test_a_treebank_trains_like_its_text(tmp_path):
    path = tmp_path / "a.conllu"
    path.write_text(TREEBANK.replace("New York", "York"))
    assert compute_fingerprint(path) == compute_fingerprint(["Dogs barked.\nzu dem", "York"])
    model = pt.RandomIndexing(contexts="tuples").update(pt.read(path, conllu="dependencies"))
    assert set(model.words) == {"dogs", "barked", "zu", "dem"}


def test_commands_accept_the_read_options(tmp_path, cli):
    path = tmp_path / "export"
    path.write_bytes("id;Body\n1;Un café noir\n".encode("cp1252"))
    options = ["--format", "csv", "--column", "body", "--encoding", "cp1252"]
    cli("train", path, "-o", tmp_path / "m", "--no-vectors", *options)
    assert pt.load(tmp_path / "m").fingerprint() == compute_fingerprint(["un café noir"])
