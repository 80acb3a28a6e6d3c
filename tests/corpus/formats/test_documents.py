"""HTML, XML, docx, EPUB and PDF."""

import gzip
import textwrap
import zlib

import pytest
from format_writers import SENTENCES, build_pdf, encode_file
from sample_files import build_tar, build_zip

import permutext as pt
from permutext.corpus.formats import pdf_process
from permutext.io import streams, zip_limits


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<h1>Reef</h1><table><tr><td>one<td>two</table>", ["reef", "one", "two"]),
        ("un<i>like</i>ly&nbsp;caf&eacute;<br>next", ["unlikely café", "next"]),
        ("<pre>first line\nSecond line</pre>", ["first line", "second line"]),
        ("<p style='display: none'>no<p>yes<footer>no</footer>", ["yes"]),
        ("<div class=pagebreak><p>one <span class=pagebreak>7</span></div>", ["one"]),
        ("<ruby>灯<rt>deng</ruby> on", ["灯 on"]),
        ("<section class='pg-boilerplate'>Licence</section>story", ["story"]),
    ],
)
def test_html_gives_visible_text(read_sentences, markup, expected):
    assert read_sentences("a.htm", markup) == expected


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        (
            "<TEI><text><s><w>The</w><w>lamp</w><pc>.</pc></s><s><w>Go</w></s></text></TEI>",
            ["the lamp", "go"],
        ),
        (
            "<TEI><text><sp><speaker>Ann</speaker><l>one</l><l>two</l></sp></text></TEI>",
            ["one", "two"],
        ),
        ('<!DOCTYPE a SYSTEM "a.dtd"><a><p>caf&eacute; noir</p></a>', ["café noir"]),
        (
            "<article><front><year>2020</year></front><sec><title>Fog</title>"
            "<p><italic>It</italic> came in at night</p></sec></article>",
            ["fog", "it came in at night"],
        ),
        ("<a><r><date>2020</date><text>the lamp <x>shone</x></text></r></a>", ["the lamp shone"]),
        ("<note>The lamp <x>shone</x> all night</note>", ["the lamp shone all night"]),
    ],
)
def test_xml_gives_running_text(read_sentences, markup, expected):
    assert read_sentences("a.xml", markup) == expected


@pytest.mark.parametrize(
    ("meta", "text", "encoding"),
    [
        ('charset="windows-1251"', "маяк", "cp1251"),
        ("http-equiv=Content-Type content='text/html; charset=ISO-8859-1'", "cœur", "cp1252"),
        ("charset=iso-8859-1", "cœur", "utf-8"),
    ],
)
def test_html_that_is_not_utf8_uses_its_declared_encoding(read_sentences, meta, text, encoding):
    assert read_sentences("a.html", f"<meta {meta}><p>{text}".encode(encoding)) == [text]


@pytest.mark.parametrize("charset", ["utf-8", "utf-16", "unknown", "hex"])
def test_html_with_a_wrong_declaration_is_an_error(read_sentences, charset):
    with pytest.raises(pt.InputError, match="line 2: these bytes are not utf-8"):
        read_sentences("a.html", f"<meta charset={charset}>\n<p>café".encode("cp1252"))


def test_xml_declares_its_own_encoding(read_sentences):
    document = '<?xml version="1.0" encoding="{}"?><p>café 灯</p>'
    latin = document.format("ISO-8859-1").encode("latin-1", "xmlcharrefreplace")
    assert read_sentences("a.xml", latin) == ["café 灯"]
    chinese = document.format("GBK").encode("gbk")
    with pytest.raises(pt.InputError, match="--encoding"):
        read_sentences("a.xml", chinese)
    assert read_sentences("a.xml", chinese, encoding="gbk") == ["café 灯"]


def test_xml_with_several_text_fields_needs_a_column(read_sentences):
    markup = "<qa><ask>who lit the old lamp</ask><reply>the keeper lit the lamp</reply></qa>"
    with pytest.raises(pt.InputError, match=r"'ask', 'reply'.*--column qa"):
        read_sentences("a.xml", markup)
    assert read_sentences("a.xml", markup, column="Ask") == ["who lit the old lamp"]
    assert len(read_sentences("a.xml", markup, column="qa")) == 2
    with pytest.raises(pt.InputError, match="no element 'body'"):
        read_sentences("a.xml", markup, column="body")


def test_xml_entities_neither_read_files_nor_expand_without_limit(read_sentences, tmp_path):
    (tmp_path / "private").write_text("private")
    external = (
        f'<!DOCTYPE p [<!ENTITY e SYSTEM "{(tmp_path / "private").as_uri()}">]><p>a &e; b</p>'
    )
    assert read_sentences("a.xml", external) == ["a b"]
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    with pytest.raises(pt.InputError, match="amplification"):
        read_sentences("a.xml", f'<!DOCTYPE p [<!ENTITY e0 "{"a" * 999}">{entities}]><p>&e9;</p>')


def test_a_docx_text_box_is_read_once_and_does_not_split_its_paragraph(read_sentences):
    box = "<w:p><w:r><w:t>In a box</w:t></w:r></w:p>"
    body = (
        f"<w:p><w:r><w:t>The lamp</w:t><w:tab/><mc:Choice>{box}</mc:Choice>"
        f"<mc:Fallback>{box}</mc:Fallback><w:t>shone</w:t></w:r></w:p>"
    )
    content = build_zip({"word/document.xml": f"<w:document>{body}</w:document>"})
    assert read_sentences("a.docx", content) == ["the lamp shone", "in a box"]


