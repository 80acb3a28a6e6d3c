"""Functions that write a list of sentences in each format for transcripts, corpora and books."""

import re
import textwrap
import zlib
from html import escape
from itertools import batched

from sample_files import build_zip

SENTENCES = [
    "The keeper lit the lamp before the fog came over the northern reef.",
    "Her brother rowed out with bread & cheese for the café on the pier.",
    "Nobody answered the bell.",
    "Did the government send another boat to the island that winter?",
    "Three gulls followed the ferry until it turned towards the mainland.",
    "The harbour master wrote everything down in a small green book.",
]
_TAGS = ["DT", "NN", "VBD", "IN", "JJ", "NNS"]


def _tag_tokens(sentence):
    words = sentence[:-1].split()
    return [*((word, _TAGS[len(word) % 6]) for word in words), (sentence[-1], ".")]


def _split_in_half(sentence):
    words = sentence.split()
    return " ".join(words[: len(words) // 2]), " ".join(words[len(words) // 2 :])


def _format_timing(index, mark):
    time = f"{index // 3600:02}:{index // 60 % 60:02}:{index % 60:02}"
    return f"{time}{mark}100 --> {time}{mark}900"


def write_srt(sentences):
    cues = []
    for index, sentence in enumerate(sentences):
        first, second = _split_in_half(sentence)
        cues += [
            [f"<i>{first}</i>\n{second}"],
            [f"{{\\an8}}{first}", f'<font color="#ffff00">{second}</font>', "[door closes]"],
            [f"- KEEPER: (SIGHS) {sentence}"],
        ][index % 3]
    return "".join(
        f"{index + 1}\n{_format_timing(index, ',')}\n{cue}\n\n" for index, cue in enumerate(cues)
    )


def write_vtt(sentences):
    header = "WEBVTT - Reef\nKind: captions\n\nSTYLE\n::cue { color: white }\n\n"
    return header + "".join(
        f"NOTE checked\nby ear\n\ncue-{index}\n{_format_timing(index, '.')} align:start\n"
        f"<v Old Keeper>{escape(sentence, quote=False)}</v>\n\n"
        for index, sentence in enumerate(sentences)
    )


def write_chat(sentences):
    lines = ["@UTF8", "@Begin", "@Languages:\teng", "@Participants:\tCHI Child,", "\tMOT Mother"]
    for sentence in sentences:
        first, second = _split_in_half(sentence[:-1])
        first = first.replace("keeper", "kee:per").replace("brother", "bro(ther)")
        lines += [
            f"*MOT:\t&-um <{first}> [!] (.) xxx &=laughs",
            f"\t{re.sub('bell$', 'bew [: bell]', second)} {sentence[-1]} [+ bch] \x15120_980\x15",
            "%mor:\tdet|the n|lamp",
            "\tv|light&PAST .",
            "*CHI:\t0 [=! cries] .",
        ]
    return "\n".join([*lines, "@End", ""])


def _write_columns(sentences, format_row, before="", after="\n"):
    return "".join(
        before
        + "".join(
            format_row(index, *pair) + "\n" for index, pair in enumerate(_tag_tokens(text), 1)
        )
        + after
        for text in sentences
    )


def write_vertical(sentences):
    rows = _write_columns(
        sentences, lambda _, word, tag: f"{escape(word)}\t{tag}\t{word.lower()}", "<s>\n", "</s>\n"
    )
    return f'<doc id="7" title="Reef">\n<p n="1">\n{rows}</p>\n</doc>\n'


def write_conll_2003(sentences):
    rows = _write_columns(sentences, lambda _, word, tag: f"{word} {tag} I-NP O")
    return "-DOCSTART- -X- -X- O\n\n" + rows


def write_conll_2009(sentences):
    return _write_columns(
        sentences, lambda index, word, tag: f"{index}\t{word}\t_\t_\t{tag}\t{tag}" + "\t_" * 8
    )


def write_entity_labels(sentences):
    return _write_columns(
        sentences, lambda index, word, _: f"{word}\t{'O' if index % 4 else 'B-loc'}"
    )


def write_tagged(sentences, separator="_", convert_tag=str):
    return "".join(
        " ".join(word + separator + convert_tag(tag) for word, tag in _tag_tokens(sentence)) + "\n"
        for sentence in sentences
    )


def write_numbered(sentences):
    return "".join(f"{index}\t{sentence}\n" for index, sentence in enumerate(sentences, 1))


def write_fasttext(sentences):
    return "".join(f"__label__sea __label__long-form {sentence}\n" for sentence in sentences)


def write_coca(sentences):
    return "".join(
        f"@@{4000 + index} <h> " + " @ @ @ @ @ @ @ @ @ @ ".join(text[:-1] for text in texts) + "\n"
        for index, texts in enumerate(batched(sentences, 3, strict=False))
    )


def write_wrapped(sentences, width=60):
    paragraphs = (" ".join(group) for group in batched(sentences, 6, strict=False))
    return "".join(
        textwrap.fill(text, width, break_long_words=False) + "\n\n" for text in paragraphs
    )


def write_gutenberg(sentences):
    return (
        "The Project Gutenberg eBook of The Reef\n\nThis ebook is for the use of anyone.\n\n"
        "*** START OF THIS PROJECT GUTENBERG EBOOK THE REEF, AND OTHER\nSTORIES ***\n\n"
        f"{write_wrapped(sentences)}End of Project Gutenberg's The Reef\n\n"
        "*** END OF THIS PROJECT GUTENBERG EBOOK THE REEF ***\n\nSection 1. General terms.\n"
    )


def write_html(sentences):
    body = "".join(
        "<p>{}\n<b>{}</b><sup class=reference>1</sup><!-- draft -->".format(
            *map(escape, _split_in_half(sentence))
        )
        for sentence in sentences
    )
    return (
        "<!DOCTYPE html><html><head><title>Site</title><style>p { color: red }</style>"
        "<script>if (a < b) show('<p>hi</p>')</script></head><body>"
        f"<div><nav><ul><li>Home<li>About</div><main>{body}<p hidden>Menu</main></body></html>"
    )


def write_tei(sentences):
    body = "".join(
        "<p><persName>{}</persName><note>Editor's remark</note>\n<lb/>{}</p>\n".format(
            *map(escape, _split_in_half(sentence))
        )
        for sentence in sentences
    )
    body = body.replace("another", 'an-\n  <lb break="no"/>other').replace(
        "cheese", "<choice><sic>chese</sic><corr>cheese</corr></choice>"
    )
    return (
        '<?xml version="1.0"?>\n<TEI xmlns="http://www.tei-c.org/ns/1.0"><teiHeader><fileDesc>'
        f"<p>For testing.</p></fileDesc></teiHeader><text><body>{body}</body></text></TEI>"
    )


def write_xml_records(sentences):
    posts = "".join(
        f"<post><id>{index}</id><author>Ann Lee</author><content>{escape(text)}</content></post>\n"
        for index, text in enumerate(sentences)
    )
    return f"<posts>\n{posts}</posts>"


def write_docx(sentences):
    body = "".join(
        f"<w:p><w:pPr><w:tabs><w:tab/></w:tabs></w:pPr><w:r><w:t>{escape(text[:6])}</w:t></w:r>"
        "<w:del><w:r><w:delText>removed</w:delText></w:r></w:del>"
        "<w:r><w:instrText>PAGEREF x</w:instrText></w:r>"
        f'<w:r><w:t xml:space="preserve">{escape(text[6:])}</w:t></w:r></w:p>'
        for text in sentences
    )
    namespace = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    relationship = '<Relationship Type="x/officeDocument" Target="/word/document2.xml"/>'
    return build_zip(
        {
            "_rels/.rels": f"<Relationships>{relationship}</Relationships>",
            "word/document2.xml": f'<w:document xmlns:w="{namespace}">{body}</w:document>',
            "word/header1.xml": "<w:hdr><w:p><w:r><w:t>Running head</w:t></w:r></w:p></w:hdr>",
        }
    )


def write_epub(sentences):
    middle = len(sentences) // 2
    package = (
        '<package><manifest><item id="n" href="nav.xhtml" properties="nav"/>'
        '<item id="b" href="a.xhtml"/><item id="a" href="text/first%20part.xhtml"/></manifest>'
        '<spine><itemref idref="n"/><itemref idref="a"/><itemref idref="b"/></spine></package>'
    )
    return build_zip(
        {
            "mimetype": "application/epub+zip",
            "META-INF/container.xml": '<container><rootfile full-path="b/book.opf"/></container>',
            "b/book.opf": package,
            "b/nav.xhtml": "<html><body><h1>Contents</h1></body></html>",
            "b/a.xhtml": write_html(sentences[middle:]),
            "b/text/first part.xhtml": write_html(sentences[:middle]).replace(
                "<title>Site</title>", '<title/><script src="a.js"/>'
            ),
        }
    )


def build_pdf(content_streams):
    """Return a PDF with a page for each compressed content stream."""
    page_ids = range(4, 4 + 2 * len(content_streams), 2)
    children = b" ".join(b"%d 0 R" % page_id for page_id in page_ids)
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Kids[%s]/Count %d>>" % (children, len(page_ids)),
        b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>",
    ]
    for page_id, content in zip(page_ids, content_streams, strict=True):
        objects += [
            b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources<</Font<</F 3 0 R>>>>"
            b"/Contents %d 0 R>>" % (page_id + 1),
            b"<</Filter/FlateDecode/Length %d>>stream\n%s\nendstream" % (len(content), content),
        ]
    data, table = bytearray(b"%PDF-1.4\n"), b"0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(data)
        data += b"%d 0 obj\n%s\nendobj\n" % (number, body)
    size = len(objects) + 1
    trailer = b"xref\n0 %d\n%strailer<</Size %d/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF\n"
    return bytes(data + trailer % (size, table, size, len(data)))


def write_pdf(sentences, lines_per_page=3):
    lines = textwrap.wrap(" ".join(sentences), 46, break_long_words=False)
    pages = []
    for number, page_lines in enumerate(batched(lines, lines_per_page, strict=False), 1):
        content = "".join(
            "({}) '\n".format(line.replace("\\", "\\\\").replace("(", "\\(").replace(")", "\\)"))
            for line in ["Reef Quarterly", *page_lines, str(number)]
        )
        content = f"BT /F 10 Tf 14 TL 72 750 Td\n{content}ET"
        pages.append(zlib.compress(content.encode("cp1252", "replace")))
    return build_pdf(pages)


# File name: writer. A name without a suffix shows that the content is enough.
TEXT_WRITERS = {
    "film.srt": write_srt,
    "captions": write_vtt,
    "child.cha": write_chat,
    "corpus.xml": write_vertical,
    "eng.train": write_conll_2003,
    "closed.conll": write_conll_2009,
    "entities.tsv": write_entity_labels,
    "claws.txt": write_tagged,
    "ca01": lambda sentences: write_tagged(sentences, "/", str.lower),
    "news-sentences.txt": write_numbered,
    "cooking.train": write_fasttext,
    "text_news.txt": write_coca,
    "wrapped.txt": write_wrapped,
    "pg1.txt": write_gutenberg,
}
DOCUMENT_WRITERS = {
    "page.html": write_html,
    "novel.xml": write_tei,
    "posts.xml": write_xml_records,
    "essay.docx": write_docx,
    "book.epub": write_epub,
    "paper.pdf": write_pdf,
}
WRITERS = TEXT_WRITERS | DOCUMENT_WRITERS


def encode_file(name, sentences=SENTENCES):
    """Return the content of the file `name` of `WRITERS`."""
    content = WRITERS[name](sentences)
    return content if isinstance(content, bytes) else content.encode()