@pytest.mark.parametrize("name", ["novel.xml", "essay.docx", "book.epub", "paper.pdf"])
def test_a_truncated_document_is_an_error(read_sentences, name):
    content = encode_file(name)
    with pytest.raises(pt.InputError, match=f"{name} is truncated or corrupt"):
        read_sentences(name, content[: len(content) // 2])


def test_a_pdf_joins_hyphenated_words(read_sentences):
    page = b"BT /F 10 Tf 14 TL 72 750 Td (The govern-) ' (ment sent a boat.) ' ET"
    assert read_sentences("a.pdf", build_pdf([zlib.compress(page)])) == [
        "the government sent a boat"
    ]


def test_a_pdf_keeps_headings_apart_from_its_wrapped_paragraphs(read_sentences):
    lines = ["Contents", "1 The reef 2", "The reef", *textwrap.wrap(SENTENCES[0], 40)]
    page = "BT /F 10 Tf 14 TL 72 750 Td " + "".join(f"({line}) ' " for line in lines) + "ET"
    assert read_sentences("a.pdf", build_pdf([zlib.compress(page.encode())])) == [
        *map(str.lower, lines[:3]),
        SENTENCES[0][:-1].lower(),
    ]


def test_a_scanned_pdf_is_skipped_in_a_directory(tmp_path, caplog):
    (tmp_path / "scan.pdf").write_bytes(build_pdf([zlib.compress(b"")]))
    (tmp_path / "z.txt").write_text(SENTENCES[0])
    assert list(pt.read(tmp_path)) == SENTENCES[:1]
    assert "scan.pdf (a PDF without a text layer)" in caplog.text


def test_pdfs_share_a_process_and_a_corrupt_one_does_not_affect_the_next(read_sentences):
    long, short = encode_file("paper.pdf"), encode_file("paper.pdf", SENTENCES[:1])
    expected = read_sentences("a.pdf", long)
    workers = pdf_process._idle_workers.copy()
    assert read_sentences("b.pdf", short) == ["reef quarterly", expected[0]]
    assert pdf_process._idle_workers == workers
    with pytest.raises(pt.InputError, match="corrupt, at page 1"):
        read_sentences("c.pdf", long[:100])
    assert read_sentences("a.pdf", long) == expected


def test_a_pdf_is_limited_in_memory(read_sentences, monkeypatch):
    pdf_process.close_idle_workers()
    monkeypatch.setattr(pdf_process, "MAX_MEMORY_BYTES", 1_000_000)
    with pytest.raises(pt.InputError, match="expands past the limit"):
        read_sentences("a.pdf", encode_file("paper.pdf"))


def test_archives_and_documents_are_limited_in_expansion(read_sentences, monkeypatch):
    monkeypatch.setattr(streams, "UNLIMITED_EXPANSION_BYTES", 100_000)
    monkeypatch.setattr(zip_limits, "UNLIMITED_EXPANSION_BYTES", 100_000)
    text = b" " * 1_000_000 + b"word"
    files = {
        "a.zip": build_zip({"a.txt": text}),
        "a.tgz": gzip.compress(build_tar({"a.txt": text})),
        "a.tar": gzip.compress(build_tar({"a.txt.gz": gzip.compress(text)})),
        "b.zip.gz": gzip.compress(text),
        "a.docx": build_zip({"word/document.xml": text}),
        "a.epub": build_zip({"a.xhtml": text}),
    }
    for name, content in files.items():
        with pytest.raises(pt.InputError, match=f"{name} expands to"):
            read_sentences(name, content)
    assert read_sentences("a.txt.gz", gzip.compress(text)) == ["word"]


def test_the_class_of_the_body_hides_nothing(read_sentences):
    assert read_sentences("a.html", '<body class="home navigation"><p>The reef') == ["the reef"]


def test_text_that_starts_like_a_tag_is_not_html(read_sentences):
    sentences = read_sentences("a.txt", "<meta> hello\n<video> one\n<bob> two\n")
    assert [sentence.split()[-1] for sentence in sentences] == ["hello", "one", "two"]


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        (
            "<note><to>Ann</to><body>light the lamp tonight</body></note>",
            ["light the lamp tonight"],
        ),
        (
            "<rss><item><title>fog closes the old harbour</title>"
            "<description>no boats sail today</description></item></rss>",
            ["fog closes the old harbour", "no boats sail today"],
        ),
        (
            "<a><meta><by>a b c d</by></meta><p>the keeper had rowed out and said</p><h1>Fog</h1>"
            "<quote>light the lamp tonight</quote><p>and it was lit<xref>1</xref></p></a>",
            [
                "the keeper had rowed out and said",
                "fog",
                "light the lamp tonight",
                "and it was lit 1",
            ],
        ),
        (
            "<TEI><text><p>Ge-<lb/>\nschichte der<lb/>Nord-<lb/>und Ost-<lb/>See</p></text></TEI>",
            ["geschichte der nord und ost see"],
        ),
    ],
)
def test_xml_loses_no_prose_and_joins_hyphenated_words(read_sentences, markup, expected):
    assert read_sentences("a.xml", markup) == expected


def test_malformed_xml_is_reported_as_such(read_sentences):
    with pytest.raises(pt.InputError, match="line 2"):
        read_sentences("a.xml", "<blog><date>May</date>\n<post>fish & chips for tea</post></blog>")
